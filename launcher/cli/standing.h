// Which runs say how things stand.
#pragma once

#include "store/runs.h"

// The runs by name, and within a name in the order that they had.
Runs standing_group(Runs runs, Arena *arena);

// Takes the runs of the first name off grouped ones. False once none are left.
bool standing_next_group(Runs *rest, Runs *group);

// Of runs that come newest first, grouped by name: the latest execution of each job, whatever is running or can be
// continued, and a task if it is the latest news. A launch that found nothing to do is no news of a job.
Runs standing_select(Runs runs, Arena *arena);

// The index of a group's first execution, or else its count.
size_t standing_latest_execution(Runs group);

// The runs without the launches that found their job complete already.
Runs standing_drop_idle(Runs runs, Arena *arena);
