#include "data/zone_file.h"

#include "data/ascii.h"
#include "data/calendar.h"

enum {
    HEADER_SIZE = 44,
    TYPE_SIZE = 6
};

// The parts of a data block that matter here.
typedef struct {
    Text times;
    Text type_indexes;
    Text types;
    Text abbreviations;
} Block;

// One of the two yearly changes in a POSIX TZ rule.
typedef struct {
    ZonePeriod period; // What it changes to.
    char form;         // 'M' for a weekday of a month; 'J' for a day of a year without 29 February; else 0.
    int month, week, day;
    int32_t time; // On the clock before the change.
} Change;

static int64_t big_endian(const char *bytes, size_t size) {
    uint64_t number = (int8_t)bytes[0] < 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)bytes[i];
    return (int64_t)number;
}

static bool take_block(Text *rest, size_t time_size, Block *block) {
    if (rest->length < HEADER_SIZE || !text_starts_with(*rest, TEXT("TZif")))
        return false;
    const char *header = ascii_take(rest, HEADER_SIZE).bytes;
    size_t counts[6];
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        counts[i] = (uint32_t)big_endian(header + 20 + 4 * i, 4);
    size_t unused = counts[0] + counts[1] + counts[2] * (time_size + 4);
    if (!counts[4] || rest->length < counts[3] * (time_size + 1) + counts[4] * TYPE_SIZE + counts[5] + unused)
        return false;
    block->times = ascii_take(rest, counts[3] * time_size);
    block->type_indexes = ascii_take(rest, counts[3]);
    block->types = ascii_take(rest, counts[4] * TYPE_SIZE);
    block->abbreviations = ascii_take(rest, counts[5]);
    ascii_take(rest, unused);
    return true;
}

static void set_abbreviation(ZonePeriod *period, Text name) {
    memcpy(period->abbreviation, name.bytes, strnlen(name.bytes, LESSER(name.length, sizeof period->abbreviation - 1)));
}

static bool add_period(const Block *block, int64_t start, size_t type_index, Buffer *periods) {
    if (type_index >= block->types.length / TYPE_SIZE)
        return false;
    const char *type = block->types.bytes + type_index * TYPE_SIZE;
    Text name = block->abbreviations;
    if ((uint8_t)type[5] >= name.length)
        return false;
    ascii_take(&name, (uint8_t)type[5]);
    ZonePeriod period = {.start = start, .offset = (int32_t)big_endian(type, 4)};
    set_abbreviation(&period, name);
    BUFFER_PUSH(periods, period);
    return true;
}

// [+-]hh[:mm[:ss]]
static bool take_time(Text *rest, int32_t *seconds) {
    bool negative = ascii_take_char(rest, '-');
    ascii_take_char(rest, '+');
    Text hours = ascii_take_digits(rest, 3);
    *seconds = ascii_number(hours) * 3600;
    for (int unit = 60; unit && ascii_take_char(rest, ':'); unit /= 60)
        *seconds += ascii_number(ascii_take_digits(rest, 2)) * unit;
    *seconds = negative ? -*seconds : *seconds;
    return hours.length;
}

// A name and an offset, which counts westward. Without one, the period keeps its own.
static void take_period(Text *rest, ZonePeriod *period) {
    Text name = ascii_take_letters(rest);
    if (!name.length && ascii_take_char(rest, '<'))
        text_split(rest, '>', &name);
    set_abbreviation(period, name);
    int32_t west;
    if (take_time(rest, &west))
        period->offset = -west;
}

static bool take_change(Text *rest, Change *change) {
    if (!ascii_take_char(rest, ','))
        return false;
    if (ascii_take_char(rest, 'M')) {
        change->form = 'M';
        change->month = ascii_number(ascii_take_digits(rest, 2));
        change->week = ascii_take_char(rest, '.') ? ascii_number(ascii_take_digits(rest, 1)) : 0;
        if (!ascii_take_char(rest, '.') || change->month < 1 || change->month > 12 || !change->week)
            return false;
    } else if (ascii_take_char(rest, 'J')) {
        change->form = 'J';
    }
    change->day = ascii_number(ascii_take_digits(rest, 3));
    change->time = 2 * 3600;
    return !ascii_take_char(rest, '/') || take_time(rest, &change->time);
}

static int64_t change_day(const Change *change, int year) {
    if (change->form == 'J' && change->day >= 60)
        return calendar_days((CivilDate){year, 3, 1}) + change->day - 60;
    if (change->form != 'M')
        return calendar_days((CivilDate){year, 1, 1}) + change->day - (change->form == 'J');
    int64_t first = calendar_days((CivilDate){year, change->month, 1});
    int day = (change->day + 7 - calendar_weekday(first)) % 7 + 7 * (change->week - 1);
    return first + (day < calendar_month_length(year, change->month) ? day : day - 7);
}

static int64_t last_start(const Buffer *periods) {
    return BUFFER_ITEMS(periods, ZonePeriod)[BUFFER_COUNT(periods, ZonePeriod) - 1].start;
}

static void add_year(Change changes[2], int year, Buffer *periods) {
    for (int i = 0; i < 2; i++)
        changes[i].period.start =
            change_day(&changes[i], year) * 86400 + changes[i].time - changes[1 - i].period.offset;
    int first = changes[1].period.start < changes[0].period.start;
    for (int i = 0; i < 2; i++)
        if (changes[first ^ i].period.start >= last_start(periods))
            BUFFER_PUSH(periods, changes[first ^ i].period);
}

// Such as CET-1CEST,M3.5.0,M10.5.0/3.
static bool apply_rule(Text rule, Buffer *periods, int64_t *cycle_start) {
    Change changes[2] = {0};
    take_period(&rule, &changes[1].period);
    if (!rule.length)
        return true;
    changes[0].period.offset = changes[1].period.offset + 3600;
    take_period(&rule, &changes[0].period);
    if (!take_change(&rule, &changes[0]) || !take_change(&rule, &changes[1]))
        return false;
    int year = calendar_date(floor_divide(GREATER(last_start(periods), -ZONE_CYCLE_SECONDS), 86400)).year;
    *cycle_start = calendar_days((CivilDate){year + 2, 1, 1}) * 86400;
    for (int later = 0; later <= 403; later++)
        add_year(changes, year + later, periods);
    return true;
}

bool zone_file_read(Text file, Buffer *periods, int64_t *cycle_start) {
    Block block;
    // The first block has 32-bit times, for old readers.
    if (!take_block(&file, 4, &block) || !take_block(&file, 8, &block) || !add_period(&block, INT64_MIN, 0, periods))
        return false;
    for (size_t i = 0; i < block.type_indexes.length; i++) {
        int64_t start;
        if (__builtin_sub_overflow(big_endian(block.times.bytes + 8 * i, 8), EPOCH_UNIX_SECONDS, &start) ||
            start > 10 * ZONE_CYCLE_SECONDS ||
            !add_period(&block, start, (uint8_t)block.type_indexes.bytes[i], periods))
            return false;
    }
    *cycle_start = INT64_MAX;
    return apply_rule(text_trim(file), periods, cycle_start);
}
