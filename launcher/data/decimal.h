// Exact arithmetic on decimals, with PostgreSQL's result scales.
//
// A decimal has at most DECIMAL_DIGITS digits and as many after its point. A call that is false would have needed
// more, even without the zeros that end a fraction. No argument is null; `out` may be an argument.
#pragma once

#include "data/value.h"

typedef unsigned __int128 Unsigned128;

// 10^0 to 10^DECIMAL_DIGITS.
extern const Int128 decimal_powers[DECIMAL_DIGITS + 1];

typedef enum {
    ROUND_HALF_AWAY, // round
    ROUND_TO_ZERO,   // trunc
    ROUND_DOWN,      // floor
    ROUND_UP,        // ceil
} Rounding;

INLINE void decimal_set(Value *out, Int128 units, int scale) {
    out->units = units;
    out->scale = (uint8_t)scale;
    out->null = false;
}

INLINE bool decimal_is_short(const Value *value) {
    return value->units == (int64_t)value->units;
}

INLINE Unsigned128 decimal_magnitude(Int128 units) {
    return (Unsigned128)(units < 0 ? -units : units);
}

// The general forms behind the inline calls below.
MUST_CHECK bool decimal_add_long(const Value *a, const Value *b, bool subtract, Value *out);
MUST_CHECK bool decimal_multiply_long(const Value *a, const Value *b, Value *out);
MUST_CHECK bool decimal_round_long(const Value *value, int64_t scale, Rounding rounding, Value *out);
int decimal_compare_long(const Value *a, const Value *b);

// Both at the greater scale, if each is then sure to be below 10^37.
INLINE bool decimal_align_short(const Value *a, const Value *b, Int128 *left, Int128 *right, int *scale) {
    *scale = GREATER(a->scale, b->scale);
    if (UNLIKELY(!decimal_is_short(a) || !decimal_is_short(b) || *scale > 18))
        return false;
    *left = (Int128)(int64_t)a->units * (int64_t)decimal_powers[*scale - a->scale];
    *right = (Int128)(int64_t)b->units * (int64_t)decimal_powers[*scale - b->scale];
    return true;
}

MUST_CHECK INLINE bool decimal_add(const Value *a, const Value *b, Value *out) {
    Int128 left, right;
    int scale;
    if (!decimal_align_short(a, b, &left, &right, &scale))
        return decimal_add_long(a, b, false, out);
    decimal_set(out, left + right, scale);
    return true;
}

MUST_CHECK INLINE bool decimal_subtract(const Value *a, const Value *b, Value *out) {
    Int128 left, right;
    int scale;
    if (!decimal_align_short(a, b, &left, &right, &scale))
        return decimal_add_long(a, b, true, out);
    decimal_set(out, left - right, scale);
    return true;
}

MUST_CHECK INLINE bool decimal_multiply(const Value *a, const Value *b, Value *out) {
    int scale = a->scale + b->scale;
    if (UNLIKELY(!decimal_is_short(a) || !decimal_is_short(b) || scale > DECIMAL_DIGITS))
        return decimal_multiply_long(a, b, out);
    decimal_set(out, (Int128)(int64_t)a->units * (int64_t)b->units, scale);
    return true;
}

// Below, at or above zero as `a` is less than, equal to or greater than `b`.
INLINE int decimal_compare(const Value *a, const Value *b) {
    Int128 left, right;
    int scale;
    if (!decimal_align_short(a, b, &left, &right, &scale))
        return decimal_compare_long(a, b);
    return (left > right) - (left < right);
}

// To `scale` digits after the point, which may be more than it has, or negative as in round(1234, -2).
MUST_CHECK INLINE bool decimal_round(const Value *value, int64_t scale, Rounding rounding, Value *out) {
    if (UNLIKELY(!decimal_is_short(value) || scale < 0 || scale > value->scale || value->scale > 18 ||
                 rounding > ROUND_TO_ZERO))
        return decimal_round_long(value, scale, rounding, out);
    uint64_t divisor = (uint64_t)decimal_powers[value->scale - scale];
    uint64_t half = rounding == ROUND_HALF_AWAY ? divisor / 2 : 0;
    Int128 rounded = ((uint64_t)decimal_magnitude(value->units) + half) / divisor;
    decimal_set(out, value->units < 0 ? -rounded : rounded, (int)scale);
    return true;
}

// In these three, `b` is not zero. They are PostgreSQL's a / b, a % b and div(a, b).
MUST_CHECK bool decimal_divide(const Value *a, const Value *b, Value *out);
MUST_CHECK bool decimal_modulo(const Value *a, const Value *b, Value *out);
MUST_CHECK bool decimal_divide_whole(const Value *a, const Value *b, Value *out);

// The same number at another scale, from 0 to DECIMAL_DIGITS. Also false if a digit other than 0 would be lost.
MUST_CHECK bool decimal_rescale(const Value *value, int scale, Value *out);

// The same number without the zeros that end its fraction.
void decimal_trim(const Value *value, Value *out);

// Whether it has at most `precision` digits.
INLINE bool decimal_fits(const Value *value, int precision) {
    return decimal_magnitude(value->units) < (Unsigned128)decimal_powers[precision];
}

// The nearest double.
double decimal_to_double(const Value *value);

// To 15 significant digits, as PostgreSQL's cast. Also false for NaN and the infinities.
MUST_CHECK bool decimal_from_double(double real, Value *out);

// digits * 10^exponent. `digits` is below 10^DECIMAL_DIGITS.
MUST_CHECK bool decimal_from_digits(Unsigned128 digits, int64_t exponent, bool negative, Value *out);

// Zero has none.
int decimal_digit_count(Unsigned128 magnitude);
