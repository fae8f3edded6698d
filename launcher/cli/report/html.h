// Writing HTML so that data cannot become markup.
#pragma once

#include "store/runs.h"

// Appends markup in which each {} stands for the next argument, a string, which is escaped. That is safe in an
// element's text and in a quoted attribute.
#define html(out, markup, ...) html_append(out, markup, (const char *const[]){__VA_ARGS__ __VA_OPT__(, ) NULL})
void html_append(Buffer *out, const char *markup, const char *const *texts);

// How a run or a step came out. Each has a colour.
typedef enum {
    TONE_COMPLETED,
    TONE_SKIPS,
    TONE_FAILED,
    TONE_STOPPED,
    TONE_RUNNING,
    TONE_OTHER,
    TONE_COUNT,
} Tone;

Tone html_tone(Status status, bool dead, const Counts *counts);

INLINE Tone html_run_tone(const Run *run) {
    return html_tone(run->status, run->dead, &run->counts);
}

const char *html_class(Tone tone);

// Appends the run's status, in words and colour.
void html_status(Buffer *out, const Run *run);
