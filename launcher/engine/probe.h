// What engine/work.h and the components need to look at a recorded step or partition without running it.
#pragma once

#include "engine/history.h"
#include "engine/work.h"

// Its members point at each other, so it is not copied.
typedef struct {
    Host host;
    StepSettings settings;
    Part part;
    Work work;
} Probe;

MUST_CHECK bool probe_open(const JobRun *run, const StepPlan *step, const StepRecord *record, Arena *arena,
                           Probe *probe, Error *error);

// Whether doing the work of a chunk step or a tasklet again does no harm.
bool probe_is_repeatable(const Probe *probe);
