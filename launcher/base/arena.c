#include "base/arena.h"

#include "base/memory.h"

#include <stdlib.h>

#define FIRST_CHUNK (4 * KIB)
#define LARGEST_CHUNK (256 * KIB)

typedef struct ArenaChunk {
    struct ArenaChunk *next;
    size_t size;
    _Alignas(16) char bytes[];
} ArenaChunk;

typedef struct ArenaCleanup {
    struct ArenaCleanup *next;
    void (*cleanup)(void *);
    void *object;
} ArenaCleanup;

// Spares that are too small are freed, so an arena never holds much more than its largest use.
static ArenaChunk *take_spare(Arena *arena, size_t size) {
    while (arena->spares) {
        ArenaChunk *chunk = arena->spares;
        arena->spares = chunk->next;
        if (chunk->size > size)
            return chunk;
        free(chunk);
    }
    return NULL;
}

void arena_grow(Arena *arena, size_t size) {
    ArenaChunk *chunk = take_spare(arena, size);
    if (!chunk) {
        size_t usual = arena->chunks ? LESSER(2 * arena->chunks->size, LARGEST_CHUNK) : FIRST_CHUNK;
        size_t chosen = GREATER(usual, size + 16);
        chunk = memory_resize(NULL, sizeof *chunk + chosen + PADDING);
        chunk->size = chosen;
    }
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->next = chunk->bytes;
    arena->room = chunk->size;
}

char *arena_string(Arena *arena, Text text) {
    char *copy = arena_take(arena, text.length + 1);
    if (text.length)
        memcpy(copy, text.bytes, text.length);
    copy[text.length] = '\0';
    return copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
    Buffer buffer = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&buffer, format, arguments);
    va_end(arguments);
    return arena_adopt(arena, &buffer);
}

void *arena_adopt(Arena *arena, Buffer *buffer) {
    char *copy = arena_string(arena, buffer_text(buffer));
    buffer_free(buffer);
    return copy;
}

void arena_defer(Arena *arena, void (*cleanup)(void *), void *object) {
    ArenaCleanup *entry = ARENA_NEW(arena, ArenaCleanup);
    *entry = (ArenaCleanup){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
}

void arena_reset(Arena *arena) {
    for (; arena->cleanups; arena->cleanups = arena->cleanups->next)
        arena->cleanups->cleanup(arena->cleanups->object);
    while (arena->chunks) {
        ArenaChunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        chunk->next = arena->spares;
        arena->spares = chunk;
    }
    arena->next = NULL;
    arena->room = 0;
}

void arena_free(Arena *arena) {
    arena_reset(arena);
    take_spare(arena, SIZE_MAX);
}
