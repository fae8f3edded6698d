// A source's rows, in order: that of the key if there is one.
//
// A large table is read in slices, on several sessions that share a snapshot. Only the first slice is being fetched;
// meanwhile the servers' processes work ahead on the next ones, as far as the sockets' buffers reach. So they run in
// parallel without a thread or a queue on this side.
#pragma once

#include "tasks/readers/database/extent.h"

typedef struct {
    const Source *source;
    const json_t *extent;
    const char *list; // The columns to select.
    const char *key;  // The key's columns, or NULL.
    RowFormat format;
} StreamPlan;

enum {
    STREAM_MOST_SESSIONS = 8
};

// Start from {.plan = plan}.
typedef struct {
    const StreamPlan *plan;
    Db *running[STREAM_MOST_SESSIONS]; // In the order of their slices.
    size_t running_count;
    Db *idle[STREAM_MOST_SESSIONS]; // In their transactions.
    size_t idle_count;
    size_t most_running; // 0 until the stream has begun.
    bool unhurried;      // See BlockLimit.
    const char *snapshot;
    Slices slices;    // Of a table without a key.
    uint64_t started; // Slices.
    bool all_started;
    json_t *after; // The key after which the next slice starts, as stored values, or NULL.
    uint64_t rows; // These two are what has been fetched, and size the slices of a key.
    uint64_t bytes;
    Arena arena;
} Stream;

// The select of all the rows, in any order.
MUST_CHECK bool stream_statement(const StreamPlan *plan, Arena *arena, Statement *statement, Error *error);

// Appends rows as scan_fetch does. It stops short of the limit only at the end.
MUST_CHECK bool stream_fetch(Stream *stream, FetchLimit limit, Buffer *out, Fetched *fetched, Error *error);

// Releases the sessions. The stream can then start again, from `after` if that is set.
void stream_reset(Stream *stream);
