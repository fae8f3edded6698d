#include "engine/listeners.h"

#include "base/log.h"
#include "base/stop.h"
#include "component/tasklet.h"

static const char *const event_names[] = {"before_job", "after_job",   "on_failure", "before_step",
                                          "after_step", "after_chunk", "on_skip"};

typedef struct {
    ComponentUses of_job, of_step;
} Listeners;

// A job's `on_failure` is for the job alone, and its listeners of steps are for those that `parallel:` holds.
static Listeners listeners_of(const JobPlan *job, const StepPlan *step, ListenerKind kind) {
    bool inherits = !step || (kind >= LISTENER_BEFORE_STEP && step->kind != STEP_PARALLEL);
    return (Listeners){inherits ? job->listeners[kind] : (ComponentUses){0},
                       step ? step->listeners[kind] : (ComponentUses){0}};
}

static size_t count_of(Listeners listeners) {
    return listeners.of_job.count + listeners.of_step.count;
}

bool listeners_exist(const JobPlan *job, const StepPlan *step, ListenerKind kind) {
    return count_of(listeners_of(job, step, kind)) > 0;
}

static bool try_tasklet(const TaskletClass *class, const void *settings, const Host *host, Error *error) {
    TaskletNature nature = class->nature ? class->nature(settings, host->arena) : (TaskletNature){0};
    TaskletRun run = {.values = host->scope};
    if (!nature.transactional)
        return class->run(settings, host, &run, error);
    Connection *connection;
    bool done = host_connection(host, nature.connection, &connection, error) &&
                db_acquire(connection, &run.db, error) &&
                db_begin(run.db, (Transaction){.tag = host->token, .zone = host->zone}, error) &&
                class->run(settings, host, &run, error) && db_commit(run.db, error);
    db_release(run.db);
    return done;
}

// A listener has no checkpoint, so it takes effect at least once.
static bool run_tasklet(ComponentUse use, const Host *host, Error *error) {
    void *settings;
    Retry retry = {.policy = host->retry};
    if (!component_settings(use, host, &settings, error))
        return false;
    while (!try_tasklet(use.component->tasklet, settings, host, error))
        if (!retry_again(&retry, error))
            return false;
    return true;
}

static bool run_one(Listeners listeners, size_t index, ListenerKind kind, const Host *outer, const char *occasion,
                    Error *error) {
    size_t of_job = listeners.of_job.count;
    ComponentUse use = index < of_job ? listeners.of_job.items[index] : listeners.of_step.items[index - of_job];
    Arena arena = {0};
    Host host = *outer;
    host.arena = &arena;
    host.key = arena_format(&arena, "%s/%s/%zu/%s", outer->key, event_names[kind], index, occasion);
    bool done = run_tasklet(use, &host, error);
    arena_free(&arena);
    return done || error_prefix(error, "%s", event_names[kind]);
}

bool listeners_run(const JobPlan *job, const StepPlan *step, ListenerKind kind, const Host *host, const char *occasion,
                   Error *error) {
    Listeners listeners = listeners_of(job, step, kind);
    for (size_t i = 0; i < count_of(listeners); i++)
        if (!run_one(listeners, i, kind, host, occasion, error))
            return false;
    return true;
}

void listeners_notify(const JobPlan *job, const StepPlan *step, ListenerKind kind, const Host *host,
                      const char *occasion) {
    Listeners listeners = listeners_of(job, step, kind);
    Error error;
    // The launch that has taken over speaks for the job.
    for (size_t i = 0; i < count_of(listeners) && stop_reason() != STOP_TAKEN; i++)
        if (!run_one(listeners, i, kind, host, occasion, &error))
            log_warn("%s", error.message);
}
