// The checks of a plan that depend on values: options, `${...}`, expressions and what each component asks for.
// They do no I/O.
#pragma once

#include "plan/launch.h"

// Checks every job of the plan. With `launching`, the launch's own jobs, and those that they run, must also have their
// parameters, variables and connections. Otherwise what is missing is taken as not known yet.
void check_plan(const Plan *plan, const Launch *launch, bool launching, Problems *problems);

// A dry-run host for the job, with nulls for the run's values and no parameters yet.
Host check_host(const Launch *launch, const JobPlan *job, Arena *arena);
