// Positions in a fixed-width record, which count characters or the bytes of the file's encoding, as offsets in its
// UTF-8.
#pragma once

#include "base/arena.h"
#include "tasks/fixed_layout.h"

// The most bytes of UTF-8 that a unit takes.
#define FIXED_UNIT_SIZE 4

// Threads may share it. It ends with its arena.
typedef struct FixedUnits FixedUnits;

// `encoding` is NULL for UTF-8.
MUST_CHECK bool fixed_units_create(FixedUnit unit, const char *encoding, Arena *arena, FixedUnits **units,
                                   Error *error);

// The bytes of the first `count` units; SIZE_MAX if there are fewer. Damaged UTF-8 counts a unit for each byte.
size_t fixed_units_span(FixedUnits *units, Text text, size_t count);

// A place in a record.
typedef struct {
    size_t offset;
    size_t position;
} FixedCursor;

// Moves forward to a position. It stops short at the text's end, and goes past a position within a character. The text
// may be read PADDING past its end.
void fixed_units_advance(FixedUnits *units, Text text, size_t position, FixedCursor *cursor);
