// Random values, and a real PostgreSQL to check what is made of them.
#pragma once

#include "data/parse.h"
#include "data/print.h"
#include "tests/support/support.h"

// Often at the edge of the kind's range, and never null.
Value sample_value(TypeKind kind, uint64_t *seed);

const Zone *sample_zone(const char *name);
Type sample_type(const char *name);

// These return strings in the test's arena.
const char *sample_text(TypeKind kind, Value value, PrintStyle style, const Zone *zone);
const char *sample_literal(TypeKind kind, Value value);

// Notes that an SQL expression, as text, should be `ours`.
void oracle_expect(const char *ours, const char *format, ...) FORMATS(2);

// Asks the server, in this time zone, for all that was noted.
void oracle_check(const char *zone);
