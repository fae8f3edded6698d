// A compiled pattern, for the files that implement data/pattern.h.
#pragma once

#include "data/pattern.h"
#include "data/stencil.h"

typedef enum {
    ITEM_LITERAL,

    ITEM_YEAR,
    ITEM_ISO_YEAR,
    ITEM_CENTURY,
    ITEM_ERA,
    ITEM_QUARTER,
    ITEM_MONTH,
    ITEM_MONTH_NAME,
    ITEM_ROMAN_MONTH,
    ITEM_WEEK,
    ITEM_ISO_WEEK,
    ITEM_WEEK_OF_MONTH,
    ITEM_DAY,
    ITEM_DAY_OF_YEAR,
    ITEM_ISO_DAY_OF_YEAR,
    ITEM_WEEKDAY,
    ITEM_ISO_WEEKDAY,
    ITEM_WEEKDAY_NAME,
    ITEM_JULIAN_DAY,
    ITEM_HOUR,
    ITEM_HOUR_OF_12,
    ITEM_MERIDIEM,
    ITEM_MINUTE,
    ITEM_SECOND,
    ITEM_SECOND_OF_DAY,
    ITEM_FRACTION,
    ITEM_ZONE,
    ITEM_OFFSET,
    ITEM_OFFSET_HOURS,
    ITEM_OFFSET_MINUTES,

    ITEM_NINE,
    ITEM_ZERO,
    ITEM_POINT,
    ITEM_GROUP,
    ITEM_SIGN,     // S, which keeps next to the digits.
    ITEM_MINUS,    // MI, which like the next two keeps its own place.
    ITEM_PLUS,     // PL
    ITEM_EITHER,   // SG
    ITEM_BRACKETS, // PR
    ITEM_CURRENCY, // L
    ITEM_UNSUPPORTED,

    ITEM_KIND_COUNT
} ItemKind;

// The Julian day number of 2000-01-01.
enum {
    JULIAN_DAY_OF_2000 = 2451545
};

typedef struct {
    ItemKind kind;
    int width;
    Text text;    // As written: a literal's characters, or a keyword, whose letter case names follow.
    bool fill;    // FM: no padding.
    char ordinal; // 'T' after TH, 't' after th, else 0.
} Item;

struct Pattern {
    TypeKind kind;
    const char *source;
    const Item *items; // An empty literal follows the last.
    size_t count;
    size_t uses[ITEM_KIND_COUNT]; // How many items there are of each kind.
    bool fill;                    // There is an FM, which in a number's pattern holds for all of it.
    Stencil stencil;
};

void pattern_print_moment(const Pattern *pattern, const Value *value, const Zone *zone, Buffer *out);
bool pattern_print_number(const Pattern *pattern, const Value *value, Buffer *out);
