// Drives a reader of files as the engine does, and prints what it gives.
//
// A transcript starts with the fields' names. Then each record has a line, `LINE: value|value` with ~ for a null or
// `LINE! field: cause`; then come `filtered N` if any are, the values of `finish` but `files`, or `error: message`.
#pragma once

#include "component/reader.h"
#include "tests/support/support.h"

typedef struct {
    Arena arena;
    Host host;
    const ReaderClass *class;
    void *settings;
    Text inputs;
    void *reader; // NULL until it is open.
    ReaderTraits traits;
    Text receipt;
    Buffer transcript;
    Buffer positions; // Of Mark, one for each block.
    uint64_t records, filtered;
} Reading;

typedef struct {
    Text position;
    uint64_t records, filtered;
    size_t transcript;
} Mark;

// `options` is the YAML of a step's `read:`. Its paths start at test_folder(). This surveys, and opens nothing.
MUST_CHECK bool reading_prepare(Reading *reading, const char *options, Error *error);
MUST_CHECK bool reading_open(Reading *reading, Error *error);

// Reads one block.
MUST_CHECK bool reading_step(Reading *reading, BlockLimit limit, bool *last, Error *error);

// Reads the rest, and adds the ending to the transcript, which lasts as long as the test.
const char *reading_finish(Reading *reading, BlockLimit limit);
void reading_free(Reading *reading);

// The transcript of one pass.
const char *read_once(const char *options, BlockLimit limit);

// The same, having asserted that it and the positions are those of other block sizes and of resuming at any block.
const char *read_every_way(const char *options);

// The same for these limits, and about so many places to resume at.
const char *read_in_ways(const char *options, const BlockLimit *limits, size_t limit_count, size_t resumes);

// Writes the file `in` and reads it in every way. `format` names the reader, and `options` has its other keys.
const char *read_text(const char *format, const char *options, Text contents);

// In a pattern, * stands for any text within a line.
bool transcript_matches(const char *transcript, const char *pattern);

#define EXPECT_TRANSCRIPT(transcript, pattern)                                                                         \
    do {                                                                                                               \
        const char *got = transcript;                                                                                  \
        cr_expect(transcript_matches(got, pattern), "got:\n%s\nexpected:\n%s", got, pattern);                          \
    } while (0)

#define EXPECT_READ(format, options, contents, pattern)                                                                \
    EXPECT_TRANSCRIPT(read_text(format, options, TEXT(contents)), pattern)
