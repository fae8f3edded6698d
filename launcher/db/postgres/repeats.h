// Rows of an upsert that have the same key, byte for byte.
#pragma once

#include "db/postgres/loader.h"

#define REPEAT_NONE UINT32_MAX

// The places, within the set, of a row's nearest neighbours with its key.
typedef struct {
    uint32_t previous;
    uint32_t next;
} Repeat;

// Whether a row from this place on already has the key.
INLINE bool repeats_since(Repeat repeat, size_t place) {
    return repeat.previous != REPEAT_NONE && repeat.previous >= place;
}

// Puts rows of the payload in an order of their keys: the same for every block, and for most types the index's.
void rows_sort_by_key(const PostgresLoader *loader, const Payload *payload, uint32_t *rows, size_t count, Arena *arena);

// One for each of the rows.
const Repeat *repeats_find(const PostgresLoader *loader, RowSet rows, Arena *arena);
