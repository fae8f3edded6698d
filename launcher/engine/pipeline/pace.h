// Finds by trial how many blocks a server should be sent at a time, where more can be slower than fewer.
#pragma once

#include <stdint.h>

enum {
    PACE_LEVELS = 8
};

// Level N stands for 2^N blocks. Zeroed, it starts with one.
typedef struct {
    unsigned level;
    double rates[PACE_LEVELS];  // Records for each unit of time, when last measured; 0 if that was long ago or never.
    unsigned ages[PACE_LEVELS]; // Measurements since then.
    unsigned stays;             // Measurements since the level changed.
    uint64_t blocks, records;   // Of the present measurement.
    int64_t began;
} Pace;

// Counts a block that was committed at `now`. Returns how many to send at a time from here on, at most `most`.
uint64_t pace_count(Pace *pace, uint64_t records, int64_t now, uint64_t most);
