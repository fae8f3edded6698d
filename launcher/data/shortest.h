// The fewest decimal digits that stand for a double.
#pragma once

#include "base/base.h"

// digits * 10^exponent. The digits do not end in 0, unless they are 0.
typedef struct {
    uint64_t digits;
    int exponent;
} Shortest;

// Of a finite double's magnitude. As in PostgreSQL, they never lie exactly halfway between two doubles.
Shortest shortest_digits(double real);
