#include "data/quick_groups.h"

#include "data/lanes.h"

#ifdef __x86_64__
#include <immintrin.h>

// Each half of a vector serves one number. Its digits end in the last byte, and its mark goes to the first.
typedef struct {
    __m256i sources;  // Of each byte, counted from the text's end.
    __m256i expected; // The bits that the mark differs from '0' in.
    __m256i highest;
} Arrangement;

LANES_WIDE INLINE Arrangement arrangement_of(NumberForm form) {
    const __m256i back =
        _mm256_broadcastsi128_si256(_mm_set_epi8(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16));
    const __m256i first = _mm256_set_epi64x(0, form.places ? 0xFF : 0, 0, form.places ? 0xFF : 0);
    __m256i whole = _mm256_cmpgt_epi8(back, _mm256_set1_epi8((char)(form.places ? form.places : INT8_MAX)));
    return (Arrangement){
        _mm256_blendv_epi8(_mm256_sub_epi8(back, whole), _mm256_set1_epi8((char)(form.places + 1)), first),
        _mm256_and_si256(first, _mm256_set1_epi8((char)(form.mark ^ '0'))),
        _mm256_andnot_si256(first, _mm256_set1_epi8(9)),
    };
}

// Two numbers as groups of four digits. `lengths` has that of each in all the bytes of its half.
LANES_WIDE INLINE __m256i read_pair(const Arrangement *arrangement, const char *low, const char *high, __m256i lengths,
                                    __m256i *minus, __m256i *faults) {
    __m256i text = _mm256_loadu2_m128i((const void *)high, (const void *)low);
    *minus = _mm256_and_si256(_mm256_cmpeq_epi8(text, _mm256_set1_epi8('-')), _mm256_set_epi64x(0, 0xFF, 0, 0xFF));
    __m256i digits = _mm256_andnot_si256(*minus, _mm256_xor_si256(text, _mm256_set1_epi8('0')));
    // A source before the text's start is negative, and gives a zero.
    digits = _mm256_shuffle_epi8(digits, _mm256_sub_epi8(lengths, arrangement->sources));
    digits = _mm256_xor_si256(digits, arrangement->expected);
    *faults = _mm256_or_si256(*faults, _mm256_subs_epu8(digits, arrangement->highest));
    return _mm256_madd_epi16(_mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10)),
                             _mm256_set1_epi32(1 << 16 | 100));
}

LANES_WIDE static size_t read_groups(NumberForm form, const Value *in, Value *out, size_t row, size_t count) {
    const Arrangement arrangement = arrangement_of(form);
    const __m256i halves = _mm256_set_m128i(_mm_set1_epi8(1), _mm_setzero_si128()), zero = _mm256_setzero_si256();
    char nought[QUICK_GROUP_LENGTH]; // Stands in for a null.
    memset(nought, '0', sizeof nought);
    nought[0] = (char)(form.places ? form.mark : '0');
    for (; row + QUICK_GROUP <= count; row += QUICK_GROUP) {
        const char *texts[QUICK_GROUP];
        size_t spread = 0, packed = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < QUICK_GROUP; i++) {
            Text text = in[row + i].text;
            size_t length = in[row + i].null ? form.places + 1 : text.length;
            texts[i] = in[row + i].null ? nought : text.bytes;
            spread |= length - 1;
            packed |= length << 8 * i;
        }
        if (spread >= QUICK_GROUP_LENGTH)
            break;
        __m256i lengths = _mm256_set1_epi32((int)packed), faults = zero, front_minus, back_minus;
        __m256i front =
            read_pair(&arrangement, texts[0], texts[1], _mm256_shuffle_epi8(lengths, halves), &front_minus, &faults);
        __m256i back = read_pair(&arrangement, texts[2], texts[3],
                                 _mm256_shuffle_epi8(_mm256_srli_epi32(lengths, 16), halves), &back_minus, &faults);
        __m256i eights = _mm256_madd_epi16(_mm256_packus_epi32(front, back), _mm256_set1_epi32(1 << 16 | 10000));
        __m256i numbers =
            _mm256_add_epi64(_mm256_mul_epu32(eights, _mm256_set1_epi64x(100000000)), _mm256_srli_epi64(eights, 32));
        __m256i signs = _mm256_cmpgt_epi64(_mm256_unpacklo_epi64(front_minus, back_minus), zero);
        faults = _mm256_or_si256(faults, _mm256_cmpgt_epi64(numbers, _mm256_set1_epi64x(form.most)));
        // A minus alone would pass for zero.
        faults = _mm256_or_si256(faults, _mm256_and_si256(signs, _mm256_cmpeq_epi64(numbers, zero)));
        if (!_mm256_testz_si256(faults, faults))
            break;
        numbers = _mm256_sub_epi64(_mm256_xor_si256(numbers, signs), signs);
        _mm256_storeu2_m128i((void *)&out[row + 1].units, (void *)&out[row].units,
                             _mm256_unpacklo_epi64(numbers, signs));
        _mm256_storeu2_m128i((void *)&out[row + 3].units, (void *)&out[row + 2].units,
                             _mm256_unpackhi_epi64(numbers, signs));
#pragma GCC unroll 4
        for (size_t i = 0; i < QUICK_GROUP; i++) {
            out[row + i].scale = form.scale;
            out[row + i].null = in[row + i].null;
        }
    }
    return row;
}

size_t quick_groups(NumberForm form, const Value *in, Value *out, size_t row, size_t count) {
    return form.places < QUICK_GROUP_LENGTH && lanes_can_be_wide() ? read_groups(form, in, out, row, count) : row;
}
#else
size_t quick_groups(UNUSED NumberForm form, UNUSED const Value *in, UNUSED Value *out, size_t row,
                    UNUSED size_t count) {
    return row;
}
#endif
