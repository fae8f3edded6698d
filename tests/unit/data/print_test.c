#include "data/compare.h"
#include "tests/unit/data/samples.h"

#include <math.h>

static const TypeKind kinds[] = {TYPE_SMALLINT,  TYPE_INT,         TYPE_BIGINT, TYPE_DECIMAL,
                                 TYPE_DOUBLE,    TYPE_BOOLEAN,     TYPE_DATE,   TYPE_TIME,
                                 TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ, TYPE_UUID,   TYPE_INTERVAL};

Test(print, postgresql_reads_the_iso_form_and_prints_the_sql_form) {
    const Zone *zone = sample_zone("America/St_Johns");
    uint64_t seed = 3;
    for (size_t i = 0; i < 400 * COUNT_OF(kinds); i++) {
        TypeKind kind = kinds[i % COUNT_OF(kinds)];
        Value value = sample_value(kind, &seed);
        oracle_expect(sample_text(kind, value, PRINT_SQL, zone), "%s", sample_literal(kind, value));
    }
    oracle_check("America/St_Johns");
}

Test(print, doubles_are_shortest_at_every_exponent) {
    for (int exponent = -1074; exponent < 1024; exponent++) {
        double reals[] = {ldexp(1, exponent), nextafter(ldexp(1, exponent), 0), pow(10, (int)(exponent * 0.3))};
        for (size_t i = 0; i < COUNT_OF(reals); i++)
            oracle_expect(sample_text(TYPE_DOUBLE, (Value){.real = reals[i]}, PRINT_SQL, NULL), "'%.17g'::float8",
                          reals[i]);
    }
    oracle_check("UTC");
}

Test(print, every_value_reads_back_unchanged_in_both_styles) {
    const Zone *zone = sample_zone("Europe/Amsterdam");
    uint64_t seed = 4;
    Error error;
    for (size_t i = 0; i < 2000 * COUNT_OF(kinds); i++) {
        Type type = {.kind = kinds[i / 2 % COUNT_OF(kinds)]};
        Value value = sample_value(type.kind, &seed), read;
        Value text = {.text = text_of(sample_text(type.kind, value, (PrintStyle)(i % 2), zone))};
        const Parser *parser;
        if (!parser_create(type, NULL, zone, test_arena(), &parser, &error) ||
            parser_parse_column(parser, &text, &read, 1, test_arena(), &error) != 1)
            cr_assert_fail("%s", error.message);
        if (value_compare(type.kind, &value, &read) || (type.kind == TYPE_DECIMAL && value.scale != read.scale))
            cr_assert_fail("%s became %s", text.text.bytes, sample_text(type.kind, read, PRINT_ISO, zone));
    }
}

Test(print, json_keeps_digits_and_quotes_what_is_no_number) {
    const Datum data[] = {
        {TYPE(DECIMAL), {.units = (Int128)1234567890123456789 * 1000, .scale = 2}},
        {TYPE(DOUBLE), {.real = -INFINITY}},
        {TYPE(TEXT), {.text = TEXT("a\"\\\n\x01é")}},
        {TYPE(JSON), {.text = TEXT("{ \"a\\\" b\\u0000\" :\n[1.0, 2] }")}},
        {TYPE(BYTES), {.text = TEXT("\xFF")}},
        {TYPE(TIMESTAMPTZ), {.integer = 500000}},
        {TYPE(BOOLEAN), {.integer = 1}},
        {TYPE(DATE), {.null = true}},
    };
    Buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(data); i++) {
        value_print_json(data[i].type, &data[i].value, NULL, &out);
        buffer_append_char(&out, ' ');
    }
    cr_assert_str_eq(
        arena_adopt(test_arena(), &out),
        "12345678901234567890.00 \"-Infinity\" \"a\\\"\\\\\\n\\u0001é\" {\"a\\\" b\\u0000\":[1.0,2]} \"\\\\xff\" "
        "\"2000-01-01T00:00:00.5Z\" true null ");
}
