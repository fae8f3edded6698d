// Raffaello Giulietti's Schubfach method: scale the double and its two midpoints by a power of ten that leaves at most
// one multiple of ten between them, then choose among four neighbouring integers.
#include "data/shortest.h"

#include "data/decimal.h"

#include <pthread.h>

enum {
    LEAST_POWER = -292,
    MOST_POWER = 324,
    LIMBS = 20
};

// The first 128 bits of each power of ten, rounded up.
static Unsigned128 powers[MOST_POWER - LEAST_POWER + 1];
static pthread_once_t powers_once = PTHREAD_ONCE_INIT;

// `limbs` has its lowest first, and more than two in use.
static Unsigned128 leading_bits(const uint64_t *limbs) {
    int top = LIMBS - 1;
    while (!limbs[top])
        top--;
    int shift = __builtin_clzll(limbs[top]);
    Unsigned128 below = (Unsigned128)limbs[top - 2] << shift;
    bool inexact = (uint64_t)below != 0;
    for (int i = 0; i < top - 2; i++)
        inexact |= limbs[i] != 0;
    return (((Unsigned128)limbs[top] << 64 | limbs[top - 1]) << shift | below >> 64) + inexact;
}

// A power of five has the same leading bits as that power of ten.
static void compute_powers(void) {
    uint64_t rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = 1};
    for (int power = 0; power <= MOST_POWER; power++) {
        powers[power - LEAST_POWER] = leading_bits(rising);
        if (-power >= LEAST_POWER)
            powers[-power - LEAST_POWER] = leading_bits(falling);
        Unsigned128 carry = 0, rest = 0;
        for (int low = 0, high = LIMBS - 1; low < LIMBS; low++, high--) {
            carry = (Unsigned128)rising[low] * 5 + (carry >> 64);
            rising[low] = (uint64_t)carry;
            rest = rest << 64 | falling[high];
            falling[high] = (uint64_t)(rest / 5);
            rest %= 5;
        }
    }
}

// The product's top 64 bits, made odd if it has a fraction.
static uint64_t scale_by(Unsigned128 power, uint64_t factor) {
    Unsigned128 product = (power >> 64) * factor + ((Unsigned128)(uint64_t)power * factor >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

// All three are in quarters; the bounds are the outermost that still read back as the double.
static uint64_t choose_digits(uint64_t lower, uint64_t middle, uint64_t upper) {
    uint64_t below = middle / 4, tens = below / 10 * 10;
    if (tens && (lower <= 4 * tens) != (4 * tens + 40 <= upper))
        return lower <= 4 * tens ? tens : tens + 10;
    if ((lower <= 4 * below) != (4 * below + 4 <= upper))
        return lower <= 4 * below ? below : below + 1;
    return below + (middle % 4 + below % 2 > 2);
}

Shortest shortest_digits(double real) {
    if (real == 0)
        return (Shortest){0, 0};
    pthread_once(&powers_once, compute_powers);
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    uint64_t fraction = bits & ((UINT64_C(1) << 52) - 1);
    int biased = (int)(bits >> 52 & 0x7FF);
    uint64_t quarters = 4 * (fraction | (uint64_t)(biased != 0) << 52);
    int binary = GREATER(biased, 1) - 1075;
    bool nearer_below = !fraction && biased > 1;

    // The constants are log10(2), log10(4/3) and log2(10) in fixed point.
    int exponent = (binary * 1262611 - (nearer_below ? 524031 : 0)) >> 22;
    int shift = binary + ((-exponent * 1741647) >> 19) + 1;
    Unsigned128 power = powers[-exponent - LEAST_POWER];
    uint64_t digits = choose_digits(scale_by(power, (quarters - 2 + nearer_below) << shift) + 1,
                                    scale_by(power, quarters << shift), scale_by(power, (quarters + 2) << shift) - 1);
    for (; digits % 10000 == 0; exponent += 4)
        digits /= 10000;
    for (; digits % 10 == 0; exponent++)
        digits /= 10;
    return (Shortest){digits, exponent};
}
