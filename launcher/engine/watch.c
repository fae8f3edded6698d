#include "engine/watch.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/thread.h"
#include "engine/exit_code.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

// What is left of two seconds lets the kernel end the process.
#define STOP_GRACE (1700 * MILLISECOND)
// Nobody waits to kill a launch whose timeout ran out, so its steps get longer to wind up.
#define TIMEOUT_GRACE (10 * SECOND)
#define NEVER INT64_MAX

static struct {
    pthread_t thread;
    int signals, wake;
    pthread_mutex_t lock;
    Deadline *deadlines;
    bool finished;
    StopReason signalled;
    int64_t signalled_at, requested_at;
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER};

// The next launch finds this one dead and resumes it.
static _Noreturn void give_up(StopReason reason) {
    struct pollfd log = {STDERR_FILENO, POLLOUT, 0};
    if (poll(&log, 1, 0) > 0)
        log_error("the launch did not wind up in time and is cut short; the same command resumes it");
    _exit(exit_code_of_stop(reason));
}

// Acts on what is due, and returns when the next thing is.
static int64_t check_times(void) {
    int64_t now = clock_steady(), next = NEVER;
    for (Deadline *deadline = watch.deadlines; deadline; deadline = deadline->next) {
        deadline->passed = deadline->at <= now;
        if (deadline->passed)
            stop_request(STOP_TIMEOUT);
        else
            next = LESSER(next, deadline->at);
    }
    if (watch.signalled)
        stop_request(watch.signalled);
    StopReason reason = watch.signalled ? watch.signalled : stop_reason();
    if (!reason) {
        watch.requested_at = 0;
        return next;
    }
    if (!watch.requested_at)
        watch.requested_at = now;
    int64_t since = watch.signalled ? watch.signalled_at : watch.requested_at;
    int64_t end = since + (reason == STOP_TIMEOUT ? TIMEOUT_GRACE : STOP_GRACE);
    if (end <= now)
        give_up(reason);
    return LESSER(next, end);
}

static void take_signals(void) {
    struct signalfd_siginfo received;
    while (read(watch.signals, &received, sizeof received) == sizeof received) {
        if (!watch.signalled) {
            watch.signalled = received.ssi_signo == SIGINT ? STOP_INTERRUPT : STOP_TERMINATE;
            watch.signalled_at = clock_steady();
        }
    }
}

static void *keep_watch(UNUSED void *nothing) {
    pthread_mutex_lock(&watch.lock);
    while (!watch.finished) {
        eventfd_t ignored;
        eventfd_read(watch.wake, &ignored);
        take_signals();
        int64_t next = check_times(), remaining = next - clock_steady();
        struct pollfd events[] = {{watch.signals, POLLIN, 0},
                                  {watch.wake, POLLIN, 0},
                                  {watch.requested_at ? -1 : stop_descriptor(), POLLIN, 0}};
        struct timespec left = clock_timespec(GREATER(remaining, 0));
        pthread_mutex_unlock(&watch.lock);
        ppoll(events, COUNT_OF(events), next == NEVER ? NULL : &left, NULL);
        pthread_mutex_lock(&watch.lock);
    }
    pthread_mutex_unlock(&watch.lock);
    return NULL;
}

bool watch_start(Error *error) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    // A file that outgrows its limit then fails to be written, as on a full disk.
    signal(SIGXFSZ, SIG_IGN);
    // If it was inherited as ignored, the kernel would discard the exit statuses of children.
    signal(SIGCHLD, SIG_DFL);
    watch.signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    watch.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (watch.signals < 0 || watch.wake < 0)
        return error_set_errno(error, "cannot watch for signals");
    return thread_start(&watch.thread, keep_watch, NULL, error);
}

static void unlock_and_wake(void) {
    pthread_mutex_unlock(&watch.lock);
    eventfd_write(watch.wake, 1);
}

void watch_finish(void) {
    pthread_mutex_lock(&watch.lock);
    watch.finished = true;
    unlock_and_wake();
    pthread_join(watch.thread, NULL);
    close(watch.signals);
    close(watch.wake);
}

void watch_add_deadline(Deadline *deadline) {
    pthread_mutex_lock(&watch.lock);
    deadline->next = watch.deadlines;
    watch.deadlines = deadline;
    unlock_and_wake();
}

void watch_remove_deadline(Deadline *deadline) {
    pthread_mutex_lock(&watch.lock);
    bool another_passed = false;
    for (Deadline **link = &watch.deadlines; *link;) {
        if (*link == deadline) {
            *link = deadline->next;
        } else {
            another_passed |= (*link)->passed;
            link = &(*link)->next;
        }
    }
    if (deadline->passed && !another_passed)
        stop_withdraw(STOP_TIMEOUT);
    unlock_and_wake();
}
