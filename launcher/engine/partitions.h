// A step with `partition:` or `each_file:`: divides it, and runs the unfinished partitions on a pool of threads.
#pragma once

#include "engine/attempt.h"

// `whole` is the step's own attempt, which gets the sums and the merged values. `*with_skips` is set if a file was
// moved to `failed:`.
MUST_CHECK bool partitions_run(Attempt *whole, bool *with_skips, Error *error);
