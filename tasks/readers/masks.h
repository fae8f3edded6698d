// Turns 64 bytes into 64 bits, the first byte the lowest. A scanner is written once, as an inline function of a
// MaskSet, and compiled into one function for each set.
#pragma once

#include "base/text.h"

#include <endian.h>

typedef struct {
    uint64_t (*equal)(const char *bytes, char wanted);
    uint64_t (*parity)(uint64_t bits); // Each bit says whether an odd number are set up to and including it.
    uint32_t (*first)(uint64_t bits);  // As mask_first, and anything if no bit is set.
} MaskSet;

INLINE unsigned mask_count(uint64_t bits) {
    return (unsigned)__builtin_popcountll(bits);
}

// These two need a bit that is set.
INLINE size_t mask_first(uint64_t bits) {
    return (size_t)__builtin_ctzll(bits);
}

INLINE size_t mask_last(uint64_t bits) {
    return 63 - (size_t)__builtin_clzll(bits);
}

INLINE size_t mask_first_or_any(uint64_t bits) {
    return mask_first(bits | UINT64_C(1) << 63);
}

// The bits of the first `count` bytes.
INLINE uint64_t mask_below(size_t count) {
    return LIKELY(count >= 64) ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline uint64_t mask_equal_portable(const char *bytes, char wanted) {
    const uint64_t low_bits = UINT64_C(0x7F7F7F7F7F7F7F7F), pattern = UINT64_C(0x0101010101010101) * (uint8_t)wanted;
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t word;
        memcpy(&word, bytes + i, sizeof word);
        word = le64toh(word) ^ pattern;
        uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits);
        bits |= (zeros * UINT64_C(0x0002040810204081)) >> 56 << i;
    }
    return bits;
}

static inline uint64_t mask_parity_portable(uint64_t bits) {
    for (unsigned shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

static inline uint32_t mask_first_portable(uint64_t bits) {
    return (uint32_t)mask_first_or_any(bits);
}

#define MASKS_PORTABLE ((MaskSet){mask_equal_portable, mask_parity_portable, mask_first_portable})
#define MASKS_PORTABLE_FUNCTION __attribute__((flatten))

#ifdef __x86_64__
#include <immintrin.h>

#define MASKS_TARGET __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,pclmul")))

MASKS_TARGET static inline uint64_t mask_equal_vector(const char *bytes, char wanted) {
    __m256i pattern = _mm256_set1_epi8(wanted);
    __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)bytes), pattern);
    __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(bytes + 32)), pattern);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
}

MASKS_TARGET static inline uint64_t mask_parity_vector(uint64_t bits) {
    return (uint64_t)_mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0));
}

MASKS_TARGET static inline uint32_t mask_first_vector(uint64_t bits) {
    return (uint32_t)_tzcnt_u64(bits);
}

#define MASKS_VECTOR ((MaskSet){mask_equal_vector, mask_parity_vector, mask_first_vector})
#define MASKS_VECTOR_FUNCTION MASKS_TARGET __attribute__((flatten))

INLINE bool masks_have_vectors(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul");
}
#else
#define MASKS_VECTOR MASKS_PORTABLE
#define MASKS_VECTOR_FUNCTION MASKS_PORTABLE_FUNCTION

INLINE bool masks_have_vectors(void) {
    return false;
}
#endif
