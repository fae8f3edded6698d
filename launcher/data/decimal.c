#include "data/decimal.h"

#include "data/put.h"
#include "data/shortest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TEN_POWERS(first)                                                                                              \
    (first), (first)*10, (first)*100, (first)*1000, (first)*10000, (first)*100000, (first)*1000000, (first)*10000000,  \
        (first)*100000000
#define BILLION ((Int128)1000000000)
#define TEN_TO_36 (BILLION * BILLION * BILLION * BILLION)

const Int128 decimal_powers[DECIMAL_DIGITS + 1] = {
    TEN_POWERS((Int128)1),
    TEN_POWERS(BILLION),
    TEN_POWERS(BILLION *BILLION),
    TEN_POWERS(BILLION *BILLION *BILLION),
    TEN_TO_36,
    TEN_TO_36 * 10,
    TEN_TO_36 * 100,
};

#define TOO_GREAT ((Unsigned128)decimal_powers[DECIMAL_DIGITS])

// A magnitude of 256 bits, which holds the product of any two decimals.
typedef struct {
    Unsigned128 high;
    Unsigned128 low;
} Wide;

static Wide wide_product(Unsigned128 a, Unsigned128 b) {
    Unsigned128 a_low = (uint64_t)a, a_high = a >> 64, b_low = (uint64_t)b, b_high = b >> 64;
    // Neither factor has its top bit, so this sum cannot carry.
    Unsigned128 middle = a_low * b_high + a_high * b_low;
    Unsigned128 low = a_low * b_low + (middle << 64);
    return (Wide){a_high * b_high + (middle >> 64) + (low < (middle << 64)), low};
}

static int wide_compare(Wide a, Wide b) {
    return a.high != b.high ? (a.high > b.high) - (a.high < b.high) : (a.low > b.low) - (a.low < b.low);
}

// Leaves the quotient in `wide` and returns the remainder. The divisor is below 2^127.
static Unsigned128 wide_divide(Wide *wide, Unsigned128 divisor) {
    if (!wide->high) {
        Unsigned128 dividend = wide->low;
        wide->low /= divisor;
        return dividend - wide->low * divisor;
    }
    Unsigned128 rest = wide->high % divisor;
    wide->high /= divisor;
    int step = divisor >> 64 ? 1 : 64;
    for (int done = 0; done < 128; done += step) {
        rest = rest << step | wide->low >> (128 - step);
        Unsigned128 digit = step == 1 ? rest >= divisor : rest / divisor;
        wide->low = wide->low << step | digit;
        rest -= digit * divisor;
    }
    return rest;
}

static Wide magnitude_at(const Value *value, int scale) {
    return wide_product(decimal_magnitude(value->units), (Unsigned128)decimal_powers[scale - value->scale]);
}

// Gives up zeros at the end of the fraction for as long as there are too many digits.
static bool narrow(Wide magnitude, bool negative, int scale, Value *out) {
    for (; magnitude.high || magnitude.low >= TOO_GREAT || scale > DECIMAL_DIGITS; scale--)
        if (scale == 0 || wide_divide(&magnitude, 10))
            return false;
    decimal_set(out, negative ? -(Int128)magnitude.low : (Int128)magnitude.low, scale);
    return true;
}

bool decimal_add_long(const Value *a, const Value *b, bool subtract, Value *out) {
    int scale = GREATER(a->scale, b->scale);
    Wide left = magnitude_at(a, scale), right = magnitude_at(b, scale);
    bool left_negative = a->units < 0, right_negative = (b->units < 0) != subtract;
    if (left_negative == right_negative) {
        Unsigned128 low = left.low + right.low;
        return narrow((Wide){left.high + right.high + (low < left.low), low}, left_negative, scale, out);
    }
    bool left_wins = wide_compare(left, right) >= 0;
    Wide greater = left_wins ? left : right, lesser = left_wins ? right : left;
    Wide difference = {greater.high - lesser.high - (greater.low < lesser.low), greater.low - lesser.low};
    return narrow(difference, left_wins ? left_negative : right_negative, scale, out);
}

