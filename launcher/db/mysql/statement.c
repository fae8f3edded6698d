// Single statements and their whole results.
#include "db/mysql/literal.h"
#include "db/mysql/result.h"
#include "db/mysql/session.h"
#include "db/sql_lexer.h"

#include <mysqld_error.h>

// A column in which some value does not fit the type, such as a zero date, stays text.
static void type_column(const MariaReading *reading, size_t column, Arena *arena, Rows *rows) {
    Field *field = &rows->schema.fields[column];
    Value *typed = ARENA_ARRAY(arena, Value, rows->count);
    Error unused;
    for (size_t row = 0; row < rows->count; row++)
        typed[row] = rows_at(rows, row)[column];
    if (maria_read_values(reading, field->type, typed, rows->count, arena, &unused) < rows->count) {
        field->type = type_holds_text(field->type.kind) ? TYPE(BYTES) : TYPE(TEXT);
        return;
    }
    for (size_t row = 0; row < rows->count; row++)
        rows->values[row * rows->schema.count + column] = typed[row];
}

static bool collect(MariaSession *session, size_t most_rows, Arena *arena, Rows *rows, Error *error) {
    const MariaReading *readings;
    maria_read_fields(session->rows, session->present.offset, arena, &rows->schema, &readings);
    if (!session->cursor && maria_has_float(readings, rows->schema.count)) {
        session->db.broken = true;
        return error_set(error, ERROR_USAGE,
                         "the server would cut this statement's FLOAT to six digits; cast it to DOUBLE, or SELECT it");
    }
    Buffer values = {0};
    MYSQL_ROW row;
    const unsigned long *lengths;
    bool fetched;
    for (; (fetched =
                db_check_row_count(rows->count, most_rows, error) && maria_fetch_any(session, &row, &lengths, error)) &&
           row;
         rows->count++) {
        for (size_t i = 0; i < rows->schema.count; i++) {
            Value value = value_copy(TYPE(TEXT), (Value){.text = {row[i], lengths[i]}, .null = !row[i]}, arena);
            BUFFER_PUSH(&values, value);
        }
    }
    session->db.broken |= session->rows != NULL; // The rest stays unread.
    rows->values = arena_adopt(arena, &values);
    for (size_t i = 0; i < rows->schema.count; i++)
        type_column(&readings[i], i, arena, rows);
    return fetched;
}

static bool transaction_ended(MariaSession *session, Error *error) {
    session->failed = true;
    error_format(error, ERROR_USAGE, "the statement ended the transaction, and what it committed stays");
    return db_classify(error, "2D000");
}

bool maria_check_transaction(MariaSession *session, Error *error) {
    unsigned status = 0;
    maria.mariadb_get_infov(session->handle, MARIADB_CONNECTION_SERVER_STATUS, &status);
    if (session->db.in_transaction == ((status & SERVER_STATUS_IN_TRANS) != 0))
        return true;
    if (session->db.in_transaction)
        return transaction_ended(session, error);
    session->db.broken = true;
    return error_set(error, ERROR_USAGE, "the statement left a transaction open, which is rolled back; make it commit");
}

// A procedure can commit and begin anew. The loss of a savepoint shows it.
static bool may_commit(Statement statement) {
    SqlLexer lexer = {.dialect = DIALECT_MYSQL, .at = statement.sql};
    return statement.from_user && sql_token_is(sql_next_solid_token(&lexer), "call execute begin");
}

static bool release_guard(MariaSession *session, Error *error) {
    if (maria_execute(session, "release savepoint stint_guard", error))
        return true;
    return maria.mysql_errno(session->handle) == ER_SP_DOES_NOT_EXIST && transaction_ended(session, error);
}

// Whether the statement's rows must come in binary. What a procedure gives cannot be told beforehand.
static bool needs_cursor(MariaSession *session, const char *sql, bool *needs, Error *error) {
    SqlLexer lexer = {.dialect = DIALECT_MYSQL, .at = sql};
    SqlToken first = sql_next_solid_token(&lexer);
    *needs = sql_token_is(first, "call");
    if (first.kind == SQL_TOKEN_WORD && !sql_token_is(first, "select with table values insert replace update delete"))
        return true;
    Arena arena = {0};
    RowFormat format = {0};
    bool described = maria_describe(session, sql, 0, &arena, &format, error);
    *needs = maria_has_float(format.state, format.schema.count);
    arena_free(&arena);
    return described;
}

static bool run_rendered(MariaSession *session, Statement statement, Arena *arena, Rows *rows, Error *error) {
    bool binary = false;
    if ((statement.from_user && rows && arena && !needs_cursor(session, statement.sql, &binary, error)) ||
        !(binary ? maria_cursor_open(session, statement.sql, error)
                 : maria_send(session, text_of(statement.sql), error)))
        return false;
    if (rows && !session->rows)
        rows->changed = maria.mysql_affected_rows(session->handle);
    return (!session->rows || !rows || !arena || collect(session, statement.most_rows, arena, rows, error)) &&
           maria_drain(session, error);
}

bool maria_run(Db *db, Statement statement, Arena *arena, Rows *rows, Error *error) {
    MariaSession *session = (MariaSession *)db;
    bool guarded = db->in_transaction && may_commit(statement);
    if (guarded)
        maria_hold(session, "savepoint stint_guard");
    Arena scratch = {0};
    statement.sql = maria_render(statement, session->wanted.offset, &scratch);
    bool ran = run_rendered(session, statement, arena, rows, error) &&
               (guarded ? release_guard(session, error) : maria_check_transaction(session, error));
    arena_free(&scratch);
    return ran;
}

bool maria_statement_fail(MariaSession *session, MYSQL_STMT *statement, Error *error) {
    return maria_report(session, maria.mysql_stmt_errno(statement), maria.mysql_stmt_sqlstate(statement),
                        maria.mysql_stmt_error(statement), error);
}

bool maria_prepare(MariaSession *session, const char *sql, MYSQL_STMT **statement, Error *error) {
    if (!(*statement = maria.mysql_stmt_init(session->handle)))
        return maria_fail(session, error);
    bool waited = true;
    int failed;
    for (int status = maria.mysql_stmt_prepare_start(&failed, *statement, sql, strlen(sql)); status;)
        status = maria.mysql_stmt_prepare_cont(&failed, *statement, maria_wait(session, status, &waited, error));
    return waited && (!failed || maria_statement_fail(session, *statement, error));
}

bool maria_describe(MariaSession *session, const char *sql, int64_t offset, Arena *arena, RowFormat *format,
                    Error *error) {
    MYSQL_STMT *statement;
    bool described = maria_prepare(session, sql, &statement, error);
    MYSQL_RES *columns = described ? maria.mysql_stmt_result_metadata(statement) : NULL;
    if (columns) {
        const MariaReading *readings;
        maria_read_fields(columns, offset, arena, &format->schema, &readings);
        format->state = readings;
        maria.mysql_free_result(columns);
    }
    if (statement)
        maria.mysql_stmt_close(statement);
    return described;
}
