// The table or query that a lookup searches, and the rows of it that are at hand.
#pragma once

#include "component/host.h"
#include "db/scan.h"
#include "expr/key_index.h"

// Immutable once described. Each call holds a session only while it runs.
typedef struct {
    Connection *connection;
    const Zone *zone;
    Statement query;  // Selects the key's columns, then the wanted ones.
    RowFormat format; // Of that query.
    size_t key_width;
    const TypeKind *key_kinds;
} LookupSource;

// Rows by their key. Those with a null in it are left out.
typedef struct {
    KeyIndex index;
    Buffer values;   // For each key, the wanted columns of its first row.
    Buffer repeated; // Of bool: whether the key has further rows.
    size_t text_size;
    Arena *arena; // For the text.
} Found;

// Whether a lookup's argument is a query rather than a table's name.
bool lookup_source_is_query(const char *text);

// Learns all columns of a table or query. `source->query` then selects them all.
MUST_CHECK bool lookup_source_open(const char *text, const char *connection, const Host *host, LookupSource *source,
                                   Error *error);

// Selects only these of its columns, of which the first `key_width` are the key.
MUST_CHECK bool lookup_source_narrow(LookupSource *source, Indexes columns, size_t key_width, Arena *arena,
                                     Error *error);

Found found_create(const LookupSource *source, Arena *arena);
void found_free(Found *found);

// Reads every row. `*fits` is false if that was given up because they take more than `limit` bytes.
MUST_CHECK bool lookup_source_read_all(const LookupSource *source, size_t limit, Found *found, bool *fits,
                                       Error *error);

// How many keys one statement may ask for. SQLite nests each OR of a compound key, to a depth of 1000 at most.
INLINE size_t lookup_source_most_keys(const LookupSource *source) {
    return source->key_width > 1 ? 200 : BATCH_MOST_ROWS;
}

// Reads at least the rows that have these keys, of which there is one or more. Safe to call from several threads.
MUST_CHECK bool lookup_source_read_keys(const LookupSource *source, const KeyIndex *keys, Found *found, Error *error);
