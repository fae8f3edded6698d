#include "tasks/readers/fixed/columns.h"

#include "data/lanes.h"
#include "data/utf8.h"
#include "tasks/readers/masks.h"

static Value trim_value(FixedTrim trim, Text room) {
    // Zeros are the digits of 0 unless the room is blank.
    size_t keep = trim.fill == '0';
    if (trim.fill != ' ' && !text_trim(room).length)
        return (Value){.null = true};
    while (trim.right && room.length > keep && room.bytes[room.length - 1] == trim.fill)
        room.length--;
    while (trim.left && room.length > keep && *room.bytes == trim.fill && (!keep || (uint8_t)room.bytes[1] >= '0'))
        room = (Text){room.bytes + 1, room.length - 1};
    return (Value){.text = room, .null = !room.length};
}

// Without a branch, for a room of 1 to 16 times `loads` bytes that is filled with spaces.
INLINE void trim_spaces(FixedTrim trim, const char *room, size_t width, unsigned loads, Value *value) {
    uint64_t spaces = 0, first = !trim.left, last = (uint64_t)!trim.right << (width - 1);
#pragma GCC unroll 4
    for (unsigned i = 0; i < loads; i++)
        spaces |= (uint64_t)lanes_bits(lanes_load(room + 16 * i) == ' ') << 16 * i;
    uint64_t filled = ~spaces & UINT64_MAX >> (64 - width);
    size_t start = mask_first_or_any(filled | first), end = mask_last(filled | last | 1) + 1;
    value->text = (Text){room + start, end - start};
    value->null = !filled;
}

void fixed_trim(FixedTrim trim, Text room, Value *value) {
    if (trim.fill == ' ' && room.length - 1 < 64)
        trim_spaces(trim, room.bytes, room.length, 4, value);
    else
        *value = trim_value(trim, room);
}

static void copy_column(FixedColumn column, const char *const *records, size_t count, Value *restrict values) {
    const size_t start = column.span.start, width = column.span.width;
    if (column.trim.fill != ' ' || width > 64)
        for (size_t row = 0; row < count; row++)
            values[row] = trim_value(column.trim, (Text){records[row] + start, width});
    else if (width <= 16)
        for (size_t row = 0; row < count; row++)
            trim_spaces(column.trim, records[row] + start, width, 1, &values[row]);
    else
        for (size_t row = 0; row < count; row++)
            trim_spaces(column.trim, records[row] + start, width, 4, &values[row]);
}

// The first byte from `at` on that is NUL or not ASCII; else `end`.
static size_t find_unplain(const char *bytes, size_t at, size_t end) {
    for (; at < end; at += 32) {
        unsigned plain = lanes_bits((LaneFlags)lanes_load(bytes + at) > 0) |
                         lanes_bits((LaneFlags)lanes_load(bytes + at + 16) > 0) << 16;
        if (~plain)
            return LESSER(at + (size_t)__builtin_ctz(~plain), end);
    }
    return end;
}

// One batch in the making.
typedef struct {
    const FixedShape *shape;
    const char *bytes;
    Batch *batch;
    size_t end;         // Of the last record.
    size_t length;      // Of a whole record, in units.
    bool may_be_longer; // With others: ignore.
    const char *spare;  // Is read in place of a record whose columns might lie past the block's end.
    FixedOddRecords odd;
} Copying;

INLINE bool is_void(Text record) {
    Lanes front = lanes_load(record.bytes);
    return UNLIKELY(lanes_bits((front == ' ') | (front == 0x1A)) == 0xFFFF || record.length < 16) &&
           fixed_is_void(record);
}

static const char *spare_of(Copying *copying) {
    return copying->spare = copying->spare ? copying->spare : arena_zeroed(copying->batch->arena, copying->length);
}

