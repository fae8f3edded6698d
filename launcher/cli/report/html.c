#include "cli/report/html.h"

#include "cli/wording.h"

static void append_escaped(Buffer *out, const char *text) {
    static const char special[] = "&<>\"'";
    while (*text) {
        size_t plain = strcspn(text, special);
        buffer_append_printable(out, (Text){text, plain});
        text += plain;
        if (*text)
            buffer_format(out, "&#%d;", *text++);
    }
}

void html_append(Buffer *out, const char *markup, const char *const *texts) {
    for (const char *gap; *texts && (gap = strstr(markup, "{}")); markup = gap + 2) {
        buffer_append_bytes(out, markup, (size_t)(gap - markup));
        append_escaped(out, *texts++);
    }
    buffer_append(out, text_of(markup));
}

Tone html_tone(Status status, bool dead, const Counts *counts) {
    if (status_is_running(status))
        return dead ? TONE_FAILED : TONE_RUNNING;
    if (status == STATUS_COMPLETED)
        return counts_skipped(counts) ? TONE_SKIPS : TONE_COMPLETED;
    return status == STATUS_FAILED ? TONE_FAILED : status == STATUS_STOPPED ? TONE_STOPPED : TONE_OTHER;
}

const char *html_class(Tone tone) {
    static const char *const classes[TONE_COUNT] = {"completed", "skips", "failed", "stopped", "running", "other"};
    return classes[tone];
}

void html_status(Buffer *out, const Run *run) {
    html(out, "<span class='status {}'>{}</span>", html_class(html_run_tone(run)),
         wording_status(run->status, run->dead));
}
