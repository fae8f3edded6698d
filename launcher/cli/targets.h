// The databases in which jobs may have left checkpoints and rejects.
#pragma once

#include "cli/desk.h"

typedef struct {
    Db **items;
    size_t count;
    bool incomplete; // Some could not be reached.
} OpenTargets;

// A session on each that has stint's tables, of: the repository, `default`, and the connections that the job file or a
// variable names. One that is not configured here, or cannot be reached, gets a warning. The sessions end with the
// desk's arena.
OpenTargets targets_open(Desk *desk);
