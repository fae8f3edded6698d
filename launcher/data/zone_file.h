// Reads the TZif files of the tz database (RFC 8536).
#pragma once

#include "base/buffer.h"

// Time that a zone spends at one offset. It lasts until the next period's start.
typedef struct {
    int64_t start; // In seconds since 2000-01-01 00:00 UTC; INT64_MIN for a zone's first.
    int32_t offset;
    char abbreviation[12];
} ZonePeriod;

// The calendar, weekdays included, repeats after 400 years.
#define ZONE_CYCLE_SECONDS (INT64_C(146097) * 86400)

// Appends the file's periods. If it ends in a rule for daylight saving time, they cover a whole cycle that starts at
// `*cycle_start` and stands for all later ones; else that is INT64_MAX. False if the file is malformed.
MUST_CHECK bool zone_file_read(Text file, Buffer *periods, int64_t *cycle_start);
