// Values to text.
#pragma once

#include "data/value.h"
#include "data/zone.h"

typedef enum {
    PRINT_ISO, // For files and `${...}`: 2024-03-01T10:15:00Z. Reads back unchanged.
    PRINT_SQL, // As PostgreSQL's cast to text: 2024-03-01 10:15:00+00.
} PrintStyle;

// Appends the exact value; nothing for a null.
void value_print(Type type, const Value *value, PrintStyle style, const Zone *zone, Buffer *out);

// A column as texts, in the arena. Nulls stay null.
Value *value_print_column(Type type, const Value *column, size_t count, PrintStyle style, const Zone *zone,
                          Arena *arena);

// Appends the value as JSON. Numbers keep every digit.
void value_print_json(Type type, const Value *value, const Zone *zone, Buffer *out);

// Appends a date, time, timestamp or number as PostgreSQL's to_char does. ERROR_USAGE for a pattern that does not fit.
MUST_CHECK bool value_print_pattern(Type type, const Value *value, Text pattern, const Zone *zone, Buffer *out,
                                    Error *error);

// Appends valid UTF-8 as a JSON string, quotes included.
void json_print_string(Text text, Buffer *out);
