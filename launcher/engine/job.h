// Sees to one job: takes its lease, finds the instance that is meant, runs it and records it.
#pragma once

#include "engine/attempt.h"

typedef struct {
    Outcome outcome;
    bool refused;         // No execution came of it.
    int64_t instance_id;  // Of one that is complete, now or already.
    int64_t earlier_task; // The launch that completed it and did not end well itself, or 0.
} JobResult;

// Logs what happens, failures included.
void job_attend(const JobRequest *request, JobResult *result);

// The request of a `job:` step, in the arena of the work's host.
MUST_CHECK bool job_request_of_step(const JobRun *outer, const Work *work, JobRequest *request, Error *error);

// The work of a `job:` step. Its receipt is the id of the inner instance.
MUST_CHECK bool job_run_as_step(Attempt *attempt, bool *with_skips, Error *error);
