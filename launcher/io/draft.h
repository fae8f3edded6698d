// The temporary names under which files are written.
#pragma once

#include "io/kind.h"

// A hidden name beside `place` that carries the token. Drafts that dead launches left for the same place are removed,
// as far as that is allowed; a folder is listed only once in a process.
const char *draft_begin(const PlaceKind *kind, const char *place, const PlaceAccess *access, const char *token,
                        Arena *arena);
