#include "db/table_cache.h"

#include "db/driver.h"

#include <pthread.h>

// Where each partition has a table of its own, remembering would only use up memory.
enum {
    MOST_TABLES = 16
};

typedef struct {
    const Connection *connection;
    const char *name;
    const Table *table;
    Arena arena;
} Entry;

struct TableCache {
    pthread_mutex_t lock;
    Entry entries[MOST_TABLES];
    size_t count;
};

static void destroy(void *object) {
    TableCache *cache = object;
    for (size_t i = 0; i < cache->count; i++)
        arena_free(&cache->entries[i].arena);
    pthread_mutex_destroy(&cache->lock);
}

TableCache *table_cache_create(Arena *arena) {
    TableCache *cache = ARENA_NEW(arena, TableCache);
    pthread_mutex_init(&cache->lock, NULL);
    arena_defer(arena, destroy, cache);
    return cache;
}

static const Table *find(const TableCache *cache, const Entry *wanted) {
    for (size_t i = 0; i < cache->count; i++)
        if (cache->entries[i].connection == wanted->connection && strcmp(cache->entries[i].name, wanted->name) == 0)
            return cache->entries[i].table;
    return NULL;
}

static void free_arena(void *arena) {
    arena_free(arena);
}

bool table_cache_describe(TableCache *cache, Db *db, TableName name, Arena *arena, const Table **table, Error *error) {
    if (!cache)
        return table_describe(db, name, arena, table, error);
    Entry *entry = ARENA_NEW(arena, Entry);
    arena_defer(arena, free_arena, &entry->arena);
    entry->connection = db->connection;
    entry->name = arena_format(&entry->arena, "%d%d %zu %.*s%s", name.schema_quoted, name.name_quoted,
                               text_of(name.schema).length, TEXT_ARGUMENTS(text_of(name.schema)), name.name);
    pthread_mutex_lock(&cache->lock);
    *table = find(cache, entry);
    pthread_mutex_unlock(&cache->lock);
    if (*table)
        return true;
    if (!table_describe(db, name, &entry->arena, table, error))
        return false;
    entry->table = *table;
    pthread_mutex_lock(&cache->lock);
    if (*table && cache->count < MOST_TABLES && !find(cache, entry)) {
        cache->entries[cache->count++] = *entry;
        entry->arena = (Arena){0};
    }
    pthread_mutex_unlock(&cache->lock);
    return true;
}