// In a record of ASCII and of the right length each field lies at a known offset.
static void copy_by_offsets(Copying *copying, size_t unplain) {
    const Batch *batch = copying->batch;
    const size_t least = copying->length, most = copying->may_be_longer ? SIZE_MAX : least;
    const char **records = arena_take(batch->arena, batch->count * sizeof *records);
    for (size_t row = 0; row < batch->count; row++) {
        size_t start = batch->origins[row].start, length = batch->origins[row].length;
        records[row] = copying->bytes + start;
        if (unplain < start)
            unplain = find_unplain(copying->bytes, start, copying->end);
        if (LIKELY(length >= least && length <= most && unplain >= start + length &&
                   !is_void((Text){records[row], length})))
            continue;
        bool fits = start + copying->shape->end <= copying->end;
        copying->odd.items[copying->odd.count++] =
            (FixedOddRecord){(uint32_t)row, (uint32_t)LESSER(unplain - start, length), fits};
        if (!fits)
            records[row] = spare_of(copying);
    }
    for (size_t field = 0; field < batch->width; field++)
        copy_column(copying->shape->columns[field], records, batch->count, batch->columns[field]);
}

#ifdef __x86_64__
// Leaves room in 64 bytes for a few characters that take several.
enum {
    WINDOW_CHARACTERS = 56
};

// The 64 bytes from one position on, in each of a few records. Fields within them are found from the masks alone.
typedef struct {
    size_t from, count; // Rows.
    size_t position;
    const char *bytes[BATCH_ROWS_IN_CACHE];
    uint64_t starts[BATCH_ROWS_IN_CACHE]; // Of characters.
    uint64_t marks[BATCH_ROWS_IN_CACHE];  // What is not a space.
} Windows;

