#include "base/array.h"

#include <string.h>
#include <sys/param.h>

void *array_grow(void *items, uint32_t *capacity, size_t wanted, size_t size)
{
    const size_t most = NO_INDEX - 1;

    if (wanted > most)
        memory_exhausted();
    const size_t doubled = MAX((size_t)*capacity * 2, 8);
    *capacity = (uint32_t)MIN(MAX(wanted, doubled), most);
    return memory_resize(items, *capacity, size);
}

void array_zero_tail(void *items, uint32_t *count, size_t wanted, size_t size)
{
    if (wanted <= *count)
        return;
    memset((char *)items + *count * size, 0, (wanted - *count) * size);
    *count = (uint32_t)wanted;
}

void array_sort(void *items, size_t count, size_t size,
                int (*compare)(const void *, const void *, void *), const void *context)
{
    if (count > 1)
        qsort_r(items, count, size, compare, (void *)context);
}
