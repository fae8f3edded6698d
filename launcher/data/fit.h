// Whether a value keeps to its type's range, digits and length.
#pragma once

#include "data/value.h"

#define INTEGER_MOST(kind) ((kind) == TYPE_SMALLINT ? INT16_MAX : (kind) == TYPE_INT ? INT32_MAX : INT64_MAX)

// Checks a value of the type's kind, and gives a decimal the type's scale. The ERROR_DATA goes on a sentence that
// starts with the value: "is out of range for int".
MUST_CHECK bool value_fit(Type type, Value *value, Error *error);

// The same for a decimal that is to become a value of an integer or decimal type.
MUST_CHECK bool value_fit_decimal(Type type, Value *value, Error *error);

// Fills the ERROR_DATA of a value that is too great or too small for the type. Always false.
bool value_out_of_range(Type type, Error *error);

// Puts the value's text, quoted and not too long, before such an error's message. Always false.
bool value_blame(Text text, Error *error);
