/* Searching arrays whose rows begin with a 64-bit start address, and are sorted by it. */
#ifndef TPROF_SYMBOLS_RANGES_H
#define TPROF_SYMBOLS_RANGES_H

#include "base/array.h"

/* How many rows start at or below the address. */
#define RANGES_UP_TO(array, address) \
    ranges_up_to((array)->items, (array)->count, sizeof *(array)->items, address)

#define RANGES_SORT(array) ARRAY_SORT(array, ranges_compare, NULL)

static inline uint32_t ranges_up_to(const void *rows, uint32_t count, size_t size, uint64_t address)
{
    uint32_t low = 0;

    while (low < count) {
        const uint32_t middle = low + (count - low) / 2;
        const void *row = (const char *)rows + middle * size;

        if (*(const uint64_t *)row <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static inline int ranges_compare(const void *a, const void *b, void *unused)
{
    (void)unused;
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

#endif
