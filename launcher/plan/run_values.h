// The values that a run offers to `${...}` and expressions, besides parameters and what tasklets set.
#pragma once

#include "plan/plan.h"

typedef struct {
    const char *name;
    TypeKind type;
    const char *help;
} RunValue;

// Each table ends with a value that has no name.
extern const RunValue run_values_of_job[];       // job.NAME
extern const RunValue run_values_of_step[];      // step.NAME within a step, steps.STEP.NAME after it
extern const RunValue run_values_of_partition[]; // partition.NAME, with `partition:` or `each_file:`
extern const RunValue run_values_of_skip[];      // skip.NAME, in `on_skip`

// Sets PREFIX.NAME to a null of its type, for each value of the table.
void run_values_declare(const RunValue *values, const char *prefix, Scope *scope);

// Declares job.*, run.id (bigint), `slot` (timestamptz) if the job has `every:`, and steps.STEP.* for each step, so
// that one which the flow has passed by is null rather than unknown.
void run_values_declare_job(const JobPlan *job, Scope *scope);
