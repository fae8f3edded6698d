// Numbers that are all spelt alike, read four at a time where the processor has vectors that wide.
#pragma once

#include "data/value.h"

enum {
    QUICK_GROUP = 4,
    QUICK_GROUP_LENGTH = 16, // The most characters of a number.
};

// An optional minus and digits, of which the last `places` follow `mark`. With no places there is no mark.
typedef struct {
    size_t places;
    char mark;
    uint8_t scale; // Of the results.
    int64_t most;  // Magnitude.
} NumberForm;

// Reads texts and nulls from `row` on into values that serve as integers or as decimals. Returns the first row of the
// group that has anything else, or is not whole, and has not touched that group.
size_t quick_groups(NumberForm form, const Value *in, Value *out, size_t row, size_t count);
