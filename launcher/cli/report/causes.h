// Why the records of one job were rejected, most common cause first.
#pragma once

#include "cli/targets.h"

// Reads about `sample` rejects of the newest runs that have any. Appends nothing if the runs skipped none.
MUST_CHECK bool causes_write(OpenTargets targets, Runs runs, int64_t sample, Buffer *out, Error *error);
