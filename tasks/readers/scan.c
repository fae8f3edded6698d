#include "tasks/readers/scan.h"

#include "data/lanes.h"
#include "tasks/readers/structure.h"

bool scan_set_comment(ScanDialect *dialect, const char *comment, Error *error) {
    Text mark = text_of(comment);
    if (comment && (!mark.length || mark.length > SCAN_MOST_MARK || strpbrk(comment, "\r\n")))
        return error_set(error, ERROR_USAGE, "comment: takes 1 to %d bytes, in quotes, such as comment: \"#\"",
                         SCAN_MOST_MARK);
    memcpy(dialect->comment, mark.bytes, mark.length);
    dialect->comment_length = (uint8_t)mark.length;
    return true;
}

uint64_t scan_count_lines(Text text) {
    uint64_t lines = 0;
    for (size_t at = 0, after_return = 0; at < text.length; at += 16) {
        Lanes lanes = lanes_load(text.bytes + at);
        uint64_t returns = lanes_bits(lanes == '\r'), feeds = lanes_bits(lanes == '\n');
        for (uint64_t ends = (returns | (feeds & ~(returns << 1 | after_return))) & mask_below(text.length - at); ends;
             ends &= ends - 1)
            lines++;
        after_return = returns >> 15;
    }
    return lines;
}

// Just past the line end that starts at the last of these bits.
INLINE size_t past_line_end(Text text, size_t stretch, uint64_t ends) {
    size_t at = stretch + mask_last(ends);
    return at + 1 + (text.bytes[at] == '\r' && at + 1 < text.length && text.bytes[at + 1] == '\n');
}

// A last record that has no line end is found only if it is the first too.
INLINE bool cut_with(MaskSet set, ScanDialect dialect, RareCarry *rare, Text text, bool at_end, uint64_t most,
                     Cut *cut) {
    Carry carry = line_start;
    uint64_t records = 0, lines = 0, last_records = 0, last_ends = 0;
    size_t at = 0, records_at = 0, ends_at = 0;
    for (; at < text.length && records < most; at += 64) {
        Structure found = step(set, &dialect, (Text){text.bytes + at, text.length - at}, &carry, rare);
        records += mask_count(found.records);
        lines += mask_count(found.lines);
        records_at = found.records ? at : records_at;
        last_records = found.records ? found.records : last_records;
        if (UNLIKELY(!records && found.ends)) {
            ends_at = at;
            last_ends = found.ends;
        }
    }
    for (; records > most; records--)
        last_records ^= UINT64_C(1) << mask_last(last_records);
    size_t length = records     ? past_line_end(text, records_at, last_records)
                    : last_ends ? past_line_end(text, ends_at, last_ends)
                                : 0;
    size_t scanned = LESSER(at, text.length);
    Text rest = {text.bytes + length, scanned > length ? scanned - length : 0};
    *cut = (Cut){length, records, lines - scan_count_lines(rest)};
    if (!at_end || records || !rest.length)
        return true;
    if (carry.quoted)
        return false;
    *cut = (Cut){text.length, !(rare && rare->in_comment), lines};
    return true;
}

// Writing a fixed number of offsets, whether or not they count, avoids a branch that cannot be predicted.
INLINE uint32_t *append_offsets(MaskSet set, uint32_t *out, size_t at, uint64_t bits, unsigned group) {
    uint32_t *end = out + mask_count(bits);
    do {
#pragma GCC unroll 12
        for (unsigned i = 0; i < group; i++) {
            // Volatile, or the compiler gathers them into a vector, which is slower.
            ((volatile uint32_t *)out)[i] = (uint32_t)at + set.first(bits);
            bits &= bits - 1;
        }
        out += group;
    } while (bits);
    return end;
}

// A list in the making. One stretch may be added while `next` is before `full`.
typedef struct {
    uint32_t *items, *next, *full;
} Growing;

