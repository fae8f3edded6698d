// UTF-8 in bulk. Nothing here reads past a text's end.
#pragma once

#include "base/text.h"

// How many bytes at the start are whole, valid characters other than NUL.
size_t utf8_valid_length(Text text);

INLINE bool utf8_is_valid(Text text) {
    return utf8_valid_length(text) == text.length;
}

bool utf8_is_ascii(Text text);

// The number of characters in valid text.
size_t utf8_count(Text text);

// The bytes that its first `characters` take, or all of them if it has no more.
size_t utf8_offset(Text text, size_t characters);
