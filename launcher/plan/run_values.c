#include "plan/run_values.h"

const RunValue run_values_of_job[] = {
    {"name", TYPE_TEXT, "The job's name."},
    {"instance_id", TYPE_BIGINT, "The instance's id in the repository."},
    {"execution_id", TYPE_BIGINT, "This attempt's id in the repository."},
    {"status", TYPE_TEXT, "`STARTED`, then `COMPLETED`, `FAILED` or `STOPPED`."},
    {"exit_status", TYPE_TEXT, "The status, or a finer one such as `COMPLETED_WITH_SKIPS`."},
    {"error", TYPE_TEXT, "Why the job failed."},
    {0},
};

const RunValue run_values_of_step[] = {
    {"name", TYPE_TEXT, "The step's name."},
    {"status", TYPE_TEXT, "`STARTED`, then `COMPLETED`, `FAILED` or `STOPPED`."},
    {"exit_status", TYPE_TEXT, "What `next:` matches."},
    {"error", TYPE_TEXT, "Why the step failed."},
    {"read", TYPE_BIGINT, "Records read."},
    {"written", TYPE_BIGINT, "Records written, or the rows or files that a tasklet affected."},
    {"filtered", TYPE_BIGINT, "Records left out on purpose."},
    {"skipped", TYPE_BIGINT, "Bad records."},
    {"commits", TYPE_BIGINT, "Transactions committed."},
    {"rollbacks", TYPE_BIGINT, "Transactions rolled back."},
    {"files", TYPE_JSON, "The files that were read, as an array. In a list it stands for its elements."},
    {"outputs", TYPE_JSON, "The files that were written, likewise."},
    {0},
};

const RunValue run_values_of_partition[] = {
    {"name", TYPE_TEXT, "`partition0`, `partition1` and so on."},
    {"index", TYPE_BIGINT, "Its number, from 0."},
    {"file", TYPE_TEXT, "Its file."},
    {"from", TYPE_TEXT, "The start of its range."},
    {"to", TYPE_TEXT, "The end of its range."},
    {0},
};

const RunValue run_values_of_skip[] = {
    {"file", TYPE_TEXT, "The bad record's file."},
    {"line", TYPE_BIGINT, "Its line."},
    {"phase", TYPE_TEXT, "`read`, `process` or `write`."},
    {"field", TYPE_TEXT, "The field at fault, if there is one."},
    {"cause", TYPE_TEXT, "What is wrong."},
    {"raw", TYPE_TEXT, "The record as it was read."},
    {0},
};

void run_values_declare(const RunValue *values, const char *prefix, Scope *scope) {
    Buffer name = {0};
    for (; values->name; values++) {
        name.length = 0;
        buffer_format(&name, "%s.%s", prefix, values->name);
        scope_set(scope, buffer_string(&name), datum_null((Type){.kind = values->type}));
    }
    buffer_free(&name);
}

static void declare_steps(const StepPlan *steps, size_t count, Scope *scope) {
    Buffer prefix = {0};
    for (size_t i = 0; i < count; i++) {
        prefix.length = 0;
        buffer_format(&prefix, "steps.%s", steps[i].name);
        run_values_declare(run_values_of_step, buffer_string(&prefix), scope);
        declare_steps(steps[i].branches, steps[i].branch_count, scope);
    }
    buffer_free(&prefix);
}

void run_values_declare_job(const JobPlan *job, Scope *scope) {
    run_values_declare(run_values_of_job, "job", scope);
    scope_set(scope, "run.id", datum_null(TYPE(BIGINT)));
    if (job->every.months || job->every.days || job->every.microseconds)
        scope_set(scope, "slot", datum_null(TYPE(TIMESTAMPTZ)));
    declare_steps(job->steps, job->step_count, scope);
}
