// A step's counters. Every record of the input is in exactly one of written, filtered and the three skips.
#pragma once

#include "base/base.h"

typedef struct {
    int64_t read; // As in Spring Batch, without the records that were skipped in reading.
    int64_t written;
    int64_t filtered;
    int64_t read_skips;
    int64_t process_skips;
    int64_t write_skips;
    int64_t commits;
    int64_t rollbacks;
} Counts;

INLINE int64_t counts_skipped(const Counts *counts) {
    return counts->read_skips + counts->process_skips + counts->write_skips;
}

// a + sign * b
INLINE Counts counts_add(Counts a, Counts b, int64_t sign) {
    return (Counts){a.read + sign * b.read,
                    a.written + sign * b.written,
                    a.filtered + sign * b.filtered,
                    a.read_skips + sign * b.read_skips,
                    a.process_skips + sign * b.process_skips,
                    a.write_skips + sign * b.write_skips,
                    a.commits + sign * b.commits,
                    a.rollbacks + sign * b.rollbacks};
}
