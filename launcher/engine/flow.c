#include "engine/flow.h"

#include "base/stop.h"
#include "engine/step.h"

#include <fnmatch.h>

typedef struct {
    JobRun *run;
    Outcome *outcome;
    size_t at;
    bool with_skips;
    Buffer abandoned; // Of StepRecord: failed steps that the flow has left behind.
    Error failure;    // The first of their errors.
} Flow;

static Store *store_of(const Flow *flow) {
    return flow->run->request.runner->store;
}

static bool condition_holds(const Flow *flow, const StepPlan *step, const StepResult *result, Snippet condition,
                            bool *holds, Error *error) {
    Arena arena = {0};
    Host host = job_run_host(flow->run, flow->run->scope, &arena);
    step_publish(step, result, host.scope);
    ExprContext context = host_expr_context(&host, NULL);
    Datum value;
    bool computed = expr_compute(condition.text, &context, &arena, &value, error) &&
                    (value.value.null || value.type.kind == TYPE_BOOLEAN ||
                     error_set(error, ERROR_USAGE, "a condition must be true or false"));
    *holds = computed && !value.value.null && value.value.integer;
    arena_free(&arena);
    return computed || node_blame(condition.node, error);
}

// Leaves `*chosen` NULL if none matches.
static bool choose(const Flow *flow, const StepPlan *step, const StepResult *result, const Transition **chosen,
                   Error *error) {
    *chosen = NULL;
    for (size_t i = 0; !*chosen && i < step->transition_count; i++) {
        const Transition *transition = &step->transitions[i];
        bool holds = fnmatch(transition->pattern, result->outcome.exit_status, FNM_NOESCAPE) == 0;
        if (holds && transition->condition.text &&
            !condition_holds(flow, step, result, transition->condition, &holds, error))
            return false;
        if (holds)
            *chosen = transition;
    }
    return true;
}

static void restate(const Flow *flow, StepRecord *record, Status status) {
    if (record->status == status)
        return;
    record->status = status;
    step_save(store_of(flow), record, NULL);
}

// A restart passes over a failed step that the flow has left for another.
static void abandon(Flow *flow, const StepPlan *step, StepResult *result) {
    if (result->outcome.status != STATUS_FAILED)
        return;
    log_warn("step %s: %s", step->name, result->outcome.error.message);
    if (flow->failure.kind == ERROR_NONE) {
        flow->failure = result->outcome.error;
        error_format_prefix(&flow->failure, "step %s", step->name);
    }
    StepRecord *records = BUFFER_ITEMS(&result->records, StepRecord);
    for (size_t i = 0; i < BUFFER_COUNT(&result->records, StepRecord); i++) {
        if (records[i].status == STATUS_COMPLETED)
            continue;
        restate(flow, &records[i], STATUS_ABANDONED);
        BUFFER_PUSH(&flow->abandoned, records[i]);
    }
}

// Were the failed steps passed over, every restart would come to this same end. So they get another try.
static void fail_by_transition(Flow *flow, const StepPlan *step, const StepResult *result) {
    for (size_t i = 0; i < BUFFER_COUNT(&flow->abandoned, StepRecord); i++)
        restate(flow, &BUFFER_ITEMS(&flow->abandoned, StepRecord)[i], STATUS_FAILED);
    Error *error = &flow->outcome->error;
    if (flow->failure.kind != ERROR_NONE)
        *error = flow->failure;
    else
        error_format(error, ERROR_DATA, "step %s ended %s, on which its next: fails the job", step->name,
                     result->outcome.exit_status);
    outcome_fail(flow->outcome);
}

// False if an earlier execution has made this stop, so that the flow goes on.
static bool stop_by_transition(Flow *flow, const StepPlan *step, StepResult *result, size_t resume_at) {
    StepRecord *records = BUFFER_ITEMS(&result->records, StepRecord);
    size_t count = BUFFER_COUNT(&result->records, StepRecord);
    if (count == 0 || records->halted)
        return false;
    step_halt(store_of(flow), records);
    const JobPlan *job = flow->run->request.job;
    error_format(&flow->outcome->error, ERROR_STOPPED, "step %s ended %s, on which its next: stops the job", step->name,
                 result->outcome.exit_status);
    if (resume_at < job->step_count)
        error_format_suffix(&flow->outcome->error, "the same command goes on at %s", job->steps[resume_at].name);
    outcome_fail(flow->outcome);
    return true;
}

static bool end_with(Flow *flow, const StepPlan *step, const Error *error) {
    flow->outcome->error = *error;
    error_format_prefix(&flow->outcome->error, "step %s", step->name);
    outcome_fail(flow->outcome);
    return false;
}

// Moves on from a step that has ended. False if the job has failed or stopped.
static bool advance(Flow *flow, const StepPlan *step, StepResult *result) {
    const Outcome *outcome = &result->outcome;
    bool completed = outcome->status == STATUS_COMPLETED;
    flow->with_skips |= outcome_has_skips(outcome);
    if (!completed &&
        (result->unstarted || outcome->status == STATUS_STOPPED || outcome->error.kind == ERROR_BUSY || stop_reason()))
        return end_with(flow, step, &outcome->error);
    Error error;
    const Transition *transition;
    if (!choose(flow, step, result, &transition, &error))
        return end_with(flow, step, &error);
    if (!transition && completed && step->transition_count) {
        error_format(&error, ERROR_USAGE, "it ended %s, for which its next: has no entry; add one, or \"COMPLETED*\"",
                     outcome->exit_status);
        return end_with(flow, step, &error);
    }
    if (!transition) {
        flow->at++;
        return completed || end_with(flow, step, &outcome->error);
    }
    abandon(flow, step, result);
    if (transition->kind == TRANSITION_FAIL) {
        fail_by_transition(flow, step, result);
        return false;
    }
    flow->at = transition->kind == TRANSITION_END ? SIZE_MAX : transition->step;
    return transition->kind != TRANSITION_STOP || !stop_by_transition(flow, step, result, transition->step);
}

void flow_run(JobRun *run, Outcome *outcome) {
    const JobPlan *job = run->request.job;
    Flow flow = {.run = run, .outcome = outcome};
    bool going = true;
    while (going && flow.at < job->step_count) {
        const StepPlan *step = &job->steps[flow.at];
        StepResult result;
        step_run(run, step, run->request.threads, &result);
        going = advance(&flow, step, &result);
        buffer_free(&result.records);
    }
    if (going)
        outcome_complete(outcome, flow.with_skips);
    buffer_free(&flow.abandoned);
}
