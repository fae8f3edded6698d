// Random expressions that are well typed, over one field of each type.
#pragma once

#include "data/value.h"

typedef struct {
    const char *name;     // Of its field, and one letter long; `$` and that letter stand for it in a form.
    const char *type;     // As both stint and PostgreSQL spell it.
    const char *values;   // Of its field. Here and below, items are separated by semicolons.
    const char *literals; // May be NULL.
    const char *forms;    // `$x` is an expression of the type x; `@x` is one or a literal; `{a,b}` is a or b.
} Sort;

extern const Sort sorts[];
extern const size_t sort_count;

Text generator_pick(const char *items, uint64_t *seed);

// Every operation has a field beneath it, since PostgreSQL's planner would compute the others out of turn.
void generator_write(const Sort *sort, int depth, uint64_t *seed, Buffer *out);
