// What the contract suites for databases share. Each CONTRACT runs once on an empty database of every kind.
#pragma once

#include "db/load.h"
#include "tests/support/support.h"

typedef struct {
    Dialect dialect;
    Connection *connection;
    Db *db;
} Subject;

Subject subject_create(Dialect dialect);

// The session returns to the pool when the test ends.
Db *subject_session(Subject subject);

#define CONTRACT(name)                                                                                                 \
    static void name(Subject subject, Db *db);                                                                         \
    CONTRACT_ON(postgres_contract, DIALECT_POSTGRES, name)                                                             \
    CONTRACT_ON(sqlite_contract, DIALECT_SQLITE, name)                                                                 \
    CONTRACT_ON(mysql_contract, DIALECT_MYSQL, name)                                                                   \
    static void name(UNUSED Subject subject, Db *db)

#define CONTRACT_ON(suite, dialect, name)                                                                              \
    Test(suite, name) {                                                                                                \
        Subject subject = subject_create(dialect);                                                                     \
        name(subject, subject.db);                                                                                     \
    }

// These assert success. `run` takes a script.
void run(Db *db, const char *script);
void begin(Db *db, Transaction transaction);
void commit(Db *db);
const Table *describe(Db *db, const char *name);

// A result as "1,a;2,null".
const char *show(Db *db, Statement query);
const char *show_value(Type type, const Value *value);

#define ASSERT_SHOWS(db, sql, expected)                                                                                \
    do {                                                                                                               \
        const char *shown = show(db, PLAIN_STATEMENT(sql));                                                            \
        cr_assert(strcmp(shown, expected) == 0, "%s", shown);                                                          \
    } while (0)

// Asserts that a statement fails with this kind and SQLSTATE.
void assert_refused(Db *db, const char *sql, ErrorKind kind, const char *code);
