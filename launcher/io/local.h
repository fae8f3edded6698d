// What the two halves of the local kind of place share.
#pragma once

#include "io/kind.h"

MUST_CHECK bool local_create(const char *place, const PlaceAccess *access, const char *token, Output **output,
                             Error *error);

// Makes the folders that are missing above a path.
MUST_CHECK bool local_make_parents(const char *path, Error *error);

// Makes the path's entry in its folder durable.
MUST_CHECK bool local_sync_parent(const char *path, Error *error);
