/* Numbers and runs of bytes in binary files. Each is removed from *bytes if it is all there. */
#ifndef TPROF_IMPORT_IO_BINARY_H
#define TPROF_IMPORT_IO_BINARY_H

#include "base/span.h"

enum byte_order { LEAST_FIRST, MOST_FIRST };

static inline bool binary_take_bytes(struct span *bytes, uint64_t size, struct span *taken)
{
    if (size > bytes->length)
        return false;
    *taken = span_take_head(bytes, size);
    return true;
}

/* An unsigned number of up to eight bytes. */
static inline bool binary_take_number(struct span *bytes, size_t size, enum byte_order order,
                                      uint64_t *value)
{
    struct span digits;

    if (!binary_take_bytes(bytes, size, &digits))
        return false;
    *value = 0;
    for (size_t i = 0; i < size; i++)
        *value = *value << 8 | (uint8_t)digits.data[order == MOST_FIRST ? i : size - 1 - i];
    return true;
}

/* Such a number where it lies; zero past the end. */
static inline uint64_t binary_number_at(struct span bytes, size_t offset, size_t size,
                                        enum byte_order order)
{
    uint64_t value = 0;

    bytes = span_skip(bytes, offset);
    binary_take_number(&bytes, size, order, &value);
    return value;
}

#endif
