// Threads.
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <pthread.h>
#include <string.h>

// The caller joins it.
MUST_CHECK INLINE bool thread_start(pthread_t *thread, void *(*run)(void *), void *context, Error *error) {
    int failure = pthread_create(thread, NULL, run, context);
    return !failure || error_set(error, ERROR_ENVIRONMENT, "cannot start a thread: %s", strerror(failure));
}

// False if the thread is still running after this long.
INLINE bool thread_join_within(pthread_t thread, int64_t patience) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec deadline = clock_timespec(now.tv_sec * SECOND + now.tv_nsec / 1000 + patience);
    return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}
