#include "engine/runner.h"

#include "base/clock.h"
#include "base/stop.h"

// The end of the summary says most, and a flow may loop for long.
#define SUMMARY_KEPT (8 * KIB)

StoreSettings runner_store_settings(const Launch *launch) {
    return (StoreSettings){.connection = launch->repository,
                           .batch_prefix = launch->batch_prefix,
                           .task_prefix = launch->task_prefix,
                           .retry = launch->job_count ? launch->jobs[0]->retry : RETRY_DEFAULT};
}

void runner_record_task(Runner *runner) {
    if (!runner->task_recorded)
        task_begin(runner->store, &runner->task, runner->task_id);
    runner->task_recorded = true;
}

void runner_summarise(Runner *runner, LogLevel level, const LogField *fields, const char *line) {
    log_write(level, fields, "%s", line);
    LogContext context = log_context();
    Buffer *summary = &runner->summary;
    pthread_mutex_lock(&runner->lock);
    if (summary->length > 2 * SUMMARY_KEPT) {
        memmove(summary->bytes, summary->bytes + summary->length - SUMMARY_KEPT, SUMMARY_KEPT);
        summary->length = SUMMARY_KEPT;
    }
    if (context.job)
        buffer_format(summary, "%s%s%s: ", context.job, context.step ? "/" : "", context.step ? context.step : "");
    buffer_format(summary, "%s\n", line);
    pthread_mutex_unlock(&runner->lock);
}

void runner_save(Runner *runner) {
    Error error;
    if (store_flush(runner->store, FLUSH_ONCE, &error))
        return;
    if (error.kind == ERROR_BUSY)
        stop_request(STOP_TAKEN);
    else
        log_debug("%s", error.message);
}

void outcome_complete(Outcome *outcome, bool with_skips) {
    outcome->status = STATUS_COMPLETED;
    outcome->exit_status = with_skips ? EXIT_STATUS_WITH_SKIPS : status_name(STATUS_COMPLETED);
    outcome->error.kind = ERROR_NONE;
}

void outcome_fail(Outcome *outcome) {
    Error *error = &outcome->error;
    StopReason reason = stop_reason();
    if (!stop_check(error) && (reason == STOP_TIMEOUT || reason == STOP_TAKEN))
        error->kind = reason == STOP_TIMEOUT ? ERROR_ENVIRONMENT : ERROR_BUSY;
    outcome->status = error->kind == ERROR_STOPPED ? STATUS_STOPPED : STATUS_FAILED;
    outcome->exit_status = status_name(outcome->status);
}

void publish_value(Scope *scope, const char *prefix, const char *name, Datum datum) {
    Buffer whole = {0};
    buffer_format(&whole, "%s.%s", prefix, name);
    scope_set(scope, buffer_string(&whole), datum);
    buffer_free(&whole);
}

void outcome_publish(const Outcome *outcome, const char *prefix, Scope *scope) {
    Ending ending = outcome ? outcome_ending(outcome) : (Ending){STATUS_STARTED, "EXECUTING", NULL};
    publish_value(scope, prefix, "status", datum_string(status_name(ending.status)));
    publish_value(scope, prefix, "exit_status", datum_string(ending.exit_status));
    publish_value(scope, prefix, "error", datum_string(ending.message));
}

void publish_counts(Scope *scope, const char *prefix, const Counts *counts) {
    publish_value(scope, prefix, "read", datum_integer(counts->read));
    publish_value(scope, prefix, "written", datum_integer(counts->written));
    publish_value(scope, prefix, "filtered", datum_integer(counts->filtered));
    publish_value(scope, prefix, "skipped", datum_integer(counts_skipped(counts)));
    publish_value(scope, prefix, "commits", datum_integer(counts->commits));
    publish_value(scope, prefix, "rollbacks", datum_integer(counts->rollbacks));
}

TaskStart task_of_launch(const Launch *launch) {
    return (TaskStart){.started = clock_now(),
                       .name = launch->task_name,
                       .arguments = launch->arguments,
                       .external_id = launch->external_id,
                       .adopted_id = launch->task_execution_id,
                       .parent_id = launch->parent_execution_id};
}
