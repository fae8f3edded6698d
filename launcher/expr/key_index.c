#include "expr/key_index.h"

#include "base/memory.h"
#include "data/compare.h"

#include <stdlib.h>

typedef struct KeySlot {
    uint32_t hash;
    uint32_t place; // The key's number plus one; 0 in an empty slot.
} KeySlot;

static uint32_t hash_key(const KeyIndex *index, const Value *key) {
    uint64_t hash = 0;
    for (size_t i = 0; i < index->width; i++)
        hash = value_hash(index->kinds[i], &key[i], hash);
    return (uint32_t)(hash ^ hash >> 32);
}

static bool holds(const KeyIndex *index, KeySlot slot, const Value *key) {
    const Value *kept = BUFFER_ITEMS(&index->keys, Value) + (slot.place - 1) * index->width;
    for (size_t i = 0; i < index->width; i++)
        if (value_compare(index->kinds[i], &kept[i], &key[i]) != 0)
            return false;
    return true;
}

// The key's slot, or the empty one where it belongs. Without a key, always the latter.
static KeySlot *find_slot(const KeyIndex *index, uint32_t hash, const Value *key) {
    for (size_t at = hash;; at++) {
        KeySlot *slot = &index->slots[at & (index->capacity - 1)];
        if (!slot->place || (key && slot->hash == hash && holds(index, *slot, key)))
            return slot;
    }
}

static void grow(KeyIndex *index) {
    KeySlot *old = index->slots;
    size_t old_capacity = index->capacity;
    index->capacity = GREATER(2 * old_capacity, 64);
    index->slots = memory_allocate(index->capacity * sizeof *old);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].place)
            *find_slot(index, old[i].hash, NULL) = old[i];
    free(old);
}

uint32_t key_index_find(const KeyIndex *index, const Value *key) {
    return index->count ? find_slot(index, hash_key(index, key), key)->place - 1 : KEY_ABSENT;
}

uint32_t key_index_add(KeyIndex *index, const Value *key, Arena *arena) {
    if (2 * (size_t)index->count >= index->capacity)
        grow(index);
    uint32_t hash = hash_key(index, key);
    KeySlot *slot = find_slot(index, hash, key);
    if (!slot->place) {
        for (size_t i = 0; i < index->width; i++) {
            Value copy = value_copy((Type){.kind = index->kinds[i]}, key[i], arena);
            BUFFER_PUSH(&index->keys, copy);
        }
        *slot = (KeySlot){hash, ++index->count};
    }
    return slot->place - 1;
}

size_t key_index_size(const KeyIndex *index) {
    return index->keys.length + index->capacity * sizeof(KeySlot);
}

void key_index_free(void *object) {
    KeyIndex *index = object;
    buffer_free(&index->keys);
    free(index->slots);
    *index = (KeyIndex){.kinds = index->kinds, .width = index->width};
}