static Growing grow(Growing list, size_t room, size_t spare, Arena *arena) {
    // append_offsets writes past the offsets of a stretch.
    uint32_t *items = arena_take(arena, (room + spare + 2 * 64 + 16) * sizeof *items);
    size_t count = list.items ? (size_t)(list.next - list.items) : 0;
    if (count)
        memcpy(items, list.items, count * sizeof *items);
    return (Growing){items, items + count, items + room};
}

INLINE Offsets offsets_of(Growing list) {
    return (Offsets){list.items, (size_t)(list.next - list.items)};
}

INLINE ScanIndex index_with(MaskSet set, ScanDialect dialect, RareCarry *rare, Text text, size_t lines, size_t width,
                            Arena *arena) {
    Growing separators = grow((Growing){0}, lines * (width + 1) + 1, width, arena);
    Growing breaks = grow((Growing){0}, 2 * lines, 0, arena), oddities = grow((Growing){0}, lines, 0, arena);
    Carry carry = line_start;
    size_t at = 0, ends = 0, unbroken = 0; // No separator has come since `unbroken`.
    const bool fields = width != 0;
    *separators.next++ = UINT32_MAX;
    for (; at < text.length && ends < lines; at += 64) {
        Structure found = step(set, &dialect, (Text){text.bytes + at, text.length - at}, &carry, rare);
        if (UNLIKELY(fields && separators.next >= separators.full))
            separators = grow(separators, 2 * offsets_of(separators).count, width, arena);
        // Where a stretch has about eight, whether a second group follows could not be predicted.
        if (fields && offsets_of(separators).count > at / 64 * 7)
            separators.next = append_offsets(set, separators.next, at, found.delimiters | found.breaks, 12);
        else if (fields)
            separators.next = append_offsets(set, separators.next, at, found.delimiters | found.breaks, 8);
        breaks.next = fields && width < 6 ? append_offsets(set, breaks.next, at, found.breaks, 4)
                                          : append_offsets(set, breaks.next, at, found.breaks, 2);
        ends += mask_count(found.ends);
        if (!rare && !dialect.quote)
            continue;
        // A long field needs only one.
        if (!(found.delimiters | found.breaks) && oddities.next > oddities.items && oddities.next[-1] >= unbroken)
            continue;
        unbroken = found.delimiters | found.breaks ? at + 64 : unbroken;
        if (found.oddities) {
            if (UNLIKELY(oddities.next >= oddities.full))
                oddities = grow(oddities, 4 * offsets_of(oddities).count, 0, arena);
            oddities.next = append_offsets(set, oddities.next, at, found.oddities, 4);
        }
    }
    if (at >= text.length && (breaks.next == breaks.items || breaks.next[-1] != text.length - 1))
        *separators.next++ = *breaks.next++ = (uint32_t)text.length;
    *oddities.next = UINT32_MAX;
    for (size_t i = 0; i < width; i++)
        separators.next[i] = (uint32_t)text.length;
    return (ScanIndex){offsets_of(separators), offsets_of(breaks), offsets_of(oddities), carry.has_quotes};
}

// The same dialect, in which the compiler can see that there are no fields.
INLINE ScanDialect as_lines(const ScanDialect *dialect) {
    return (ScanDialect){.empty_lines_count = dialect->empty_lines_count};
}

INLINE bool has_only_lines(const ScanDialect *dialect) {
    return !is_rare(dialect) && !dialect->delimiter_length && !dialect->quote;
}

#define SCAN_WITH(scanner, set, dialect, ...)                                                                          \
    (is_rare(dialect)          ? scanner(set, *(dialect), &(RareCarry){0}, __VA_ARGS__)                                \
     : has_only_lines(dialect) ? scanner(set, as_lines(dialect), NULL, __VA_ARGS__)                                    \
                               : scanner(set, *(dialect), NULL, __VA_ARGS__))

#define DEFINE_SCANNERS(name, attributes, set)                                                                         \
    static bool attributes cut_##name(const ScanDialect *dialect, Text text, bool at_end, uint64_t most, Cut *cut) {   \
        return SCAN_WITH(cut_with, set, dialect, text, at_end, most, cut);                                             \
    }                                                                                                                  \
    static ScanIndex attributes index_##name(const ScanDialect *dialect, Text text, size_t lines, size_t width,        \
                                             Arena *arena) {                                                           \
        if (!width && has_only_lines(dialect))                                                                         \
            return index_with(set, as_lines(dialect), NULL, text, lines, 0, arena);                                    \
        return SCAN_WITH(index_with, set, dialect, text, lines, width, arena);                                         \
    }

