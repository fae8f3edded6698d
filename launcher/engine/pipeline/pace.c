#include "engine/pipeline/pace.h"

#include "base/clock.h"

#define SHORTEST_MEASUREMENT (50 * MILLISECOND)

// The server's other work changes, so a level is tried again: after this many measurements, and one more for each
// percent that it is slower than the present one.
#define SHORTEST_STAY 4

static unsigned next_level(const Pace *pace, uint64_t most) {
    const double *rates = pace->rates;
    unsigned level = pace->level;
    if (level && (!rates[level - 1] || rates[level - 1] > rates[level]))
        return level - 1;
    bool has_room = level + 1 < PACE_LEVELS && UINT64_C(1) << level < most;
    return level + (has_room && (!rates[level + 1] || rates[level + 1] > rates[level]));
}

static void conclude(Pace *pace, int64_t now, uint64_t most) {
    double rate = (double)pace->records / (double)(now - pace->began), *known = &pace->rates[pace->level];
    // One slow measurement among good ones is no reason to move.
    rate = pace->stays ? (*known + rate) / 2 : rate;
    pace->stays++;
    pace->ages[pace->level] = 0;
    for (size_t i = 0; i < PACE_LEVELS; i++)
        if (++pace->ages[i] >= SHORTEST_STAY + 100 * (1 - pace->rates[i] / rate) && pace->rates[i] <= rate)
            pace->rates[i] = 0;
    *known = rate;
    unsigned level = next_level(pace, most);
    pace->stays = level == pace->level ? pace->stays : 0;
    pace->level = level;
    pace->blocks = pace->records = 0;
    pace->began = pace->stays ? now : 0;
}

uint64_t pace_count(Pace *pace, uint64_t records, int64_t now, uint64_t most) {
    // The first block after a change was sent before it.
    if (!pace->began) {
        pace->began = now;
    } else {
        pace->records += records;
        if (++pace->blocks % (UINT64_C(1) << pace->level) == 0 && now - pace->began >= SHORTEST_MEASUREMENT)
            conclude(pace, now, most);
    }
    return LESSER(UINT64_C(1) << pace->level, most);
}
