// Sixteen bytes at a time, in the vectors that every x86-64 and arm64 processor has.
#pragma once

#include "base/text.h"

#ifdef __x86_64__
#include <emmintrin.h>

// A function with this attribute uses vectors twice as wide, and is called only if the processor has them.
#define LANES_WIDE __attribute__((target("avx2")))
#define lanes_can_be_wide() __builtin_cpu_supports("avx2")
#else
#define LANES_WIDE
#define lanes_can_be_wide() false
#endif

typedef uint8_t Lanes __attribute__((vector_size(16)));
typedef int8_t LaneFlags __attribute__((vector_size(16))); // What comparing Lanes gives: 0 or -1 in each.
typedef uint16_t LanePairs __attribute__((vector_size(16)));
typedef uint64_t LaneWords __attribute__((vector_size(16)));

INLINE Lanes lanes_load(const void *bytes) {
    Lanes lanes;
    memcpy(&lanes, bytes, sizeof lanes);
    return lanes;
}

INLINE void lanes_store(void *bytes, Lanes lanes) {
    memcpy(bytes, &lanes, sizeof lanes);
}

// Picks sixteen of the lanes of `a`, numbered from 0, and of `b`, numbered from 16.
#ifdef __clang__
#define LANES_PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LANES_PICK(a, b, ...) __builtin_shuffle(a, b, (Lanes){__VA_ARGS__})
#endif

// A bit for each lane, the first lowest.
INLINE unsigned lanes_bits(LaneFlags flags) {
#ifdef __x86_64__
    return (unsigned)_mm_movemask_epi8((__m128i)flags);
#else
    LaneWords bits = (((LaneWords)flags & 0x8080808080808080) * 0x0002040810204081) >> 56;
    return (unsigned)(bits[0] | bits[1] << 8);
#endif
}

// Eight bytes, the first lowest.
INLINE uint64_t word_load(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

INLINE void word_store(void *bytes, uint64_t word) {
    memcpy(bytes, &word, sizeof word);
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
