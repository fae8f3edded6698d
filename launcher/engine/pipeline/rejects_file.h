// The file that `skip: {rejects: PATH}` names. It is a copy of what the database keeps, so it is always written whole.
#pragma once

#include "component/host.h"

typedef struct {
    Connection *connection;
    Strings checkpoints;
} RejectSource;

// Writes the rejects of these checkpoints as JSON Lines, unless `place` is NULL. With none it makes no file, but
// empties an old one.
MUST_CHECK bool rejects_file_write(const Host *host, const char *place, const RejectSource *sources, size_t count,
                                   Error *error);
