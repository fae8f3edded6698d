// Takes the chunk steps of a launch through a dry run, for `preview` and `validate --connect`.
#pragma once

#include "plan/launch.h"

typedef struct {
    const char *step; // Only steps of this name, unless it is NULL.
    void *context;
    bool (*visit)(void *context, const JobPlan *job, const StepPlan *step, const Host *host, Error *error);
    bool input_optional; // A step whose input has not arrived is passed over with a warning.
} Rehearsal;

// Logs each failure and goes on. A step that needs what an earlier one would have made is passed over with a warning.
// Returns the exit code of the first failure, or 0, and counts the steps that were visited.
int rehearsal_run(const Launch *launch, const Rehearsal *rehearsal, Arena *arena, size_t *visited);
