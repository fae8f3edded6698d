// Copies the fields of fixed-width records a column at a time, without a branch on what they hold.
#pragma once

#include "tasks/readers/fixed/parse.h"

// A record for which that was not enough.
typedef struct {
    uint32_t row;
    uint32_t plain; // How many bytes at its start are ASCII, and not NUL.
    bool copied;    // The fields that end within those are right.
} FixedOddRecord;

typedef struct {
    FixedOddRecord *items;
    size_t count;
} FixedOddRecords;

// The batch has at least one record. The odd ones are in order.
FixedOddRecords fixed_copy_columns(const FixedShape *shape, const char *bytes, Batch *batch);

// A field's room without its fill. The room may be read PADDING past its end.
void fixed_trim(FixedTrim trim, Text room, Value *value);
