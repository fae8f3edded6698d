// Values to text in room that the caller has made, for loops over many values.
//
// Each call returns the end of its text, and may overwrite up to PUT_MOST_BYTES from `out`. No value is null.
#pragma once

#include "data/calendar.h"
#include "data/decimal.h"
#include "data/lanes.h"
#include "data/print.h"

enum {
    PUT_MOST_BYTES = 96
};

// The general forms behind the inline calls below.
char *put_decimal_long(char *out, const Value *value);
char *put_date_long(char *out, int64_t days);
char *put_timestamp_long(char *out, int64_t timestamp, bool zoned, PrintStyle style, const Zone *zone);

char *put_double(char *out, double real);
char *put_interval(char *out, Interval interval, PrintStyle style);

// Splits each 16-bit number below 100 into two bytes: its tens, then its ones.
INLINE uint64_t split_pairs(uint64_t pairs) {
    uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
    return (pairs << 8) - tens * (10 * 256 - 1);
}

// The eight digits of a number below 10^8, one in each byte and the first lowest.
INLINE uint64_t split_digits(uint32_t number) {
    uint64_t fours = ((uint64_t)number << 32) - number / 10000 * ((UINT64_C(10000) << 32) - 1);
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    return split_pairs((fours << 16) - hundreds * (100 * 65536 - 1));
}

// Of eight digits, all but the zeros at the start, and at least the last `least`, which is 1 or more.
INLINE char *put_digits(char *out, uint64_t digits, unsigned least) {
    unsigned unused = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << (64 - 8 * least)) & ~7U;
    word_store(out, (digits | EACH_BYTE('0')) >> unused);
    return out + 8 - unused / 8;
}

INLINE char *put_unsigned(char *out, uint64_t number) {
    if (LIKELY(number < 100000000))
        return put_digits(out, split_digits((uint32_t)number), 1);
    uint64_t high = number / 100000000;
    unsigned least = 1;
    if (high >= 100000000) {
        out = put_digits(out, split_digits((uint32_t)(high / 100000000)), 1);
        high %= 100000000;
        least = 8;
    }
    out = put_digits(out, split_digits((uint32_t)high), least);
    return put_digits(out, split_digits((uint32_t)(number % 100000000)), 8);
}

INLINE char *put_integer(char *out, int64_t integer) {
    *out = '-';
    return put_unsigned(out + (integer < 0), integer < 0 ? -(uint64_t)integer : (uint64_t)integer);
}

// With zeros before it, up to a `width` of at most 40.
char *put_padded(char *out, uint64_t number, int width);

INLINE char *put_decimal(char *out, const Value *value) {
    unsigned scale = value->scale;
    if (UNLIKELY(!decimal_is_short(value) || scale > 7))
        return put_decimal_long(out, value);
    int64_t units = (int64_t)value->units;
    if (!scale)
        return put_integer(out, units);
    uint64_t magnitude = units < 0 ? -(uint64_t)units : (uint64_t)units;
    unsigned least = scale + 1;
    *out = '-';
    out += units < 0;
    if (magnitude >= 100000000) {
        out = put_unsigned(out, magnitude / 100000000);
        magnitude %= 100000000;
        least = 8;
    }
    uint64_t digits = split_digits((uint32_t)magnitude);
    out = put_digits(out, digits, least);
    word_store(out - scale, ((digits | EACH_BYTE('0')) >> (64 - 8 * scale)) << 8 | '.');
    return out + 1;
}

INLINE char *put_boolean(char *out, bool truth) {
    static const char words[2][8] = {"false", "true"};
    word_store(out, word_load(words[truth]));
    return out + 5 - truth;
}

// From the year 1 to 9999.
INLINE bool date_has_four_digits(int64_t days) {
    return days >= -730119 && days < 2921940;
}

INLINE char *put_four_digit_date(char *out, int64_t days) {
    CivilDate date = calendar_date(days);
    uint32_t century = (uint32_t)date.year / 100;
    uint64_t digits = split_pairs(century | ((uint32_t)date.year - 100 * century) << 16 | (uint64_t)date.month << 32 |
                                  (uint64_t)date.day << 48);
    word_store(out, (digits & 0xFFFFFFFF) | (digits >> 32 & 0xFFFF) << 40 | word_load("0000-00-"));
    word_store(out + 8, digits >> 48 | EACH_BYTE('0'));
    return out + 10;
}

INLINE char *put_date(char *out, int64_t days) {
    return LIKELY(date_has_four_digits(days)) ? put_four_digit_date(out, days) : put_date_long(out, days);
}

