// Time, in microseconds.
#pragma once

#include "base/base.h"

#include <time.h>

#define MILLISECOND INT64_C(1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

// Instants count from 2000-01-01 00:00 UTC, as PostgreSQL's do. This is that moment in Unix seconds.
#define EPOCH_UNIX_SECONDS INT64_C(946684800)

// The present instant. In the test builds STINT_TEST_CLOCK, in Unix seconds, sets the time at which the process starts.
int64_t clock_now(void);

// A clock that never jumps, for durations and deadlines.
int64_t clock_steady(void);

// A reading of clock_steady, as pthread_cond_clockwait takes it with CLOCK_MONOTONIC.
struct timespec clock_timespec(int64_t steady);
