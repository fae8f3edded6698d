#include "engine/remote/worker.h"

#include "base/clock.h"
#include "base/stop.h"
#include "data/scope_text.h"
#include "engine/exit_code.h"
#include "engine/remote/lead.h"
#include "engine/slot.h"
#include "engine/step.h"
#include "engine/watch.h"
#include "plan/run_values.h"

#include <inttypes.h>

#define LOOK_AGAIN (100 * MILLISECOND)
// A launch that takes over marks the dead execution FAILED just before it starts its own.
#define TAKEOVER_GRACE (3 * SECOND)
// A job that recurs has no name for its next instance. One that completed this lately is taken to be the one that a
// late worker came for, unless another begins within the grace above.
#define JUST_NOW MINUTE

typedef struct {
    JobRequest request;
    WorkerOptions options;
    Store *store;
    JobRun *wanted;   // What this launch's parameters would run.
    int64_t followed; // The instance whose end is this worker's, once that is known.
    bool seen_running;
    int64_t last_led; // When some launch was last seen to hold the job.
} Worker;

static const StepPlan *find_remote_step(const JobPlan *job, const char *name) {
    Arena arena = {0};
    StepPlans steps = history_steps(job, &arena);
    const StepPlan *found = NULL;
    for (size_t i = 0; i < steps.count; i++)
        if (step_is_remote(steps.items[i]) && (!name || strcmp(steps.items[i]->name, name) == 0))
            found = steps.items[i];
    arena_free(&arena);
    return found;
}

bool worker_is_wanted(const Launch *launch) {
    for (size_t i = 0; i < launch->job_count; i++)
        if (find_remote_step(launch->jobs[i], NULL))
            return true;
    return false;
}

// Also within the jobs that its steps run.
static const StepPlan *reach_remote_step(const JobPlan *job) {
    Arena arena = {0};
    StepPlans steps = history_steps(job, &arena);
    const StepPlan *found = find_remote_step(job, NULL);
    for (size_t i = 0; !found && i < steps.count; i++)
        if (steps.items[i]->kind == STEP_JOB)
            found = reach_remote_step(steps.items[i]->job);
    arena_free(&arena);
    return found;
}

bool worker_check_repository(const Launch *launch, Error *error) {
    for (size_t i = 0; i < launch->job_count && connection_dialect(launch->repository) == DIALECT_SQLITE; i++) {
        const StepPlan *step = reach_remote_step(launch->jobs[i]);
        if (!step)
            continue;
        error_format(error, ERROR_USAGE,
                     "remote: true needs a PostgreSQL or MySQL repository, and this one is SQLite; "
                     "set STINT_DATABASE_URL, or leave remote: out");
        return node_blame(node_get(step->node, "partition"), error);
    }
    return true;
}

static void heed_stop(Status status) {
    if (status == STATUS_STOPPING || status == STATUS_STOPPED)
        stop_request(STOP_TERMINATE);
}

static bool is_still_open(const Worker *worker, const Offer *offer, bool *open, Error *error) {
    Arena arena = {0};
    Offers offers;
    Status status;
    bool led = false;
    bool asked =
        offers_of_instance(worker->store, offer->instance_id, &arena, &offers, error) &&
        offers_have_leader(worker->store, worker->request.job->name, worker->wanted->instance.work_key, &led, error);
    *open = false;
    for (size_t i = 0; asked && led && i < offers.count; i++)
        *open |= offers.items[i].open && offers.items[i].execution_id == offer->execution_id &&
                 strcmp(offers.items[i].id.text, offer->id.text) == 0;
    Error ignored;
    if (execution_read_status(worker->store, offer->execution_id, &status, &ignored))
        heed_stop(status);
    arena_free(&arena);
    return asked;
}

// A leader that is stopped closes its offer a moment before it records why, and the parts in hand must hear of it.
// A worker with parts in hand asks once a beat, since there may be a thousand of them.
static bool watch_offer(const Worker *worker, const Offer *offer, Crew *crew, Error *error) {
    int64_t asked = clock_steady();
    for (bool open = true; open || crew_is_busy(crew);) {
        if (!stop_sleep(2 * LOOK_AGAIN, error) || !crew_check(crew, error))
            return false;
        if (crew_is_busy(crew) && clock_steady() - asked < lease_beat())
            continue;
        asked = clock_steady();
        if (!is_still_open(worker, offer, &open, error))
            return false;
        if (!open)
            crew_close(crew);
    }
    return true;
}

