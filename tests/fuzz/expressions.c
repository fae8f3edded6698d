// Expressions, compiled and then evaluated on rows of ordinary, extreme and null values. A row's result must be a valid
// value of the expression's type, and must not depend on the other rows of its batch.
#include "data/compare.h"
#include "expr/expr.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/support.h"

enum {
    ROWS = 4 // The last is null.
};

static const struct {
    const char *name;
    TypeKind kind;
    const char *values[ROWS - 1];
} samples[] = {
    {"t", TYPE_TEXT, {"Straße 12 😀", "", "-1.50"}},
    {"s", TYPE_SMALLINT, {"3", "0", "-32768"}},
    {"i", TYPE_INT, {"7", "-1", "-2147483648"}},
    {"b", TYPE_BIGINT, {"2", "9223372036854775807", "-9223372036854775808"}},
    {"n", TYPE_DECIMAL, {"12.50", "99999999999999999999999999999999999999", "-0.00000000000000000001"}},
    {"f", TYPE_DOUBLE, {"0.1", "NaN", "-1e308"}},
    {"o", TYPE_BOOLEAN, {"true", "false", "true"}},
    {"d", TYPE_DATE, {"2024-02-29", "infinity", "4714-11-24 BC"}},
    {"h", TYPE_TIME, {"10:15:00.5", "24:00", "00:00"}},
    {"m", TYPE_TIMESTAMP, {"2024-03-31 02:30", "294276-12-31 23:59:59", "-infinity"}},
    {"z", TYPE_TIMESTAMPTZ, {"2024-10-27 00:30Z", "0001-01-01 00:00Z", "infinity"}},
    {"v", TYPE_INTERVAL, {"P1M2DT3H", "-178000000 years", "2000000000 hours"}},
    {"j", TYPE_JSON, {"{\"a\": [1, \"\\u00e9\", {\"b\": null}]}", "[]", "\"x\""}},
    {"y", TYPE_BYTES, {"\\x00ff", "\\x", "\\xc3a9"}},
};

static Batch make_batch(size_t first, size_t count) {
    Arena *arena = test_arena();
    Batch batch = {.arena = arena, .verdicts = ARENA_NEW(arena, Verdicts), .file = "in.csv", .first_line = 1};
    batch.verdicts->arena = arena;
    batch_start(&batch, COUNT_OF(samples), count);
    batch.count = count;
    for (size_t row = 0; row < count; row++) {
        batch.origins[row] = (Origin){.start = first + row, .line = first + row};
        for (size_t i = 0; i < COUNT_OF(samples); i++) {
            Error error;
            Value *value = &batch.columns[i][row];
            *value = (Value){.null = true};
            if (first + row < ROWS - 1)
                REQUIRE(value_parse((Type){.kind = samples[i].kind},
                                    arena_text(arena, text_of(samples[i].values[first + row])), NULL, arena, value,
                                    &error),
                        "%s", error.message);
        }
    }
    return batch;
}

static void evaluate(const Expr *expr, const Zone *zone, bool repeatable) {
    Type type = expr_type(expr);
    Batch all = make_batch(0, ROWS);
    const Value *results = expr_evaluate(expr, &all, "result");
    buffer_free(&all.verdicts->rejects);
    for (size_t row = 0; row < ROWS; row++) {
        Batch one = make_batch(row, 1);
        const Value *alone = expr_evaluate(expr, &one, "result");
        buffer_free(&one.verdicts->rejects);
        bool same = all.dropped[row] == one.dropped[0] && results[row].null == alone->null &&
                    (alone->null || value_compare(type.kind, &results[row], alone) == 0);
        REQUIRE(same || !repeatable, "row %zu has another result in a batch of its own", row);
        if (!alone->null && (!type_holds_text(type.kind) || alone->text.length < 4 * KIB))
            fuzz_require_reads_back(type, alone, zone);
    }
}

void fuzz_expressions(Text input) {
    if (!fuzz_is_text(input))
        return;
    Field fields[COUNT_OF(samples)];
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        fields[i] = (Field){samples[i].name, .type = {.kind = samples[i].kind}};
    Scope *scope = scope_create(NULL, test_arena());
    scope_set(scope, "zero", datum_integer(0));
    scope_set(scope, "later", datum_null(TYPE(DATE)));
    Error error;
    ExprContext context = {.schema = &(Schema){fields, COUNT_OF(fields), false}, .scope = scope};
    REQUIRE(zone_find("Europe/Berlin", &context.zone, &error), "%s", error.message);
    const char *source = arena_string(test_arena(), input);
    const Expr *expr;
    if (expr_compile(source, &context, test_arena(), &expr, &error))
        evaluate(expr, context.zone, !strcasestr(source, "random"));
    else
        fuzz_require_error(&error, ERROR_USAGE);
}
