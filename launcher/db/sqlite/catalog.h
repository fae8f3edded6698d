// What the SQLite driver keeps in Table.state.
#pragma once

#include "db/sqlite/types.h"

typedef struct {
    const Affinity *affinities; // Of each column.
    bool has_triggers;
    bool drops_conflicts; // A constraint says ON CONFLICT IGNORE or REPLACE.
    bool refers_to_itself;
} SqliteTable;
