#include "base/buffer.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

void buffer_grow(Buffer *buffer, size_t more) {
    size_t needed = buffer->length + more + 1;
    buffer->capacity = GREATER(GREATER(needed, 64), buffer->capacity + buffer->capacity / 2);
    buffer->bytes = memory_resize(buffer->bytes, buffer->capacity + PADDING);
}

const char *buffer_string(Buffer *buffer) {
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->bytes;
}

void buffer_format(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(buffer, format, arguments);
    va_end(arguments);
}

void buffer_format_list(Buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *end = buffer_reserve(buffer, 1);
    size_t room = buffer->capacity - buffer->length;
    int printed = vsnprintf(end, room, format, arguments);
    size_t length = printed > 0 ? (size_t)printed : 0;
    if (length >= room)
        vsnprintf(buffer_reserve(buffer, length), length + 1, format, again);
    buffer->length += length;
    va_end(again);
}

static void append_escaped(Buffer *buffer, Text text, int32_t first_plain) {
    for (size_t at = 0; at < text.length;) {
        const uint8_t *bytes = (const uint8_t *)text.bytes + at;
        int32_t character;
        utf8proc_ssize_t width = utf8proc_iterate(bytes, (utf8proc_ssize_t)(text.length - at), &character);
        bool controls = character < first_plain || (first_plain > 1 && character >= 0x7F && character <= 0x9F);
        if (width < 1 || (controls && character != '\t' && character != '\n')) {
            buffer_format(buffer, "\\x%02X", *bytes);
            at++;
        } else {
            buffer_append_bytes(buffer, bytes, (size_t)width);
            at += (size_t)width;
        }
    }
}

void buffer_append_valid(Buffer *buffer, Text text) {
    append_escaped(buffer, text, 1);
}

void buffer_append_printable(Buffer *buffer, Text text) {
    append_escaped(buffer, text, ' ');
}

void buffer_append_hex(Buffer *buffer, Text bytes) {
    char *out = buffer_reserve(buffer, 2 * bytes.length);
    for (size_t i = 0; i < bytes.length; i++) {
        *out++ = "0123456789abcdef"[(uint8_t)bytes.bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes.bytes[i] & 15];
    }
    buffer->length += 2 * bytes.length;
}

void buffer_free(Buffer *buffer) {
    free(buffer->bytes);
    *buffer = (Buffer){0};
}
