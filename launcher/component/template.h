// Text with `${name}`, `${name:FORMAT}` and `${env.NAME:-fallback}` in it. `$${` stands for `${`.
//
// A value of the scope or the environment that begins the text is taken as it is. Any other, and every value of a
// record, is escaped.
#pragma once

#include "data/batch.h"
#include "data/schema.h"
#include "data/scope.h"

// What a value is escaped for.
typedef enum {
    ESCAPE_NONE,
    ESCAPE_PLACE, // A file name, or a URL if the text starts as one.
    ESCAPE_URL,
    ESCAPE_HEADER,
} Escape;

// Immutable, so threads may share it.
typedef struct Template Template;

// Fills in the scope's values and `${env.NAME}` now. `${record.FIELD}` is allowed if there is a schema.
MUST_CHECK bool template_compile(const char *source, Escape escape, const Scope *scope, const Schema *schema,
                                 const Zone *zone, Arena *arena, const Template **template, Error *error);

bool template_uses_record(const Template *template);

// Whether a value of the scope was null, as those that are not known yet are in a check. Such a template cannot be
// rendered as a place or URL; elsewhere a null is empty.
bool template_uses_null(const Template *template);

// Whether the source is one `${name}` or `${record.FIELD}` with no format and nothing around it.
bool template_is_reference(const char *source, Text *name);

// Takes the name of the next `${...}` off `rest`. `*after` is what follows its colon, with NULL bytes if it has none.
bool template_next_name(Text *rest, Text *name, Text *after);

// Appends the text for one row; `batch` may be NULL if no record is used. ERROR_DATA for a value that cannot stand
// there.
MUST_CHECK bool template_render(const Template *template, const Batch *batch, size_t row, Buffer *out, Error *error);

// Compiles and renders a text that needs no record.
MUST_CHECK bool template_fill(const char *source, Escape escape, const Scope *scope, const Zone *zone, Arena *arena,
                              const char **text, Error *error);
