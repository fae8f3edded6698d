// What the Criterion suites share.
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <criterion/criterion.h>

// Asserts that a call succeeds; it fills the local variable `error`.
#define ASSERT_OK(call) cr_assert(call, "%s", error.message)

// Asserts that a call fails with this kind, and a message that holds `part`.
#define ASSERT_FAILS(call, error_kind, part)                                                                           \
    do {                                                                                                               \
        cr_assert_not(call);                                                                                           \
        cr_assert(error.kind == (error_kind) && strstr(error.message, part), "%d: %s", error.kind, error.message);     \
    } while (0)

// An arena that is freed when the test's process ends.
Arena *test_arena(void);

// An empty folder that is removed when the test's process ends.
const char *test_folder(void);

// Writes a file in that folder and returns its path.
const char *test_file(const char *name, Text contents);

// The URL of a new, empty database on the PostgreSQL server that `make test-unit` starts.
const char *test_postgres_url(void);

// The next number of a seeded sequence, below `bound`.
uint64_t test_random(uint64_t *state, uint64_t bound);
