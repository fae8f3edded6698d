// A window on one file, which knows the offset, line and digest of what has been taken from it.
#pragma once

#include "io/place.h"

// A zeroed one is closed. It may be opened again and again, and keeps its memory until file_input_free.
typedef struct {
    const char *name;
    Source *source;
    Buffer window;
    size_t start;    // Of the bytes that are not taken yet.
    bool ended;      // The window holds all that is left.
    Error failure;   // Why the window cannot grow, unless its kind is ERROR_NONE.
    uint64_t offset; // Of `start` in the file, after any byte order mark.
    uint64_t line;   // There, counted from 1.

    struct XXH3_state_s *hash;
    uint64_t hashed;
    char line_end[2]; // The last that was taken, which is not hashed yet.
    size_t line_end_length;
} FileInput;

// Passes over a UTF-8 byte order mark. `name` must outlive the use.
MUST_CHECK bool file_input_open(FileInput *input, const char *name, const PlaceAccess *access, Error *error);
void file_input_close(FileInput *input);
void file_input_free(FileInput *input);

// The bytes that are not taken yet, which may be read PADDING past their end. Valid until the next fill or take.
INLINE Text file_input_text(const FileInput *input) {
    return (Text){input->window.bytes + input->start, input->window.length - input->start};
}

// Reads until the text has `wanted` bytes, or the file ends or fails. A failure waits in `failure`, so that the caller
// can use what came before it.
Text file_input_fill(FileInput *input, size_t wanted);

// The next `size` bytes, or fewer if the file ends or is damaged there; `*at_end` says whether it ends with them. What
// a format learns from a sample must not depend on a passing fault, so that is an error here.
MUST_CHECK bool file_input_sample(FileInput *input, size_t size, Text *sample, bool *at_end, Error *error);

// False, with that failure, if there is one.
MUST_CHECK bool file_input_sound(const FileInput *input, Error *error);

// Moves past some bytes, which end `lines` lines. An empty buffer `into` receives them, unless it is NULL.
void file_input_take(FileInput *input, size_t length, uint64_t lines, Buffer *into);

// Moves forward to an offset. The bytes on the way do not count towards the digest.
MUST_CHECK bool file_input_skip(FileInput *input, uint64_t offset, uint64_t line, Error *error);

// Of what was taken, without its last line end: a last line stays the same when more lines are added after it.
uint64_t file_input_digest(const FileInput *input);

// Of the whole file, once all of it is taken.
uint64_t file_input_final_digest(FileInput *input);

// The same for a file that is not open.
MUST_CHECK bool file_digest(const char *name, const PlaceAccess *access, uint64_t *digest, Error *error);

// ERROR_DATA, naming what the file is, if it starts as a workbook, an archive or UTF-16 does.
MUST_CHECK bool file_input_check_kind(FileInput *input, bool allow_utf16, Error *error);

// Puts "file:line: " before the error's message. Always false.
bool file_blame(const char *file, uint64_t line, Error *error);
