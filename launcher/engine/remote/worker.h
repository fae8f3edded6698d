// A launch that only helps: it waits for a job, takes the parts that its leader offers, and ends when the job does.
#pragma once

#include "base/clock.h"
#include "plan/launch.h"

typedef struct {
    int64_t instance_id; // 0 for the one that the launch's parameters name.
    int64_t patience;    // How long to wait while no launch leads the job.
} WorkerOptions;

#define WORKER_PATIENCE (10 * MINUTE)

// Whether a job of the launch has a step with `remote: true`.
bool worker_is_wanted(const Launch *launch);

// ERROR_USAGE if such a step, in a job of the launch or in one that it runs, has a repository
// that other machines cannot share.
MUST_CHECK bool worker_check_repository(const Launch *launch, Error *error);

// Logs what happens, failures included, and returns the exit code.
int worker_run(const Launch *launch, WorkerOptions options);
