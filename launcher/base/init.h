// What the first process of a container owes to the others.
#pragma once

#include "base/base.h"

// As PID 1, forks. The parent forwards signals and reaps orphans until the child ends, then returns true with the
// child's exit code. The child, and any process that is not PID 1, gets false. Call it before any thread starts.
bool init_supervise(int *exit_code);
