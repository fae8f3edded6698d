#include "data/utf8.h"

#include "data/lanes.h"

#include <utf8proc.h>

static bool is_continuation(char byte) {
    return (byte & 0xC0) == 0x80;
}

// Goes by whole characters from `at` until it is at or past `until`, or on a fault.
static size_t walk(Text text, size_t at, size_t until) {
    while (at < until) {
        if ((int8_t)text.bytes[at] > 0) {
            at++;
            continue;
        }
        int32_t character;
        utf8proc_ssize_t width =
            utf8proc_iterate((const uint8_t *)text.bytes + at, (utf8proc_ssize_t)(text.length - at), &character);
        if (width < 2)
            break;
        at += (size_t)width;
    }
    return at;
}

// Defines whether each of 64 bytes may follow the three before it, for one width of vector.
#define DEFINE_BLOCK_CHECK(name, attributes, width)                                                                    \
    static inline bool attributes name(const char *bytes) {                                                            \
        typedef uint8_t Vector __attribute__((vector_size(width), aligned(1), may_alias));                             \
        int8_t __attribute__((vector_size(width))) faults = {0};                                                       \
        for (const char *at = bytes; at < bytes + 64; at += (width)) {                                                 \
            Vector here = *(const Vector *)at, before = *(const Vector *)(at - 1);                                     \
            faults |= ((here & 0xC0) == 0x80) ^                                                                        \
                      ((before >= 0xC0) | (*(const Vector *)(at - 2) >= 0xE0) | (*(const Vector *)(at - 3) >= 0xF0));  \
            faults |= (here - 1 >= 0xF4) | ((here & 0xFE) == 0xC0);                                                    \
            /* After these lead bytes, a part of the range is overlong or is no character. */                          \
            faults |= before == (((Vector)(here >= 0xA0) & 0x0D) | 0xE0);                                              \
            faults |= before == (((Vector)(here >= 0x90) & 0x04) | 0xF0);                                              \
        }                                                                                                              \
        uint64_t words[(width) / 8];                                                                                   \
        memcpy(words, &faults, sizeof words);                                                                          \
        return !(words[0] | words[1] | words[(width) / 8 - 2] | words[(width) / 8 - 1]);                               \
    }

DEFINE_BLOCK_CHECK(block_is_valid, , 16)
DEFINE_BLOCK_CHECK(wide_block_is_valid, LANES_WIDE, 32)

INLINE LaneFlags plain_lanes(const char *bytes) {
    return (LaneFlags)lanes_load(bytes) > 0;
}

INLINE bool block_is_plain(const char *bytes) {
    LaneFlags plain = plain_lanes(bytes) & plain_lanes(bytes + 16) & plain_lanes(bytes + 32) & plain_lanes(bytes + 48);
    return lanes_bits(plain) == 0xFFFF && (int8_t)bytes[-1] > 0;
}

// Where one block is not ASCII the next few are checked in full too, since a processor cannot predict which are.
INLINE size_t pass_valid_blocks(bool (*is_valid)(const char *), Text text, size_t at) {
    for (size_t wary = 0; at + 64 <= text.length; at += 64) {
        if (!wary && block_is_plain(text.bytes + at))
            continue;
        if (!is_valid(text.bytes + at))
            break;
        wary = wary ? wary - 1 : 7;
    }
    return at;
}

LANES_WIDE static size_t pass_valid_blocks_widely(Text text, size_t at) {
    return pass_valid_blocks(wide_block_is_valid, text, at);
}

size_t utf8_valid_length(Text text) {
    size_t at = walk(text, 0, LESSER(text.length, 3));
    if (at < 3)
        return at;
    size_t start = at;
    at = lanes_can_be_wide() ? pass_valid_blocks_widely(text, at) : pass_valid_blocks(block_is_valid, text, at);
    // The last character that the blocks saw may be unfinished.
    while (at > start && is_continuation(text.bytes[--at])) {
    }
    return walk(text, at, text.length);
}

bool utf8_is_ascii(Text text) {
    uint64_t seen = 0;
    size_t at = 0;
    for (; at + 8 <= text.length; at += 8)
        seen |= word_load(text.bytes + at);
    for (; at < text.length; at++)
        seen |= (uint8_t)text.bytes[at];
    return !(seen & EACH_BYTE(0x80));
}

static size_t characters_in_word(const char *bytes) {
    uint64_t word = word_load(bytes);
    uint64_t continuations = (word >> 7) & ~(word >> 6) & EACH_BYTE(1);
    return 8 - (size_t)(continuations * EACH_BYTE(1) >> 56);
}

size_t utf8_count(Text text) {
    size_t count = 0, at = 0;
    for (; at + 8 <= text.length; at += 8)
        count += characters_in_word(text.bytes + at);
    for (; at < text.length; at++)
        count += !is_continuation(text.bytes[at]);
    return count;
}

size_t utf8_offset(Text text, size_t characters) {
    size_t at = 0;
    for (; characters >= 8 && at + 8 <= text.length; at += 8)
        characters -= characters_in_word(text.bytes + at);
    for (; at < text.length; at++)
        if (!is_continuation(text.bytes[at]) && characters-- == 0)
            break;
    return at;
}
