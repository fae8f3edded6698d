// Text, a character at a time. It is valid UTF-8.
#pragma once

#include "base/arena.h"

typedef enum {
    CASE_LOWER,
    CASE_UPPER,
    CASE_TITLE,
} LetterCase;

// The bytes of the first character of text that is not empty.
INLINE size_t letters_width(Text text) {
    uint8_t first = (uint8_t)*text.bytes;
    size_t width = first < 0xC0 ? 1 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
    return LESSER(width, text.length);
}

// What is left after some bytes.
INLINE Text letters_after(Text text, size_t bytes) {
    return (Text){text.bytes + bytes, text.length - bytes};
}

// Takes the first character off text that is not empty.
int32_t letters_take(Text *text);

void letters_append(int32_t character, Buffer *out);

// Maps each character to one character, whatever the language.
Text letters_change(Text text, LetterCase wanted, Arena *arena);
