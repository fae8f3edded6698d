// Streams over descriptors. A place must outlive the layer that is given its name.
#pragma once

#include "base/arena.h"
#include "io/stream.h"

// The launch's own descriptor that a name such as /dev/stdout or /dev/fd/3 stands for, `dash` for `-`; else -1.
int descriptor_named(const char *place, int dash);

// These take the descriptor over. The output has no temporary name: what is written shows at once.
Input *descriptor_input(int descriptor, const char *place);
Output *descriptor_output(int descriptor, const char *place);

// A descriptor for writing to what one of the launch's own leads to; -1 with errno on failure.
int descriptor_share(int descriptor);

MUST_CHECK bool descriptor_write(int descriptor, Text bytes, const char *place, Error *error);

// Fills the error from errno, with advice for a full disk or a closed pipe. Always false.
bool descriptor_write_failed(const char *place, Error *error);

// A nameless file in $TMPDIR, for reading and writing. `place` is what it is needed for.
MUST_CHECK bool descriptor_temporary(const char *place, int *descriptor, Error *error);

// For libraries that read keys from files only: the path of a private file in memory that holds the text and ends with
// the arena.
MUST_CHECK bool descriptor_memory_file(Text text, const char *what, Arena *arena, const char **path, Error *error);
