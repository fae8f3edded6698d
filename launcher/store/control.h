// An operator's changes to runs.
#pragma once

#include "store/runs.h"

// Marks a running execution STOPPING, as Spring's JobOperator does. Its launch sees that at its next heartbeat.
MUST_CHECK bool control_request_stop(Store *store, const Run *run, Error *error);

// Gives up the instance of an execution, and closes what a dead launch has left running; of a task, only that.
// ERROR_BUSY if a live launch may be at work on it, ERROR_USAGE if it is complete. Doing it again does no harm.
MUST_CHECK bool control_abandon(Store *store, const Run *run, Arena *arena, Error *error);
