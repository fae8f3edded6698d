#include "tests/contract/database.h"

#include "base/clock.h"
#include "base/stop.h"

#include <pthread.h>
#include <unistd.h>

#define ITEMS "create table items (id int primary key, name varchar(20) not null, amount int check (amount >= 0));"

CONTRACT(arguments_stay_values_in_any_order) {
    const char *texts[] = {"it's", "back\\slash\\", "'); drop table t; --", "$1 ? :a */", "Müller 😀", "", " a\tb\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cr_assert_str_eq(show(db, STATEMENT("select $2, '$1', 1-$1, $2", datum_integer(-5), datum_string(texts[i]))),
                         arena_format(test_arena(), "%s,$1,6,%s", texts[i], texts[i]));
    cr_assert_str_eq(show(db, STATEMENT("select $1, $2", datum_string(NULL), datum_integer(INT64_MIN))),
                     "null,-9223372036854775808");
}

CONTRACT(errors_have_the_same_kind_and_code) {
    run(db, ITEMS
        "create table parts (id int, foreign key (id) references items (id)); insert into items values (1, 'a', 0)");
    assert_refused(db, "insert into items values (1, 'b', 0)", ERROR_DATA, DB_CODE_DUPLICATE_KEY);
    assert_refused(db, "insert into items values (2, null, 0)", ERROR_DATA, "23502");
    assert_refused(db, "insert into items values (2, 'b', -1)", ERROR_DATA, "23514");
    assert_refused(db, "insert into parts values (7)", ERROR_DATA, "23503");
    assert_refused(db, "select * from nothing_here", ERROR_USAGE, DB_CODE_NO_TABLE);
    assert_refused(db, "select colour from items", ERROR_USAGE, "42703");
    ASSERT_SHOWS(db, "select count(*) from items", "1");
}

CONTRACT(others_see_work_only_once_it_is_committed) {
    Db *other = subject_session(subject);
    run(db, ITEMS);
    begin(db, (Transaction){0});
    run(db, "insert into items values (1, 'a', 0)");
    db_rollback(db);
    begin(db, (Transaction){.asynchronous = true});
    run(db, "insert into items values (2, 'b', 0)");
    begin(other, (Transaction){.read_only = true});
    ASSERT_SHOWS(other, "select id from items", "");
    commit(db);
    ASSERT_SHOWS(other, "select id from items", "2");
    assert_refused(other, "delete from items", ERROR_ENVIRONMENT, "25006");
}

CONTRACT(a_stable_transaction_keeps_its_view_beside_a_writer) {
    Db *other = subject_session(subject);
    run(db, ITEMS "insert into items values (1, 'a', 0)");
    begin(other, (Transaction){.read_only = true, .stable = true});
    ASSERT_SHOWS(other, "select id from items", "1");
    run(db, "insert into items values (2, 'b', 0)");
    ASSERT_SHOWS(other, "select id from items", "1");
    commit(other);
    ASSERT_SHOWS(other, "select count(*) from items", "2");
}

CONTRACT(a_failed_transaction_cannot_commit) {
    Error error;
    run(db, ITEMS);
    begin(db, (Transaction){0});
    run(db, "insert into items values (1, 'a', 0)");
    assert_refused(db, "insert into items values (1, 'b', 0)", ERROR_DATA, DB_CODE_DUPLICATE_KEY);
    cr_assert_not(db_commit(db, &error));
    ASSERT_SHOWS(db, "select count(*) from items", "0");
}

CONTRACT(a_savepoint_undoes_only_what_followed_it) {
    Error error;
    run(db, ITEMS);
    begin(db, (Transaction){0});
    for (int id = 1; id <= 2; id++) {
        ASSERT_OK(db_savepoint(db, &error));
        run(db, arena_format(test_arena(), "insert into items values (%d, 'a', 0)", id));
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        assert_refused(db, "insert into items values (1, 'b', 0)", ERROR_DATA, DB_CODE_DUPLICATE_KEY);
        ASSERT_OK(db_rollback_to_savepoint(db, &error));
    }
    commit(db);
    ASSERT_SHOWS(db, "select id from items", "1");
}

CONTRACT(a_missed_fence_commits_nothing) {
    Error error;
    run(db, ITEMS "insert into items values (1, 'a', 0)");
    const char *fence = "update items set amount = 0 where id = $1"; // It matches without changing anything.
    begin(db, (Transaction){0});
    run(db, "insert into items values (2, 'b', 0)");
    cr_assert_not(db_commit_if(db, STATEMENT(fence, datum_integer(9)), &error));
    cr_assert(db_error_is(&error, DB_CODE_FENCED));
    begin(db, (Transaction){0});
    run(db, "insert into items values (3, 'c', 0)");
    ASSERT_OK(db_commit_if(db, STATEMENT(fence, datum_integer(1)), &error));
    ASSERT_SHOWS(db, "select id from items order by id", "1;3");
}

