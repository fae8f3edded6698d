// The drawings of one job. Runs come newest first. Labels are HTML, so they keep their size when a drawing stretches.
#pragma once

#include "store/runs.h"

void charts_outcomes(Runs runs, Arena *arena, Buffer *out);

// Durations and, for a job that reads records, throughput.
void charts_trends(Runs runs, Arena *arena, Buffer *out);

// When each step and partition ran.
void charts_timeline(const Run *run, Arena *arena, Buffer *out);
