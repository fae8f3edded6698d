// What the files of the SQLite driver share.
#pragma once

#include "db/driver.h"
#include "db/sqlite/queue.h"

#include <sqlite3.h>

enum {
    SQLITE_CACHED_STATEMENTS = 16
};

typedef struct {
    Db db;
    sqlite3 *handle;
    bool absent; // The file does not exist yet, so an empty database in memory stands in: reading creates nothing.
    WriterPlace place;
    bool writing; // It has the file's turn.
    bool relaxed; // PRAGMA synchronous is NORMAL.
    Transaction transaction;
    bool failed; // A statement of the transaction failed and was not rolled back.
    bool has_savepoint;
    bool keys_wait; // Deferred foreign keys are left to the commit, even under a savepoint.
    int64_t busy_since;
    Error stopped; // Why a wait or a statement was ended, if it has a kind.
    sqlite3_stmt *cached[SQLITE_CACHED_STATEMENTS];
    size_t next_cached;
    sqlite3_stmt *scan;
} SqliteSession;

// Fills the error from the handle, and marks the transaction as failed. Always false.
bool sqlite_fail(SqliteSession *session, Error *error);

// Compiles exactly one statement, which the caller finalizes without running it.
MUST_CHECK bool sqlite_compile(SqliteSession *session, const char *sql, sqlite3_stmt **statement, Error *error);

// Compiles one statement and, if it writes outside a transaction, waits for the turn. Every success needs its
// sqlite_finish. With `keep`, the session keeps the statement for the next call with the same text.
MUST_CHECK bool sqlite_prepare(SqliteSession *session, const char *sql, bool keep, sqlite3_stmt **statement,
                               Error *error);
void sqlite_finish(SqliteSession *session, sqlite3_stmt *statement);

// Steps once. `*row` is false when the statement is done.
MUST_CHECK bool sqlite_step(SqliteSession *session, sqlite3_stmt *statement, bool *row, Error *error);

// For the statement's parameter at this index, which must be $N with N up to `count`: N - 1.
MUST_CHECK bool sqlite_argument_index(sqlite3_stmt *statement, int parameter, size_t count, size_t *index,
                                      Error *error);

// Binds copies of the arguments. Decimals too long for SQLite's numbers are text if the statement only reads.
MUST_CHECK bool sqlite_bind(sqlite3_stmt *statement, Statement source, Error *error);

MUST_CHECK bool sqlite_run(Db *db, Statement statement, Arena *arena, Rows *rows, Error *error);

extern const TableDriver sqlite_table_driver;
extern const LoadDriver sqlite_load_driver;
extern const ScanDriver sqlite_scan_driver;
