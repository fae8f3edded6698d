#include "base/retry.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/stop.h"

#include <inttypes.h>

#define LONGEST_PAUSE (30 * SECOND)

// Up to a quarter is taken off at random, so that launches which failed together do not return together.
static int64_t next_pause(const Retry *retry) {
    int64_t pause = retry->policy.backoff, longest = GREATER(LONGEST_PAUSE, pause);
    for (int64_t i = 0; i < retry->failures && pause > 0 && pause < longest; i++)
        pause *= 2;
    pause = LESSER(pause, longest);
    return pause - (int64_t)(random_number() % (uint64_t)(pause / 4 + 1));
}

bool retry_again(Retry *retry, Error *error) {
    if (error->kind != ERROR_TRANSIENT)
        return false;
    if (retry->failures >= retry->policy.limit) {
        error->kind = ERROR_ENVIRONMENT;
        return retry->failures && error_suffix(error, "gave up after %" PRId64 " attempts", retry->failures + 1);
    }
    int64_t pause = next_pause(retry);
    retry->failures++;
    log_warn("%s; retry %" PRId64 " of %" PRId64 " in %.1f s", error->message, retry->failures, retry->policy.limit,
             (double)pause / SECOND);
    return stop_sleep(pause, error);
}
