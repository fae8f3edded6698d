#include "data/calendar.h"

#include <math.h>

int calendar_day_of_year(int64_t days) {
    return (int)(days - calendar_days((CivilDate){calendar_date(days).year, 1, 1})) + 1;
}

int calendar_iso_week(int64_t days, int *year) {
    int64_t thursday = days - (calendar_weekday(days) + 6) % 7 + 3;
    *year = calendar_date(thursday).year;
    return (calendar_day_of_year(thursday) + 6) / 7;
}

static bool join(int64_t days, int64_t time, int64_t *timestamp) {
    Int128 sum = (Int128)days * DAY + time;
    *timestamp = (int64_t)sum;
    return sum == *timestamp && calendar_timestamp_in_range(*timestamp);
}

bool calendar_date_to_timestamp(int64_t days, int64_t *timestamp) {
    if (calendar_date_is_finite(days))
        return join(days, 0, timestamp);
    *timestamp = days > 0 ? TIMESTAMP_INFINITY : TIMESTAMP_MINUS_INFINITY;
    return true;
}

int64_t calendar_timestamp_to_date(int64_t timestamp) {
    if (calendar_timestamp_is_finite(timestamp))
        return floor_divide(timestamp, DAY);
    return timestamp > 0 ? DATE_INFINITY : DATE_MINUS_INFINITY;
}

static bool add_months(int64_t *timestamp, int32_t months, const Zone *zone) {
    int64_t local = zone_to_local(zone, *timestamp);
    CivilDate date = calendar_date(floor_divide(local, DAY));
    int64_t month = (int64_t)date.year * 12 + date.month - 1 + months;
    date.year = (int)floor_divide(month, 12);
    date.month = (int)floor_modulo(month, 12) + 1;
    date.day = LESSER(date.day, calendar_month_length(date.year, date.month));
    if (date.year <= -CALENDAR_YEAR_SHIFT || !join(calendar_days(date), floor_modulo(local, DAY), &local))
        return false;
    *timestamp = zone_to_instant(zone, local);
    return true;
}

bool calendar_add(int64_t timestamp, Interval interval, const Zone *zone, int64_t *sum) {
    *sum = timestamp;
    if (!calendar_timestamp_is_finite(timestamp))
        return true;
    if (interval.months && !add_months(sum, interval.months, zone))
        return false;
    if (interval.days) {
        if (!join(interval.days, zone_to_local(zone, *sum), sum))
            return false;
        *sum = zone_to_instant(zone, *sum);
    }
    return !__builtin_add_overflow(*sum, interval.microseconds, sum) && calendar_timestamp_in_range(*sum);
}

bool calendar_difference(int64_t a, int64_t b, Interval *difference) {
    int64_t span;
    if (!calendar_timestamp_is_finite(a) || !calendar_timestamp_is_finite(b) || __builtin_sub_overflow(a, b, &span))
        return false;
    *difference = (Interval){.microseconds = span % DAY, .days = (int32_t)(span / DAY)};
    return true;
}

bool calendar_age(int64_t a, int64_t b, Interval *age) {
    if (!calendar_timestamp_is_finite(a) || !calendar_timestamp_is_finite(b))
        return false;
    int64_t late = GREATER(a, b), early = LESSER(a, b);
    CivilDate to = calendar_date(floor_divide(late, DAY)), from = calendar_date(floor_divide(early, DAY));
    *age = (Interval){floor_modulo(late, DAY) - floor_modulo(early, DAY), to.day - from.day,
                      (to.year - from.year) * 12 + to.month - from.month};
    if (age->microseconds < 0) {
        age->microseconds += DAY;
        age->days--;
    }
    if (age->days < 0) {
        age->days += calendar_month_length(from.year, from.month);
        age->months--;
    }
    return a >= b || interval_negate(*age, age);
}

bool interval_add(Interval a, Interval b, Interval *sum) {
    return !__builtin_add_overflow(a.microseconds, b.microseconds, &sum->microseconds) &&
           !__builtin_add_overflow(a.days, b.days, &sum->days) &&
           !__builtin_add_overflow(a.months, b.months, &sum->months);
}

bool interval_negate(Interval interval, Interval *negated) {
    return !__builtin_sub_overflow(0, interval.microseconds, &negated->microseconds) &&
           !__builtin_sub_overflow(0, interval.days, &negated->days) &&
           !__builtin_sub_overflow(0, interval.months, &negated->months);
}

static double to_six_places(double real) {
    return rint(real * 1e6) / 1e6;
}

// The roundings are PostgreSQL's, so that the last microsecond agrees.
static bool spill_fractions(double months, double days, double microseconds, Interval *result) {
    if (!(fabs(months) <= INT32_MAX && fabs(days) <= INT32_MAX))
        return false;
    double month_days = to_six_places((months - trunc(months)) * 30);
    double seconds = to_six_places((days - trunc(days) + month_days - trunc(month_days)) * 86400);
    double spilt_days = trunc(seconds / 86400);
    days = trunc(days) + trunc(month_days) + spilt_days;
    microseconds = rint(microseconds + (seconds - spilt_days * 86400) * 1e6);
    if (!(fabs(days) <= INT32_MAX && fabs(microseconds) < 0x1p63))
        return false;
    *result = (Interval){(int64_t)microseconds, (int32_t)days, (int32_t)months};
    return true;
}

bool interval_multiply(Interval interval, double factor, Interval *product) {
    return spill_fractions(interval.months * factor, interval.days * factor, (double)interval.microseconds * factor,
                           product);
}

bool interval_divide(Interval interval, double divisor, Interval *quotient) {
    return spill_fractions(interval.months / divisor, interval.days / divisor, (double)interval.microseconds / divisor,
                           quotient);
}

const char *const calendar_month_names[12] = {"January", "February", "March",     "April",   "May",      "June",
                                              "July",    "August",   "September", "October", "November", "December"};

const char *const calendar_weekday_names[7] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                               "Thursday", "Friday", "Saturday"};
