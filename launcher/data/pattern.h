// The patterns of PostgreSQL's to_char, to_date and to_timestamp, such as DD/MM/YYYY and FM999,990.00.
#pragma once

#include "data/value.h"
#include "data/zone.h"

// Immutable, so threads may share it.
typedef struct Pattern Pattern;

// For a number, date, time, timestamp or interval. ERROR_USAGE for another kind or a pattern that does not fit it.
MUST_CHECK bool pattern_compile(TypeKind kind, Text source, Arena *arena, const Pattern **pattern, Error *error);

// Appends a value of the pattern's kind, as to_char does; nothing for a null or an infinite date. A date counts as
// its midnight in the zone. False if a number is too wide for the pattern, and shows as #.
bool pattern_print(const Pattern *pattern, const Value *value, const Zone *zone, Buffer *out);

// Reads a date, time or timestamp of the pattern's kind. ERROR_DATA if the text does not match or names no real time.
// Unlike PostgreSQL it refuses text that ends early or goes on after the pattern.
MUST_CHECK bool pattern_parse(const Pattern *pattern, Text text, const Zone *zone, Value *value, Error *error);

// ERROR_USAGE for what PostgreSQL allows but nobody means as a field's `format:`, such as HH:mm or %d.%m.%Y.
MUST_CHECK bool pattern_check_format(const Pattern *pattern, Error *error);

bool pattern_has_year(const Pattern *pattern);

// Reads a column's texts from `row` on, for as long as it can do so quickly; `out` may be `in`. Returns the first row
// that needs pattern_parse, or `count`.
size_t pattern_read_rows(const Pattern *pattern, const Zone *zone, const Value *in, Value *out, size_t row,
                         size_t count);
