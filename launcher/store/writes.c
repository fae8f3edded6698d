// The queue of writes, and committing it exactly once.
#include "base/fault.h"
#include "store/session.h"

#include <stdlib.h>

enum {
    STATEMENTS_A_ROUND = 256,
    ROWS_A_STATEMENT = 50
};

void store_group_begin(Store *store) {
    pthread_mutex_lock(&store->queue_lock);
}

void store_group_end(Store *store) {
    pthread_mutex_unlock(&store->queue_lock);
}

void store_queue(Store *store, Statement statement) {
    store_group_begin(store);
    Arena *arena = &store->queued.arena;
    Datum *arguments = ARENA_ARRAY(arena, Datum, statement.argument_count);
    for (size_t i = 0; i < statement.argument_count; i++) {
        Datum given = statement.arguments[i];
        arguments[i] = (Datum){given.type, value_copy(given.type, given.value, arena)};
    }
    Statement copy = {.sql = layout_expand(&store->layout, statement.sql, arena),
                      .arguments = arguments,
                      .argument_count = statement.argument_count};
    BUFFER_PUSH(&store->queued.statements, copy);
    store_group_end(store);
}

void store_queue_rows(Store *store, const char *insert, const Datum *cells, size_t columns, size_t rows) {
    Buffer sql = {0};
    for (size_t first = 0; first < rows; first += ROWS_A_STATEMENT) {
        size_t count = LESSER(rows - first, ROWS_A_STATEMENT) * columns;
        sql.length = 0;
        buffer_format(&sql, "%s values (", insert);
        for (size_t i = 0; i < count; i++)
            buffer_format(&sql, "%s$%zu", i == 0 ? "" : i % columns ? ", " : "), (", i + 1);
        buffer_append_char(&sql, ')');
        store_queue(
            store,
            (Statement){.sql = buffer_string(&sql), .arguments = cells + first * columns, .argument_count = count});
    }
    buffer_free(&sql);
}

bool store_has_queued(Store *store) {
    store_group_begin(store);
    bool queued = store->queued.statements.length;
    store_group_end(store);
    return queued;
}

static void take_queued(Store *store) {
    store_group_begin(store);
    Writes empty = store->sending;
    store->sending = store->queued;
    store->queued = empty;
    store_group_end(store);
}

static void finish_sending(Store *store) {
    if (store->sending.releases) {
        free(store->fence);
        store->fence = NULL;
    }
    store->sending.releases = store->sending.refused = false;
    store->sending.statements.length = 0;
    arena_reset(&store->sending.arena);
    store->in_doubt = false;
    store->last_write++;
}

static bool fail_at(const char *point, Error *error) {
    return !fault_point(point) || error_set(error, ERROR_TRANSIENT, "the repository's connection was lost");
}

static bool commit_sending(Store *store, bool durable, Error *error) {
    const Statement *statements = BUFFER_ITEMS(&store->sending.statements, Statement);
    size_t count = BUFFER_COUNT(&store->sending.statements, Statement);
    if (!session_begin(store, durable, error))
        return false;
    for (size_t at = 0; at < count; at += STATEMENTS_A_ROUND)
        if (!db_run_all(store->db, statements + at, LESSER(count - at, STATEMENTS_A_ROUND), NULL, NULL, error))
            return false;
    return fail_at("store.before_commit", error) &&
           (store->fence ? lease_commit(store, store->sending.releases, error) : db_commit(store->db, error)) &&
           fail_at("store.after_commit", error);
}

// Writes outside a lease either do no harm when repeated or insert a row by its id, which then clashes.
static bool send_writes(Store *store, bool durable, Error *error) {
    bool committed = false;

    if (store->in_doubt && store->fence && !lease_confirm(store, &committed, error))
        return false;
    if (committed || commit_sending(store, durable, error))
        return true;
    db_rollback(store->db);
    if (!db_error_is(error, DB_CODE_FENCED) && !db_error_is(error, DB_CODE_DUPLICATE_KEY))
        return false;
    if (!store->fence)
        return store->in_doubt;
    Error lost;
    if (!lease_confirm(store, &committed, &lost))
        *error = lost;
    return committed;
}

// Writes are dropped only if they never can be committed: the lease is lost, or the repository refuses them again
// after a caller has acted on the refusal. They must then not stand in the way of the record of that failure.
static bool send_and_settle(Store *store, FlushMode mode, Error *error) {
    Writes *writes = &store->sending;
    bool durable = mode == FLUSH_DURABLE || (mode == FLUSH_ONCE && writes->statements.length);
    bool sent = send_writes(store, durable, error);
    bool refused = !sent && error->kind != ERROR_TRANSIENT && error->kind != ERROR_BUSY;
    bool settled = sent || (refused && writes->refused);
    writes->refused |= refused && mode != FLUSH_ONCE;
    if (!settled && error->kind == ERROR_BUSY && writes->releases)
        store->release_missed = true;
    if (settled || error->kind == ERROR_BUSY)
        finish_sending(store);
    else
        store->in_doubt = true;
    return settled;
}

static bool flush(Store *store, void *context, Error *error) {
    FlushMode mode = *(FlushMode *)context;
    if (store->in_doubt && !send_and_settle(store, mode, error))
        return false;
    take_queued(store);
    if (!store->sending.statements.length && !store->fence)
        return true;
    return send_and_settle(store, mode, error);
}

bool store_flush(Store *store, FlushMode mode, Error *error) {
    return session_use(store, mode != FLUSH_ONCE, flush, &mode, error) ||
           (error->kind != ERROR_BUSY && error_prefix(error, "cannot record the run"));
}