static bool serve_step(const Worker *worker, Assignment assignment, Arena *arena, Error *error) {
    JobRun *run = assignment.run;
    const Offer *offer = &assignment.offer;
    if (!scope_load(run->scope, text_of(offer->values), error))
        return false;
    Host host = job_run_host(run, run->scope, arena);
    StepSettings settings;
    run_values_declare(run_values_of_step, "step", host.scope);
    run_values_declare(run_values_of_partition, "partition", host.scope);
    step_publish(assignment.step, NULL, host.scope);
    if (!step_settings_fill(run->request.job, assignment.step, &host, &settings, error))
        return false;
    host.retry = settings.retry;
    assignment.host = &host;
    assignment.settings = &settings;
    if (!crew_probe(&assignment, error))
        return false;
    Crew *crew;
    log_info("working for execution %" PRId64, offer->execution_id);
    if (!crew_start(&assignment, arena, &crew, error))
        return false;
    bool served = watch_offer(worker, offer, crew, error);
    int64_t completed = crew_finish(crew);
    log_info("%" PRId64 " part%s completed here", COUNTED(completed));
    return served && crew_check(crew, error);
}

static bool serve_offer(Worker *worker, const Instance *instance, const Offer *offer, Arena *arena, Error *error) {
    const JobPlan *job = worker->request.job;
    Assignment assignment = {.step = find_remote_step(job, offer->step), .offer = *offer};
    if (!assignment.step || strcmp(lead_plan_digest(job, assignment.step).text, offer->plan.text) != 0)
        return error_set(error, ERROR_USAGE,
                         "this worker's job file, or its version of stint, differs from the leader's, so it takes "
                         "nothing; start it from the same one");
    if (!job_run_reopen(&worker->request, instance, arena, &assignment.run, error))
        return false;
    LogContext outer = log_enter((LogContext){job->name, assignment.step->name});
    bool served = serve_step(worker, assignment, arena, error);
    log_enter(outer);
    return served;
}

// Whether this launch's parameters would have given the instance, in its own slot.
static bool is_ours(const Worker *worker, const Instance *instance, Arena *arena, bool *ours, Error *error) {
    JobRun *then;
    *ours = instance->id == worker->options.instance_id;
    if (worker->options.instance_id)
        return true;
    if (!job_run_create(&worker->request, job_run_slot_of(instance), instance->started, arena, &then, error))
        return false;
    *ours = strcmp(then->instance.work_key.text, instance->work_key.text) == 0;
    return true;
}

static bool serve_offers(Worker *worker, Arena *arena, Error *error) {
    Instances unfinished;
    if (!instances_unfinished(worker->store, worker->request.job->name, arena, &unfinished, error))
        return false;
    for (const Instance *instance = unfinished.items; instance < unfinished.items + unfinished.count; instance++) {
        Offers offers = {0};
        bool ours = false;
        if ((status_is_running(instance->status) && !is_ours(worker, instance, arena, &ours, error)) ||
            (ours && !offers_of_instance(worker->store, instance->id, arena, &offers, error)))
            return false;
        for (size_t i = 0; i < offers.count; i++)
            if (offers.items[i].open && offers.items[i].execution_id == instance->execution_id)
                return serve_offer(worker, instance, &offers.items[i], arena, error);
    }
    return true;
}

static bool find_instance(const Worker *worker, Arena *arena, Instance **instance, Error *error) {
    const Instance *wanted = &worker->wanted->instance;
    return worker->followed
               ? instance_find(worker->store, worker->followed, arena, instance, error)
               : instance_find_latest(worker->store, wanted->job, wanted->work_key, 0, arena, instance, error);
}

