// What the oracle cannot judge: names, messages, limits, and the places where stint differs on purpose.
#include "data/print.h"
#include "expr/totals.h"
#include "tests/support/support.h"

static Field fields[] = {{"code", .type = {.kind = TYPE_TEXT}},
                         {"Unit Price", .type = {.kind = TYPE_INT}},
                         {"header.batch", .type = {.kind = TYPE_INT}},
                         {"amount", .type = {.kind = TYPE_TEXT}, .spelling = &(Spelling){.decimal = ","}}};

static ExprContext make_context(bool open) {
    Schema *schema = ARENA_NEW(test_arena(), Schema);
    *schema = (Schema){fields, COUNT_OF(fields), open};
    Scope *scope = scope_create(NULL, test_arena());
    scope_set(scope, "zero", datum_integer(0));
    scope_set(scope, "steps.load-all.skipped", datum_integer(4));
    scope_set(scope, "later", datum_null(TYPE(DATE)));
    return (ExprContext){schema, scope, NULL, 86400000000};
}

static Batch make_batch(void) {
    Batch batch = {
        .arena = test_arena(), .verdicts = ARENA_NEW(test_arena(), Verdicts), .file = "a.csv", .first_line = 7};
    batch.verdicts->arena = test_arena();
    batch_start(&batch, COUNT_OF(fields), 1);
    batch.count = 1;
    batch.origins[0] = (Origin){.line = 2};
    batch.columns[0][0] = (Value){.text = arena_text(test_arena(), TEXT("x7"))};
    batch.columns[1][0] = (Value){.integer = 0};
    batch.columns[2][0] = (Value){.integer = 12};
    batch.columns[3][0] = (Value){.text = arena_text(test_arena(), TEXT("1,50"))};
    return batch;
}

// The value, "bad: " and the cause, or "refused: " and the message.
static const char *outcome(const char *source) {
    Error error;
    ExprContext context = make_context(false);
    const Expr *expr;
    if (!expr_compile(source, &context, test_arena(), &expr, &error))
        return arena_format(test_arena(), "%s: %s", error.kind == ERROR_USAGE ? "refused" : "wrong kind",
                            error.message);
    Batch batch = make_batch();
    Buffer out = {0};
    value_print(expr_type(expr), expr_evaluate(expr, &batch, NULL), PRINT_SQL, NULL, &out);
    if (batch.dropped[0])
        buffer_format(&out, "bad: %s", BUFFER_ITEMS(&batch.verdicts->rejects, Reject)->cause);
    buffer_free(&batch.verdicts->rejects);
    return arena_adopt(test_arena(), &out);
}

static void gives(const char *source, const char *expected) {
    cr_expect_str_eq(outcome(source), expected, "%s gives %s", source, outcome(source));
}

static void ends(const char *source, const char *how, const char *part) {
    const char *got = outcome(source);
    cr_expect(text_starts_with(text_of(got), text_of(how)) && strstr(got, part), "%.80s gives %s", source, got);
}

Test(expr, names_reach_fields_the_scope_and_the_origin) {
    gives("unit_price + \"Unit Price\" + header.batch + :zero + :unitPrice + record.unit_price", "12");
    gives("steps.\"load-all\".skipped", "4");
    gives("record.file || ':' || record.line", "a.csv:9");
    gives("current_date || ' ' || now()", "2000-01-02 2000-01-02 00:00:00+00");
    gives(":later + 1 is null", "true");
    gives("amount::decimal * 2", "3.00");
    ends("zero", "refused", "the parameter is written :zero");
    ends("cdoe", "refused", "\"code\"");
    ends("code = \"Sales\"", "refused", "text goes in 'single quotes'");
}

Test(expr, an_open_schema_has_further_text_fields_but_no_further_parameters) {
    Error error;
    ExprContext context = make_context(true);
    const Expr *expr;
    ASSERT_OK(expr_compile("upper(anything)", &context, test_arena(), &expr, &error));
    ASSERT_FAILS(expr_compile("anything > 5", &context, test_arena(), &expr, &error), ERROR_USAGE,
                 "give it a type under fields: or cast it");
    ASSERT_FAILS(expr_compile(":zreo", &context, test_arena(), &expr, &error), ERROR_USAGE, "\"zero\"");
}

Test(expr, operators_bind_as_in_postgres) {
    gives("1 + 2 * 3 - -4 % 3", "8");
    gives("-2 ^ 2", "4");
    gives("not 1 = 2 and 'a' || 1 + 2 = 'a3' is true or false", "true");
    gives("2 between 1 and 3 and 5 not in (1, 2) -- why", "true");
    gives("cast('12' as double precision) /* and */ / 8", "1.5");
    gives("E'a\\tb\\u00e9' || 'it''s'", "a\tb\u00e9it's");
    gives("timestamp with time zone '2024-01-01 12:00+02' at time zone 'Asia/Tokyo'", "2024-01-01 19:00:00");
}

Test(expr, only_a_branch_that_is_taken_can_fail) {
    gives("case when unit_price = 0 then 0 else 1 / 0 end", "0");
    gives("case unit_price when 0 then 5 else code::int end", "5");
    gives("coalesce(unit_price, 1 / :zero)", "0");
    gives("unit_price <> 0 and 1 / unit_price > 0", "false");
    gives("header.batch / unit_price",
          "bad: division by zero (in header.batch / unit_price, where header.batch is 12, unit_price is 0)");
    ends("1 / :zero", "bad", ":zero is 0");
    ends("unit_price + 1 / 0", "refused", "division by zero");
}

