#include "tests/contract/database.h"

#include "base/random.h"
#include "data/print.h"
#include "db/sql_text.h"

#include <stdlib.h>

static void release(void *db) {
    db_release(db);
}

Db *subject_session(Subject subject) {
    Db *db;
    Error error;
    ASSERT_OK(db_acquire(subject.connection, &db, &error));
    arena_defer(test_arena(), release, db);
    return db;
}

static Subject subject_at(ConnectionSettings settings) {
    Subject subject = {settings.dialect, connection_create(&settings, test_arena()), NULL};
    subject.db = subject_session(subject);
    return subject;
}

Subject subject_create(Dialect dialect) {
    const char *url = dialect == DIALECT_POSTGRES ? test_postgres_url()
                      : dialect == DIALECT_SQLITE ? arena_format(test_arena(), "sqlite:%s/test.db", test_folder())
                                                  : getenv("STINT_TEST_MARIADB");
    cr_assert_not_null(url, "no MariaDB server; run the tests with make test-unit");
    ConnectionSettings settings;
    Error error;
    ASSERT_OK(connection_parse_url(url, test_arena(), &settings, &error));
    if (dialect == DIALECT_MYSQL) {
        const char *name = arena_format(test_arena(), "test_%s", random_token().text);
        run(subject_at(settings).db, arena_format(test_arena(), "create database %s character set utf8mb4", name));
        settings.database = name;
    }
    return subject_at(settings);
}

void run(Db *db, const char *script) {
    SqlScript parsed;
    Error error;
    ASSERT_OK(sql_parse_script(db_dialect(db), script, test_arena(), &parsed, &error));
    for (size_t i = 0; i < parsed.count; i++)
        ASSERT_OK(db_run(db, PLAIN_STATEMENT(parsed.items[i].sql), NULL, NULL, &error));
}

void begin(Db *db, Transaction transaction) {
    Error error;
    ASSERT_OK(db_begin(db, transaction, &error));
}

void commit(Db *db) {
    Error error;
    ASSERT_OK(db_commit(db, &error));
}

const Table *describe(Db *db, const char *name) {
    TableName parsed;
    const Table *table;
    Error error;
    ASSERT_OK(table_name_parse(name, test_arena(), &parsed, &error));
    ASSERT_OK(table_describe(db, parsed, test_arena(), &table, &error));
    return table;
}

const char *show_value(Type type, const Value *value) {
    Buffer out = {0};
    value_print(type, value, PRINT_SQL, NULL, &out);
    const char *shown = arena_adopt(test_arena(), &out);
    return value->null ? "null" : shown;
}

const char *show(Db *db, Statement query) {
    Rows rows;
    Error error;
    ASSERT_OK(db_run(db, query, test_arena(), &rows, &error));
    Buffer out = {0};
    size_t width = rows.schema.count;
    for (size_t row = 0; row < rows.count; row++)
        for (size_t i = 0; i < width; i++)
            buffer_format(&out, "%s%s",
                          i     ? ","
                          : row ? ";"
                                : "",
                          show_value(rows.schema.fields[i].type, &rows_at(&rows, row)[i]));
    return arena_adopt(test_arena(), &out);
}

void assert_refused(Db *db, const char *sql, ErrorKind kind, const char *code) {
    Error error;
    cr_assert_not(db_run(db, PLAIN_STATEMENT(sql), NULL, NULL, &error), "%s", sql);
    cr_assert(error.kind == kind && db_error_is(&error, code), "%s: %d %s %s", sql, error.kind, error.code,
              error.message);
}