bool decimal_multiply_long(const Value *a, const Value *b, Value *out) {
    return narrow(wide_product(decimal_magnitude(a->units), decimal_magnitude(b->units)),
                  (a->units < 0) != (b->units < 0), a->scale + b->scale, out);
}

int decimal_compare_long(const Value *a, const Value *b) {
    if ((a->units < 0) != (b->units < 0))
        return a->units < 0 ? -1 : 1;
    int scale = GREATER(a->scale, b->scale);
    int order = wide_compare(magnitude_at(a, scale), magnitude_at(b, scale));
    return a->units < 0 ? -order : order;
}

bool decimal_round_long(const Value *value, int64_t scale, Rounding rounding, Value *out) {
    bool negative = value->units < 0;
    if (scale >= value->scale) {
        int kept = (int)LESSER(scale, DECIMAL_DIGITS);
        return narrow(magnitude_at(value, kept), negative, kept, out);
    }
    Unsigned128 whole = 0, rest = decimal_magnitude(value->units);
    bool half = false;
    if (scale >= value->scale - DECIMAL_DIGITS) {
        Unsigned128 divisor = (Unsigned128)decimal_powers[value->scale - scale];
        whole = rest / divisor;
        rest -= whole * divisor;
        half = rest >= divisor / 2;
    }
    whole += rounding == ROUND_HALF_AWAY ? half : rest && rounding == (negative ? ROUND_DOWN : ROUND_UP);
    int zeros = scale >= 0 ? 0 : (int)-GREATER(scale, -DECIMAL_DIGITS);
    return narrow(wide_product(whole, (Unsigned128)decimal_powers[zeros]), negative, (int)GREATER(scale, 0), out);
}

int decimal_digit_count(Unsigned128 magnitude) {
    uint64_t high = (uint64_t)(magnitude >> 64);
    int bits = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)magnitude | 1);
    int count = bits * 1233 >> 12;
    return count + (magnitude >= (Unsigned128)decimal_powers[count]);
}

// PostgreSQL keeps digits in groups of four around the point. This is the first group that is not 0, and its place.
static int leading_group(const Value *value, int *weight) {
    Unsigned128 magnitude = decimal_magnitude(value->units);
    *weight = magnitude ? (decimal_digit_count(magnitude) - value->scale - 1) >> 2 : 0;
    int below = *weight * 4 + value->scale;
    if (below <= 0)
        return (int)magnitude * (int)decimal_powers[-below];
    if (decimal_is_short(value) && below <= 18)
        return (int)((uint64_t)magnitude / (uint64_t)decimal_powers[below]);
    return (int)(magnitude / (Unsigned128)decimal_powers[below]);
}

// Enough for sixteen significant digits, by PostgreSQL's estimate of the quotient.
static int quotient_scale(const Value *a, const Value *b) {
    int a_weight, b_weight;
    bool smaller = leading_group(a, &a_weight) <= leading_group(b, &b_weight);
    return GREATER(16 - 4 * (a_weight - b_weight - smaller), GREATER(a->scale, b->scale));
}

bool decimal_divide(const Value *a, const Value *b, Value *out) {
    int scale = quotient_scale(a, b), shift = scale - a->scale + b->scale;
    Unsigned128 divisor = decimal_magnitude(b->units), rest = decimal_magnitude(a->units);
    Wide quotient = {0, 0};
    // Long division, with as many digits a step as a Wide holds. An exact quotient may end early.
    do {
        int step = LESSER(shift, DECIMAL_DIGITS);
        if (quotient.high || quotient.low >= TOO_GREAT)
            break;
        Wide digits = wide_product(rest, (Unsigned128)decimal_powers[step]);
        rest = wide_divide(&digits, divisor);
        shift -= step;
        quotient = wide_product(quotient.low, (Unsigned128)decimal_powers[step]);
        Unsigned128 low = quotient.low + digits.low + (!shift && rest >= divisor - rest);
        quotient = (Wide){quotient.high + digits.high + (low < quotient.low), low};
    } while (shift);
    if (shift && (rest || shift > scale))
        return false;
    return narrow(quotient, (a->units < 0) != (b->units < 0), scale - shift, out);
}

