#include "data/calendar.h"
#include "data/pattern.h"
#include "tests/unit/data/samples.h"

static const char *print(TypeKind kind, Value value, const char *pattern, const Zone *zone) {
    Buffer text = {0};
    Error error;
    if (!value_print_pattern((Type){.kind = kind}, &value, text_of(pattern), zone, &text, &error))
        cr_assert_fail("%s", error.message);
    return arena_adopt(test_arena(), &text);
}

static void expect_to_char(TypeKind kind, Value value, const char *pattern, const Zone *zone) {
    oracle_expect(print(kind, value, pattern, zone), "to_char(%s, '%s')", sample_literal(kind, value), pattern);
}

Test(pattern, times_print_as_in_postgresql) {
    static const char *const patterns[] = {
        "YYYY YYY YY Y IYYY IYY IY I CC BC b.c. Q MM RM rm WW IW W J",
        "MONTH Month month MON Mon FMMonth DAY Day FMDay DY dy DD FMDDth DDDTH IDDD D ID",
        "HH24 HH12 FMHH AM pm A.M. p.m. MI SS SSSS MS US FF1 FF5 TZ tz OF TZH:TZM",
        "yyyy-mm-dd\"T\"hh24:mi:ss \"Week \\\"x\\\"\" é",
        "DD.MM.YYYY \"at\" HH24:MI",
    };
    const Zone *zone = sample_zone("America/St_Johns");
    uint64_t seed = 8;
    for (size_t i = 0; i < 900; i++) {
        TypeKind kind = (TypeKind[]){TYPE_DATE, TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ}[i % 3];
        expect_to_char(kind, sample_value(kind, &seed), patterns[i % COUNT_OF(patterns)], zone);
        kind = i % 2 ? TYPE_TIME : TYPE_INTERVAL;
        expect_to_char(kind, sample_value(kind, &seed), "YYYY MM DD HH24:MI:SS.MS HH12 AM", zone);
    }
    oracle_check("America/St_Johns");
}

Test(pattern, numbers_print_as_in_postgresql) {
    static const char *const shapes[] = {"999",     "0000",  "9990.00", "999,999.99", "9G999G990D0099",
                                         "99.9909", "90999", "999.000", ".99",        "9,999,999,999,999"};
    static const char *const frames[][2] = {{"", ""},   {"S", ""},  {"", "S"},   {"MI", ""},      {"", "MI"},
                                            {"SG", ""}, {"", "PR"}, {"$", " %"}, {"\"No. \"", ""}};
    uint64_t seed = 9;
    for (size_t i = 0; i < 4000; i++) {
        const char *const *frame = frames[test_random(&seed, COUNT_OF(frames))];
        const char *pattern = arena_format(test_arena(), "%s%s%s%s", test_random(&seed, 2) ? "FM" : "", frame[0],
                                           shapes[test_random(&seed, COUNT_OF(shapes))], frame[1]);
        int64_t units = sample_value(test_random(&seed, 4) ? TYPE_SMALLINT : TYPE_INT, &seed).integer;
        Value values[] = {{.integer = units},
                          {.units = units, .scale = (uint8_t)test_random(&seed, 5)},
                          {.real = (double)units / 64}};
        expect_to_char((TypeKind[]){TYPE_BIGINT, TYPE_DECIMAL, TYPE_DOUBLE}[i % 3], values[i % 3], pattern, NULL);
    }
    oracle_check("UTC");
}

Test(pattern, what_it_prints_it_reads_as_postgresql_does) {
    static const char *const sources[] = {"DD/MM/YYYY",
                                          "YYYYMMDDHH24MISS",
                                          "FMDay, FMMonth FMDDth, YYYY HH12:MI AM",
                                          "DD-Mon-YY",
                                          "YYYY DDD SSSS",
                                          "Month DD YYYY HH24:MI:SS.US TZH:TZM",
                                          "IYYY-IW-ID",
                                          "J",
                                          "YYYY-MM-DD\"T\"HH24:MI:SS.MS",
                                          "YYYY-MM"};
    const Zone *zone = sample_zone("America/Denver");
    uint64_t seed = 10;
    Error error;
    for (size_t i = 0; i < 1000; i++) {
        const char *source = sources[i % COUNT_OF(sources)];
        Value value = {.integer = (int64_t)test_random(&seed, 60000 * DAY) - 30000 * DAY};
        const char *text = print(TYPE_TIMESTAMPTZ, value, source, zone);
        const Pattern *pattern;
        ASSERT_OK(pattern_compile(TYPE_TIMESTAMPTZ, text_of(source), test_arena(), &pattern, &error) &&
                  pattern_parse(pattern, text_of(text), zone, &value, &error));
        oracle_expect(sample_text(TYPE_TIMESTAMPTZ, value, PRINT_SQL, zone), "to_timestamp('%s', '%s')", text, source);
    }
    oracle_check("America/Denver");
}

Test(pattern, one_that_does_not_fit_the_kind_is_refused) {
    const Pattern *pattern;
    Error error;
    ASSERT_FAILS(pattern_compile(TYPE_TEXT, TEXT("YYYY"), test_arena(), &pattern, &error), ERROR_USAGE, "not text");
    ASSERT_FAILS(pattern_compile(TYPE_INT, TEXT("YYYY"), test_arena(), &pattern, &error), ERROR_USAGE, "digits");
    ASSERT_FAILS(pattern_compile(TYPE_INT, TEXT("9.9.9"), test_arena(), &pattern, &error), ERROR_USAGE, "point");
    ASSERT_FAILS(pattern_compile(TYPE_TIME, TEXT("Mon"), test_arena(), &pattern, &error), ERROR_USAGE, "names");
}
