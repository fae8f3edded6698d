#include "db/postgres/repeats.h"

#include <stdlib.h>
#include <xxhash.h>

static uint64_t hash_key(Indexes key, RowSet rows, size_t index) {
    uint64_t hash = 0;
    for (size_t i = 0; i < key.count; i++) {
        Text field = row_set_field(rows, index, key.items[i]);
        hash = XXH3_64bits_withSeed(field.bytes, field.length, hash);
    }
    return hash;
}

static bool same_key(Indexes key, RowSet rows, size_t a, size_t b) {
    for (size_t i = 0; i < key.count; i++)
        if (!text_equal(row_set_field(rows, a, key.items[i]), row_set_field(rows, b, key.items[i])))
            return false;
    return true;
}

const Repeat *repeats_find(const PostgresLoader *loader, RowSet rows, Arena *arena) {
    Indexes key = loader->plan->key;
    size_t slots = 2;
    while (slots < 2 * rows.count)
        slots *= 2;
    uint32_t *latest = memset(arena_take(arena, slots * sizeof *latest), 0xFF, slots * sizeof *latest);
    Repeat *repeats = arena_take(arena, rows.count * sizeof *repeats);
    for (uint32_t row = 0; row < rows.count; row++) {
        size_t slot = hash_key(key, rows, row) & (slots - 1);
        while (latest[slot] != REPEAT_NONE && !same_key(key, rows, latest[slot], row))
            slot = (slot + 1) & (slots - 1);
        repeats[row] = (Repeat){latest[slot], REPEAT_NONE};
        if (latest[slot] != REPEAT_NONE)
            repeats[latest[slot]].next = row;
        latest[slot] = row;
    }
    return repeats;
}

typedef struct {
    uint64_t start; // Of the first field of its key.
    uint32_t row;
} SortItem;

typedef struct {
    Indexes key;
    RowSet all;
} SortContext;

static int compare_keys(const void *left, const void *right, void *given) {
    const SortItem *a = left, *b = right;
    const SortContext *context = given;
    int order = (a->start > b->start) - (a->start < b->start);
    for (size_t i = 0; !order && i < context->key.count; i++) {
        Text x = row_set_field(context->all, a->row, context->key.items[i]);
        Text y = row_set_field(context->all, b->row, context->key.items[i]);
        order = memcmp(x.bytes + BINARY_FIELD_HEADER, y.bytes + BINARY_FIELD_HEADER,
                       LESSER(x.length, y.length) - BINARY_FIELD_HEADER);
        order = order ? order : (x.length > y.length) - (x.length < y.length);
    }
    return order;
}

void rows_sort_by_key(const PostgresLoader *loader, const Payload *payload, uint32_t *rows, size_t count,
                      Arena *arena) {
    SortContext context = {loader->plan->key, {.payload = payload}};
    SortItem *items = arena_take(arena, count * sizeof *items);
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        Text field = row_set_field(context.all, rows[i], context.key.items[0]);
        char start[sizeof items->start] = {0};
        memcpy(start, field.bytes + BINARY_FIELD_HEADER, LESSER(field.length - BINARY_FIELD_HEADER, sizeof start));
        items[i] = (SortItem){binary_get64(start), rows[i]};
        sorted = sorted && (!i || compare_keys(&items[i - 1], &items[i], &context) < 0);
    }
    if (sorted)
        return;
    qsort_r(items, count, sizeof *items, compare_keys, &context);
    for (size_t i = 0; i < count; i++)
        rows[i] = items[i].row;
}
