// Even spacing of requests. Safe to use from any thread.
#pragma once

#include "base/error.h"

typedef struct Rate Rate;

// Reads `10/s`, `600/m` or `1/5s`; a bare number counts a second. Calls with the same `owner`, such as the partitions
// of a step, share one Rate, which lasts until the process ends.
MUST_CHECK bool rate_find(const void *owner, const char *text, Rate **rate, Error *error);

// Waits for the next turn. NULL never waits.
MUST_CHECK bool rate_wait(Rate *rate, Error *error);
