// The exit codes that a platform can act on.
#pragma once

#include "base/stop.h"
#include "plan/plan.h"

int exit_code_of_stop(StopReason reason);

int exit_code_of_error(const Error *error);

// What the job's `exit_codes:` make of an exit status; `code` if they do not name it.
int exit_code_mapped(const JobPlan *job, const char *exit_status, int code);
