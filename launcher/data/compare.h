// The order and the hash of values of one kind. No argument is null.
#pragma once

#include "data/value.h"

// Below, at or above zero. Text, json and bytes go by their bytes, as in the "C" collation; NaN is the greatest double.
int value_compare(TypeKind kind, const Value *a, const Value *b);

// The same for values that compare equal, such as 1.5 and 1.50. For several values, pass each hash as the next `seed`.
uint64_t value_hash(TypeKind kind, const Value *value, uint64_t seed);
