#include "data/put.h"

#include "data/shortest.h"

#include <math.h>
#include <stdlib.h>

static char *put_zeros(char *out, int count) {
    size_t length = (size_t)GREATER(count, 0);
    return (char *)memset(out, '0', length) + length;
}

char *put_padded(char *out, uint64_t number, int width) {
    if (number < 100000000 && width <= 8)
        return put_digits(out, split_digits((uint32_t)number), (unsigned)GREATER(width, 1));
    return put_unsigned(put_zeros(out, width - GREATER(decimal_digit_count(number), 1)), number);
}

// Puts a point before the last `places` digits.
static char *insert_point(char *end, int places) {
    if (places <= 0)
        return end;
    memmove(end - places + 1, end - places, (size_t)places);
    end[-places] = '.';
    return end + 1;
}

char *put_decimal_long(char *out, const Value *value) {
    Unsigned128 magnitude = decimal_magnitude(value->units), split = (Unsigned128)decimal_powers[19];
    *out = '-';
    out += value->units < 0;
    if (magnitude < split) {
        out = put_padded(out, (uint64_t)magnitude, value->scale + 1);
    } else {
        out = put_padded(out, (uint64_t)(magnitude / split), value->scale + 1 - 19);
        out = put_padded(out, (uint64_t)(magnitude % split), 19);
    }
    return insert_point(out, value->scale);
}

char *put_double(char *out, double real) {
    if (isnan(real))
        return stpcpy(out, "NaN");
    *out = '-';
    out += signbit(real) != 0;
    if (isinf(real))
        return stpcpy(out, "Infinity");
    Shortest shortest = shortest_digits(real);
    int places = GREATER(decimal_digit_count(shortest.digits), 1) - 1, exponent = shortest.exponent + places;
    if (exponent >= -4 && exponent < 15) {
        out = put_padded(out, shortest.digits, 1 - shortest.exponent);
        return shortest.exponent > 0 ? put_zeros(out, shortest.exponent) : insert_point(out, -shortest.exponent);
    }
    out = insert_point(put_unsigned(out, shortest.digits), places);
    return put_padded(stpcpy(out, exponent < 0 ? "e-" : "e+"), (uint64_t)abs(exponent), 2);
}

static char *put_civil_date(char *out, CivilDate date) {
    out = put_padded(out, (uint64_t)(date.year > 0 ? date.year : 1 - date.year), 4);
    return put_two_after(put_two_after(out, '-', date.month), '-', date.day);
}

char *put_date_long(char *out, int64_t days) {
    if (!calendar_date_is_finite(days))
        return stpcpy(out, days > 0 ? "infinity" : "-infinity");
    CivilDate date = calendar_date(days);
    return stpcpy(put_civil_date(out, date), date.year > 0 ? "" : " BC");
}

char *put_timestamp_long(char *out, int64_t timestamp, bool zoned, PrintStyle style, const Zone *zone) {
    if (!calendar_timestamp_is_finite(timestamp))
        return put_date_long(out, calendar_timestamp_to_date(timestamp));
    int32_t offset = zoned ? zone_offset(zone, timestamp) : 0;
    int64_t local = timestamp + offset * SECOND;
    CivilDate date = calendar_date(floor_divide(local, DAY));
    out = put_civil_date(out, date);
    *out = style == PRINT_ISO ? 'T' : ' ';
    out = put_time(out + 1, floor_modulo(local, DAY));
    if (zoned)
        out = offset || style == PRINT_SQL ? put_offset(out, offset, style) : stpcpy(out, "Z");
    return stpcpy(out, date.year > 0 ? "" : " BC");
}

static char *put_iso_unit(char *out, int64_t count, const char *unit) {
    return count ? stpcpy(put_integer(out, count), unit) : out;
}

// P1Y2M3DT4H5M6.5S
static char *put_iso_interval(char *out, Interval interval) {
    int64_t time = interval.microseconds, seconds = time % MINUTE;
    if (!interval.months && !interval.days && !time)
        return stpcpy(out, "PT0S");
    out = put_iso_unit(stpcpy(out, "P"), interval.months / 12, "Y");
    out = put_iso_unit(put_iso_unit(out, interval.months % 12, "M"), interval.days, "D");
    out = put_iso_unit(stpcpy(out, time ? "T" : ""), time / HOUR, "H");
    out = put_iso_unit(out, time % HOUR / MINUTE, "M");
    if (!seconds)
        return out;
    out = put_integer(stpcpy(out, seconds < 0 ? "-" : ""), labs(seconds) / SECOND);
    return stpcpy(put_fraction(out, (uint32_t)(labs(seconds) % SECOND)), "S");
}

// 1 year 2 mons -3 days +04:05:06.5: a positive part has a sign only after a negative one.
static char *put_sql_interval(char *out, Interval interval) {
    static const char *const units[] = {" year", " mon", " day"};
    int32_t counts[] = {interval.months / 12, interval.months % 12, interval.days};
    const char *lead = "";
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (!counts[i])
            continue;
        out = put_integer(stpcpy(out, counts[i] < 0 && *lead ? " " : lead), counts[i]);
        out = stpcpy(stpcpy(out, units[i]), counts[i] == 1 ? "" : "s");
        lead = counts[i] < 0 ? " +" : " ";
    }
    if (*lead && !interval.microseconds)
        return out;
    if (interval.microseconds < 0)
        lead = *lead ? " -" : "-";
    uint64_t time = (uint64_t)decimal_magnitude(interval.microseconds);
    out = put_padded(stpcpy(out, lead), time / HOUR, 2);
    out = put_two_after(put_two_after(out, ':', (int)(time / MINUTE % 60)), ':', (int)(time / SECOND % 60));
    return put_fraction(out, (uint32_t)(time % SECOND));
}

char *put_interval(char *out, Interval interval, PrintStyle style) {
    return style == PRINT_ISO ? put_iso_interval(out, interval) : put_sql_interval(out, interval);
}
