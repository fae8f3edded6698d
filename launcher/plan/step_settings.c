#include "plan/step_settings.h"

#include <stdlib.h>

#define AT(member) offsetof(StepSettings, member)

const Option step_retry_options[] = {
    {"limit", OPTION_INTEGER, offsetof(RetryPolicy, limit),
     .help = "Further attempts in a row, 8 by default; 0 is none."},
    {"backoff", OPTION_DURATION, offsetof(RetryPolicy, backoff),
     .help = "The first pause, 100ms by default. Each later one is about twice as long, up to 30s."},
    {0},
};

const Option step_options[] = {
    {"retry", OPTION_GROUP, AT(retry), .members = step_retry_options,
     .help = "How transient faults are retried, where that differs from the job."},
    {"start_limit", OPTION_INTEGER, AT(start_limit), .least = 1,
     .help = "How often the step may start in one instance."},
    {"allow_start_if_complete", OPTION_BOOLEAN, AT(allow_start_if_complete), .fallback = "false",
     .help = "Runs the step again when the job restarts, although it completed."},
    {0},
};

static const Option skip_options[] = {
    {"limit", OPTION_TEXT, AT(skip.written), .required = true,
     .help = "The most bad records in the whole instance: a number, or a share of all records such as `2%`."},
    {"rejects", OPTION_PLACE, AT(skip.rejects), .help = "A JSON Lines file that gets the bad records."},
    {0},
};

static const Option partition_options[] = {
    {"by", OPTION_TEXT, AT(partition.by), .required = true,
     .help = "`file`; `size`, for ranges of one large file; a column whose range is divided; or `chunk`, for chunks "
             "that this launch reads and workers process and write."},
    {"count", OPTION_INTEGER, AT(partition.count), .least = 1, .help = "How many ranges to make."},
    {"threads", OPTION_INTEGER, AT(partition.threads), .least = 1,
     .help = "How many partitions run at once in each launch."},
    {"remote", OPTION_BOOLEAN, AT(partition.remote), .fallback = "false",
     .help = "Lets `stint worker` take partitions."},
    {"workers", OPTION_INTEGER, AT(partition.workers),
     .help = "How many workers to start through Kubernetes or Cloud Foundry."},
    {0},
};

static const Option each_file_options[] = {
    {"done", OPTION_PLACE, AT(each_file.done), .required = true, .help = "The folder for files that were loaded."},
    {"failed", OPTION_PLACE, AT(each_file.failed), .help = "The folder for files that could not be."},
    {0},
};

const Option step_chunk_options[] = {
    {"chunk", OPTION_INTEGER, AT(chunk), .least = 1,
     .help = "Commits every so many records. Without it, commits are sized by bytes, which is faster."},
    {"atomic", OPTION_BOOLEAN, AT(atomic), .fallback = "false", .help = "Commits once, at the end."},
    {"expect", OPTION_LIST, AT(expect), .element = &(const Option){.kind = OPTION_EXPRESSION},
     .help = "Conditions on totals, such as `count(*) >= 1000`, that must hold before anything becomes visible."},
    {"skip", OPTION_GROUP, 0, .members = skip_options,
     .help = "Tolerates bad records. Without it, one fails the step."},
    {"partition", OPTION_GROUP, 0, .members = partition_options,
     .help = "Divides the input into parts that run side by side and restart on their own."},
    {"each_file", OPTION_GROUP, 0, .members = each_file_options,
     .help = "Loads each file whole or not at all, then moves it."},
    {0},
};

static const Option repeat_options[] = {
    {"until", OPTION_EXPRESSION, AT(repeat.until), .required = true,
     .help = "`no_rows`, for a run that affects nothing, or a condition."},
    {"pause", OPTION_DURATION, AT(repeat.pause), .help = "The wait between runs."},
    {"limit", OPTION_INTEGER, AT(repeat.limit), .least = 1, .help = "The most runs."},
    {0},
};

const Option step_tasklet_options[] = {
    {"repeat", OPTION_GROUP, 0, .members = repeat_options, .help = "Runs the tasklet again and again."},
    {0},
};

const Option *step_options_of_kind(StepKind kind) {
    static const Option none[] = {{0}};
    return kind == STEP_CHUNK ? step_chunk_options : kind == STEP_TASKLET ? step_tasklet_options : none;
}

static bool read_skip_limit(const StepPlan *step, SkipPolicy *skip, Error *error) {
    const char *text = skip->written;
    if (!text)
        return true;
    size_t digits = strspn(text, "0123456789");
    if (digits && digits <= 18 && !text[digits]) {
        skip->limit = strtoll(text, NULL, 10);
        return true;
    }
    char *end;
    skip->percent = strtod(text, &end);
    if (digits && strcmp(end + strspn(end, " "), "%") == 0 && skip->percent <= 100)
        return true;
    const Node *group = node_get(step->node, "skip"), *limit = node_get(group, "limit");
    error_format(error, ERROR_USAGE, "limit: \"%s\" is neither a number of records nor a share such as 2%%", text);
    return node_blame(limit ? limit : group, error);
}

bool step_settings_fill(const JobPlan *job, const StepPlan *step, const Host *host, StepSettings *settings,
                        Error *error) {
    *settings = (StepSettings){.retry = job->retry};
    return options_fill(step_options, step->node, host, settings, error) &&
           options_fill(step_options_of_kind(step->kind), step->node, host, settings, error) &&
           read_skip_limit(step, &settings->skip, error);
}

bool step_settings_check(const JobPlan *job, const StepPlan *step, const Host *host, StepSettings *settings,
                         OptionCheck *check) {
    *settings = (StepSettings){.retry = job->retry};
    bool good = options_check(step_options, step->node, host, settings, check);
    good &= options_check(step_options_of_kind(step->kind), step->node, host, settings, check);
    Error error;
    if (settings->skip.written && !strstr(settings->skip.written, "${") &&
        !read_skip_limit(step, &settings->skip, &error))
        return problems_take(check->problems, step->node, &error);
    return good;
}

bool step_is_remote(const StepPlan *step) {
    const Node *remote = node_get(node_get(step->node, "partition"), "remote");
    Arena arena = {0};
    Value value;
    Error ignored;
    bool is_remote = remote && remote->text &&
                     value_parse(TYPE(BOOLEAN), text_of(remote->text), NULL, &arena, &value, &ignored) && !value.null &&
                     value.integer;
    arena_free(&arena);
    return is_remote;
}
