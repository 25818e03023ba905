/*
 * Sorting by a list of keys, each a number or a text, without comparing items. An item is asked
 * for a key only while others tie with it, so this suits long tables and names that lie all over
 * memory. Items that tie in every key keep their order.
 */
#ifndef TPROF_BASE_RADIX_SORT_H
#define TPROF_BASE_RADIX_SORT_H

#include "base/array.h"
#include "base/span.h"

/* The lower goes first. Make it with one of the functions below. */
struct sort_key {
    const char *text; /* NULL for a number */
    uint64_t number;  /* or the text's length */
};

struct sort_order {
    /* Key 0 decides first. A key is of the same kind in every item. */
    struct sort_key (*key_of)(const void *item, unsigned key, const void *context);
    unsigned key_count;
    const void *context;
};

static inline struct sort_key sort_ascending(int64_t number)
{
    return (struct sort_key){NULL, (uint64_t)number ^ (uint64_t)INT64_MIN};
}

static inline struct sort_key sort_descending(int64_t number)
{
    return sort_ascending(~number);
}

/* The bits of a double are in its own order, but for the negative ones. */
static inline struct sort_key sort_descending_real(double number)
{
    int64_t bits;

    memcpy(&bits, &number, sizeof bits);
    return sort_descending(bits < 0 ? INT64_MIN - bits : bits);
}

/* In the order of strcmp. The text holds no NUL. */
static inline struct sort_key sort_text(struct span text)
{
    return (struct sort_key){text.data, text.length};
}

/* The last argument points to the order. */
#define RADIX_SORT(array, ...) RADIX_SORT_FIRST(array, (array)->count, __VA_ARGS__)

/* Only the first `wanted` are then sorted, and the others follow in their old order. */
#define RADIX_SORT_FIRST(array, wanted, ...) \
    radix_sort((array)->items, (array)->count, sizeof *(array)->items, wanted, __VA_ARGS__)

void radix_sort(void *items, uint32_t count, size_t size, uint32_t wanted,
                const struct sort_order *order);

#endif
