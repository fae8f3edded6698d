// Runs one step of any kind, or passes over it if an earlier execution has done it.
#pragma once

#include "engine/job_run.h"

typedef struct {
    Outcome outcome;
    bool unstarted; // It could not even start, which no transition can make up for.
    Counts total;   // Over the whole instance.
    Buffer records; // Copies of the StepRecord behind it, or of several for `parallel:`. The caller frees it.
} StepResult;

// Safe to call from any thread, for different steps. Logs the step's summary.
void step_run(JobRun *run, const StepPlan *plan, unsigned threads, StepResult *result);

// Sets step.* for a step that has come out so; NULL is one that is starting.
void step_publish(const StepPlan *step, const StepResult *result, Scope *scope);
