#include "tasks/processors/exec/dialogue.h"

#include "base/clock.h"
#include "base/log.h"

#include <pthread.h>

#define MOST_ANSWER (64 * MIB)
#define FIRST_WARNING (5 * SECOND)
#define FAREWELL (10 * SECOND)
#define FLUSH_ADVICE "it must flush stdout after each line (jq --unbuffered, sed -u, fflush, or stdbuf -oL before it)"

struct Dialogue {
    pthread_mutex_t lock;
    const ProgramSettings *program;
    const Host *host;
    Child *child;
    bool finished;
    int64_t timeout;
    Buffer heard;    // What has not been handed on yet.
    size_t searched; // How much of it is known to have no line end.
    bool watching;   // For a program that never answers.
    Error failure;
};

static bool start(Dialogue *dialogue, Error *error) {
    Child *child;
    if (!program_start(dialogue->program, dialogue->host, (ChildSettings){.piped_input = true, .piped_output = true},
                       &child, error))
        return false;
    if (dialogue->child)
        child_end(dialogue->child, 0);
    dialogue->child = child;
    dialogue->finished = false;
    return true;
}

bool dialogue_open(const ProgramSettings *program, int64_t timeout, const Host *host, Dialogue **opened, Error *error) {
    Dialogue *dialogue = *opened = ARENA_NEW(host->arena, Dialogue);
    dialogue->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    dialogue->timeout = timeout;
    dialogue->watching = true;
    dialogue->program = program;
    dialogue->host = host;
    return start(dialogue, error);
}

// A program that answers as soon as its input ends was holding its answers back.
static bool explain_silence(Dialogue *dialogue, Error *error) {
    size_t before = dialogue->heard.length;
    child_close_input(dialogue->child);
    for (int64_t end = clock_steady() + SECOND;
         clock_steady() < end && !child_has_ended(dialogue->child) && dialogue->heard.length == before;)
        if (!child_pump(dialogue->child, NULL, &dialogue->heard, error))
            return false;
    if (dialogue->heard.length > before)
        return error_set(error, ERROR_ENVIRONMENT,
                         "buffers its output: it answered only when its input ended; " FLUSH_ADVICE);
    return error_set(
        error, ERROR_ENVIRONMENT,
        "gave no answer for %g s; it must write one whole line for each record, null to leave one out, and "
        "if it needs longer, raise timeout:",
        (double)dialogue->timeout / SECOND);
}

static bool hand_on(Dialogue *dialogue, size_t *answered, size_t count, Listener *listener, void *context,
                    Error *error) {
    Buffer *heard = &dialogue->heard;
    size_t start = 0;
    while (*answered < count && dialogue->searched < heard->length) {
        const char *end = memchr(heard->bytes + dialogue->searched, '\n', heard->length - dialogue->searched);
        dialogue->searched = end ? (size_t)(end - heard->bytes) + 1 : heard->length;
        if (!end)
            break;
        if (!listener(context, (*answered)++, (Text){heard->bytes + start, dialogue->searched - 1 - start}, error))
            return false;
        start = dialogue->searched;
    }
    if (start)
        memmove(heard->bytes, heard->bytes + start, heard->length - start);
    heard->length -= start;
    dialogue->searched -= start;
    return heard->length <= MOST_ANSWER || error_set(error, ERROR_ENVIRONMENT, "wrote a line of more than 64 MiB");
}

static bool check_quiet(Dialogue *dialogue, Error *error) {
    child_collect(dialogue->child, &dialogue->heard);
    Text extra = text_trim(buffer_text(&dialogue->heard));
    dialogue->heard.length = dialogue->searched = 0;
    return !extra.length ||
           error_set(error, ERROR_ENVIRONMENT, "wrote more lines than it was given records; messages belong on stderr");
}

static bool exchange(Dialogue *dialogue, Text lines, size_t count, Listener *listener, void *context, Error *error) {
    if (!check_quiet(dialogue, error))
        return false;
    int64_t since = clock_steady();
    for (size_t answered = 0;;) {
        size_t before = answered;
        if (!child_pump(dialogue->child, &lines, &dialogue->heard, error) ||
            !hand_on(dialogue, &answered, count, listener, context, error))
            return false;
        if (answered == count && lines.length)
            return error_set(error, ERROR_ENVIRONMENT, "answered records that it had not read");
        if (answered == count)
            return check_quiet(dialogue, error);
        if (child_has_ended(dialogue->child))
            return error_set(error, ERROR_ENVIRONMENT, "%s before it had answered every record",
                             child_ending(dialogue->child));
        if (answered > before)
            since = clock_steady();
        int64_t silence = clock_steady() - since;
        if (dialogue->timeout && silence > dialogue->timeout)
            return explain_silence(dialogue, error);
        if (dialogue->watching && silence > FIRST_WARNING) {
            log_warn("exec: the program has not answered for 5 s; " FLUSH_ADVICE);
            dialogue->watching = false;
        }
    }
}

bool dialogue_exchange(Dialogue *dialogue, Text lines, size_t count, Listener *listener, void *context, Error *error) {
    pthread_mutex_lock(&dialogue->lock);
    Error *failure = &dialogue->failure;
    if (!failure->kind && !exchange(dialogue, lines, count, listener, context, failure) &&
        failure->kind != ERROR_STOPPED)
        child_blame(dialogue->child, failure);
    dialogue->watching = false;
    bool good = !failure->kind;
    if (!good)
        *error = *failure;
    pthread_mutex_unlock(&dialogue->lock);
    return good;
}

bool dialogue_finish(Dialogue *dialogue, Error *error) {
    Child *child = dialogue->child;
    dialogue->finished = true;
    child_close_input(child);
    for (int64_t end = clock_steady() + FAREWELL; !child_has_ended(child) && clock_steady() < end;) {
        if (!child_pump(child, NULL, &dialogue->heard, error))
            return false;
        dialogue->heard.length = 0;
    }
    if (!child_has_ended(child) || child_exit_code(child) == 0)
        return true;
    error_format(error, ERROR_ENVIRONMENT, "%s after its last answer", child_ending(child));
    return child_blame(child, error);
}

bool dialogue_resume(Dialogue *dialogue, Error *error) {
    return !dialogue->finished || start(dialogue, error);
}

void dialogue_close(Dialogue *dialogue) {
    child_end(dialogue->child, dialogue->failure.kind || dialogue->finished ? 0 : FAREWELL);
    buffer_free(&dialogue->heard);
    pthread_mutex_destroy(&dialogue->lock);
}
