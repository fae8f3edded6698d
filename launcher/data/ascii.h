// Classes of ASCII characters, whatever the locale.
#pragma once

#include "base/text.h"

#include <strings.h>

INLINE bool ascii_is_digit(char byte) {
    return (unsigned)(byte - '0') < 10;
}

INLINE bool ascii_is_letter(char byte) {
    return (unsigned)((byte | 0x20) - 'a') < 26;
}

// -1 if it is no hexadecimal digit.
INLINE int ascii_hex_value(char byte) {
    if (ascii_is_digit(byte))
        return byte - '0';
    return (unsigned)((byte | 0x20) - 'a') < 6 ? (byte | 0x20) - 'a' + 10 : -1;
}

// Whether the text is this word, in any letter case.
INLINE bool ascii_is_word(Text text, const char *word) {
    return text.length == strlen(word) && strncasecmp(text.bytes, word, text.length) == 0;
}

// The calls below take something off the start of `rest`, if it is there.

INLINE Text ascii_take(Text *rest, size_t length) {
    Text taken = {rest->bytes, length};
    *rest = (Text){rest->bytes + length, rest->length - length};
    return taken;
}

INLINE bool ascii_take_char(Text *rest, char byte) {
    return rest->length && rest->bytes[0] == byte && ascii_take(rest, 1).length;
}

// In any letter case.
INLINE bool ascii_take_prefix(Text *rest, const char *prefix) {
    size_t length = strlen(prefix);
    return rest->length >= length && strncasecmp(rest->bytes, prefix, length) == 0 && ascii_take(rest, length).length;
}

INLINE Text ascii_take_digits(Text *rest, size_t most) {
    size_t length = 0;
    while (length < rest->length && length < most && ascii_is_digit(rest->bytes[length]))
        length++;
    return ascii_take(rest, length);
}

INLINE Text ascii_take_letters(Text *rest) {
    size_t length = 0;
    while (length < rest->length && ascii_is_letter(rest->bytes[length]))
        length++;
    return ascii_take(rest, length);
}

INLINE void ascii_take_spaces(Text *rest) {
    while (ascii_take_char(rest, ' ') || ascii_take_char(rest, '\t')) {
    }
}

// Of at most nine digits.
INLINE int ascii_number(Text digits) {
    int number = 0;
    for (size_t i = 0; i < digits.length; i++)
        number = number * 10 + (digits.bytes[i] - '0');
    return number;
}
