// The commonest patterns, such as DD/MM/YYYY HH24:MI, keep every digit in one place, and need no interpreter.
#pragma once

#include "data/calendar.h"
#include "data/lanes.h"

// Each is two digits.
typedef enum {
    STENCIL_CENTURY,
    STENCIL_YEAR,
    STENCIL_MONTH,
    STENCIL_DAY,
    STENCIL_HOUR,
    STENCIL_MINUTE,
    STENCIL_SECOND,
    STENCIL_PARTS
} StencilPart;

enum {
    STENCIL_MOST_LENGTH = 31
};

typedef struct {
    size_t length;                         // 0 if the pattern has no stencil.
    char text[STENCIL_MOST_LENGTH + 1];    // With 0 for each digit.
    uint8_t most[STENCIL_MOST_LENGTH + 1]; // How far each character may be above the text's: 9 or 0.
    uint8_t starts[STENCIL_PARTS];
    size_t parts; // It has this many, which are the first.
} Stencil;

// As the calls of data/quick.h: the text has PADDING, and false says nothing of it.
INLINE bool stencil_read(const Stencil *stencil, Text text, int64_t *days, int64_t *time) {
    unsigned faults = 0;
    for (size_t at = 0; at <= 16; at += 16)
        faults |=
            lanes_bits(lanes_load(text.bytes + at) - lanes_load(stencil->text + at) > lanes_load(stencil->most + at))
            << at;
    if (text.length != stencil->length || (faults & ((1U << stencil->length) - 1)))
        return false;
    int parts[STENCIL_PARTS];
#pragma GCC unroll 7
    for (size_t i = 0; i < STENCIL_PARTS; i++) {
        const char *digits = text.bytes + stencil->starts[i];
        parts[i] = i < stencil->parts ? digits[0] * 10 + digits[1] - '0' * 11 : 0;
    }
    CivilDate date = {parts[STENCIL_CENTURY] * 100 + parts[STENCIL_YEAR], parts[STENCIL_MONTH], parts[STENCIL_DAY]};
    *days = calendar_days(date);
    *time = parts[STENCIL_HOUR] * HOUR + parts[STENCIL_MINUTE] * MINUTE + parts[STENCIL_SECOND] * SECOND;
    return date.year && calendar_is_valid(date) && *time < DAY && parts[STENCIL_MINUTE] < 60 &&
           parts[STENCIL_SECOND] < 60;
}

// The year is from 1 to 9999.
INLINE void stencil_print(const Stencil *stencil, CivilDate date, int64_t time, Buffer *out) {
    unsigned year = (unsigned)date.year, seconds = (unsigned)(time / SECOND);
    unsigned parts[] = {year / 100,     year % 100,        (unsigned)date.month, (unsigned)date.day,
                        seconds / 3600, seconds / 60 % 60, seconds % 60};
    char *text = memcpy(buffer_reserve(out, stencil->length), stencil->text, sizeof stencil->text);
    for (size_t i = 0; i < stencil->parts; i++) {
        text[stencil->starts[i]] = (char)('0' + parts[i] / 10);
        text[stencil->starts[i] + 1] = (char)('0' + parts[i] % 10);
    }
    out->length += stencil->length;
}
