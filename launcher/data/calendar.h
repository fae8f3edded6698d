// The proleptic Gregorian calendar. Days and timestamps count from 2000-01-01, as in a Value.
#pragma once

#include "base/clock.h"
#include "data/value.h"
#include "data/zone.h"

// `infinity` and `-infinity`, as PostgreSQL stores them.
#define DATE_INFINITY ((int64_t)INT32_MAX)
#define DATE_MINUS_INFINITY ((int64_t)INT32_MIN)
#define TIMESTAMP_INFINITY INT64_MAX
#define TIMESTAMP_MINUS_INFINITY INT64_MIN

typedef struct {
    int year; // 0 is 1 BC.
    int month;
    int day;
} CivilDate;

INLINE bool calendar_date_is_finite(int64_t days) {
    return days != DATE_INFINITY && days != DATE_MINUS_INFINITY;
}

INLINE bool calendar_timestamp_is_finite(int64_t timestamp) {
    return timestamp != TIMESTAMP_INFINITY && timestamp != TIMESTAMP_MINUS_INFINITY;
}

// PostgreSQL's ranges: from 4714 BC to the years 5874897 and 294276.
INLINE bool calendar_date_in_range(int64_t days) {
    return days >= -2451545 && days < 2145031949;
}

INLINE bool calendar_timestamp_in_range(int64_t timestamp) {
    return timestamp >= -2451545 * DAY && timestamp < 106751983 * DAY;
}

// Division that rounds down, and its remainder. `divisor` is positive.
INLINE int64_t floor_divide(int64_t dividend, int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

INLINE int64_t floor_modulo(int64_t dividend, int64_t divisor) {
    int64_t rest = dividend % divisor;
    return rest < 0 ? rest + divisor : rest;
}

INLINE int calendar_month_length(int year, int month) {
    if (month == 2)
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return 30 + ((month ^ (month >> 3)) & 1);
}

INLINE bool calendar_is_valid(CivilDate date) {
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           (date.day <= 28 || date.day <= calendar_month_length(date.year, date.month));
}

// The next two count from 1 March of a year that is a multiple of 400 and before every date, so that leap days come
// last and no division meets a negative number.
enum {
    CALENDAR_YEAR_SHIFT = 4800,
    CALENDAR_DAY_SHIFT = (2000 + CALENDAR_YEAR_SHIFT) / 400 * 146097 - 60
};

INLINE int64_t calendar_days(CivilDate date) {
    uint32_t early = date.month <= 2;
    uint32_t year = (uint32_t)(date.year + CALENDAR_YEAR_SHIFT) - early;
    uint32_t month = (uint32_t)date.month + 12 * early - 3;
    uint32_t century = year / 100;
    return (int64_t)year * 365 + year / 4 - century + century / 4 + (153 * month + 2) / 5 + date.day - 1 -
           CALENDAR_DAY_SHIFT;
}

INLINE CivilDate calendar_date(int64_t days) {
    uint64_t quarters = 4 * (uint64_t)(days + CALENDAR_DAY_SHIFT) + 3;
    uint32_t century = (uint32_t)(quarters / 146097);
    // Neri and Schneider's fixed-point forms: each product holds a quotient above its point and a remainder below.
    uint64_t years = UINT64_C(2939745) * (((uint32_t)quarters - century * 146097) | 3);
    uint32_t months = 2141 * ((uint32_t)years / (4 * 2939745)) + 197913;
    uint32_t early = months >= 13 << 16;
    return (CivilDate){(int)(century * 100 + (years >> 32) + early) - CALENDAR_YEAR_SHIFT,
                       (int)((months >> 16) - 12 * early), (int)((months & 0xFFFF) / 2141 + 1)};
}

// 0 is Sunday.
INLINE int calendar_weekday(int64_t days) {
    return (int)floor_modulo(days + 6, 7);
}

// In English, from January and from Sunday.
extern const char *const calendar_month_names[12];
extern const char *const calendar_weekday_names[7];

// From 1.
int calendar_day_of_year(int64_t days);

// The ISO 8601 week, from 1, and the year to which it belongs.
int calendar_iso_week(int64_t days, int *year);

// Each call below is false if its result is out of range. An infinite date or timestamp stays so.

// The date's midnight.
MUST_CHECK bool calendar_date_to_timestamp(int64_t days, int64_t *timestamp);
int64_t calendar_timestamp_to_date(int64_t timestamp);

// Adds months, keeping to the month's last day, then days, both on the zone's wall clock, then the time. For a
// timestamp without a zone, `zone` is NULL.
MUST_CHECK bool calendar_add(int64_t timestamp, Interval interval, const Zone *zone, int64_t *sum);

// a - b in days and time. Also false if either is infinite.
MUST_CHECK bool calendar_difference(int64_t a, int64_t b, Interval *difference);

// PostgreSQL's age(a, b) of two wall-clock times: in months, days and time. Also false if either is infinite.
MUST_CHECK bool calendar_age(int64_t a, int64_t b, Interval *age);

MUST_CHECK bool interval_add(Interval a, Interval b, Interval *sum);
MUST_CHECK bool interval_negate(Interval interval, Interval *negated);

// Fractions of months and days spill into the smaller units. `divisor` is not zero.
MUST_CHECK bool interval_multiply(Interval interval, double factor, Interval *product);
MUST_CHECK bool interval_divide(Interval interval, double divisor, Interval *quotient);

// In microseconds with months of 30 days, by which intervals compare.
INLINE Int128 interval_span(Interval interval) {
    return ((Int128)interval.months * 30 + interval.days) * DAY + interval.microseconds;
}
