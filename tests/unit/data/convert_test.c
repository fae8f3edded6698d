#include "data/convert.h"
#include "tests/unit/data/samples.h"

// The converted value as text, or why it was rejected.
static const char *convert(const char *from, const char *text, const char *to) {
    const Zone *zone = sample_zone("Europe/Berlin");
    Field field = {.name = "x", .type = sample_type(from)};
    Verdicts verdicts = {.arena = test_arena()};
    Batch batch = {.arena = test_arena(), .verdicts = &verdicts};
    batch_start(&batch, 1, 2);
    batch.count = 2;
    batch.columns[0][0].null = true;
    const Converter *converter;
    Error error;
    ASSERT_OK(value_parse(field.type, arena_text(test_arena(), text_of(text)), zone, test_arena(), &batch.columns[0][1],
                          &error));
    if (!converter_create(&field, sample_type(to), zone, test_arena(), &converter, &error))
        return arena_string(test_arena(), text_of(error.message));
    const Value *column = converter_apply(converter, batch.columns[0], &batch);
    cr_assert(column[0].null && !batch.dropped[0] && (column[1].null || !batch.dropped[1]));
    if (batch.dropped[1])
        return ((Reject *)arena_adopt(test_arena(), &verdicts.rejects))->cause;
    return sample_text(sample_type(to).kind, column[1], PRINT_ISO, zone);
}

Test(convert, values_that_fit_keep_their_meaning) {
    static const char *const cases[][4] = {
        {"text", "1 Mar 2024", "date", "2024-03-01"},
        {"bigint", "-32768", "smallint", "-32768"},
        {"int", "7", "decimal(5,2)", "7.00"},
        {"decimal", "7.000", "int", "7"},
        {"decimal", "1.50", "decimal(4,1)", "1.5"},
        {"double", "0.1", "decimal(10,2)", "0.10"},
        {"decimal", "0.1", "double", "0.1"},
        {"int", "1", "boolean", "true"},
        {"boolean", "no", "int", "0"},
        {"date", "2024-03-01", "timestamptz", "2024-03-01T00:00:00+01:00"},
        {"timestamptz", "2024-02-29T23:00:00Z", "date", "2024-03-01"},
        {"timestamp", "infinity", "date", "infinity"},
        {"decimal", "1.50", "varchar(4)", "1.50"},
        {"json", "\"2024-03-01\"", "date", "2024-03-01"},
        {"json", "null", "int", ""},
        {"date", "2024-03-01", "json", "\"2024-03-01\""},
        {"time", "10:15", "interval", "PT10H15M"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(convert(cases[i][0], cases[i][1], cases[i][2]), cases[i][3]);
}

Test(convert, values_that_would_change_are_rejected) {
    static const char *const cases[][4] = {
        {"text", "x", "int", "\"x\" is not a number"},
        {"bigint", "32768", "smallint", "\"32768\" is out of range for smallint"},
        {"decimal", "1.55", "decimal(4,1)", "more decimal places"},
        {"decimal(5,1)", "1000", "decimal(4,1)", "out of range"},
        {"double", "0.30000000000000004", "decimal(10,2)", "more decimal places"},
        {"double", "NaN", "bigint", "out of range"},
        {"bigint", "9007199254740993", "double", "more digits than a double"},
        {"int", "2", "boolean", "not a boolean"},
        {"timestamp", "2024-03-01 10:15", "date", "time of day"},
        {"timestamp", "2024-03-01 10:15:00.5", "timestamptz(0)", "more digits of a second"},
        {"text", "abcd", "varchar(3)", "too long"},
        {"uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "int", "cannot become int"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *cause = convert(cases[i][0], cases[i][1], cases[i][2]);
        cr_expect(strstr(cause, cases[i][3]), "%s: %s", cases[i][1], cause);
    }
}
