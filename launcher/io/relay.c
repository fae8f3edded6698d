#include "io/relay.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/stop.h"
#include "io/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

// More is kept than is recorded, so that a secret is still whole when it is hidden.
#define KEPT_SIZE (16 * KIB)
#define RECORDED_SIZE ((size_t)2000)
#define LAST_LINE_SIZE ((size_t)200)
#define PATIENCE (10 * SECOND)

enum {
    CANNOT_RUN = 126,
    NOT_FOUND = 127,
    BY_SIGNAL = 128,
};

// For the handlers, which may run on any thread.
static _Atomic pid_t recipient;
static _Atomic int missed, final_code = -1;

static void leave(UNUSED int number) {
    _exit(final_code);
}

// The keys of a terminal signal the whole group, and must not arrive twice.
static void forward(int number, siginfo_t *origin, UNUSED void *context) {
    int saved = errno;
    pid_t process = recipient;
    if (final_code >= 0)
        alarm(2);
    else if (!process)
        missed = number;
    else if (origin->si_code != SI_KERNEL || number == SIGHUP)
        kill(process, number);
    errno = saved;
}

static void do_nothing(UNUSED int number) {
}

// What is ignored, as under nohup, stays ignored for the program too. What is handled is reset for it.
static void handle_unless_ignored(int number, const struct sigaction *action) {
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(number, action, NULL);
}

static void catch_signals(void) {
    static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < COUNT_OF(forwarded); i++)
        handle_unless_ignored(forwarded[i],
                              &(struct sigaction){.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART});
    handle_unless_ignored(SIGPIPE, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART});
    signal(SIGCHLD, SIG_DFL);
}

// If nobody reads our stderr any more, the program still runs to its end.
static void pass_on(Text bytes) {
    while (bytes.length) {
        ssize_t written = write(STDERR_FILENO, bytes.bytes, bytes.length);
        if (written > 0)
            bytes = (Text){bytes.bytes + written, bytes.length - (size_t)written};
        else if (errno == EAGAIN)
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

static void follow(Child *child, bool heed_stop, Buffer *kept) {
    int64_t asked = 0;
    while (!child_has_ended(child)) {
        int number = missed;
        if (number) {
            missed = 0;
            kill(recipient, number);
        }
        if (heed_stop && stop_reason() && !asked) {
            log_error("another launch has taken the task over; ending the program");
            asked = clock_steady();
            kill(recipient, SIGTERM);
        } else if (asked && clock_steady() - asked > PATIENCE) {
            kill(recipient, SIGKILL);
        }
        size_t before = kept->length;
        child_pump_errors(child, kept);
        pass_on((Text){buffer_text(kept).bytes + before, kept->length - before});
        if (kept->length > 2 * KEPT_SIZE) {
            memmove(kept->bytes, kept->bytes + kept->length - KEPT_SIZE, KEPT_SIZE);
            kept->length = KEPT_SIZE;
        }
    }
}

// Whole lines if it can, else whole characters.
static Text end_of(Buffer *kept, Arena *arena) {
    Buffer printable = {0};
    secret_redact(kept);
    buffer_append_printable(&printable, text_trim(buffer_text(kept)));
    size_t length = printable.length;
    const char *start = arena_adopt(arena, &printable), *end = start + length;
    if (length > RECORDED_SIZE) {
        const char *line_end = memchr(end - RECORDED_SIZE, '\n', RECORDED_SIZE / 2);
        start = line_end ? line_end + 1 : end - RECORDED_SIZE;
        while ((*start & 0xc0) == 0x80)
            start++;
    }
    return (Text){start, (size_t)(end - start)};
}

// Lists show only the first line, so that repeats the program's last, which most often says what went wrong.
static const char *describe(const Child *child, Text errors, Arena *arena) {
    if (child_exit_code(child) == 0)
        return errors.length ? errors.bytes : NULL;
    const char *line_end = memrchr(errors.bytes, '\n', errors.length);
    Text last = text_clip(line_end ? text_of(line_end + 1) : errors, LAST_LINE_SIZE);
    bool more = last.length < errors.length;
    return arena_format(arena, "the program %s%s%.*s%s%s", child_ending(child), last.length ? ": " : "",
                        TEXT_ARGUMENTS(last), more ? "\nthe end of its stderr:\n" : "", more ? errors.bytes : "");
}

void relay_run(Strings program, bool heed_stop, Arena *arena, RelayResult *result) {
    Child *child;
    Error error;
    catch_signals();
    if (!child_start(&(ChildSettings){.arguments = program, .wrapped = true}, arena, &child, &error)) {
        log_error("%s", error.message);
        *result = (RelayResult){child_was_missing(child) ? NOT_FOUND : CANNOT_RUN, 0,
                                arena_string(arena, text_of(error.message))};
        return;
    }
    Buffer kept = {0};
    recipient = child_process(child);
    follow(child, heed_stop, &kept);
    int number = child_signal(child);
    *result = (RelayResult){number ? BY_SIGNAL + number : child_exit_code(child), number,
                            describe(child, end_of(&kept, arena), arena)};
    signal(SIGALRM, leave);
    final_code = result->exit_code;
    child_end(child, 0);
    buffer_free(&kept);
}

int relay_imitate(const RelayResult *result) {
    if (result->signal) {
        // A core of ours would say nothing about the program's fault.
        prctl(PR_SET_DUMPABLE, 0);
        signal(result->signal, SIG_DFL);
        raise(result->signal);
    }
    return result->exit_code;
}
