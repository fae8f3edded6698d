#include "engine/progress.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "data/utf8.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR_INTERVAL (100 * MILLISECOND)
#define LINE_INTERVAL (10 * SECOND)

enum {
    BAR_WIDTH = 20
};

void progress_start(ProgressMeter *progress) {
    int64_t now = clock_steady();
    *progress = (ProgressMeter){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .context = log_context(),
                                .interactive = log_is_interactive(),
                                .began = now,
                                .shown = now};
}

static void append_duration(Buffer *line, int64_t duration) {
    int64_t seconds = duration / SECOND;
    if (seconds >= 3600)
        buffer_format(line, "%" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60), (int)(seconds % 60));
    else
        buffer_format(line, "%d:%02d", (int)(seconds / 60), (int)(seconds % 60));
}

static double share_done(const ProgressMark *mark) {
    return (double)LESSER(mark->done, mark->total) / (double)mark->total;
}

static void describe(const ProgressMeter *progress, int64_t now, Buffer *line) {
    const ProgressMark *first = &progress->first, *latest = &progress->latest;
    if (!latest->at) {
        buffer_append(line, TEXT("running for "));
        append_duration(line, now - progress->began);
        return;
    }
    if (latest->total)
        buffer_format(line, "%d%%, ", (int)(100 * share_done(latest)));
    buffer_format(line, "%" PRId64 " record%s", COUNTED(latest->records));
    double elapsed = (double)(now - first->at);
    if (latest->records > first->records && elapsed > 0)
        buffer_format(line, ", %.0f/s", (double)(latest->records - first->records) * SECOND / elapsed);
    if (latest->total > latest->done && latest->done > first->done) {
        double left = elapsed * (double)(latest->total - latest->done) / (double)(latest->done - first->done);
        buffer_append(line, TEXT(", "));
        append_duration(line, (int64_t)LESSER(left, 1000.0 * DAY));
        buffer_append(line, TEXT(" left"));
    }
}

static void draw_bar(const ProgressMeter *progress, int64_t now) {
    Buffer line = {0};
    buffer_append_printable(&line, text_of(progress->context.step));
    buffer_append_char(&line, ' ');
    if (progress->latest.total) {
        int filled = (int)(BAR_WIDTH * share_done(&progress->latest));
        buffer_format(&line, "[%.*s%*s] ", filled, "====================", BAR_WIDTH - filled, "");
    }
    describe(progress, now, &line);
    // A line that wraps could not be erased.
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    line.length = utf8_offset(buffer_text(&line), window.ws_col ? window.ws_col - 1U : 79);
    log_status(buffer_string(&line));
    buffer_free(&line);
}

static void write_line(const ProgressMeter *progress, int64_t now) {
    Buffer line = {0};
    describe(progress, now, &line);
    LogContext outer = log_enter(progress->context);
    const LogField fields[] = {{"records", .number = progress->latest.records}, {0}};
    log_write(LOG_INFO, fields, "%s", buffer_string(&line));
    log_enter(outer);
    buffer_free(&line);
}

// A tasklet gets no bar, which would run into what it prints.
static void show_if_due(ProgressMeter *progress, int64_t now) {
    bool as_bar = progress->interactive && progress->latest.at;
    if (now - progress->shown < (as_bar ? BAR_INTERVAL : LINE_INTERVAL))
        return;
    progress->shown = now;
    (as_bar ? draw_bar : write_line)(progress, now);
}

void progress_report(ProgressMeter *progress, int64_t records, int64_t done, int64_t total) {
    pthread_mutex_lock(&progress->lock);
    progress->latest = (ProgressMark){records, done, total, clock_steady()};
    if (!progress->first.at || done < progress->first.done)
        progress->first = progress->latest;
    show_if_due(progress, progress->latest.at);
    pthread_mutex_unlock(&progress->lock);
}

void progress_tick(ProgressMeter *progress) {
    pthread_mutex_lock(&progress->lock);
    show_if_due(progress, clock_steady());
    pthread_mutex_unlock(&progress->lock);
}

void progress_finish(ProgressMeter *progress) {
    if (progress->interactive)
        log_status(NULL);
}
