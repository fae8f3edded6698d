// A job file, or a folder of them, as a plan.
#pragma once

#include "plan/plan.h"

// `given`, if it is not NULL; else STINT_FILE; else the first of stint.yml, stint.yaml and jobs/ that exists; else
// NULL.
const char *job_file_find(const char *given);

// A folder stands for its stint.yml if it has one, and otherwise for all its .yml and .yaml files, by name.
//
// Reports what is wrong with the structure. Unless the result is false, the plan is whole enough for config/check.h,
// though components and jobs that were not found are NULL. It may be run only if there are no problems.
MUST_CHECK bool job_file_load(const char *path, Registry registry, Plan *plan, Problems *problems);

// The same for a text that is not saved. `name` is for messages.
MUST_CHECK bool job_file_parse(const char *name, Text text, const char *folder, Registry registry, Plan *plan,
                               Problems *problems);
