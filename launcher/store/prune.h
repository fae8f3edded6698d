// Removes old history, a bounded batch in each transaction, and keeps whatever a later launch may ask for.
#pragma once

#include "store/store.h"

// A finished instance that is old enough.
typedef struct {
    const char *token;
    bool removed; // Else it stays, and only its rejects may go.
} PrunedInstance;

typedef struct {
    int64_t before;  // What ended at this instant or later stays.
    const char *job; // May be NULL.
    bool dry_run;
    // Called for each batch before it leaves the repository, so that a failure leaves nothing without an owner.
    bool (*clear_targets)(void *context, const PrunedInstance *instances, size_t count, Error *error);
    void *context;

    int64_t instances, executions, tasks; // How many were removed.
    int64_t kept;                         // Old instances that have to stay.
} Pruning;

MUST_CHECK bool prune_repository(Store *store, Pruning *pruning, Error *error);
