// Stands in for Criterion, so that the fuzzers can use the helpers of the unit tests. A failed assertion aborts.
#pragma once

#include "tests/fuzz/fuzz.h"

#define cr_assert_fail(...) fuzz_fail(__VA_ARGS__)
#define cr_assert_eq(a, b, ...) REQUIRE((a) == (b), "%s", #a " differs from " #b)
#define cr_assert_not_null(pointer, ...) REQUIRE((pointer) != NULL, "%s", #pointer " is null")
