// Closes the executions of launches that died.
#pragma once

#include "engine/job_run.h"

// Call it with the lease of `wanted` held. Fails each of these that is marked as running under that lease, and gives
// its steps the counts that their checkpoints show.
MUST_CHECK bool dead_close_executions(const JobRun *wanted, Instances unfinished, Error *error);
