// Sessions, transactions and statements, the same on every database.
//
// Errors carry a SQLSTATE, which drivers without one make up, and a kind: ERROR_DATA if the server refused a row
// (classes 22 and 23, P0001, 21000); ERROR_TRANSIENT for a deadlock, a serialization failure, a lost connection or too
// many of them; ERROR_USAGE for bad credentials, SQL or privileges. Behind a pooler no state outlives a transaction on
// the server, so one in transaction mode works.
#pragma once

#include "data/schema.h"
#include "db/connection.h"

#define DB_CODE_FENCED "SF001"
#define DB_CODE_LOCK_TIMEOUT "55P03"
#define DB_CODE_TOO_MANY_CONNECTIONS "53300"
#define DB_CODE_NO_TABLE "42P01"
#define DB_CODE_DUPLICATE_KEY "23505"

INLINE bool db_error_is(const Error *error, const char *code) {
    return strcmp(error->code, code) == 0;
}

// One session, used by one thread at a time.
typedef struct Db Db;

// An idle session of the pool, else a new one: one attempt, which a stop request ends.
MUST_CHECK bool db_acquire(Connection *connection, Db **db, Error *error);

// The same for work that goes on after a stop request, such as recording it. Other sessions' waits for the server end
// on one, with ERROR_STOPPED.
MUST_CHECK bool db_acquire_ignoring_stop(Connection *connection, Db **db, Error *error);

// Rolls back what is open and returns the session to the pool; closes it if it is broken or busy. NULL is ignored.
void db_release(Db *db);

// The session stays usable, but its release closes it: a user's statements may have left settings in it.
void db_retire(Db *db);

Dialect db_dialect(const Db *db);

// The process id that PostgreSQL, or a pooler before it, gave at the start of the session. 0 on other databases.
int64_t db_session_id(const Db *db);

// From another thread: ends the session's present or next wait with ERROR_STOPPED, and cancels its statement.
// The session may be broken afterwards: release it.
void db_interrupt(Db *db);

typedef struct {
    const char *tag;      // Shown as the application's name, for db_end_tagged. May be NULL.
    bool asynchronous;    // The commit need not wait for the disk.
    bool read_only;       // On SQLite, others wait in a first-come queue for the file's one writing transaction.
    int64_t lock_timeout; // 0 waits for ever.
    const Zone *zone;     // The time zone of the transaction's statements.
    bool stable;          // With `read_only`: every statement sees the data as the first did.
    const char *snapshot; // With `stable`: sees it as the session that gave this name; see db_share_snapshot.
    bool whole_load;      // It holds all of a load, so a deferred key from a table to itself waits for the commit.
} Transaction;

// READ COMMITTED, unless it is `stable`. The driver may hold this back and send it with the next statement.
MUST_CHECK bool db_begin(Db *db, Transaction transaction, Error *error);

// Fails if the transaction was aborted. After ERROR_TRANSIENT or ERROR_STOPPED the outcome is unknown.
MUST_CHECK bool db_commit(Db *db, Error *error);

// A session on which this fails is broken: later calls give ERROR_TRANSIENT.
void db_rollback(Db *db);

// One savepoint at a time. Setting it checks deferred constraints from there on at once. Rolling back keeps it set;
// setting it again keeps the work so far. The driver may hold these back too.
MUST_CHECK bool db_savepoint(Db *db, Error *error);
MUST_CHECK bool db_rollback_to_savepoint(Db *db, Error *error);

// Arguments are written $1, $2, ... in every dialect.
typedef struct {
    const char *sql;
    const Datum *arguments;
    size_t argument_count;
    // A text argument takes the type that its place calls for, as a quoted literal would. In a user's statement it may
    // also stand where nothing gives it one, as in `$1 is null`, which can cost a round trip.
    bool from_user;
    size_t most_rows; // If not 0, a longer result is ERROR_DATA before it fills memory. Only db_run heeds it.
} Statement;

#define STATEMENT(sql, ...)                                                                                            \
    ((Statement){sql, (const Datum[]){__VA_ARGS__}, COUNT_OF(((const Datum[]){__VA_ARGS__})), false, 0})
#define PLAIN_STATEMENT(sql) ((Statement){sql, NULL, 0, false, 0})

// A whole result. Values of types that stint lacks are text; all text ends in NUL.
typedef struct {
    Schema schema;
    size_t count;
    Value *values; // Row after row.
    uint64_t changed;
} Rows;

INLINE const Value *rows_at(const Rows *rows, size_t row) {
    return rows->values + row * rows->schema.count;
}

// Runs one statement; outside a transaction it commits at once. `arena` and `rows` may both be NULL.
MUST_CHECK bool db_run(Db *db, Statement statement, Arena *arena, Rows *rows, Error *error);

// Runs statements in order within the open transaction, in one round trip where the server allows, and stops at the
// first that fails. `rows` is NULL or has one for each.
MUST_CHECK bool db_run_all(Db *db, const Statement *statements, size_t count, Arena *arena, Rows *rows, Error *error);

// Runs an UPDATE and commits, in one round trip where the server allows, provided that it changes a row. Otherwise
// nothing is committed and the error has DB_CODE_FENCED.
MUST_CHECK bool db_commit_if(Db *db, Statement update, Error *error);

// Runs a script of `CREATE ... IF NOT EXISTS` statements, outside any transaction, safe against other launches that
// do the same.
MUST_CHECK bool db_create(Db *db, const char *script, Error *error);

// Ends the open transactions of other sessions whose tags start with this one, as far as the server and our privileges
// allow.
MUST_CHECK bool db_end_tagged(Db *db, const char *tag, Error *error);
