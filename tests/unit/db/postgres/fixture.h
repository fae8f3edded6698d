// A new database for each test of the PostgreSQL driver.
#pragma once

#include "db/load.h"
#include "db/scan.h"
#include "tests/support/support.h"

INLINE Connection *connect_to(const char *url) {
    Error error;
    ConnectionSettings *settings = ARENA_NEW(test_arena(), ConnectionSettings);
    ASSERT_OK(connection_parse_url(url, test_arena(), settings, &error));
    return connection_create(settings, test_arena());
}

INLINE void release_session(void *db) {
    db_release(db);
}

// Released when the test ends.
INLINE Db *session_of(Connection *connection) {
    Error error;
    Db *db = NULL;
    ASSERT_OK(db_acquire(connection, &db, &error));
    arena_defer(test_arena(), release_session, db);
    return db;
}

INLINE void run(Db *db, const char *sql) {
    Error error;
    ASSERT_OK(db_run(db, PLAIN_STATEMENT(sql), NULL, NULL, &error));
}

// The first value of a query, as text.
INLINE const char *ask(Db *db, const char *sql) {
    Error error;
    Rows rows;
    const char *as_text = arena_format(test_arena(), "select coalesce((%s)::text, 'null')", sql);
    ASSERT_OK(db_run(db, PLAIN_STATEMENT(as_text), test_arena(), &rows, &error));
    return rows.values[0].text.bytes;
}
