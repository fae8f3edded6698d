// The PostgreSQL driver's table, and its transactions.
#include "base/clock.h"
#include "db/postgres/statement.h"

#include <poll.h>

#define FENCE_WORDS "stint: the checkpoint has moved"
#define PREPARED_NAME "stint_commit"
// The bytes of "stint" as a number.
#define CREATION_LOCK "495790026356"

extern const TableDriver postgres_table_driver;
extern const LoadDriver postgres_load_driver;
extern const ScanDriver postgres_scan_driver;

static void disconnect(Db *db) {
    PostgresSession *session = postgres_session(db);
    if (session->link)
        pq.PQfinish(session->link);
    buffer_free(&session->held);
    buffer_free(&session->recurring);
    arena_free(&session->arena);
}

// An idle session hears from the server only when that ends it.
static bool alive(Db *db) {
    return poll(&(struct pollfd){pq.PQsocket(postgres_session(db)->link), POLLIN, 0}, 1, 0) == 0;
}

static void hold_zone(PostgresSession *session, const Zone *zone) {
    const char *name = zone_name(zone);
    // The server reads +05:30 as west of UTC and knows no zone JST, but it takes an interval east.
    bool abbreviated = strlen(name) <= 4 && zone_offset(zone, 0) == zone_offset(zone, 182 * DAY);
    if (*name == '+' || *name == '-' || abbreviated)
        postgres_hold(session, "set local time zone interval '%d seconds'", zone_offset(zone, 0));
    else
        postgres_hold(session, "set local timezone = %s", postgres_literal(text_of(name), &session->arena));
}

static bool begin(Db *db, Transaction transaction, UNUSED Error *error) {
    PostgresSession *session = postgres_session(db);
    arena_reset(&session->arena);
    session->has_savepoint = false;
    session->whole_load = transaction.whole_load;
    postgres_hold(session, "begin isolation level %s%s", transaction.stable ? "repeatable read" : "read committed",
                  transaction.read_only ? " read only" : "");
    if (transaction.snapshot)
        postgres_hold(session, "set transaction snapshot %s",
                      postgres_literal(text_of(transaction.snapshot), &session->arena));
    // For scans: numbers that are read as text keep every digit, and a session may wait while others are read.
    if (transaction.stable) {
        postgres_hold(session, "set local extra_float_digits = 3");
        postgres_hold(session, "set local idle_in_transaction_session_timeout = 0");
    }
    if (transaction.tag)
        postgres_hold(session, "set local application_name = %s",
                      postgres_literal(text_of(transaction.tag), &session->arena));
    // A server that commits asynchronously by default must still wait for the disk when we rely on it.
    if (transaction.asynchronous)
        postgres_hold(session, "set local synchronous_commit = off");
    else if (!transaction.read_only)
        postgres_hold(session, "select set_config('synchronous_commit', 'on', true) "
                               "where current_setting('synchronous_commit') = 'off'");
    if (transaction.lock_timeout)
        postgres_hold(session, "set local lock_timeout = %lld",
                      (long long)LESSER((transaction.lock_timeout + MILLISECOND - 1) / MILLISECOND, INT32_MAX));
    if (transaction.zone)
        hold_zone(session, transaction.zone);
    if (!text_equal(text_of(pq.PQparameterStatus(session->link, "IntervalStyle")), TEXT("postgres")))
        postgres_hold(session, "set local intervalstyle = postgres");
    postgres_hold_path(session);
    return true;
}

// An aborted transaction answers COMMIT with no error, and the tag ROLLBACK.
static bool take_commit(UNUSED void *context, UNUSED size_t index, PGresult *result, Error *error) {
    if (strcmp(pq.PQcmdStatus(result), "ROLLBACK") != 0)
        return true;
    error_format(error, ERROR_USAGE, "the transaction was rolled back, since a statement in it had failed");
    return db_classify(error, "25P02");
}

static bool commit(Db *db, Error *error) {
    PostgresSession *session = postgres_session(db);
    postgres_pipeline_start(session);
    postgres_pipeline_add(session, "COMMIT", NULL, false);
    return postgres_pipeline_finish(session, &(ResultSink){.take = take_commit}, error);
}

// A prepared statement outlives a transaction that fails after it.
static bool take_prepared(void *session, size_t index, PGresult *result, Error *error) {
    ((PostgresSession *)session)->prepared = true;
    return take_commit(NULL, index, result, error);
}

