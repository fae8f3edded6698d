// Statements with arguments, and their whole results.
#pragma once

#include "db/postgres/session.h"

// As db_run_all; `rows` is NULL or zeroed.
MUST_CHECK bool postgres_run_all(Db *db, const Statement *statements, size_t count, Arena *arena, Rows *rows,
                                 Error *error);

// The statement's arguments, in the session's arena. Text and JSON are left for the server to type.
Arguments postgres_arguments_of(PostgresSession *session, Statement statement);

// Whether values of this type are sent as text without a type, so that they take the one that their place calls for.
INLINE bool postgres_leaves_untyped(TypeKind kind) {
    return kind == TYPE_TEXT || kind == TYPE_JSON;
}

// Has the server check a statement without running it, and fills in each of `oids` that is 0: with the type that its
// place calls for, else its own. `sink`, which may be NULL, then takes the statement's description.
MUST_CHECK bool postgres_describe(PostgresSession *session, const char *sql, const Type *types, Oid *oids, size_t count,
                                  const ResultSink *sink, Error *error);

// Whether every transaction runs in the same server process, so that the session may keep state there. The first call
// asks the server, and resets the session's arena.
MUST_CHECK bool postgres_owns_backend(PostgresSession *session, bool *owns, Error *error);

// Holds back the setting of the search path, where the session cannot keep it.
void postgres_hold_path(PostgresSession *session);
