#include "engine/remote/worker.h"

#include "cli/setup.h"

static int work(const Invocation *invocation) {
    WorkerOptions options = {.patience = WORKER_PATIENCE};
    Error error;
    if (!invocation_number(invocation, "instance", OPTION_INTEGER, &options.instance_id, &error) ||
        !invocation_number(invocation, "wait", OPTION_DURATION, &options.patience, &error))
        return command_fail(&error);
    Plan plan;
    Launch launch;
    return setup_jobs(invocation, SETUP_LAUNCH, &plan, &launch) ? worker_run(&launch, options) : EXIT_USAGE;
}

const Command worker_command = {
    .name = "worker",
    .usage = "[FILE|FOLDER] [--job NAME]... [name=value]...",
    .summary = "Waits for a job, takes partitions of its remote steps, and ends when the job is complete.",
    .flags =
        (const Flag[]){
            {"job", "NAME", "A job to work for; may be repeated (STINT_JOB)."},
            {"again", "LABEL", "The label that the leading launch has."},
            {"instance", "ID", "The instance to work for, in place of the one that the parameters name."},
            {"wait", "DURATION", "How long to wait while no launch runs the job; 10m by default."},
            {"threads", "N", "How many partitions it works on at once (STINT_THREADS)."},
            {0},
        },
    .most_words = 1,
    .takes_parameters = true,
    .uses_database = true,
    .run = work,
};
