#include "data/compare.h"
#include "data/decimal.h"
#include "tests/unit/data/samples.h"

// A result that had to give up zeros is compared as a number; a refusal must be of more than 38 digits.
static void expect_result(bool fits, Value result, const char *sql) {
    if (!fits)
        oracle_expect(
            "true", "scale(trim_scale(%s)) > 38 or length(ltrim(translate(trim_scale(%s)::text, '-.', ''), '0')) > 38",
            sql, sql);
    else if (result.scale < DECIMAL_DIGITS - 8 && decimal_fits(&result, DECIMAL_DIGITS - 8))
        oracle_expect(sample_text(TYPE_DECIMAL, result, PRINT_SQL, NULL), "%s", sql);
    else
        oracle_expect("true", "%s = %s", sql, sample_literal(TYPE_DECIMAL, result));
}

Test(decimal, arithmetic_gives_postgresqls_digits_or_overflows) {
    uint64_t seed = 1;
    Arena *arena = test_arena();
    for (int i = 0; i < 700; i++) {
        Value a = sample_value(TYPE_DECIMAL, &seed), b = sample_value(TYPE_DECIMAL, &seed), results[6] = {0};
        const char *left = sample_literal(TYPE_DECIMAL, a), *right = sample_literal(TYPE_DECIMAL, b);
        bool fits[] = {decimal_add(&a, &b, &results[0]),
                       decimal_subtract(&a, &b, &results[1]),
                       decimal_multiply(&a, &b, &results[2]),
                       b.units && decimal_divide(&a, &b, &results[3]),
                       b.units && decimal_modulo(&a, &b, &results[4]),
                       b.units && decimal_divide_whole(&a, &b, &results[5])};
        for (int sign = 0; sign < (b.units ? 5 : 3); sign++)
            expect_result(fits[sign], results[sign], arena_format(arena, "%s %c %s", left, "+-*/%"[sign], right));
        if (b.units)
            expect_result(fits[5], results[5], arena_format(arena, "div(%s, %s)", left, right));
        oracle_expect(arena_format(arena, "%d", decimal_compare(&a, &b)), "numeric_cmp(%s, %s)", left, right);
    }
    oracle_check("UTC");
}

Test(decimal, rounding_and_doubles_agree_with_postgresql) {
    static const char *const functions[] = {"round", "trunc", "floor", "ceil"};
    uint64_t seed = 2;
    for (int i = 0; i < 1500; i++) {
        Value value = sample_value(TYPE_DECIMAL, &seed), real = sample_value(TYPE_DOUBLE, &seed), result = {0};
        const char *literal = sample_literal(TYPE_DECIMAL, value);
        Rounding rounding = (Rounding)(i % 4);
        int scale = rounding > ROUND_TO_ZERO ? 0 : (int)test_random(&seed, 20) - 6;
        const char *second = rounding > ROUND_TO_ZERO ? "" : arena_format(test_arena(), ", %d", scale);
        bool fits = decimal_round(&value, scale, rounding, &result);
        expect_result(fits, result, arena_format(test_arena(), "%s(%s%s)", functions[rounding], literal, second));
        oracle_expect(sample_text(TYPE_DOUBLE, (Value){.real = decimal_to_double(&value)}, PRINT_SQL, NULL),
                      "%s::float8", literal);
        fits = decimal_from_double(real.real, &result);
        if (__builtin_isfinite(real.real))
            expect_result(fits, result, arena_format(test_arena(), "%s::numeric", sample_literal(TYPE_DOUBLE, real)));
    }
    oracle_check("UTC");
}

Test(decimal, rescaling_never_loses_a_digit) {
    Value value = {.units = 150, .scale = 2}, result;
    cr_assert(decimal_rescale(&value, 1, &result) && result.units == 15 && result.scale == 1);
    cr_assert_not(decimal_rescale(&value, 0, &result));
    cr_assert(decimal_rescale(&value, 37, &result));
    cr_assert_not(decimal_rescale(&value, 38, &result));
}

Test(compare, equal_values_hash_alike) {
    const struct {
        TypeKind kind;
        Value a, b, greater;
    } cases[] = {
        {TYPE_DECIMAL, {.units = 15, .scale = 1}, {.units = 1500, .scale = 3}, {.units = 2}},
        {TYPE_DOUBLE, {.real = 0.0}, {.real = -0.0}, {.real = __builtin_nan("")}},
        {TYPE_INTERVAL, {.interval = {.months = 1}}, {.interval = {.days = 30}}, {.interval = {.days = 31}}},
        {TYPE_TEXT, {.text = TEXT("ab")}, {.text = {"abc", 2}}, {.text = TEXT("abc")}},
        {TYPE_INT, {.integer = -1}, {.integer = -1}, {.integer = 0}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TypeKind kind = cases[i].kind;
        cr_assert_eq(value_compare(kind, &cases[i].a, &cases[i].b), 0);
        cr_assert_lt(value_compare(kind, &cases[i].a, &cases[i].greater), 0);
        cr_assert_eq(value_hash(kind, &cases[i].a, 7), value_hash(kind, &cases[i].b, 7));
        cr_assert_neq(value_hash(kind, &cases[i].a, 7), value_hash(kind, &cases[i].greater, 7));
    }
}
