// extract, date_part and date_trunc.
#include "data/ascii.h"
#include "data/calendar.h"
#include "data/decimal.h"
#include "expr/function.h"
#include "expr/prepared.h"

typedef enum {
    PART_MICROSECOND,
    PART_MILLISECOND,
    PART_SECOND,
    PART_MINUTE,
    PART_HOUR,
    PART_DAY,
    PART_WEEK,
    PART_MONTH,
    PART_QUARTER,
    PART_YEAR,
    PART_DECADE,
    PART_CENTURY,
    PART_MILLENNIUM,
    // Those below cannot be truncated to.
    PART_EPOCH,
    PART_WEEKDAY,
    PART_ISO_WEEKDAY,
    PART_DAY_OF_YEAR,
    PART_ISO_YEAR,
    PART_TIMEZONE,
} Part;

static const char *const part_names[] = {
    "microsecond", "millisecond", "second",     "minute", "hour", "day",    "week", "month",   "quarter", "year",
    "decade",      "century",     "millennium", "epoch",  "dow",  "isodow", "doy",  "isoyear", "timezone"};

static const int64_t part_lengths[] = {1, MILLISECOND, SECOND, MINUTE, HOUR, DAY};

// From PART_MONTH on.
static const int part_months[] = {1, 3, 12, 120, 1200, 12000};

enum {
    EXTRACTING,
    TRUNCATING
};

static bool has_part(TypeKind kind, Part part, int use) {
    if (use == TRUNCATING && part >= PART_EPOCH)
        return false;
    switch (kind) {
    case TYPE_DATE:
        return part >= PART_DAY && part != PART_TIMEZONE;
    case TYPE_TIME:
        return part < PART_DAY || part == PART_EPOCH;
    case TYPE_INTERVAL:
        return part <= PART_EPOCH && part != PART_WEEK;
    default:
        return part != PART_TIMEZONE || kind == TYPE_TIMESTAMPTZ;
    }
}

static bool prepare_part(const Expr *expr, const Text texts[2], Arena *arena, const void **made, Error *error) {
    Text name = texts[0];
    if (text_ends_with(name, TEXT("s")) || text_ends_with(name, TEXT("S")))
        name.length--;
    TypeKind kind = expr->arguments[1]->type.kind;
    Part *part = ARENA_NEW(arena, Part);
    *made = part;
    Buffer known = {0};
    for (; *part < COUNT_OF(part_names); ++*part) {
        if (!has_part(kind, *part, expr->variant))
            continue;
        if (ascii_is_word(name, part_names[*part]))
            break;
        buffer_format(&known, "%s%s", known.length ? ", " : "", part_names[*part]);
    }
    const char *choices = arena_adopt(arena, &known);
    return *part < COUNT_OF(part_names) ||
           error_set(error, ERROR_USAGE, "\"%.*s\" is not among the parts of a %s that this takes: %s",
                     TEXT_ARGUMENTS(text_clip(texts[0], 40)), type_kind_name(kind), choices);
}

static bool give_decimal(Value *out, Int128 units, int scale) {
    decimal_set(out, units, scale);
    return true;
}

static bool give_clock_part(Value *out, Part part, int64_t time) {
    if (part <= PART_SECOND)
        return give_decimal(out, time % MINUTE, 3 * (int)part);
    return give_decimal(out, part == PART_MINUTE ? time % HOUR / MINUTE : time / HOUR, 0);
}

// Years are numbered without a year 0.
static int numbered(int count) {
    return count > 0 ? count : count - 1;
}

static int64_t date_part(Part part, int64_t days) {
    CivilDate date = calendar_date(days);
    int year;
    switch (part) {
    case PART_DAY:
        return date.day;
    case PART_WEEK:
        return calendar_iso_week(days, &year);
    case PART_MONTH:
        return date.month;
    case PART_QUARTER:
        return (date.month + 2) / 3;
    case PART_DECADE:
        return floor_divide(date.year, 10);
    case PART_WEEKDAY:
        return calendar_weekday(days);
    case PART_ISO_WEEKDAY:
        return (calendar_weekday(days) + 6) % 7 + 1;
    case PART_DAY_OF_YEAR:
        return calendar_day_of_year(days);
    case PART_ISO_YEAR:
        calendar_iso_week(days, &year);
        return numbered(year);
    default:
        return numbered((int)floor_divide(date.year - 1, part_months[part - PART_MONTH] / 12) + 1);
    }
}

static bool give_interval_part(Value *out, Part part, Interval interval) {
    if (part < PART_DAY)
        return give_clock_part(out, part, interval.microseconds);
    int years = interval.months / 12, months = interval.months % 12;
    if (part == PART_EPOCH)
        return give_decimal(
            out, (Int128)years * (1461 * DAY / 4) + ((Int128)months * 30 + interval.days) * DAY + interval.microseconds,
            6);
    return give_decimal(out,
                        part == PART_DAY       ? interval.days
                        : part == PART_MONTH   ? months
                        : part == PART_QUARTER ? months / 3 + 1
                                               : interval.months / part_months[part - PART_MONTH],
                        0);
}

// No decimal is infinite, so the parts that grow without end fail; the others are null.
static bool give_infinite_part(Frame *frame, Value *out, Part part) {
    bool endless = (part >= PART_YEAR && part <= PART_EPOCH) || part == PART_ISO_YEAR;
    return endless ? frame_out_of_range(frame, TYPE_DECIMAL) : give_null(out);
}

