// Views of bytes that something else owns. A Text need not end in NUL.
#pragma once

#include "base/base.h"

#include <string.h>

typedef struct {
    const char *bytes;
    size_t length;
} Text;

typedef struct {
    const char **items;
    size_t count;
} Strings;

#define TEXT(literal) ((Text){"" literal, sizeof(literal) - 1})
// The two arguments of "%.*s".
#define TEXT_ARGUMENTS(text) (int)(text).length, (text).bytes

// The two arguments of a number and a noun, as in "%zu row%s".
#define COUNTED(count) (count), (count) == 1 ? "" : "s"

// NULL gives the empty text.
INLINE Text text_of(const char *string) {
    return string ? (Text){string, strlen(string)} : TEXT("");
}

INLINE bool text_equal(Text a, Text b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

INLINE bool text_starts_with(Text text, Text prefix) {
    return text.length >= prefix.length && text_equal((Text){text.bytes, prefix.length}, prefix);
}

INLINE bool text_ends_with(Text text, Text suffix) {
    return text.length >= suffix.length &&
           text_equal((Text){text.bytes + text.length - suffix.length, suffix.length}, suffix);
}

// Whether a byte of UTF-8 is not the first of its character.
INLINE bool text_continues(char byte) {
    return (byte & 0xC0) == 0x80;
}

// Without ASCII white space at either end.
Text text_trim(Text text);

// At most `most` bytes, ending at a character boundary.
Text text_clip(Text text, size_t most);

// Takes the part before the next separator, or all that is left, off `rest`. False once nothing is left.
bool text_split(Text *rest, char separator, Text *part);

// Finds the valid name that a mistyped one most likely means. Start from {.wanted = name}, offer every candidate,
// then read `best`, which stays NULL if none is close.
typedef struct {
    const char *wanted;
    const char *best;
    size_t distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *candidate);
