// Whole files through sources and sinks, for the tests of io/.
#pragma once

#include "io/place.h"
#include "tests/support/support.h"

extern const PlaceAccess plain_access;

// A path in the test's folder.
const char *path_of(const char *name);

// Reads in pieces of seeded sizes. On failure `*contents` is what came before the error.
bool read_place(const char *place, const PlaceAccess *access, Text *contents, Error *error);

// Writes in pieces of seeded sizes.
bool write_place(const char *place, const PlaceAccess *access, Text contents, Error *error);

// Asserts that the place holds exactly this.
void assert_holds(const char *place, const PlaceAccess *access, Text contents);

// What a pattern under the test's folder matches: the names below that folder, each followed by a space.
const char *listed(const char *pattern);

// Lines of seeded words, `size` bytes or a few more.
Text sample_contents(uint64_t seed, size_t size);
