// Walks a job's steps by their transitions.
#pragma once

#include "engine/job_run.h"

void flow_run(JobRun *run, Outcome *outcome);
