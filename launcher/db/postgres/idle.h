// Rows of an upsert that need not be sent: a later row of the same key overwrites them, and nothing would refuse them.
// The server keeps each version of a row until the commit and passes them all at every look-up, so sending a key N
// times costs N squared.
#pragma once

#include "db/postgres/repeats.h"

typedef struct IdleRules IdleRules;

// NULL if every row must be sent. `used` are the values of the key and those that are updated, in ascending order.
const IdleRules *idle_prepare(const PostgresLoader *loader, Indexes used, bool in_order, Arena *arena);

// Sets `idle` for those of the rows, from all false. ERROR_DATA if one of them would have been refused.
MUST_CHECK bool idle_find(const IdleRules *rules, PostgresSession *session, RowSet rows, const Repeat *repeats,
                          bool *idle, Error *error);
