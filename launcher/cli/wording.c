#include "cli/wording.h"

#include "base/clock.h"
#include "data/calendar.h"
#include "data/print.h"
#include "store/task.h"

#include <inttypes.h>

const char *wording_id(const Run *run, Arena *arena) {
    return arena_format(arena, "%s%" PRId64, run->is_task ? "t" : "", run->id);
}

const char *wording_status(Status status, bool dead) {
    return dead && status_is_running(status) ? "DEAD" : status_name(status);
}

const char *wording_time(int64_t instant, Arena *arena) {
    Buffer out = {0};
    Value whole_seconds = {.integer = instant - floor_modulo(instant, SECOND), .null = !instant};
    value_print(TYPE(TIMESTAMP), &whole_seconds, PRINT_SQL, NULL, &out);
    return arena_adopt(arena, &out);
}

// The end that is recorded for a dead launch is when someone found it so.
int64_t wording_elapsed(const Run *run, int64_t started, int64_t ended) {
    if (!started || (ended && ended >= run->ended - SECOND && strcmp(run->message, DEAD_LAUNCH_MESSAGE) == 0))
        return -1;
    if (!ended && (run->dead || !status_is_running(run->status)))
        return -1;
    int64_t elapsed = (ended ? ended : clock_now()) - started;
    return GREATER(elapsed, 0);
}

const char *wording_duration(int64_t duration, Arena *arena) {
    if (duration < 0)
        return "";
    if (duration < SECOND)
        return arena_format(arena, "%" PRId64 " ms", duration / MILLISECOND);
    if (duration < MINUTE)
        return arena_format(arena, "%" PRId64 ".%" PRId64 " s", duration / SECOND, duration / (SECOND / 10) % 10);
    if (duration < HOUR)
        return arena_format(arena, "%" PRId64 " min %" PRId64 " s", duration / MINUTE, duration / SECOND % 60);
    return arena_format(arena, "%" PRId64 " h %" PRId64 " min", duration / HOUR, duration / MINUTE % 60);
}

const char *wording_count(int64_t count, Arena *arena) {
    if (count < 1000)
        return arena_format(arena, "%" PRId64, count);
    return arena_format(arena, "%s,%03d", wording_count(count / 1000, arena), (int)(count % 1000));
}

const char *wording_parameters(const Run *run, Arena *arena) {
    Buffer out = {0};
    for (size_t i = 0; i < run->parameter_count; i++)
        buffer_format(&out, "%s%s=%s", i ? " " : "", run->parameters[i].name, run->parameters[i].value);
    return arena_adopt(arena, &out);
}

const char *wording_why(const Run *run, Arena *arena) {
    if (run->dead)
        return DEAD_LAUNCH_MESSAGE;
    if (run->status == STATUS_COMPLETED || status_is_running(run->status))
        return "";
    if (*run->message || *run->task_error)
        return *run->message ? run->message : run->task_error;
    return run->exit_code > 0 ? arena_format(arena, "exit code %" PRId64, run->exit_code) : "no reason is recorded";
}

const char *wording_held(const HeldPart *part, Arena *arena) {
    const Claim *claim = &part->claim;
    return arena_format(arena, "part %" PRId64 " of %s is held by process %" PRId64 " on %s since %s, %s written",
                        claim->part, part->step, claim->process, claim->host, wording_time(claim->started, arena),
                        wording_count(claim->counts.written, arena));
}

const char *wording_gist(const char *text, Arena *arena) {
    Text rest = text_trim(text_of(text)), line = TEXT("");
    text_split(&rest, '\n', &line);
    line = text_trim(line);
    if (!text_ends_with(line, TEXT(":")) || !rest.length)
        return arena_string(arena, line);
    const char *line_end = memrchr(rest.bytes, '\n', rest.length);
    Text last = text_trim(line_end ? text_of(line_end) : rest);
    return arena_format(arena, "%.*s %s%.*s", TEXT_ARGUMENTS(line), line_end ? "… " : "", TEXT_ARGUMENTS(last));
}

const char *wording_command(Strings words, Arena *arena) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    Buffer out = {0};
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        bool quoted = !*word || word[strspn(word, plain)];
        buffer_format(&out, "%s%s", i ? " " : "", quoted ? "'" : "");
        for (; *word; word++)
            buffer_append(&out, *word == '\'' ? TEXT("'\\''") : (Text){word, 1});
        buffer_append(&out, quoted ? TEXT("'") : TEXT(""));
    }
    return arena_adopt(arena, &out);
}
