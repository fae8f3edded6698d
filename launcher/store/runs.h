// What the repository has recorded, for people to read: stint's runs and Spring's alike. Nothing here writes, and a
// group of tables that is missing counts as empty.
#pragma once

#include "commit/counts.h"
#include "store/lease.h"
#include "store/offers.h"
#include "store/status.h"

// The leases of a program that `stint exec` runs. No job's name holds a colon.
#define LEASE_OF_TASK "task:%" PRId64
#define LEASE_OF_SINGLE "single:%s"

typedef struct {
    const char *name, *value;
    bool identifying;
} RunParameter;

// Instants are 0 where none is recorded.
typedef struct {
    int64_t id;
    const char *name;
    const char *part_key; // Of a partition of stint's; else NULL.
    bool partition;
    Status status;
    const char *exit_status, *message;
    int64_t started, ended;
    Counts counts;
} RunStep;

// A partition or a chunk that a launch has taken from a step's leader.
typedef struct {
    const char *step;
    Claim claim;
} HeldPart;

// A job execution, or a task: a launch that has no execution to tell its story. No string is NULL unless it says so.
typedef struct {
    bool is_task;
    int64_t id;
    const char *name;
    Status status;
    const char *exit_status, *message;
    int64_t started, ended;
    LeaseHolder holder; // Of a running one of stint's.
    bool dead;          // It is marked as running, but no live launch holds it.

    int64_t instance_id;
    const char *token;    // The instance's, in its targets. NULL for Spring's.
    const char *work_key; // Likewise.
    int64_t latest_id;    // The instance's latest execution; 0 for Spring's.
    Counts counts;        // Over its steps.
    RunParameter *parameters;
    size_t parameter_count;
    HeldPart *held; // While it runs.
    size_t held_count;
    RunStep *steps; // See runs_read_steps.
    size_t step_count;

    // The launch. `task_id` is 0 if there is none.
    int64_t task_id;
    const char *task_name, *task_error, *external_id;
    int64_t exit_code; // Or -1.
} Run;

typedef struct {
    Run *items;
    size_t count;
} Runs;

// The newest runs, newest first; of one name unless that is NULL.
MUST_CHECK bool runs_recent(Store *store, const char *name, size_t limit, Arena *arena, Runs *runs, Error *error);

// For each job, the executions of its newest `depth` instances and of its unfinished ones, fewer if there are very many
// jobs; and the tasks among the latest launches. Newest first.
MUST_CHECK bool runs_overview(Store *store, const char *name, size_t depth, Arena *arena, Runs *runs, Error *error);

// `*run` is NULL if there is none.
MUST_CHECK bool run_find(Store *store, bool is_task, int64_t id, Arena *arena, Run **run, Error *error);

// The id that is closest to this one, or 0.
MUST_CHECK bool run_nearest_id(Store *store, bool is_task, int64_t id, Arena *arena, int64_t *nearest, Error *error);

// The names of all jobs, in order.
MUST_CHECK bool runs_job_names(Store *store, Arena *arena, Strings *names, Error *error);

// The job executions of a task, newest first.
MUST_CHECK bool runs_of_task(Store *store, int64_t task_id, Arena *arena, Runs *runs, Error *error);

// Gives each run its steps, in the order in which they were made.
MUST_CHECK bool runs_read_steps(Store *store, Runs runs, Arena *arena, Error *error);

MUST_CHECK bool run_read_arguments(Store *store, const Run *run, Arena *arena, Strings *arguments, Error *error);

// How many records all the executions of its instance have skipped.
MUST_CHECK bool run_count_instance_skips(Store *store, const Run *run, int64_t *skipped, Error *error);

// The value of a parameter, or NULL.
const char *run_parameter(const Run *run, const char *name);

// Whether a launch of stint would go on with it.
INLINE bool run_is_resumable(const Run *run) {
    return run->token && run->latest_id == run->id &&
           (run->dead || run->status == STATUS_FAILED || run->status == STATUS_STOPPED);
}
