// Finding the rejects of runs in the databases that they wrote to.
#pragma once

#include "cli/targets.h"
#include "commit/archive.h"

typedef struct {
    RejectSource source;
    Db *db;
} FoundRejects;

typedef struct {
    FoundRejects *items;
    size_t count;
    int64_t total; // Of their rejects.
} RejectSearch;

// `instances` are tokens. A database that is known under two URLs counts once.
MUST_CHECK bool reject_search(OpenTargets targets, Strings instances, Arena *arena, RejectSearch *search, Error *error);
