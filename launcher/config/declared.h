// The job file's `connections:`.
#pragma once

#include "config/connections.h"
#include "plan/plan.h"

// The options of one entry. A scalar is its URL.
extern const Option declared_connection_options[];

// As connections_configure, with the plan's entries added to the sources. `plan` may be NULL. An entry whose variable
// is not set fails only when it is asked for.
bool declared_configure(const Plan *plan, ConnectionSources sources, Surroundings *surroundings, Problems *problems);