DEFINE_SCANNERS(portable, MASKS_PORTABLE_FUNCTION, MASKS_PORTABLE)
DEFINE_SCANNERS(vector, MASKS_VECTOR_FUNCTION, MASKS_VECTOR)

bool scan_cut(const ScanDialect *dialect, Text text, bool at_end, uint64_t most, Cut *cut) {
    // A CR may be half of a line end.
    if (!at_end && text_ends_with(text, TEXT("\r")))
        text.length--;
    bool (*scan)(const ScanDialect *, Text, bool, uint64_t, Cut *) =
        masks_have_vectors() && !dialect->portable ? cut_vector : cut_portable;
    bool closed = scan(dialect, text, at_end, most, cut);
    if (!at_end || !cut->records || cut->records == most || cut->length == text.length)
        return closed;
    Cut last;
    closed = scan(dialect, (Text){text.bytes + cut->length, text.length - cut->length}, true, 1, &last);
    if (last.records)
        *cut = (Cut){text.length, cut->records + 1, cut->lines + last.lines};
    return closed;
}

bool scan_cut_block(const ScanDialect *dialect, const Uncut *uncut, Cut *cut, Error *error) {
    bool closed = scan_cut(dialect, uncut->text, uncut->at_end, uncut->most, cut);
    if (closed || cut->records) {
        if (!cut->records && uncut->offset)
            *cut = (Cut){0};
        return true;
    }
    error_format(error, ERROR_DATA,
                 "unclosed quote: the quoted field goes on to the end of the file; close it, or add quote: none if "
                 "quotes are data here");
    return file_blame(uncut->file, uncut->line + cut->lines, error);
}

ScanIndex scan_index(const ScanDialect *dialect, Text text, size_t lines, size_t width, Arena *arena) {
    return (masks_have_vectors() && !dialect->portable ? index_vector : index_portable)(dialect, text, lines, width,
                                                                                        arena);
}

size_t scan_records(const ScanDialect *dialect, Text text, ScanCursor *cursor, size_t most, Arena *arena,
                    Origin *origins) {
    const Text rest = {text.bytes + cursor->offset, text.length - cursor->offset};
    const ScanIndex index = scan_index(dialect, rest, most, 0, arena);
    const uint32_t *oddity = index.oddities.items, offset = (uint32_t)cursor->offset;
    uint32_t start = 0, line = cursor->line;
    size_t count = 0;
    for (size_t i = 0; i < index.breaks.count && count < most; start = index.breaks.items[i++] + 1) {
        uint32_t end = index.breaks.items[i];
        if (scan_is_second_half(rest, start, end))
            continue;
        Text record = {rest.bytes + start, end - start};
        origins[count] = (Origin){offset + start, end - start, line++};
        bool comment = false;
        if (UNLIKELY(*oddity < end)) {
            comment = scan_is_comment(dialect, record);
            line += (uint32_t)scan_count_lines(record);
            while (*oddity < end)
                oddity++;
        }
        count += !comment && (record.length || dialect->empty_lines_count);
    }
    *cursor = (ScanCursor){LESSER(text.length, (size_t)offset + start + scan_is_second_half(rest, start, start)), line};
    return count;
}

bool scan_skip_lines(FileInput *input, uint64_t count, Error *error) {
    while (count) {
        Text text = file_input_fill(input, 64 * KIB);
        Cut cut;
        if (!file_input_sound(input, error))
            return false;
        if (!text.length)
            break;
        scan_cut(&(ScanDialect){.empty_lines_count = true}, text, input->ended, count, &cut);
        file_input_take(input, cut.records ? cut.length : text.length - 1, cut.lines, NULL);
        count -= cut.records;
    }
    return true;
}
