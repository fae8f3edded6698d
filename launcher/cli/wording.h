// The parts of a run as people read them. Results lie in the arena or are constants, and may hold any stored text.
#pragma once

#include "store/runs.h"

// "12", or "t12" for a task.
const char *wording_id(const Run *run, Arena *arena);

// Spring's status, but DEAD for what a dead launch has left running.
const char *wording_status(Status status, bool dead);

// "2024-03-01 10:15:00", in UTC; empty for 0.
const char *wording_time(int64_t instant, Arena *arena);

// How long a run, or a step of it, took or has been running; -1 if that is unknown.
int64_t wording_elapsed(const Run *run, int64_t started, int64_t ended);

// "12 ms", "3.4 s", "2 min 5 s", "1 h 12 min"; empty if it is negative.
const char *wording_duration(int64_t duration, Arena *arena);

// "1,234,567"
const char *wording_count(int64_t count, Arena *arena);

// "day=2024-03-01 run.id=3"
const char *wording_parameters(const Run *run, Arena *arena);

// Why it did not complete; empty if it did, or still runs.
const char *wording_why(const Run *run, Arena *arena);

// "part 3 of load is held by process 7 on worker-1 since 2024-03-01 10:15:00, 5,000 written"
const char *wording_held(const HeldPart *part, Arena *arena);

// The first line that is not blank and, if that ends in a colon, the last.
const char *wording_gist(const char *text, Arena *arena);

// The words, quoted for a POSIX shell.
const char *wording_command(Strings words, Arena *arena);
