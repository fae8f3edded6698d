// Memory that is dropped whole. A zeroed Arena is empty and ready. One thread uses it at a time.
#pragma once

#include "base/buffer.h"

typedef struct Arena {
    char *next;
    size_t room;
    struct ArenaChunk *chunks;
    struct ArenaChunk *spares;
    struct ArenaCleanup *cleanups;
} Arena;

void arena_grow(Arena *arena, size_t size);

// Uninitialised memory, aligned to 16 bytes. Never NULL.
INLINE void *arena_take(Arena *arena, size_t size) {
    size = (size + 15) & ~(size_t)15;
    if (UNLIKELY(arena->room <= size))
        arena_grow(arena, size);
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

INLINE void *arena_zeroed(Arena *arena, size_t size) {
    return memset(arena_take(arena, size), 0, size);
}

#define ARENA_NEW(arena, type) ((type *)arena_zeroed(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_zeroed(arena, sizeof(type) * (count)))

// A copy with a NUL after it.
char *arena_string(Arena *arena, Text text);

INLINE Text arena_text(Arena *arena, Text text) {
    return (Text){arena_string(arena, text), text.length};
}

char *arena_format(Arena *arena, const char *format, ...) FORMATS(2);

// Moves a buffer's contents into the arena, with a NUL after them, and frees the buffer.
void *arena_adopt(Arena *arena, Buffer *buffer);

INLINE Text arena_adopt_text(Arena *arena, Buffer *buffer) {
    size_t length = buffer->length;
    return (Text){arena_adopt(arena, buffer), length};
}

// Of a buffer of `const char *`.
INLINE Strings arena_adopt_strings(Arena *arena, Buffer *buffer) {
    size_t count = BUFFER_COUNT(buffer, const char *);
    return (Strings){arena_adopt(arena, buffer), count};
}

// Calls `cleanup(object)` at the next reset or free, latest first.
void arena_defer(Arena *arena, void (*cleanup)(void *), void *object);

// Drops the contents and keeps the memory for the next use.
void arena_reset(Arena *arena);

void arena_free(Arena *arena);
