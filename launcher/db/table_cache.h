// Remembers what the catalog says of tables, for the partitions of a step, which all ask the same.
#pragma once

#include "db/table.h"

// Safe to use from any thread.
typedef struct TableCache TableCache;

// It ends with the arena, and so do the descriptions that it gives.
TableCache *table_cache_create(Arena *arena);

// As table_describe, which it is if `cache` is NULL. That a table is missing is not remembered.
MUST_CHECK bool table_cache_describe(TableCache *cache, Db *db, TableName name, Arena *arena, const Table **table,
                                     Error *error);
