#include "data/calendar.h"
#include "tests/unit/data/samples.h"

static const char *timestamp_text(int64_t timestamp) {
    return sample_text(TYPE_TIMESTAMP, (Value){.integer = timestamp}, PRINT_SQL, NULL);
}

static const char *interval_text(Interval interval) {
    return sample_text(TYPE_INTERVAL, (Value){.interval = interval}, PRINT_SQL, NULL);
}

Test(calendar, days_and_dates_are_inverse_and_in_order) {
    CivilDate date = {-401, 1, 1};
    for (int64_t days = calendar_days(date); date.year < 2; days++) {
        CivilDate found = calendar_date(days);
        if (memcmp(&found, &date, sizeof date) != 0 || calendar_days(date) != days)
            cr_assert_fail("%d-%d-%d", date.year, date.month, date.day);
        date.day++;
        if (!calendar_is_valid(date))
            date = (CivilDate){date.year + date.month / 12, date.month % 12 + 1, 1};
    }
    cr_assert_eq(calendar_days((CivilDate){2000, 1, 1}), 0);
    cr_assert_eq(calendar_date(2145031948).year, 5874897);
}

Test(calendar, interval_arithmetic_agrees_with_postgresql) {
    const Zone *zone = sample_zone("America/Sao_Paulo");
    uint64_t seed = 6;
    for (int i = 0; i < 600; i++) {
        Value a = sample_value(TYPE_TIMESTAMP, &seed), b = sample_value(TYPE_TIMESTAMP, &seed);
        Value span = sample_value(TYPE_INTERVAL, &seed), sum = {0};
        const char *left = sample_literal(TYPE_TIMESTAMP, a), *right = sample_literal(TYPE_TIMESTAMP, b);
        const char *interval = sample_literal(TYPE_INTERVAL, span);
        double factor = ((double)test_random(&seed, 2000) - 999.5) / 100;
        Interval results[4];
        cr_assert(calendar_add(a.integer, span.interval, zone, &sum.integer) &&
                  calendar_difference(a.integer, b.integer, &results[0]) &&
                  calendar_age(a.integer, b.integer, &results[1]) &&
                  interval_multiply(span.interval, factor, &results[2]) &&
                  interval_divide(span.interval, factor, &results[3]));
        oracle_expect(sample_text(TYPE_TIMESTAMPTZ, sum, PRINT_SQL, zone), "%s + %s",
                      sample_literal(TYPE_TIMESTAMPTZ, a), interval);
        oracle_expect(interval_text(results[0]), "%s - %s", left, right);
        oracle_expect(interval_text(results[1]), "age(%s, %s)", left, right);
        oracle_expect(interval_text(results[2]), "%s * %.3f", interval, factor);
        oracle_expect(interval_text(results[3]), "%s / %.3f", interval, factor);
    }
    oracle_check("America/Sao_Paulo");
}

Test(calendar, sums_past_the_range_are_refused) {
    int64_t sum;
    cr_assert_not(calendar_add(0, (Interval){.months = INT32_MAX}, NULL, &sum));
    cr_assert_not(calendar_add(0, (Interval){.months = INT32_MIN}, NULL, &sum));
    cr_assert_not(calendar_add(0, (Interval){.days = INT32_MAX}, NULL, &sum));
    cr_assert_not(calendar_add(1, (Interval){.microseconds = INT64_MAX}, NULL, &sum));
    cr_assert(calendar_add(TIMESTAMP_INFINITY, (Interval){.days = 1}, NULL, &sum) && sum == TIMESTAMP_INFINITY);
}

static void expect_both_ways(const Zone *zone, int64_t time) {
    const char *literal = timestamp_text(time), *name = zone_name(zone);
    oracle_expect(timestamp_text(zone_to_local(zone, time)), "'%s'::timestamptz at time zone '%s'", literal, name);
    oracle_expect(timestamp_text(zone_to_instant(zone, time)), "('%s'::timestamp at time zone '%s')::timestamp",
                  literal, name);
}

Test(zone, skipped_repeated_and_far_times_agree_with_postgresql) {
    static const char *const names[] = {"Europe/Berlin",    "america/new_york",  "Australia/Lord_Howe",
                                        "Europe/Dublin",    "Pacific/Apia",      "Asia/Kathmandu",
                                        "America/Nuuk",     "Africa/Casablanca", "Asia/Jerusalem",
                                        "America/Santiago", "Etc/GMT+5"};
    static const int years[] = {1916, 2011, 2024, 2090, 3456};
    uint64_t seed = 7;
    for (size_t i = 0; i < COUNT_OF(names) * COUNT_OF(years); i++) {
        const Zone *zone = sample_zone(names[i / COUNT_OF(years)]);
        int64_t start = calendar_days((CivilDate){years[i % COUNT_OF(years)], 1, 1}) * DAY;
        for (int64_t time = start; time < start + 366 * DAY; time += HOUR) {
            int32_t before = zone_offset(zone, time), after = zone_offset(zone, time + HOUR);
            for (int step = -2; before != after && step < 6; step++) {
                expect_both_ways(zone, time + step * 30 * MINUTE);
                expect_both_ways(zone, time + after * SECOND + step * 30 * MINUTE);
            }
        }
        for (int round = 0; round < 10; round++)
            expect_both_ways(zone, sample_value(TYPE_TIMESTAMP, &seed).integer);
    }
    oracle_check("UTC");
}

Test(zone, offsets_count_eastward_and_other_files_are_no_zones) {
    cr_assert_eq(zone_offset(sample_zone("+05:30"), 0), 19800);
    cr_assert_eq(zone_offset(sample_zone("-0330"), 0), -12600);
    cr_assert_str_eq(zone_abbreviation(sample_zone("Europe/Paris"), 200 * DAY), "CEST");
    static const char *const names[] = {"Mars/Olympus", "Europe", "localtime", "../zoneinfo/UTC",
                                        "zone.tab",     "",       "+25"};
    const Zone *zone;
    Error error;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ASSERT_FAILS(zone_find(names[i], &zone, &error), ERROR_USAGE, "Europe/Berlin");
}
