#include "base/clock.h"
#include "data/parse.h"
#include "engine/slot.h"
#include "tests/support/support.h"

static int64_t instant(const char *text) {
    Error error;
    Value value;
    ASSERT_OK(
        value_parse(TYPE(TIMESTAMPTZ), arena_text(test_arena(), text_of(text)), NULL, test_arena(), &value, &error));
    return value.integer;
}

static const Zone *zone_named(const char *name) {
    Error error;
    const Zone *zone;
    ASSERT_OK(zone_find(name, &zone, &error));
    return zone;
}

Test(slot, starts_on_the_wall_clock_of_the_zone) {
    const struct {
        Period every;
        const char *zone, *now, *start;
    } cases[] = {
        {{.days = 1}, "Europe/Berlin", "2024-03-31T23:30:00Z", "2024-03-31T22:00:00Z"},
        {{.days = 1}, "Europe/Berlin", "2024-03-31T12:00:00Z", "2024-03-30T23:00:00Z"},
        {{.days = 7}, "UTC", "2024-03-03T12:00:00Z", "2024-02-26T00:00:00Z"},
        {{.months = 1}, "America/New_York", "2024-03-01T03:00:00Z", "2024-02-01T05:00:00Z"},
        {{.months = 3}, "UTC", "2024-06-30T12:00:00Z", "2024-04-01T00:00:00Z"},
        {{.microseconds = HOUR}, "Asia/Kolkata", "2024-03-01T10:10:00Z", "2024-03-01T09:30:00Z"},
        {{.microseconds = 10 * MINUTE}, "UTC", "2024-03-01T10:19:59Z", "2024-03-01T10:10:00Z"},
        // The hour that the clocks repeat.
        {{.microseconds = HOUR}, "Europe/Berlin", "2024-10-27T00:30:00Z", "2024-10-27T00:00:00Z"},
        {{.microseconds = HOUR}, "Europe/Berlin", "2024-10-27T01:30:00Z", "2024-10-27T01:00:00Z"},
        {{.microseconds = 6 * HOUR}, "Europe/Berlin", "2024-10-27T03:00:00Z", "2024-10-26T22:00:00Z"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_eq(slot_start(cases[i].every, zone_named(cases[i].zone), instant(cases[i].now)),
                     instant(cases[i].start), "case %zu", i);
}

Test(slot, never_starts_later_than_now_or_goes_back) {
    const Period periods[] = {{.days = 1},
                              {.months = 1},
                              {.microseconds = HOUR},
                              {.microseconds = 2 * HOUR},
                              {.microseconds = 6 * HOUR},
                              {.microseconds = 10 * MINUTE}};
    const char *const zones[] = {"Europe/Berlin", "America/Havana", "Australia/Lord_Howe"};
    for (size_t i = 0; i < COUNT_OF(periods) * COUNT_OF(zones); i++) {
        const Zone *zone = zone_named(zones[i % COUNT_OF(zones)]);
        int64_t before = INT64_MIN, end = instant("2025-01-01T00:00:00Z");
        for (int64_t now = instant("2024-01-01T00:00:00Z"); now < end; now += 25 * MINUTE) {
            int64_t start = slot_start(periods[i / COUNT_OF(zones)], zone, now);
            if (start > now || start < before)
                cr_assert_fail("case %zu at %lld", i, (long long)now);
            before = start;
        }
    }
}
