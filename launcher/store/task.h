// A launch's row in Spring Cloud Task's tables.
#pragma once

#include "store/store.h"

#define DEAD_LAUNCH_MESSAGE "the launch ended without recording it"

typedef struct {
    const char *name;
    Strings arguments;
    const char *external_id; // May be NULL.
    int64_t adopted_id;      // A row that the platform made for this launch, or 0.
    int64_t parent_id;       // Or 0.
    int64_t started;
} TaskStart;

// Finds the row's id. An adopted one that is missing or has ended is ERROR_USAGE.
MUST_CHECK bool task_reserve(Store *store, const TaskStart *start, int64_t *id, Error *error);

// Queues the row.
void task_begin(Store *store, const TaskStart *start, int64_t id);

// Queues its end. The message may be NULL.
void task_end(Store *store, int64_t id, int exit_code, const char *error_message);

// Queues the end of another launch's task, unless that launch has recorded it or still comes to.
void task_end_dead(Store *store, int64_t id);