MASKS_TARGET INLINE uint64_t character_starts(const char *bytes) {
    __m256i lowest_lead = _mm256_set1_epi8((char)0xC0);
    __m256i low = _mm256_cmpgt_epi8(lowest_lead, _mm256_loadu_si256((const void *)bytes));
    __m256i high = _mm256_cmpgt_epi8(lowest_lead, _mm256_loadu_si256((const void *)(bytes + 32)));
    return ~((uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32);
}

MASKS_TARGET static const char *after_characters(const char *at, size_t count) {
    for (;; at += 64) {
        uint64_t starts = character_starts(at);
        if (mask_count(starts) > count)
            return at + _tzcnt_u64(_pdep_u64(UINT64_C(1) << count, starts));
        count -= mask_count(starts);
    }
}

MASKS_TARGET INLINE const char *window_at(const Windows *windows, size_t row, size_t position) {
    size_t ahead = position - windows->position;
    uint64_t bit = _pdep_u64(ahead < 64 ? UINT64_C(1) << ahead : 0, windows->starts[row]);
    return LIKELY(bit) ? windows->bytes[row] + _tzcnt_u64(bit) : after_characters(windows->bytes[row], ahead);
}

MASKS_TARGET INLINE void place_window(Windows *windows, size_t row, const char *bytes) {
    windows->bytes[row] = bytes;
    windows->starts[row] = character_starts(bytes);
    windows->marks[row] = ~mask_equal_vector(bytes, ' ');
}

// Records that are too short are read on into those after them, and found out by where they then end.
MASKS_TARGET static void start_windows(Copying *copying, Windows *windows) {
    const Origin *origins = copying->batch->origins + windows->from;
    const size_t reach = FIXED_UNIT_SIZE * (copying->length + 1), end = copying->end;
    for (size_t row = 0, count = windows->count; row < count; row++)
        place_window(windows, row,
                     LIKELY(origins[row].start + reach <= end) ? copying->bytes + origins[row].start
                                                               : spare_of(copying));
    windows->position = 0;
}

MASKS_TARGET static void move_windows(Copying *copying, Windows *windows, FixedSpan span) {
    if (span.start < windows->position)
        start_windows(copying, windows);
    if (span.start + span.width <= windows->position + WINDOW_CHARACTERS || span.start == windows->position)
        return;
    for (size_t row = 0; row < windows->count; row++)
        place_window(windows, row, window_at(windows, row, span.start));
    windows->position = span.start;
}

MASKS_TARGET INLINE void take_rooms(const Windows *windows, FixedColumn column, bool keeps_left, bool keeps_right,
                                    Value *restrict values) {
    const size_t start = column.span.start - windows->position, end = start + column.span.width;
    const uint64_t within = column.trim.fill == ' ' && end < 64;
    const uint64_t opening = within << start % 64, following = within << end % 64;
#pragma GCC unroll 4
    for (size_t row = 0, count = windows->count; row < count; row++) {
        uint64_t after = _pdep_u64(following, windows->starts[row]);
        if (UNLIKELY(!after)) {
            const char *room = window_at(windows, row, column.span.start);
            fixed_trim(column.trim, (Text){room, (size_t)(after_characters(room, column.span.width) - room)},
                       &values[row]);
            continue;
        }
        uint64_t room = after - _pdep_u64(opening, windows->starts[row]), filled = room & windows->marks[row];
        size_t first = _tzcnt_u64(keeps_left ? room : filled);
        values[row].null = !filled;
        values[row].text = (Text){windows->bytes[row] + first, 64 - _lzcnt_u64(keeps_right ? room : filled) - first};
    }
}

MASKS_TARGET static void copy_by_characters(Copying *copying, size_t from, size_t count) {
    const Batch *batch = copying->batch;
    Windows windows;
    windows.from = from;
    windows.count = count;
    start_windows(copying, &windows);
    for (size_t field = 0; field < batch->width; field++) {
        FixedColumn column = copying->shape->columns[field];
        move_windows(copying, &windows, column.span);
        if (column.trim.left && column.trim.right)
            take_rooms(&windows, column, false, false, batch->columns[field] + from);
        else
            take_rooms(&windows, column, !column.trim.left, !column.trim.right, batch->columns[field] + from);
    }
    const size_t length = copying->length;
    for (size_t row = 0; row < count; row++) {
        Text record = {copying->bytes + batch->origins[from + row].start, batch->origins[from + row].length};
        uintptr_t taken = (uintptr_t)window_at(&windows, row, length) - (uintptr_t)record.bytes;
        bool whole = taken == record.length || (copying->may_be_longer && taken == length && taken < record.length);
        if (UNLIKELY(!whole || is_void(record)))
            copying->odd.items[copying->odd.count++] =
                (FixedOddRecord){(uint32_t)(from + row), (uint32_t)find_unplain(record.bytes, 0, record.length), false};
    }
}
#endif

FixedOddRecords fixed_copy_columns(const FixedShape *shape, const char *bytes, Batch *batch) {
    const FixedSettings *settings = shape->settings;
    const Origin *last = &batch->origins[batch->count - 1];
    Copying copying = {.shape = shape,
                       .bytes = bytes,
                       .batch = batch,
                       .end = (size_t)last->start + last->length,
                       .length = settings->record_length ? shape->least : shape->end,
                       .may_be_longer = settings->record.others == OTHERS_IGNORE,
                       .odd.items = arena_take(batch->arena, batch->count * sizeof(FixedOddRecord))};
    size_t unplain = find_unplain(bytes, batch->origins[0].start, copying.end);
#ifdef __x86_64__
    if ((unplain == copying.end || settings->unit == FIXED_CHARACTERS) && masks_have_vectors() &&
        utf8_is_valid((Text){bytes + unplain, copying.end - unplain})) {
        for (size_t from = 0; from < batch->count; from += BATCH_ROWS_IN_CACHE)
            copy_by_characters(&copying, from, LESSER(BATCH_ROWS_IN_CACHE, batch->count - from));
        return copying.odd;
    }
#endif
    copy_by_offsets(&copying, unplain);
    return copying.odd;
}
