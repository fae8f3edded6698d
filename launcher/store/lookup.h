// Queries by lists of ids, on tables that may be missing. Only code under store/ includes this.
//
// Spring's own tables have no index on a foreign key, so one query for many ids costs what a query for one does.
#pragma once

#include "store/runs.h"

// As store_query, but a missing table gives no rows.
MUST_CHECK bool lookup(Store *store, Statement query, Arena *arena, Rows *rows, Error *error);

// Adds the first column of the result, without nulls, to a Buffer of int64_t.
MUST_CHECK bool lookup_ids(Store *store, Statement query, Buffer *ids, Error *error);

// The SQL with the ids, of which there is at least one, in place of each {ids}.
const char *lookup_sql(const char *sql, const int64_t *ids, size_t count, Arena *arena);

// The same query for any number of ids, in rising order. It runs once for each thousand.
MUST_CHECK bool lookup_among(Store *store, const char *sql, const Buffer *ids, Arena *arena, Rows *rows, Error *error);

// Sorts a Buffer of int64_t and drops repeats.
void lookup_sort_ids(Buffer *ids);

// In a sorted one.
bool lookup_has_id(const Buffer *ids, int64_t id);

// These give 0 and the empty string for a null.
int64_t lookup_instant(const Rows *rows, size_t row, size_t column);
const char *lookup_string(const Value *value, Arena *arena);

INLINE int64_t lookup_number(const Value *value) {
    return value->null ? 0 : value->integer;
}

// Adds these executions or tasks to a Buffer of Run, by rising id. `ids` gets sorted.
MUST_CHECK bool lookup_executions(Store *store, Buffer *ids, Arena *arena, Buffer *runs, Error *error);
MUST_CHECK bool lookup_tasks(Store *store, Buffer *ids, Arena *arena, Buffer *runs, Error *error);
