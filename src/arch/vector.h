/* Tests sixteen bytes at once, where a loop over them would end at a place that nobody can predict.
 */
#ifndef TPROF_ARCH_VECTOR_H
#define TPROF_ARCH_VECTOR_H

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { VECTOR_BYTES = 16 };

typedef uint8_t byte_vector __attribute__((vector_size(VECTOR_BYTES)));

static inline byte_vector vector_load(const char *bytes)
{
    byte_vector vector;

    memcpy(&vector, bytes, sizeof vector);
    return vector;
}

/* The result of a comparison, with the first byte's in the lowest bit. */
static inline uint32_t vector_bits(byte_vector matches)
{
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)matches);
#else
    typedef uint64_t halves __attribute__((vector_size(VECTOR_BYTES)));
    const byte_vector bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const uint64_t ones = UINT64_C(0x0101010101010101); /* sums a word's bytes in its highest */
    const halves marks = (halves)(matches & bits);

    return (uint32_t)(marks[0] * ones >> 56 | marks[1] * ones >> 56 << 8);
#endif
}

static inline uint32_t vector_hex_digits(byte_vector bytes)
{
    return vector_bits((byte_vector)((byte_vector)(bytes - '0') < 10) |
                       (byte_vector)((byte_vector)((bytes | 0x20) - 'a') < 6));
}

#endif
