// How far a step has come: a bar on a terminal, a line every ten seconds elsewhere. Safe to use from any thread.
#pragma once

#include "base/log.h"

#include <pthread.h>

typedef struct {
    int64_t records;
    int64_t done, total; // In any unit; `total` is 0 if unknown.
    int64_t at;          // By clock_steady.
} ProgressMark;

typedef struct {
    pthread_mutex_t lock;
    LogContext context;
    bool interactive;
    int64_t began, shown;
    // Rates count from the first mark, since what lies before it may be the work of an earlier launch.
    ProgressMark first, latest;
} ProgressMeter;

// For the step in this thread's log context.
void progress_start(ProgressMeter *progress);

void progress_report(ProgressMeter *progress, int64_t records, int64_t done, int64_t total);

// Shows it if that is due, for a step that reports seldom.
void progress_tick(ProgressMeter *progress);

void progress_finish(ProgressMeter *progress);