// Sets `*complete` if the job is. Fails if it has ended otherwise, or if nobody has led it for too long.
static bool judge(Worker *worker, const Instance *instance, bool led, bool *complete, Error *error) {
    int64_t idle = led ? 0 : clock_steady() - worker->last_led;
    Status status = instance ? instance->status : STATUS_UNKNOWN;
    if (instance && led && status_is_running(status)) {
        worker->followed = instance->id;
        worker->seen_running = true;
    }
    bool recurs = worker->wanted->numbered && !worker->wanted->labelled && !worker->followed;
    bool lately = instance && clock_now() - instance->started < JUST_NOW;
    *complete = status == STATUS_COMPLETED && (!recurs || idle > (lately ? TAKEOVER_GRACE : worker->options.patience));
    if (*complete)
        return true;
    if (worker->seen_running)
        heed_stop(status);
    if (instance && worker->seen_running && !status_is_running(status) && idle > TAKEOVER_GRACE)
        return error_set(error, ERROR_ENVIRONMENT, "the job is %s; `stint show %" PRId64 "` says why",
                         status_name(status), instance->execution_id);
    return idle <= worker->options.patience ||
           error_set(error, ERROR_ENVIRONMENT,
                     "no launch is running this job; start `stint run` with the same parameters, or raise --wait");
}

static bool follow_job(Worker *worker, Error *error) {
    Arena arena = {0};
    bool fine = true;
    for (bool complete = false; fine && !complete; arena_reset(&arena)) {
        Instance *instance;
        bool led;
        fine = find_instance(worker, &arena, &instance, error) &&
               offers_have_leader(worker->store, worker->request.job->name, worker->wanted->instance.work_key, &led,
                                  error) &&
               judge(worker, instance, led, &complete, error);
        if (!fine || complete)
            continue;
        fine = (!led || serve_offers(worker, &arena, error)) && stop_sleep(LOOK_AGAIN, error);
        if (led)
            worker->last_led = clock_steady();
    }
    arena_free(&arena);
    return fine;
}

static bool work_for_job(Runner *runner, const Launch *launch, const JobPlan *job, WorkerOptions options, Arena *arena,
                         Error *error) {
    Worker worker = {
        .request = {.runner = runner, .launch = launch, .job = job, .outer_slot = NO_SLOT, .threads = launch->threads},
        .options = options,
        .store = runner->store,
        .followed = options.instance_id,
        .last_led = clock_steady()};
    int64_t now = clock_now();
    int64_t slot =
        slot_applies(job) ? slot_start(job->every, job->zone, launch->scheduled ? launch->scheduled : now) : NO_SLOT;
    Instance *named = NULL;
    JobRun *wanted;
    log_enter((LogContext){job->name, NULL});
    if (!job_run_create(&worker.request, slot, now, arena, &wanted, error) ||
        (options.instance_id && !instance_find(runner->store, options.instance_id, arena, &named, error)))
        return false;
    if (options.instance_id && (!named || strcmp(named->job, job->name) != 0))
        return error_set(error, ERROR_USAGE, "the job has no instance %" PRId64, options.instance_id);
    worker.wanted = wanted;
    if (named)
        wanted->instance.work_key = named->work_key;
    log_info("waiting for work");
    if (!follow_job(&worker, error))
        return false;
    log_info("the job is complete");
    return true;
}

int worker_run(const Launch *launch, WorkerOptions options) {
    Error error;
    Arena arena = {0};
    Runner runner = {.lock = PTHREAD_MUTEX_INITIALIZER};
    StoreSettings settings = runner_store_settings(launch);
    bool watching = watch_start(&error);
    bool done =
        watching &&
        (worker_is_wanted(launch) ||
         error_set(&error, ERROR_USAGE, "no step has partition: {remote: true}, so a worker has nothing to take")) &&
        worker_check_repository(launch, &error) && store_open(&settings, &arena, &runner.store, &error);
    for (size_t i = 0; done && i < launch->job_count; i++)
        if (find_remote_step(launch->jobs[i], NULL))
            done = work_for_job(&runner, launch, launch->jobs[i], options, &arena, &error);
    if (!done)
        log_error("%s", error.message);
    log_enter((LogContext){0});
    arena_free(&arena);
    if (watching)
        watch_finish();
    return done ? 0 : exit_code_of_error(&error);
}
