// A query that a tasklet only looks at.
#pragma once

#include "component/host.h"
#include "db/db.h"

// Runs it with the host's values in a read-only transaction of its own. `connection` may be NULL.
MUST_CHECK bool query_look(const char *source, const char *connection, const Host *host, Arena *arena, Rows *rows,
                           Dialect *dialect, Error *error);