CONTRACT(statements_run_in_order_and_count_their_own_changes) {
    Error error;
    run(db, ITEMS);
    Statement statements[] = {PLAIN_STATEMENT("insert into items values (1, 'a', 0), (2, 'b', 0)"),
                              PLAIN_STATEMENT("delete from items where id = 3"),
                              PLAIN_STATEMENT("select name from items order by id")};
    Rows rows[COUNT_OF(statements)];
    begin(db, (Transaction){0});
    ASSERT_OK(db_run_all(db, statements, COUNT_OF(statements), test_arena(), rows, &error));
    cr_assert(rows[0].changed == 2 && rows[1].changed == 0 && rows[2].count == 2);
    cr_assert_str_eq(rows[2].schema.fields[0].name, "name");
    cr_assert_str_eq(rows[2].values[1].text.bytes, "b");
}

CONTRACT(a_lock_times_out_and_a_tag_ends_its_holder) {
    Error error;
    Db *holder = subject_session(subject);
    run(db, ITEMS "insert into items values (1, 'a', 0)");
    const char *launch = arena_format(test_arena(), "stint %d", getpid());
    Statement update = PLAIN_STATEMENT("update items set amount = amount + 1");
    begin(holder, (Transaction){.tag = arena_format(test_arena(), "%s step", launch)});
    run(holder, update.sql);
    ASSERT_OK(db_end_tagged(db, "stint nobody", &error));
    cr_assert_not(db_begin(db, (Transaction){.lock_timeout = 20 * MILLISECOND}, &error) &&
                  db_run(db, update, NULL, NULL, &error));
    cr_assert(error.kind == ERROR_TRANSIENT && db_error_is(&error, DB_CODE_LOCK_TIMEOUT), "%s", error.message);
    db_rollback(db);
    if (subject.dialect == DIALECT_SQLITE) // Its locks end with their process.
        return;
    ASSERT_OK(db_end_tagged(db, launch, &error));
    run(db, update.sql);
    cr_assert(!db_commit(holder, &error) && error.kind == ERROR_TRANSIENT, "%s", error.message);
    ASSERT_SHOWS(db, "select amount from items", "1");
}

static void *interrupt_soon(void *db) {
    usleep(50000);
    if (db)
        db_interrupt(db);
    else
        stop_request(STOP_TERMINATE);
    return NULL;
}

CONTRACT(an_interrupt_or_a_stop_ends_a_statement_and_frees_its_locks) {
    static const char *const endless[] = {
        [DIALECT_POSTGRES] = "select pg_sleep(600)",
        [DIALECT_SQLITE] = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n",
        [DIALECT_MYSQL] = "select benchmark(100000000000, hex('a'))",
    };
    run(db, ITEMS "insert into items values (1, 'a', 0)");
    Db *steady;
    Error error;
    ASSERT_OK(db_acquire_ignoring_stop(subject.connection, &steady, &error));
    for (int stop = 0; stop < 2; stop++) {
        Db *busy;
        pthread_t thread;
        ASSERT_OK(db_acquire(subject.connection, &busy, &error));
        begin(busy, (Transaction){0});
        run(busy, "update items set amount = 100");
        pthread_create(&thread, NULL, interrupt_soon, stop ? NULL : busy);
        ASSERT_FAILS(db_run(busy, PLAIN_STATEMENT(endless[subject.dialect]), NULL, NULL, &error), ERROR_STOPPED, "");
        pthread_join(thread, NULL);
        db_release(busy);
        run(steady, "update items set amount = amount + 1");
    }
    ASSERT_SHOWS(steady, "select amount from items", "2");
    db_release(steady);
}

static void *create_and_count(void *db) {
    Error error;
    bool done = db_create(db, "create table if not exists a (id int); create table if not exists b (id int);", &error);
    for (int i = 0; done && i < 20; i++)
        done = db_begin(db, (Transaction){.asynchronous = true}, &error) &&
               db_commit_if(db, PLAIN_STATEMENT("update items set amount = amount + 1"), &error);
    return done ? db : NULL;
}

CONTRACT(sessions_create_and_write_side_by_side) {
    run(db, ITEMS "insert into items values (1, 'a', 0)");
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, create_and_count, subject_session(subject));
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *done;
        pthread_join(threads[i], &done);
        cr_assert_not_null(done);
    }
    ASSERT_SHOWS(db, "select amount, (select count(*) from b) from items", "80,0");
}
