#include "cli/desk.h"
#include "cli/wording.h"
#include "store/control.h"

#include <inttypes.h>
#include <signal.h>

static bool signal_holder(const Run *run) {
    return run->holder.alive && process_presence(&run->holder.process) == PRESENCE_THERE &&
           kill((pid_t)run->holder.process.id, SIGTERM) == 0;
}

static bool refuse_task(const Run *run, Error *error) {
    if (run->holder.alive)
        return error_set(error, ERROR_ENVIRONMENT,
                         "t%" PRId64 " is a program, which only a signal stops; send SIGTERM to process %" PRId64
                         " on %s",
                         run->id, run->holder.process.id, run->holder.host);
    return error_set(error, ERROR_USAGE,
                     "t%" PRId64 " is a launch; stop its job's execution, which `stint show t%" PRId64
                     "` names, or cancel it on its platform",
                     run->id, run->id);
}

// On SQLite a step may hold the only writing transaction for hours, so there a signal is the way that does not wait.
static bool request(Desk *desk, const Run *run, Error *error) {
    if (run->is_task)
        return signal_holder(run) || refuse_task(run, error);
    return (store_layout(desk->store)->dialect == DIALECT_SQLITE && signal_holder(run)) ||
           control_request_stop(desk->store, run, error);
}

static bool stop(Desk *desk, Error *error) {
    Run *run;
    if (!desk_find_run(desk, &run, error))
        return false;
    const char *id = wording_id(run, desk->arena);
    if (run->dead)
        buffer_format(&desk->out, "The launch of %s is dead; `stint show %s` says how to go on.\n", id, id);
    else if (!status_is_running(run->status))
        buffer_format(&desk->out, "%s is not running; it is %s.\n", id, status_name(run->status));
    else if (request(desk, run, error))
        buffer_format(&desk->out, "%s is asked to stop.\n", id);
    else
        return false;
    return true;
}

static int run(const Invocation *invocation) {
    return desk_run(invocation, stop);
}

const Command stop_command = {
    .name = "stop",
    .usage = "ID",
    .summary = "Asks a running execution to stop at a commit, from which it can be continued.",
    .least_words = 1,
    .most_words = 1,
    .uses_database = true,
    .run = run,
};
