// Finds values among constants, for `in (...)` and `case x when ...`.
#pragma once

#include "expr/tree.h"

// Immutable, so threads may share it.
typedef struct Members Members;

// The members are constants of one kind. Nulls among them match nothing.
const Members *members_create(const Expr *const *list, size_t count, Arena *arena);

// Sets `found[at]`, for the selection's row `at`, to the index of the first member that equals it, else to their count.
void members_find(const Members *members, Operand values, Selection selection, uint32_t *found);
