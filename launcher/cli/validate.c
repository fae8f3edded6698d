#include "cli/rehearsal.h"
#include "cli/setup.h"
#include "db/db.h"
#include "engine/work.h"

static bool open_step(UNUSED void *context, UNUSED const JobPlan *job, const StepPlan *step, const Host *host,
                      Error *error) {
    return work_preview(step, host, &(Preview){.writers = true}, error) || node_blame(step->node, error);
}

static int connect_all(const Launch *launch, Arena *arena) {
    Db *db = NULL;
    Error error;
    if (connection_dialect(launch->repository) != DIALECT_SQLITE && !db_acquire(launch->repository, &db, &error))
        return command_fail(&error);
    db_release(db);
    size_t visited;
    return rehearsal_run(launch, &(Rehearsal){.visit = open_step, .input_optional = true}, arena, &visited);
}

static int run(const Invocation *invocation) {
    bool connecting = invocation_flag(invocation, "connect");
    Plan plan;
    Launch launch;
    if (!setup_jobs(invocation, connecting ? SETUP_LAUNCH : SETUP_CHECK, &plan, &launch))
        return EXIT_USAGE;
    int code = connecting ? connect_all(&launch, invocation->arena) : 0;
    if (code)
        return code;
    Buffer out = {0};
    for (size_t i = 0; i < launch.job_count; i++)
        buffer_format(&out, "%s: valid\n", launch.jobs[i]->name);
    return command_print(&out);
}

const Command validate_command = {
    .name = "validate",
    .usage = "[FILE|FOLDER] [--connect] [--job NAME]... [name=value]...",
    .summary = "Reports every error in a job file, and changes nothing.",
    .flags =
        (const Flag[]){
            {"connect", NULL, "Also opens inputs and databases, to check tables and columns. It needs the parameters."},
            {"job", "NAME", "A job to which the parameters and --connect apply; may be repeated."},
            {0},
        },
    .most_words = 1,
    .takes_parameters = true,
    .uses_database = true,
    .run = run,
};
