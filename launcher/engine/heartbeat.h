// The thread that shows a launch to be alive. Each beat renews its leases, saves the counters of running steps, and
// requests a stop if an execution has been marked STOPPING or the lease is lost.
#pragma once

#include "engine/progress.h"
#include "store/lease.h"
#include "store/steps.h"

// Something for each beat to look after. Any of the first four members may be set.
typedef struct Vital {
    const Lease *lease;
    int64_t execution_id;
    ProgressMeter *progress;
    StepRecord *record; // While it is followed, only heartbeat_count may change it.
    bool unsaved;
    struct Vital *next;
} Vital;

typedef struct Heartbeat Heartbeat;

// It ends with the arena.
MUST_CHECK bool heartbeat_start(Store *store, Arena *arena, Heartbeat **heartbeat, Error *error);

// None of these waits for the database.
void heartbeat_follow(Heartbeat *heartbeat, Vital *vital);
void heartbeat_count(Heartbeat *heartbeat, Vital *vital, Counts counts);
void heartbeat_drop(Heartbeat *heartbeat, Vital *vital);
