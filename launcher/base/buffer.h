// Growing byte strings on the heap. A zeroed Buffer is empty and ready.
#pragma once

#include "base/text.h"

#include <stdarg.h>

typedef struct {
    char *bytes;
    size_t length;
    size_t capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t more);

// Makes room for `more` bytes, and PADDING beyond them, and returns the end. The caller adds to `length` what it wrote.
INLINE char *buffer_reserve(Buffer *buffer, size_t more) {
    if (UNLIKELY(buffer->capacity - buffer->length <= more))
        buffer_grow(buffer, more);
    return buffer->bytes + buffer->length;
}

INLINE void buffer_append_bytes(Buffer *buffer, const void *bytes, size_t length) {
    if (length)
        memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer->length += length;
}

INLINE void buffer_append(Buffer *buffer, Text text) {
    buffer_append_bytes(buffer, text.bytes, text.length);
}

INLINE void buffer_append_char(Buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

INLINE Text buffer_text(const Buffer *buffer) {
    return (Text){buffer->bytes ? buffer->bytes : "", buffer->length};
}

// The contents with a NUL after them, valid until the next change.
const char *buffer_string(Buffer *buffer);

void buffer_format(Buffer *buffer, const char *format, ...) FORMATS(2);
void buffer_format_list(Buffer *buffer, const char *format, va_list arguments);

// Appends any bytes as valid UTF-8: NUL and the bytes of broken sequences become \xNN.
void buffer_append_valid(Buffer *buffer, Text text);

// The same for a terminal: so do control characters other than tab and LF.
void buffer_append_printable(Buffer *buffer, Text text);

// Appends two lower-case hexadecimal digits a byte.
void buffer_append_hex(Buffer *buffer, Text bytes);

void buffer_free(Buffer *buffer);

// A Buffer also serves as a growing array of one type.
#define BUFFER_PUSH(buffer, item) buffer_append_bytes(buffer, &(item), sizeof(item))
#define BUFFER_ITEMS(buffer, type) ((type *)(void *)(buffer)->bytes)
#define BUFFER_COUNT(buffer, type) ((buffer)->length / sizeof(type))
