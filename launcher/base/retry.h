// Back-off for transient faults.
#pragma once

#include "base/error.h"

typedef struct {
    int64_t limit;   // Further attempts after the first, in a row.
    int64_t backoff; // The first pause. Each later one is about twice as long, up to 30 seconds.
} RetryPolicy;

#define RETRY_DEFAULT ((RetryPolicy){.limit = 8, .backoff = 100000})

// Start from {.policy = policy}. Set `failures` to 0 after progress.
typedef struct {
    RetryPolicy policy;
    int64_t failures;
} Retry;

// Call after a failure. If `error` is transient and attempts are left: logs it, pauses and returns true. Otherwise
// `error` is final, and an exhausted one has become ERROR_ENVIRONMENT so that no outer loop retries it again.
MUST_CHECK bool retry_again(Retry *retry, Error *error);