// Divides magnitudes at their common scale, and returns the remainder.
static Unsigned128 divide_whole(const Value *a, const Value *b, Wide *quotient) {
    int scale = GREATER(a->scale, b->scale);
    Wide divisor = magnitude_at(b, scale);
    *quotient = magnitude_at(a, scale);
    if (wide_compare(*quotient, divisor) >= 0)
        return wide_divide(quotient, divisor.low);
    Unsigned128 rest = quotient->low;
    *quotient = (Wide){0, 0};
    return rest;
}

bool decimal_modulo(const Value *a, const Value *b, Value *out) {
    Wide quotient;
    return narrow((Wide){0, divide_whole(a, b, &quotient)}, a->units < 0, GREATER(a->scale, b->scale), out);
}

bool decimal_divide_whole(const Value *a, const Value *b, Value *out) {
    Wide quotient;
    divide_whole(a, b, &quotient);
    return narrow(quotient, (a->units < 0) != (b->units < 0), 0, out);
}

bool decimal_rescale(const Value *value, int scale, Value *out) {
    Wide magnitude = magnitude_at(value, GREATER(scale, value->scale));
    if (scale < value->scale && wide_divide(&magnitude, (Unsigned128)decimal_powers[value->scale - scale]))
        return false;
    return !magnitude.high && magnitude.low < TOO_GREAT && narrow(magnitude, value->units < 0, scale, out);
}

void decimal_trim(const Value *value, Value *out) {
    int scale = value->scale;
    if (decimal_is_short(value)) {
        int64_t units = (int64_t)value->units;
        for (; scale > 0 && units % 10 == 0; scale--)
            units /= 10;
        decimal_set(out, units, scale);
    } else {
        Int128 units = value->units;
        for (; scale > 0 && units % 10 == 0; scale--)
            units /= 10;
        decimal_set(out, units, scale);
    }
}

double decimal_to_double(const Value *value) {
    Unsigned128 magnitude = decimal_magnitude(value->units);
    if (magnitude >> 64 || value->scale > 18) {
        char text[PUT_MOST_BYTES];
        *put_decimal(text, value) = '\0';
        return strtod(text, NULL);
    }
    int64_t divisor = (int64_t)decimal_powers[value->scale];
    if (magnitude >> 53 == 0)
        return (double)(int64_t)value->units / (double)divisor;
    // The quotient has more bits than a double, and its lowest stands for the remainder, so it is rounded only once.
    Wide quotient = {0, magnitude << 64};
    bool inexact = wide_divide(&quotient, (Unsigned128)divisor) != 0;
    return (double)(quotient.low | inexact) * (value->units < 0 ? -0x1p-64 : 0x1p-64);
}

bool decimal_from_digits(Unsigned128 digits, int64_t exponent, bool negative, Value *out) {
    if (!digits)
        exponent = LESSER(GREATER(exponent, -DECIMAL_DIGITS), 0);
    if (exponent > DECIMAL_DIGITS || exponent < -2 * DECIMAL_DIGITS)
        return false;
    return narrow(wide_product(digits, (Unsigned128)decimal_powers[GREATER(exponent, 0)]), negative,
                  (int)GREATER(-exponent, 0), out);
}

bool decimal_from_double(double real, Value *out) {
    if (!isfinite(real))
        return false;
    Shortest shortest = shortest_digits(real);
    if (shortest.digits >= (uint64_t)decimal_powers[15]) {
        // Rounding the shortest digits again could differ from rounding the double.
        char text[32];
        snprintf(text, sizeof text, "%.14e", fabs(real));
        text[1] = text[0];
        shortest = (Shortest){strtoull(text + 1, NULL, 10), (int)strtol(strchr(text, 'e') + 1, NULL, 10) - 14};
        for (; shortest.digits % 10 == 0; shortest.exponent++)
            shortest.digits /= 10;
    }
    return decimal_from_digits(shortest.digits, shortest.exponent, real < 0, out);
}
