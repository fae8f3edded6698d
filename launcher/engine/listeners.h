// Runs the tasklets that a job or a step lists for an event: the job's, then the step's.
#pragma once

#include "plan/plan.h"

// `step` is NULL for an event of the job.
bool listeners_exist(const JobPlan *job, const StepPlan *step, ListenerKind kind);

// Stops at the first that fails. What one sets, the later ones see in the host's scope. `occasion` tells this event
// from others of its kind in the instance, for idempotency keys.
MUST_CHECK bool listeners_run(const JobPlan *job, const StepPlan *step, ListenerKind kind, const Host *host,
                              const char *occasion, Error *error);

// For events after the outcome is settled: runs them all, and only logs what fails.
void listeners_notify(const JobPlan *job, const StepPlan *step, ListenerKind kind, const Host *host,
                      const char *occasion);
