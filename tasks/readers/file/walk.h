// Goes through one file of a list in cuts of whole records.
#pragma once

#include "tasks/readers/file/format.h"
#include "tasks/readers/file/list.h"

typedef struct {
    const FileSettings *settings;
    const FileFormat *format;
    void *state;
    PlaceAccess access;
    FileInput input;
    uint64_t records; // Cut from the file, or its range, so far.
    uint64_t most;    // Records in the range.
    Error damage;     // Found after the last block's records, unless its kind is ERROR_NONE.
    Arena arena;
} FileWalk;

// The walk ends with the host's arena, or earlier with file_walk_free.
MUST_CHECK bool file_walk_create(const FileFormat *format, const void *settings, const Host *host, FileWalk **walk,
                                 Error *error);
void file_walk_free(void *object);

// Goes to the first record of a file, or of its range. Updates a range's digest if the file was mended.
MUST_CHECK bool file_walk_start(FileWalk *walk, ListedFile *file, size_t index, Error *error);

// Fills the block's bytes, records, first line and state. It has no records only at the end of the file.
MUST_CHECK bool file_walk_next(FileWalk *walk, BlockLimit limit, Block *block, Error *error);

// Cuts records and throws them away: `limit.records` of them, or one block if `limit.exact` is not set. Fewer at the
// end.
MUST_CHECK bool file_walk_pass(FileWalk *walk, BlockLimit limit, Error *error);

// Passes all that is left.
MUST_CHECK bool file_walk_pass_all(FileWalk *walk, Error *error);

// Whether it is known already that the next block will have no records.
bool file_walk_exhausted(const FileWalk *walk);
