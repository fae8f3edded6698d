// SQLite's errors, with the SQLSTATEs that PostgreSQL would give.
#include "base/memory.h"
#include "db/sqlite/session.h"

// The first entry whose code and part of the message match stands. An extended code comes before its primary one.
static const struct {
    int code;
    const char *part;
    const char *state;
} states[] = {
    {SQLITE_CONSTRAINT_UNIQUE, "", DB_CODE_DUPLICATE_KEY},
    {SQLITE_CONSTRAINT_PRIMARYKEY, "", DB_CODE_DUPLICATE_KEY},
    {SQLITE_CONSTRAINT_ROWID, "", DB_CODE_DUPLICATE_KEY},
    {SQLITE_CONSTRAINT_NOTNULL, "", "23502"},
    {SQLITE_CONSTRAINT_FOREIGNKEY, "", "23503"},
    {SQLITE_CONSTRAINT_CHECK, "", "23514"},
    {SQLITE_CONSTRAINT_TRIGGER, "", "P0001"},
    {SQLITE_CONSTRAINT, "", "23000"},
    {SQLITE_MISMATCH, "", "22000"},
    {SQLITE_TOOBIG, "", "22001"},
    {SQLITE_BUSY, "", DB_CODE_LOCK_TIMEOUT},
    {SQLITE_PROTOCOL, "", "40001"},
    {SQLITE_SCHEMA, "", "40001"},
    {SQLITE_FULL, "", "53100"},
    {SQLITE_NOTADB, "", "3D000"},
    {SQLITE_ERROR, "no such table", DB_CODE_NO_TABLE},
    {SQLITE_ERROR, "no such column", "42703"},
    {SQLITE_ERROR, "integer overflow", "22003"},
    {SQLITE_ERROR, "malformed JSON", "22P02"},
    {SQLITE_ERROR, "within a transaction", "25001"},
    {SQLITE_ERROR, "", "42601"},
};

static const char *state_of(int code, const char *message) {
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if ((states[i].code == code || states[i].code == (code & 0xFF)) && strstr(message, states[i].part))
            return states[i].state;
    return "58030";
}

bool sqlite_fail(SqliteSession *session, Error *error) {
    int code = sqlite3_extended_errcode(session->handle), primary = code & 0xFF;
    const char *message = sqlite3_errmsg(session->handle);
    session->failed = session->db.in_transaction;
    if (primary == SQLITE_NOMEM)
        memory_exhausted();
    if (session->stopped.kind) {
        *error = session->stopped;
        session->stopped.kind = ERROR_NONE;
        return false;
    }
    const char *state = state_of(code, message), *label = connection_label(session->db.connection);
    if (session->absent && primary == SQLITE_ERROR && strcmp(state, DB_CODE_NO_TABLE) == 0)
        error_format(error, ERROR_USAGE, "%s; %s does not exist", message, label);
    else if (primary == SQLITE_ERROR || primary == SQLITE_CONSTRAINT || primary == SQLITE_MISMATCH)
        error_format(error, ERROR_USAGE, "%s", message);
    else if (primary == SQLITE_CANTOPEN)
        error_format(error, ERROR_ENVIRONMENT, "%s: %s: %s", label, message,
                     strerror(sqlite3_system_errno(session->handle)));
    else
        error_format(error, ERROR_ENVIRONMENT, "%s: %s", label, message);
    return db_classify(error, state);
}
