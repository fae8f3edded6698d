// Turns signals and deadlines into stop requests, and ends the process if a stop takes too long.
#pragma once

#include "base/error.h"

// Call it before any other thread starts.
MUST_CHECK bool watch_start(Error *error);

void watch_finish(void);

typedef struct Deadline {
    int64_t at; // By clock_steady.
    bool passed;
    struct Deadline *next;
} Deadline;

// Requests STOP_TIMEOUT when the deadline passes.
void watch_add_deadline(Deadline *deadline);

// Withdraws that request, unless another deadline has passed too.
void watch_remove_deadline(Deadline *deadline);
