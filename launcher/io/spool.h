// Bytes set aside on disk. All spools share one nameless temporary file, so they cost no descriptor each and a kill
// leaves nothing behind.
#pragma once

#include "base/buffer.h"
#include "io/stream.h"

#include <sys/types.h>

// Zeroed, it is empty and ready. `place` is what the bytes are for.
typedef struct {
    Buffer extents;
    int64_t size;
} Spool;

// Start from {.spool = spool}.
typedef struct {
    const Spool *spool;
    size_t extent;
    size_t offset;
} SpoolCursor;

// As read(2).
ssize_t spool_read(SpoolCursor *cursor, char *bytes, size_t capacity);

MUST_CHECK bool spool_write(Spool *spool, Text bytes, const char *place, Error *error);
MUST_CHECK bool spool_replay(const Spool *spool, Output *output, const char *place, Error *error);
void spool_free(Spool *spool);
