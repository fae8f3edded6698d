#include "data/decimal.h"
#include "data/print.h"
#include "tests/unit/db/postgres/fixture.h"

enum {
    ROWS = 1000
};

static Value random_decimal(uint64_t *seed) {
    Int128 units = 0;
    for (uint64_t digits = test_random(seed, DECIMAL_DIGITS + 1); digits; digits--)
        units = units * 10 + (test_random(seed, 3) ? (Int128)test_random(seed, 10) : 0);
    Value value;
    decimal_set(&value, test_random(seed, 2) ? -units : units, (int)test_random(seed, test_random(seed, 2) ? 39 : 6));
    return value;
}

static Text printed(Type type, const Value *value) {
    Buffer text = {0};
    value_print(type, value, PRINT_SQL, NULL, &text);
    return text_of(arena_adopt(test_arena(), &text));
}

static void insert(Db *db, const Type *types, const Batch *batch) {
    Error error;
    LoadPlan plan = {.types = types, .count = batch->width, .columns = (const size_t[]){0, 1}};
    const Loader *loader = NULL;
    Payload *payload = payload_create(NULL);
    arena_defer(test_arena(), payload_destroy, payload);
    ASSERT_OK(table_describe(db, (TableName){.name = "t"}, test_arena(), &plan.table, &error));
    ASSERT_OK(loader_create(db, &plan, test_arena(), &loader, &error));
    loader_encode(loader, payload, batch);
    ASSERT_OK(db_begin(db, (Transaction){0}, &error));
    ASSERT_OK(loader_send(loader, db, payload, &(LoadRange){.count = batch->count}, &error));
    ASSERT_OK(db_commit(db, &error));
}

static Batch scan(Db *db, const char *sql, Verdicts *verdicts) {
    Error error;
    RowFormat format;
    Buffer rows = {0};
    Fetched fetched;
    ASSERT_OK(db_begin(db, (Transaction){.read_only = true, .stable = true}, &error));
    ASSERT_OK(scan_describe(db, PLAIN_STATEMENT(sql), NULL, test_arena(), &format, &error));
    ASSERT_OK(scan_start(db, &format, PLAIN_STATEMENT(sql), &error));
    ASSERT_OK(scan_fetch(db, (FetchLimit){MIB, UINT64_MAX}, &rows, &fetched, &error));
    cr_assert(fetched.finished);
    Text bytes = {.length = rows.length};
    bytes.bytes = arena_adopt(test_arena(), &rows);
    Batch batch = {.arena = test_arena(), .verdicts = verdicts};
    scan_decode(&format, bytes, &(ScanCursor){0}, &batch);
    cr_assert_eq(batch.count, fetched.rows);
    return batch;
}

Test(postgres_binary, decimals_of_every_length_and_scale_mean_the_same_to_the_server_and_come_back) {
    const Type types[] = {TYPE(DECIMAL), TYPE(TEXT)};
    uint64_t seed = 1;
    Batch sent = {.arena = test_arena()};
    batch_start(&sent, 2, ROWS);
    for (; sent.count < ROWS; sent.count++) {
        sent.columns[0][sent.count] = random_decimal(&seed);
        sent.columns[1][sent.count] = (Value){.text = printed(types[0], &sent.columns[0][sent.count])};
    }
    Db *db = session_of(connect_to(test_postgres_url()));
    run(db, "create table t (n numeric, printed text)");
    insert(db, types, &sent);
    cr_assert_str_eq(ask(db, "select min(printed || ' became ' || n) from t where n::text <> printed"), "null");
    Batch read = scan(db, "select * from t", NULL);
    cr_assert_eq(read.count, ROWS);
    for (size_t row = 0; row < ROWS; row++)
        cr_assert(text_equal(printed(types[0], &read.columns[0][row]), read.columns[1][row].text), "%.*s",
                  TEXT_ARGUMENTS(read.columns[1][row].text));
}

Test(postgres_binary, a_numeric_that_no_decimal_holds_rejects_its_row) {
    Verdicts verdicts = {.arena = test_arena()};
    Db *db = session_of(connect_to(test_postgres_url()));
    Batch read =
        scan(db, "select unnest('{NaN, Infinity, 1e38, 1e-39, 1e37}'::numeric[]) union all select round(1.5, 60)",
             &verdicts);
    cr_assert_eq(read.dropped_count, 4);
    cr_assert(!read.dropped[4] && read.columns[0][4].units == decimal_powers[37]);
    cr_assert(!read.dropped[5] && decimal_compare(&read.columns[0][5], &(Value){.units = 15, .scale = 1}) == 0);
    buffer_free(&verdicts.rejects);
}
