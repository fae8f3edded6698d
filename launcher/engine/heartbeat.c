#include "engine/heartbeat.h"

#include "base/clock.h"
#include "base/stop.h"
#include "base/thread.h"

#include <errno.h>

struct Heartbeat {
    Store *store;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t ending;
    bool ended;
    Vital *vitals;
};

// Queues the beat's writes and lists the running executions. False if no lease is held.
static bool gather(Heartbeat *heartbeat, Buffer *executions) {
    bool leased = false;
    for (Vital *vital = heartbeat->vitals; vital; vital = vital->next) {
        leased |= vital->lease != NULL;
        if (vital->lease)
            lease_renew(heartbeat->store, vital->lease);
        if (vital->execution_id)
            BUFFER_PUSH(executions, vital->execution_id);
        if (vital->progress)
            progress_tick(vital->progress);
        if (vital->record && vital->unsaved)
            step_save(heartbeat->store, vital->record, NULL);
        vital->unsaved = false;
    }
    return leased;
}

// An execution that is no longer followed may have been ended by this launch itself.
static void heed(Heartbeat *heartbeat, int64_t execution_id, Status status) {
    if (status == STATUS_STARTED || status == STATUS_STARTING)
        return;
    pthread_mutex_lock(&heartbeat->lock);
    for (const Vital *vital = heartbeat->vitals; vital; vital = vital->next)
        if (vital->execution_id == execution_id)
            stop_request(status == STATUS_FAILED ? STOP_TAKEN : STOP_TERMINATE);
    pthread_mutex_unlock(&heartbeat->lock);
}

static void visit_repository(Heartbeat *heartbeat, const int64_t *executions, size_t count) {
    Error error;
    bool fine = true;
    for (size_t i = 0; fine && i < count; i++) {
        Status status;
        fine = execution_read_status(heartbeat->store, executions[i], &status, &error);
        if (fine)
            heed(heartbeat, executions[i], status);
    }
    if (fine && store_flush(heartbeat->store, FLUSH_ONCE, &error))
        return;
    if (error.kind == ERROR_BUSY)
        stop_request(STOP_TAKEN);
    else
        log_debug("missed a heartbeat: %s", error.message);
}

static void *beat(void *context) {
    Heartbeat *heartbeat = context;
    Buffer executions = {0};
    pthread_mutex_lock(&heartbeat->lock);
    while (!heartbeat->ended) {
        struct timespec due = clock_timespec(clock_steady() + lease_beat());
        executions.length = 0;
        if (pthread_cond_clockwait(&heartbeat->ending, &heartbeat->lock, CLOCK_MONOTONIC, &due) != ETIMEDOUT ||
            !gather(heartbeat, &executions))
            continue;
        pthread_mutex_unlock(&heartbeat->lock);
        visit_repository(heartbeat, BUFFER_ITEMS(&executions, int64_t), BUFFER_COUNT(&executions, int64_t));
        pthread_mutex_lock(&heartbeat->lock);
    }
    pthread_mutex_unlock(&heartbeat->lock);
    buffer_free(&executions);
    return NULL;
}

static void finish(void *object) {
    Heartbeat *heartbeat = object;
    pthread_mutex_lock(&heartbeat->lock);
    heartbeat->ended = true;
    pthread_cond_signal(&heartbeat->ending);
    pthread_mutex_unlock(&heartbeat->lock);
    pthread_join(heartbeat->thread, NULL);
}

bool heartbeat_start(Store *store, Arena *arena, Heartbeat **started, Error *error) {
    Heartbeat *heartbeat = ARENA_NEW(arena, Heartbeat);
    *heartbeat = (Heartbeat){.store = store, .lock = PTHREAD_MUTEX_INITIALIZER, .ending = PTHREAD_COND_INITIALIZER};
    if (!thread_start(&heartbeat->thread, beat, heartbeat, error))
        return false;
    arena_defer(arena, finish, heartbeat);
    *started = heartbeat;
    return true;
}

void heartbeat_follow(Heartbeat *heartbeat, Vital *vital) {
    pthread_mutex_lock(&heartbeat->lock);
    vital->next = heartbeat->vitals;
    heartbeat->vitals = vital;
    pthread_mutex_unlock(&heartbeat->lock);
}

void heartbeat_count(Heartbeat *heartbeat, Vital *vital, Counts counts) {
    pthread_mutex_lock(&heartbeat->lock);
    vital->record->counts = counts;
    vital->unsaved = true;
    pthread_mutex_unlock(&heartbeat->lock);
}

void heartbeat_drop(Heartbeat *heartbeat, Vital *vital) {
    pthread_mutex_lock(&heartbeat->lock);
    Vital **link = &heartbeat->vitals;
    while (*link && *link != vital)
        link = &(*link)->next;
    if (*link)
        *link = vital->next;
    pthread_mutex_unlock(&heartbeat->lock);
}