// A point and the digits that a fraction of a second needs; nothing for 0.
INLINE char *put_fraction(char *out, uint32_t microseconds) {
    if (!microseconds)
        return out;
    uint64_t digits = split_digits(microseconds) >> 8;
    word_store(out, digits | word_load(".0000000"));
    return out + 8 - __builtin_clzll(digits) / 8;
}

INLINE char *put_time(char *out, int64_t time) {
    uint32_t seconds = (uint32_t)((uint64_t)time / SECOND), minutes = seconds / 60, hours = seconds / 3600;
    uint64_t pairs = hours | (uint64_t)(minutes - 60 * hours) << 24 | (uint64_t)(seconds - 60 * minutes) << 48;
    uint64_t tens = (pairs * 103 >> 10) & 0x000F00000F00000F;
    word_store(out, ((pairs << 8) - tens * (10 * 256 - 1)) | word_load("00:00:00"));
    return put_fraction(out + 8, (uint32_t)(time - seconds * SECOND));
}

// A separator and a number below 100.
INLINE char *put_two_after(char *out, char separator, int number) {
    *out = separator;
    word_store(out + 1, split_pairs((uint64_t)number) | EACH_BYTE('0'));
    return out + 3;
}

// +02:00, or +02 in PRINT_SQL.
INLINE char *put_offset(char *out, int32_t seconds, PrintStyle style) {
    int magnitude = seconds < 0 ? -seconds : seconds;
    out = put_two_after(out, seconds < 0 ? '-' : '+', magnitude / 3600);
    if (style == PRINT_ISO || magnitude % 3600)
        out = put_two_after(out, ':', magnitude / 60 % 60);
    return magnitude % 60 ? put_two_after(out, ':', magnitude % 60) : out;
}

// A timestamptz is `zoned`.
INLINE char *put_timestamp(char *out, int64_t timestamp, bool zoned, PrintStyle style, const Zone *zone) {
    if (UNLIKELY(timestamp < -730118 * DAY || timestamp >= 2921939 * DAY))
        return put_timestamp_long(out, timestamp, zoned, style, zone);
    int32_t offset = zoned && zone ? zone_offset(zone, timestamp) : 0;
    uint64_t since_year_1 = (uint64_t)(timestamp + offset * SECOND + 730119 * DAY);
    out = put_four_digit_date(out, (int64_t)(since_year_1 / DAY) - 730119);
    *out = style == PRINT_ISO ? 'T' : ' ';
    out = put_time(out + 1, (int64_t)(since_year_1 % DAY));
    if (zoned && (offset || style == PRINT_SQL))
        return put_offset(out, offset, style);
    *out = 'Z';
    return out + zoned;
}

INLINE LaneWords hex_digits(Lanes nibbles) {
    return (LaneWords)(nibbles + '0' + ((Lanes)((LaneFlags)nibbles > 9) & ('a' - '0' - 10)));
}

INLINE char *put_uuid(char *out, const uint8_t uuid[16]) {
    Lanes high = lanes_load(uuid) >> 4, low = lanes_load(uuid) & 15;
    LaneWords front = hex_digits(LANES_PICK(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
    LaneWords back = hex_digits(LANES_PICK(high, low, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31));
    word_store(out, front[0]);
    word_store(out + 9, front[1]);
    word_store(out + 14, front[1] >> 32);
    word_store(out + 19, back[0]);
    word_store(out + 24, back[0] >> 32);
    word_store(out + 28, back[1]);
    out[8] = out[13] = out[18] = out[23] = '-';
    return out + 36;
}

// A value of any kind that holds no text.
INLINE char *put_value(char *out, TypeKind kind, const Value *value, PrintStyle style, const Zone *zone) {
    switch (kind) {
    case TYPE_DECIMAL:
        return put_decimal(out, value);
    case TYPE_DOUBLE:
        return put_double(out, value->real);
    case TYPE_BOOLEAN:
        return put_boolean(out, value->integer);
    case TYPE_DATE:
        return put_date(out, value->integer);
    case TYPE_TIME:
        return put_time(out, value->integer);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return put_timestamp(out, value->integer, kind == TYPE_TIMESTAMPTZ, style, zone);
    case TYPE_UUID:
        return put_uuid(out, value->uuid);
    case TYPE_INTERVAL:
        return put_interval(out, value->interval, style);
    default:
        return put_integer(out, value->integer);
    }
}
