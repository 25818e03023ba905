/* Seeded random numbers for property tests and generators: the same on every machine. */
#ifndef TPROF_TESTS_RANDOM_H
#define TPROF_TESTS_RANDOM_H

#include <stdint.h>

/* A number in [0, bound), which advances *seed. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * bound >> 32);
}

#endif
