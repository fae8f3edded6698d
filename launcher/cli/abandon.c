#include "base/log.h"
#include "cli/targets.h"
#include "commit/archive.h"
#include "store/control.h"

#include <inttypes.h>

// Only a launch under another repository would ask the target, so a failure here is no reason to fail.
static void tell_targets(Desk *desk, const Run *run) {
    OpenTargets targets = targets_open(desk);
    Error error;
    for (size_t i = 0; i < targets.count; i++)
        if (!archive_finish(targets.items[i], run->token, &error))
            log_warn("cannot mark the instance as finished in a target: %s", error.message);
}

static bool abandon(Desk *desk, Error *error) {
    Run *run;
    if (!desk_find_run(desk, &run, error) || !control_abandon(desk->store, run, desk->arena, error))
        return false;
    if (run->token)
        tell_targets(desk, run);
    if (run->is_task)
        buffer_format(&desk->out, "t%" PRId64 " is closed as failed.\n", run->id);
    else
        buffer_format(&desk->out, "Instance %" PRId64 " is abandoned. What it has written stays where it is.\n",
                      run->instance_id);
    return true;
}

static int run(const Invocation *invocation) {
    return desk_run(invocation, abandon);
}

const Command abandon_command = {
    .name = "abandon",
    .usage = "ID",
    .summary = "Gives up an execution's unfinished instance, so that no launch resumes it.",
    .least_words = 1,
    .most_words = 1,
    .uses_database = true,
    .run = run,
};
