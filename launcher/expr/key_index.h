// Numbers distinct keys in the order of their first adding, and finds them again. A key is some values, none null.
#pragma once

#include "data/value.h"

#define KEY_ABSENT UINT32_MAX

// Start from {.kinds, .width}. Threads may find keys at once while none is added.
typedef struct {
    const TypeKind *kinds;
    size_t width;
    uint32_t count;
    Buffer keys;
    struct KeySlot *slots;
    size_t capacity;
} KeyIndex;

// The key's number, or KEY_ABSENT.
uint32_t key_index_find(const KeyIndex *index, const Value *key);

// The key's number, which is the old `count` if it is new. The text of a new key is copied into the arena.
uint32_t key_index_add(KeyIndex *index, const Value *key, Arena *arena);

// The memory that it holds, without the keys' text.
size_t key_index_size(const KeyIndex *index);

// Empties a KeyIndex. Fits arena_defer.
void key_index_free(void *object);