Test(expr, a_mistake_is_refused_with_its_place_and_a_remedy) {
    static const char *const cases[][2] = {
        {"code == 'a'", "equality is written = (at character 6"},
        {"code = \u2018a\u2019", "typographic"},
        {"uper(code)", "did you mean \"upper\""},
        {"ifnull(code, 'a')", "write coalesce"},
        {"sum(unit_price)", "expect:"},
        {"code + 1", "give it a type under fields:"},
        {"upper(unit_price)", "::text"},
        {"case when true then 1", "expected \"end\" (at the end"},
        {"1 < 2 < 3", "between"},
        {"'open", "no closing"},
        {"code ~ '('", "bad regular expression"},
        {"unit_price = ''", "is null"},
        {"code::integr", "\"integer\""},
        {"extract(fortnight from now())", "week"},
        {"now() at time zone '+05:30'", "opposite"},
        {"", "empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ends(cases[i][0], "refused", cases[i][1]);
}

static const char *nest(const char *before, const char *middle, const char *after, int times) {
    Buffer source = {0};
    for (int i = 0; i <= 2 * times; i++)
        buffer_append(&source, text_of(i < times ? before : i == times ? middle : after));
    return arena_adopt(test_arena(), &source);
}

Test(expr, size_and_work_have_limits_above_real_use) {
    gives(nest("(1 + ", "unit_price", ")", 200), "200");
    gives(nest("code = 'a' or ", "true", "", 2000), "true");
    ends(nest("(", "1", ")", 100000), "refused", "nested");
    ends(nest("1 + ", "1", "", 100000), "refused", "nested");
    ends(nest("nullif(", "unit_price", ", 1)", 60), "refused", "operations");
    ends("repeat(code, 2000000000)", "bad", "64 MiB");
    ends("repeat('a', 60) || code ~ '^(a+)+$'", "bad", "too much work");
    gives("repeat('ab', 20000) || code ~ '^(a|b)*x7$'", "true");
}

Test(expr, long_lists_find_each_member) {
    Buffer list = {0};
    for (int i = 1; i < 3000; i++)
        buffer_format(&list, "%d, ", 3 * i);
    gives(arena_format(test_arena(), "header.batch in (%s1) and 13 not in (%s1)", buffer_string(&list),
                       buffer_string(&list)),
          "true");
    buffer_free(&list);
}

Test(expr, functions_beyond_the_oracle_give_known_answers) {
    gives("unaccent('Łódź Straße नमस्ते')", "Lodz Strasse नमस्ते");
    gives("length(normalize('é', 'NFD')) || chr(233)", "2é");
    gives("encode(sha256(code), 'hex') = encode(sha256('x7'::bytea), 'hex')", "true");
    gives("round(1.05 ^ 10, 6) || ' ' || round(sqrt(2.0), 4)", "1.628895 1.4142");
    ends("2.0 ^ 64", "refused", "15 digits");
    gives("('{\"a\": \"b\"}'::json -> left('a' || code, 1))::text", "\"b\"");
    gives("gen_random_uuid() <> gen_random_uuid()", "true");
    gives("make_timestamp(2024, 2, 29, 1, 2, 3.5) || ' ' || age(date '1998-11-01')",
          "2024-02-29 01:02:03.5 1 year 2 mons 1 day");
    gives("to_char(to_timestamp('01.03.24 17', 'DD.MM.YY HH24'), case when code > '' then 'Mon HH12' end)", "Mar 05");
    ends("(code || '')::int", "bad", "\"x7\"");
    ends("('1.567' || left(code, 0))::decimal(4,2)", "bad", "1.567");
}

Test(expr_totals, aggregates_follow_the_rows_added_and_explain_themselves) {
    Error error;
    ExprContext context = make_context(false);
    const char *sources[] = {
        "sum(amount::decimal) = trailer.total",
        "concat_ws(' ', count(*), count(*) filter (where unit_price > 0), avg(header.batch), max(code))"};
    Totals *totals;
    ASSERT_OK(totals_create((Strings){sources, 2}, &context, test_arena(), &totals, &error));
    Batch batch = make_batch();
    Buffer gathered = {0}, detail = {0};
    for (int i = 0; i < 3; i++)
        totals_gather(totals, &batch, &gathered, test_arena());
    ASSERT_OK(totals_add(totals, &gathered, 1, 2, &error));
    Scope *scope = scope_create(context.scope, test_arena());
    scope_set(scope, "trailer.total", datum_integer(3));
    Datum result;
    ASSERT_OK(totals_compute(totals, 0, scope, test_arena(), &result, &detail, &error));
    cr_assert(result.value.integer);
    cr_assert_str_eq(buffer_string(&detail), "sum(amount::decimal) is 3.00, trailer.total is 3");
    ASSERT_OK(totals_compute(totals, 1, scope, test_arena(), &result, NULL, &error));
    cr_assert(text_equal(result.value.text, TEXT("2 0 12.0000000000000000 x7")));
    ASSERT_OK(totals_compute(totals_copy(totals, test_arena()), 1, scope, test_arena(), &result, NULL, &error));
    cr_assert(text_equal(result.value.text, TEXT("0 0")));
    ASSERT_FAILS(totals_create((Strings){(const char *[]){"code > ''"}, 1}, &context, test_arena(), &totals, &error),
                 ERROR_USAGE, "inside count");
    buffer_free(&gathered);
    buffer_free(&detail);
}
