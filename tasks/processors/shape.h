// What the processors that add or replace fields share.
#pragma once

#include "component/processor.h"

// Gives the schema its own copy of its fields, with room for `more`.
void shape_widen(Schema *schema, size_t more, Arena *arena);

// Replaces the field that this one's name matches, which keeps its place and spelling of the name, or else adds it to
// a widened schema.
MUST_CHECK bool shape_put(Schema *schema, Field field, size_t *index, Error *error);

// Gives the batch its own array of `width` columns. The added ones are the caller's to set.
void shape_widen_batch(Batch *batch, size_t width);

// Defines the Component.check `name` of a processor whose `open` does no I/O and needs no `close`.
#define SHAPE_CHECK(name, open)                                                                                        \
    static bool name(const void *settings, const Host *host, Schema *schema, bool *known, Error *error) {              \
        ProcessorTraits traits = {.schema = *schema};                                                                  \
        void *processor;                                                                                               \
        if (*known && !open(settings, host, &processor, &traits, error))                                               \
            return false;                                                                                              \
        *schema = traits.schema;                                                                                       \
        return true;                                                                                                   \
    }
