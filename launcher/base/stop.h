// The launch's request to stop. Whatever can wait for long watches it and fails with ERROR_STOPPED.
#pragma once

#include "base/error.h"

typedef enum {
    STOP_NONE,
    STOP_INTERRUPT, // SIGINT
    STOP_TERMINATE, // SIGTERM or `stint stop`
    STOP_TIMEOUT,   // The job's `timeout:`
    STOP_TAKEN,     // Another launch has taken the lease.
} StopReason;

// The first reason stands. Not for signal handlers.
void stop_request(StopReason reason);

StopReason stop_reason(void);

// Withdraws a request with this reason, so that listeners can still run after a timeout.
void stop_withdraw(StopReason reason);

// False, with ERROR_STOPPED, once a stop is requested.
MUST_CHECK bool stop_check(Error *error);

// A descriptor that is readable while a stop is requested, for poll().
int stop_descriptor(void);

// Waits for poll() events on a descriptor. A negative timeout is none. `*ready`, if given, is false after the timeout.
MUST_CHECK bool stop_wait(int descriptor, short events, int64_t timeout, bool *ready, Error *error);

MUST_CHECK bool stop_sleep(int64_t duration, Error *error);
