#include "tasks/readers/fixed/units.h"

#include "base/memory.h"
#include "data/lanes.h"
#include "tasks/writers/file/charset.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

enum {
    CHARACTER_COUNT = 0x110000
};

struct FixedUnits {
    FixedUnit unit;
    _Atomic uint8_t
        *sizes; // Of each character in the encoding, or 0 until it is met. NULL for UTF-8 and for characters.
    Charset charset;
    pthread_mutex_t lock;
};

static void free_units(void *object) {
    FixedUnits *units = object;
    charset_close(&units->charset);
    free(units->sizes);
}

bool fixed_units_create(FixedUnit unit, const char *encoding, Arena *arena, FixedUnits **created, Error *error) {
    FixedUnits *units = *created = ARENA_NEW(arena, FixedUnits);
    *units = (FixedUnits){.unit = unit, .charset = {.name = encoding}, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (unit == FIXED_CHARACTERS || !encoding || strcasecmp(encoding, "UTF-8") == 0 ||
        strcasecmp(encoding, "UTF8") == 0)
        return true;
    if (charset_is_wide(encoding))
        return error_set(error, ERROR_USAGE, "positions in %s cannot count bytes; use unit: characters", encoding);
    units->sizes = memory_allocate(CHARACTER_COUNT);
    arena_defer(arena, free_units, units);
    return true;
}

static size_t encoded_size(FixedUnits *units, Text character) {
    int32_t code;
    if (utf8proc_iterate((const uint8_t *)character.bytes, (utf8proc_ssize_t)character.length, &code) < 1)
        return 1;
    size_t size = atomic_load_explicit(&units->sizes[code], memory_order_relaxed);
    if (size)
        return size;
    Error lacking;
    pthread_mutex_lock(&units->lock);
    if (!charset_measure(&units->charset, character, &size, &lacking))
        size = 1;
    pthread_mutex_unlock(&units->lock);
    size = LESSER(GREATER(size, 1), 4);
    atomic_store_explicit(&units->sizes[code], (uint8_t)size, memory_order_relaxed);
    return size;
}

// A lead byte without the bytes that it announces stands alone.
INLINE size_t character_length(Text text, size_t at) {
    uint8_t lead = (uint8_t)text.bytes[at];
    size_t length = 1 + (size_t)(lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
    for (size_t i = 1; i < length; i++)
        if (at + i == text.length || !text_continues(text.bytes[at + i]))
            return 1;
    return length;
}

void fixed_units_advance(FixedUnits *units, Text text, size_t position, FixedCursor *cursor) {
    size_t at = cursor->offset, reached = cursor->position;
    while (reached < position && at < text.length) {
        size_t most = LESSER(LESSER(position - reached, text.length - at), 16);
        size_t run = (size_t)__builtin_ctz(lanes_bits((LaneFlags)lanes_load(text.bytes + at) < 0) | 1U << most);
        at += run;
        reached += run;
        while (run < most && reached < position && at < text.length && text.bytes[at] & 0x80) {
            size_t length = character_length(text, at);
            reached += units->unit == FIXED_CHARACTERS ? 1
                       : units->sizes                  ? encoded_size(units, (Text){text.bytes + at, length})
                                                       : length;
            at += length;
        }
    }
    *cursor = (FixedCursor){at, reached};
}

size_t fixed_units_span(FixedUnits *units, Text text, size_t count) {
    if (units->unit == FIXED_BYTES && !units->sizes)
        return text.length >= count ? count : SIZE_MAX;
    FixedCursor cursor = {0};
    fixed_units_advance(units, text, count, &cursor);
    return cursor.position >= count ? cursor.offset : SIZE_MAX;
}
