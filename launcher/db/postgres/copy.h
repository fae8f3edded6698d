// Getting the data of a COPY to the server.
#pragma once

#include "db/postgres/session.h"

// A COPY FROM STDIN that runs once for each piece of its data.
typedef struct {
    const char *sql;
    size_t columns;
    Text head, tail; // Around each piece.
    const Text *pieces;
    size_t count;      // More than one only where postgres_takes_pieces says so.
    size_t piece_rows; // In each piece but the last.
} Copy;

// May ask the server, as postgres_owns_backend does.
MUST_CHECK bool postgres_takes_pieces(PostgresSession *session, bool *takes, Error *error);

// Waits for the outcome. The session's `copy_line` counts the lines of all pieces.
MUST_CHECK bool postgres_copy_in(PostgresSession *session, const Copy *copy, Error *error);