static bool recurs(PostgresSession *session, const char *update, bool *again, Error *error) {
    if ((*again = text_equal(buffer_text(&session->recurring), text_of(update))))
        return postgres_owns_backend(session, again, error);
    if (!session->prepared) {
        session->recurring.length = 0;
        buffer_append(&session->recurring, text_of(update));
    }
    return true;
}

// The COMMIT is already on its way when the update runs, so only an error in the server can keep it from happening.
// A failed cast raises one without a procedural language.
static bool commit_if(Db *db, Statement update, Error *error) {
    PostgresSession *session = postgres_session(db);
    bool again;
    if (!recurs(session, update.sql, &again, error))
        return false;
    arena_reset(&session->arena);
    Arguments arguments = postgres_arguments_of(session, update);
    const char *sql = arena_format(&session->arena,
                                   "with changed as (%s returning 1) select (case count(*) when 0 then '" FENCE_WORDS
                                   "' else '0' end)::int from changed",
                                   update.sql);
    postgres_pipeline_start(session);
    if (again && !session->prepared)
        db->broken |= !pq.PQsendPrepare(session->link, PREPARED_NAME, sql, arguments.count, arguments.types);
    if (again)
        db->broken |= !pq.PQsendQueryPrepared(session->link, PREPARED_NAME, arguments.count, arguments.values,
                                              arguments.lengths, arguments.formats, false);
    else
        postgres_pipeline_add(session, sql, &arguments, false);
    postgres_pipeline_add(session, "COMMIT", NULL, false);
    if (postgres_pipeline_finish(session,
                                 &(ResultSink){.take = again ? take_prepared : take_commit, .context = session}, error))
        return true;
    return db_error_is(error, "22P02") && strstr(error->message, FENCE_WORDS) && db_fenced(error);
}

static void rollback(Db *db) {
    PostgresSession *session = postgres_session(db);
    Error ignored;
    session->held.length = 0;
    if (session->streaming)
        postgres_abandon(session);
    else if (pq.PQtransactionStatus(session->link) != PQTRANS_IDLE &&
             !postgres_run_simple(session, "rollback", &ignored))
        db->broken = true;
}

static bool savepoint(Db *db, UNUSED Error *error) {
    PostgresSession *session = postgres_session(db);
    postgres_hold(session, session->has_savepoint ? "release stint" : "set constraints all immediate");
    postgres_hold(session, "savepoint stint");
    session->has_savepoint = true;
    return true;
}

static bool rollback_to_savepoint(Db *db, UNUSED Error *error) {
    postgres_hold(postgres_session(db), "rollback to stint");
    return true;
}

static bool run(Db *db, Statement statement, Arena *arena, Rows *rows, Error *error) {
    return postgres_run_all(db, &statement, 1, arena, rows, error);
}

// IF NOT EXISTS does not see what another transaction is creating, so launches take turns.
static bool create(Db *db, const char *script, Error *error) {
    PostgresSession *session = postgres_session(db);
    if (!db_begin(db, (Transaction){0}, error))
        return false;
    postgres_hold(session, "select pg_advisory_xact_lock(" CREATION_LOCK ")");
    if (postgres_run_simple(session, script, error))
        return db_commit(db, error);
    db_rollback(db);
    return false;
}

static bool end_tagged(Db *db, const char *tag, Error *error) {
    const char *sql = "select pg_terminate_backend(pid) from pg_stat_activity "
                      "where starts_with(application_name, $1) and pid <> pg_backend_pid() "
                      "and datname = current_database() and xact_start is not null and pg_has_role(usesysid, 'usage')";
    return run(db, STATEMENT(sql, datum_string(tag)), NULL, NULL, error);
}

const Driver postgres_driver = {
    .habits = {.largest_block = 4 * MIB}, // A statement costs the server as much as thousands of rows.
    .session_size = sizeof(PostgresSession),
    .connect = postgres_connect,
    .disconnect = disconnect,
    .alive = alive,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .savepoint = savepoint,
    .rollback_to_savepoint = rollback_to_savepoint,
    .run = run,
    .run_all = postgres_run_all,
    .commit_if = commit_if,
    .create = create,
    .end_tagged = end_tagged,
    .table = &postgres_table_driver,
    .load = &postgres_load_driver,
    .scan = &postgres_scan_driver,
};
