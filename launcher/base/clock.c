#include "base/clock.h"

#include <stdlib.h>

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

static int64_t shift;

#ifdef STINT_TESTING
__attribute__((constructor)) static void shift_clock(void) {
    const char *start = getenv("STINT_TEST_CLOCK");
    if (start)
        shift = strtoll(start, NULL, 10) * SECOND - read_clock(CLOCK_REALTIME);
}
#endif

int64_t clock_now(void) {
    return read_clock(CLOCK_REALTIME) + shift - EPOCH_UNIX_SECONDS * SECOND;
}

int64_t clock_steady(void) {
    return read_clock(CLOCK_MONOTONIC);
}

struct timespec clock_timespec(int64_t steady) {
    return (struct timespec){steady / SECOND, steady % SECOND * 1000};
}
