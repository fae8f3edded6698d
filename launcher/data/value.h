// One value of any type. A column is an array of them; its type is kept beside it.
#pragma once

#include "base/arena.h"
#include "data/type.h"

typedef __int128 Int128 __attribute__((aligned(8)));

typedef struct {
    int64_t microseconds;
    int32_t days;
    int32_t months;
} Interval;

// Of a null, only `null` is defined. Text in a column lies in an Arena or a Buffer, so it may be read PADDING bytes
// past its end; text and json are valid UTF-8 without NUL.
typedef struct {
    union {
        // The three integers; boolean as 0 or 1; date in days and timestamps in microseconds since 2000-01-01; time in
        // microseconds since midnight.
        int64_t integer;
        double real;
        Text text;    // text, json, bytes
        Int128 units; // decimal: units / 10^scale
        Interval interval;
        uint8_t uuid[16];
    };
    uint8_t scale;
    bool null;
} Value;

// A value that carries its type: a parameter, an argument of a statement.
typedef struct {
    Type type;
    Value value;
} Datum;

INLINE Datum datum_null(Type type) {
    return (Datum){type, {.null = true}};
}

INLINE Datum datum_integer(int64_t integer) {
    return (Datum){TYPE(BIGINT), {.integer = integer}};
}

INLINE Datum datum_text(Text text) {
    return (Datum){TYPE(TEXT), {.text = text}};
}

// NULL gives a null text.
INLINE Datum datum_string(const char *string) {
    return string ? datum_text(text_of(string)) : datum_null(TYPE(TEXT));
}

INLINE bool type_holds_text(TypeKind kind) {
    return kind == TYPE_TEXT || kind == TYPE_JSON || kind == TYPE_BYTES;
}

// A copy whose text, if it has any, lies in the arena.
INLINE Value value_copy(Type type, Value value, Arena *arena) {
    if (!value.null && type_holds_text(type.kind))
        value.text = arena_text(arena, value.text);
    return value;
}
