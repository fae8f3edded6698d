// The end of a Buffer, for loops that write through a pointer and look for room once a row.
#pragma once

#include "data/put.h"

// A text of at most this length fits the room of a value, even with quotes around it and each byte doubled.
enum {
    ROOM_SHORT_TEXT = PUT_MOST_BYTES / 2 - 2
};

INLINE char *room_start(Buffer *buffer) {
    return buffer_reserve(buffer, 0);
}

// Tells the buffer that it ends at `at`, and returns its length.
INLINE size_t room_settle(Buffer *buffer, const char *at) {
    return buffer->length = (size_t)(at - buffer->bytes);
}

// Returns where `at` is once `size` bytes, and PADDING, may be written there.
INLINE char *room_make(Buffer *buffer, const char *at, size_t size) {
    room_settle(buffer, at);
    return buffer_reserve(buffer, size);
}

// Copies text that has PADDING after it, and overwrites up to sixteen bytes more.
INLINE char *room_copy(char *at, Text text) {
    for (size_t done = 0; done < text.length; done += 16)
        lanes_store(at + done, lanes_load(text.bytes + done));
    return at + text.length;
}

// Repeats a byte, likewise.
INLINE char *room_fill(char *at, char byte, size_t count) {
    for (size_t done = 0; done < count; done += 16)
        lanes_store(at + done, (Lanes){0} + (uint8_t)byte);
    return at + count;
}

// Copies text into twice its room. A byte that has a letter in `escapes` becomes a backslash and that letter.
INLINE char *room_copy_escaped(char *at, Text text, const char escapes[static 256]) {
    for (size_t i = 0; i < text.length; i++) {
        char escape = escapes[(unsigned char)(*at++ = text.bytes[i])];
        if (UNLIKELY(escape)) {
            at[-1] = '\\';
            *at++ = escape;
        }
    }
    return at;
}

// Tells the bytes that a format must treat with care.
typedef LaneFlags SpecialBytes(Lanes lanes, const void *context);

// As room_copy, but false, perhaps before it is done, if the text has a special byte.
INLINE bool room_copy_plain(char *at, Text text, SpecialBytes *special, const void *context) {
    for (size_t done = 0; done < text.length; done += 16) {
        Lanes lanes = lanes_load(text.bytes + done);
        lanes_store(at + done, lanes);
        size_t first = (size_t)__builtin_ctz(lanes_bits(special(lanes, context)) | 1U << 16);
        if (first < LESSER(text.length - done, 16))
            return false;
    }
    return true;
}
