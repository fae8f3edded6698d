// The parameters that a launch is given.
#pragma once

#include "plan/launch.h"

// Fills the launch's `given` from `name=value` arguments, STINT_PARAM_<NAME> and STINT_PARAMS, the strongest first, and
// registers secrets. An argument must name a parameter of the launch's jobs, or of those that they run; a variable, one
// of any job of the plan.
void given_read(const Plan *plan, Strings arguments, Launch *launch, Problems *problems);