ROW_FUNCTION(extract, 2) {
    const Part *part = prepared(expr, frame, in);
    if (!part)
        return false;
    TypeKind kind = expr->arguments[1]->type.kind;
    int64_t moment = in[1]->integer;
    if (kind == TYPE_INTERVAL)
        return give_interval_part(out, *part, in[1]->interval);
    if (kind == TYPE_TIME)
        return *part == PART_EPOCH ? give_decimal(out, moment, 6) : give_clock_part(out, *part, moment);
    if (kind == TYPE_DATE ? !calendar_date_is_finite(moment) : !calendar_timestamp_is_finite(moment))
        return give_infinite_part(frame, out, *part);
    if (kind == TYPE_DATE)
        return give_decimal(
            out, *part == PART_EPOCH ? moment * (DAY / SECOND) + EPOCH_UNIX_SECONDS : date_part(*part, moment), 0);
    if (*part == PART_EPOCH)
        return give_decimal(out, (Int128)moment + EPOCH_UNIX_SECONDS * SECOND, 6);
    if (*part == PART_TIMEZONE)
        return give_decimal(out, zone_offset(expr->zone, moment), 0);
    int64_t local = kind == TYPE_TIMESTAMPTZ ? zone_to_local(expr->zone, moment) : moment;
    return *part < PART_DAY ? give_clock_part(out, *part, floor_modulo(local, DAY))
                            : give_decimal(out, date_part(*part, floor_divide(local, DAY)), 0);
}

static int64_t first_day(Part part, int64_t days) {
    if (part <= PART_WEEK)
        return part == PART_DAY ? days : days - (calendar_weekday(days) + 6) % 7;
    CivilDate date = calendar_date(days);
    int64_t months = (int64_t)date.year * 12 + date.month - 1;
    // Centuries and millennia start in their year 1.
    months -= floor_modulo(months - (part >= PART_CENTURY ? 12 : 0), part_months[part - PART_MONTH]);
    if (months < (int64_t)-CALENDAR_YEAR_SHIFT * 12 + 12)
        return -CALENDAR_DAY_SHIFT;
    return calendar_days((CivilDate){(int)floor_divide(months, 12), (int)floor_modulo(months, 12) + 1, 1});
}

ROW_FUNCTION(truncate_timestamp, 2) {
    const Part *part = prepared(expr, frame, in);
    int64_t moment = in[1]->integer;
    if (!part || !calendar_timestamp_is_finite(moment))
        return part && give_integer(out, moment);
    const Zone *zone = expr->type.kind == TYPE_TIMESTAMPTZ ? expr->zone : NULL;
    int64_t local = zone_to_local(zone, moment);
    // Within a day the offset stays, so that a repeated hour keeps its two beginnings.
    out->integer = *part < PART_DAY ? moment - floor_modulo(local, part_lengths[*part])
                                    : zone_to_instant(zone, first_day(*part, floor_divide(local, DAY)) * DAY);
    return calendar_timestamp_in_range(out->integer) || frame_out_of_range(frame, TYPE_TIMESTAMP);
}

ROW_FUNCTION(truncate_interval, 2) {
    const Part *part = prepared(expr, frame, in);
    if (!part)
        return false;
    Interval interval = in[1]->interval;
    interval.microseconds = *part < PART_DAY ? interval.microseconds / part_lengths[*part] * part_lengths[*part] : 0;
    if (*part >= PART_MONTH)
        interval = (Interval){.months = interval.months - interval.months % part_months[*part - PART_MONTH]};
    out->interval = interval;
    return true;
}

static const Expr *build_part(Compiler *compiler, Expr call) {
    return prepared_call(compiler, call, prepare_part, 0, NO_ARGUMENT);
}

static const Expr *build_date_part(Compiler *compiler, Expr call) {
    const Expr *moment = call.arguments[1];
    if (moment->type.kind == TYPE_DATE)
        moment = cast_explicit(compiler, moment, TYPE(TIMESTAMP));
    return cast_explicit(compiler, FUNCTION_CALL(compiler, "extract", call.arguments[0], moment), TYPE(DOUBLE));
}

const Function time_part_functions[] = {
    {"extract", "text, date", TYPE_DECIMAL, extract, EXTRACTING, build_part},
    {"extract", "text, time", TYPE_DECIMAL, extract, EXTRACTING, build_part},
    {"extract", "text, timestamp", TYPE_DECIMAL, extract, EXTRACTING, build_part},
    {"extract", "text, timestamptz", TYPE_DECIMAL, extract, EXTRACTING, build_part},
    {"extract", "text, interval", TYPE_DECIMAL, extract, EXTRACTING, build_part},
    {"date_part", "text, any", .build = build_date_part},
    {"date_trunc", "text, timestamp", TYPE_TIMESTAMP, truncate_timestamp, TRUNCATING, build_part},
    {"date_trunc", "text, timestamptz", TYPE_TIMESTAMPTZ, truncate_timestamp, TRUNCATING, build_part},
    {"date_trunc", "text, interval", TYPE_INTERVAL, truncate_interval, TRUNCATING, build_part},
    {0},
};
