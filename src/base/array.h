/* Growable arrays addressed by 32-bit index. A zeroed array is empty. */
#ifndef TPROF_BASE_ARRAY_H
#define TPROF_BASE_ARRAY_H

#include "base/memory.h"

#include <stdint.h>

#define NO_INDEX UINT32_MAX

#define ARRAY(type) \
    struct { \
        type *items; \
        uint32_t count, capacity; \
    }

/* The macros evaluate `array`, a pointer, more than once, and may move its items. */
#define ARRAY_RESERVE(array, wanted) \
    ((array)->items = \
         array_reserve((array)->items, &(array)->capacity, wanted, sizeof *(array)->items))

/* Appends a value, which must not read the same array. */
#define ARRAY_PUSH(array, ...) \
    (ARRAY_RESERVE(array, (size_t)(array)->count + 1), \
     (array)->items[(array)->count++] = (__VA_ARGS__))

/* Grows to at least `wanted` items, with zeroes. */
#define ARRAY_EXTEND(array, wanted) \
    (ARRAY_RESERVE(array, wanted), \
     array_zero_tail((array)->items, &(array)->count, wanted, sizeof *(array)->items))

#define ARRAY_LAST(array) ((array)->items[(array)->count - 1])

#define ARRAY_FREE(array) \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/* `compare` takes two items and the context, as for qsort_r. */
#define ARRAY_SORT(array, compare, context) \
    array_sort((array)->items, (array)->count, sizeof *(array)->items, compare, context)

/* Negative, zero or positive as a is below, equal to or above b. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct index_list {
    uint32_t *items;
    uint32_t count, capacity;
};

__attribute__((returns_nonnull)) void *array_grow(void *items, uint32_t *capacity, size_t wanted,
                                                  size_t size);
void array_zero_tail(void *items, uint32_t *count, size_t wanted, size_t size);
void array_sort(void *items, size_t count, size_t size,
                int (*compare)(const void *, const void *, void *), const void *context);

static inline void *array_reserve(void *items, uint32_t *capacity, size_t wanted, size_t size)
{
    return items && wanted <= *capacity ? items : array_grow(items, capacity, wanted, size);
}

#endif
