// A step's own options. They may use `${...}`, so they are read when the step starts.
#pragma once

#include "plan/plan.h"

typedef struct {
    int64_t limit;       // The most bad records, over the whole instance.
    double percent;      // Or their greatest share of all records, if this is above 0.
    const char *written; // `limit:` as the job file gives it.
    const char *rejects; // A place, or NULL.
} SkipPolicy;

typedef struct {
    int64_t chunk; // 0 sizes commits by bytes.
    bool atomic;
    OptionList expect; // Of Snippet.
    SkipPolicy skip;
    RetryPolicy retry;   // The job's, unless the step has its own.
    int64_t start_limit; // 0 is none.
    bool allow_start_if_complete;
    struct {
        const char *by; // NULL if the step is not partitioned.
        int64_t count;
        int64_t threads;
        bool remote;
        int64_t workers;
    } partition;
    struct {
        const char *done; // NULL without `each_file:`.
        const char *failed;
    } each_file;
    struct {
        Snippet until; // `no_rows` or a condition; NULL without `repeat:`.
        int64_t pause;
        int64_t limit; // 0 is none.
    } repeat;
} StepSettings;

MUST_CHECK bool step_settings_fill(const JobPlan *job, const StepPlan *step, const Host *host, StepSettings *settings,
                                   Error *error);

// Whether its `partition:` has `remote: true`, which cannot depend on a value.
bool step_is_remote(const StepPlan *step);

// The options that every step takes; those of chunk steps; those of tasklets.
extern const Option step_options[];
extern const Option step_chunk_options[];
extern const Option step_tasklet_options[];

// The members of `retry:`, which fill a RetryPolicy.
extern const Option step_retry_options[];

// The further options of a step of this kind, which may be none.
const Option *step_options_of_kind(StepKind kind);

// As step_settings_fill, before anything runs.
bool step_settings_check(const JobPlan *job, const StepPlan *step, const Host *host, StepSettings *settings,
                         OptionCheck *check);
