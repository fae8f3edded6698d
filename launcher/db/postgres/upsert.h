// Upserts. ON CONFLICT locks a row before it updates it and confirms one after it inserts it, which about doubles the
// server's work. So the rows whose keys exist are updated in one statement, and the rest are copied in. If another
// writer adds one of those keys in between, the copy fails like any refused row, and the engine sends the rows again.
//
// That changes the order of a block's rows. Where the order could show, they go through ON CONFLICT as they come,
// or, where that cannot be used, in stretches within which nothing moves.
#pragma once

#include "db/postgres/idle.h"

typedef struct Upsert {
    Indexes key;  // In ascending order.
    Indexes used; // The values of the key and those that are updated.
    // These two take an array for each of those, and their last place. They update the rows whose keys exist, and
    // return those keys' places.
    const char *find_each;
    const char *find_between; // Only for a key of one integer. Also takes its least and greatest value.
    const char *list_between; // Returns the keys that exist between those two.
    const char *look_up;      // As `find_each`, but takes only the key and updates nothing.
    const char *on_conflict;  // Takes an array for each value. NULL if it would fail for any row.
    bool in_order;            // A trigger or a second unique index can tell in which order rows come.
    bool numbers_rows;        // A counter shows the order in which rows are added.
    const IdleRules *idle;    // NULL if every row is sent.
} Upsert;

const Upsert *upsert_prepare(const PostgresLoader *loader, Arena *arena);

MUST_CHECK bool upsert_send(const PostgresLoader *loader, PostgresSession *session, RowSet rows, LoadRange *range,
                            Error *error);
