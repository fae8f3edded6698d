// Intervals in PostgreSQL's spelling, 1 year 2 mons -3 days +04:05:06, and in ISO 8601's, P1Y2M-3DT4H5M6S.
#include "data/parser.h"

#include "data/ascii.h"
#include "data/calendar.h"
#include "data/decimal.h"
#include "data/fit.h"

typedef struct {
    const char *names; // Each between spaces.
    int64_t months, days, microseconds;
} Unit;

static const Unit units[] = {
    {" s sec secs second seconds ", 0, 0, SECOND},
    {" m min mins minute minutes ", 0, 0, MINUTE},
    {" h hr hrs hour hours ", 0, 0, HOUR},
    {" d day days ", 0, 1, 0},
    {" w week weeks ", 0, 7, 0},
    {" mon mons month months ", 1, 0, 0},
    {" y yr yrs year years ", 12, 0, 0},
    {" us usec usecs microsecond microseconds ", 0, 0, 1},
    {" ms msec msecs millisecond milliseconds ", 0, 0, MILLISECOND},
    {" dec decade decades ", 120, 0, 0},
    {" c century centuries ", 1200, 0, 0},
    {" mil millennium millennia ", 12000, 0, 0},
};

typedef struct {
    Int128 months, days, microseconds;
} Sum;

// A count in billionths.
#define ONE INT64_C(1000000000)

static const Unit *find_unit(Text word) {
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (Text rest = text_of(units[i].names), name; text_split(&rest, ' ', &name);)
            if (word.length && name.length == word.length && strncasecmp(name.bytes, word.bytes, word.length) == 0)
                return &units[i];
    return NULL;
}

static bool take_count(Text *rest, Int128 *count) {
    Text whole = ascii_take_digits(rest, 19);
    Text fraction = ascii_take_char(rest, '.') ? ascii_take_digits(rest, 9) : TEXT("");
    *count = 0;
    for (size_t i = 0; i < whole.length; i++)
        *count = *count * 10 + (whole.bytes[i] - '0');
    *count = *count * ONE + ascii_number(fraction) * decimal_powers[9 - fraction.length];
    return (whole.length || fraction.length) && !ascii_take_digits(rest, 1).length;
}

// A fraction of a month is in days of thirty, and one of a year in whole months. False if a microsecond is split.
static bool add_count(Sum *sum, Int128 count, const Unit *unit) {
    if (!unit)
        return false;
    Int128 months = count * unit->months;
    if (unit->months > 1)
        months = (months + (months < 0 ? -ONE : ONE) / 2) / ONE * ONE;
    Int128 days = count * unit->days + months % ONE * 30;
    if (count > decimal_powers[28] / GREATER(unit->microseconds, 1) ||
        -count > decimal_powers[28] / GREATER(unit->microseconds, 1))
        return false;
    Int128 microseconds = count * unit->microseconds + days % ONE * DAY;
    sum->months += months / ONE;
    sum->days += days / ONE;
    sum->microseconds += microseconds / ONE;
    return microseconds % ONE == 0;
}

static int take_sign(Text *rest) {
    if (ascii_take_char(rest, '-'))
        return -1;
    ascii_take_char(rest, '+');
    return 1;
}

static bool read_iso(Text rest, Sum *sum) {
    bool in_time = false;
    do {
        in_time |= ascii_take_prefix(&rest, "T");
        int sign = take_sign(&rest);
        Int128 count;
        if (!take_count(&rest, &count) || !rest.length)
            return false;
        Text letter = ascii_take(&rest, 1);
        if (!add_count(sum, sign * count, find_unit(!in_time && ascii_is_word(letter, "M") ? TEXT("mon") : letter)))
            return false;
    } while (rest.length);
    return true;
}

// What follows the hours and their colon.
static bool take_clock(Text *rest, int sign, Int128 hours, Sum *sum) {
    Int128 minutes, seconds = 0;
    if (!take_count(rest, &minutes) || (ascii_take_char(rest, ':') && !take_count(rest, &seconds)))
        return false;
    return hours % ONE == 0 && minutes % ONE == 0 && minutes < 60 * ONE && seconds < 60 * ONE &&
           add_count(sum, sign * (hours * 3600 + minutes * 60 + seconds), find_unit(TEXT("s")));
}

// A number without a unit is seconds at the end, and days before a clock.
static bool take_term(Text *rest, Sum *sum) {
    int sign = take_sign(rest);
    Int128 count;
    parse_take_spaces(rest);
    if (!take_count(rest, &count))
        return false;
    if (ascii_take_char(rest, ':'))
        return take_clock(rest, sign, count, sum);
    parse_take_spaces(rest);
    Text word = ascii_take_letters(rest);
    if (!word.length && (!rest->length || memchr(rest->bytes, ':', LESSER(rest->length, 4))))
        word = rest->length ? TEXT("d") : TEXT("s");
    return add_count(sum, sign * count, find_unit(word));
}

static bool read_words(Text rest, Sum *sum) {
    ascii_take_prefix(&rest, "@ ");
    do {
        if (!take_term(&rest, sum))
            return false;
        ascii_take_char(&rest, ',');
        parse_take_spaces(&rest);
    } while (rest.length && !ascii_is_word(rest, "ago"));
    if (rest.length)
        *sum = (Sum){-sum->months, -sum->days, -sum->microseconds};
    return true;
}

bool parse_interval(Text text, Value *value, Error *error) {
    Sum sum = {0};
    if (!(ascii_take_prefix(&text, "P") ? read_iso(text, &sum) : read_words(text, &sum)))
        return error_set(error, ERROR_DATA, "is not an interval, such as 1 day 2 hours, 02:30:00 or P1DT2H");
    Interval interval = value->interval = (Interval){(int64_t)sum.microseconds, (int32_t)sum.days, (int32_t)sum.months};
    return (interval.microseconds == sum.microseconds && interval.days == sum.days && interval.months == sum.months) ||
           value_out_of_range(TYPE(INTERVAL), error);
}
