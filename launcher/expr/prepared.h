// Arguments that take work before they can be used: patterns, zones, the names of units. The work is done once for a
// constant, and otherwise whenever the text differs from the last row's.
#pragma once

#include "expr/compiler.h"

// Makes something from one or two texts; the second may be empty.
typedef bool Prepare(const Expr *expr, const Text texts[2], Arena *arena, const void **made, Error *error);

enum {
    NO_ARGUMENT = -1
};

typedef struct {
    Prepare *prepare;
    int arguments[2];
    const void *made; // From constants.
} Prepared;

// Completes a call whose text arguments `first` and `second` are to be prepared. A bad constant fails the compilation.
const Expr *prepared_call(Compiler *compiler, Expr call, Prepare *prepare, int first, int second);

const void *prepared_for_row(const Expr *expr, Frame *frame, const Value *const *in);

// What was made for this row of such a call. NULL, with the frame's error filled, after a failure.
INLINE const void *prepared(const Expr *expr, Frame *frame, const Value *const *in) {
    const Prepared *state = expr->state;
    return LIKELY(state->made) ? state->made : prepared_for_row(expr, frame, in);
}
