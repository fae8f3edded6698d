#include "base/stop.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static _Atomic StopReason current;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static int event = -1;

static void open_event(void) {
    event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

int stop_descriptor(void) {
    pthread_once(&once, open_event);
    return event;
}

void stop_request(StopReason reason) {
    pthread_mutex_lock(&lock);
    if (current == STOP_NONE) {
        current = reason;
        eventfd_write(stop_descriptor(), 1);
    }
    pthread_mutex_unlock(&lock);
}

StopReason stop_reason(void) {
    return current;
}

void stop_withdraw(StopReason reason) {
    pthread_mutex_lock(&lock);
    if (current == reason) {
        eventfd_t count;
        eventfd_read(stop_descriptor(), &count);
        current = STOP_NONE;
    }
    pthread_mutex_unlock(&lock);
}

bool stop_check(Error *error) {
    static const char *const causes[] = {
        [STOP_INTERRUPT] = "interrupted",
        [STOP_TERMINATE] = "asked to stop",
        [STOP_TIMEOUT] = "the job's timeout ran out",
        [STOP_TAKEN] = "another launch has taken the job over",
    };
    StopReason reason = current;
    return reason == STOP_NONE || error_set(error, ERROR_STOPPED, "%s", causes[reason]);
}

bool stop_wait(int descriptor, short events, int64_t timeout, bool *ready, Error *error) {
    struct pollfd watched[] = {{descriptor, events, 0}, {stop_descriptor(), POLLIN, 0}};
    int64_t deadline = clock_steady() + timeout;
    int count;
    do {
        int64_t remaining = deadline - clock_steady();
        struct timespec left = clock_timespec(GREATER(remaining, 0));
        count = ppoll(watched, COUNT_OF(watched), timeout < 0 ? NULL : &left, NULL);
    } while (count < 0 && errno == EINTR);
    if (count < 0)
        return error_set_errno(error, "cannot wait");
    if (ready)
        *ready = watched[0].revents != 0;
    return stop_check(error);
}

bool stop_sleep(int64_t duration, Error *error) {
    return stop_wait(-1, 0, GREATER(duration, 0), NULL, error);
}
