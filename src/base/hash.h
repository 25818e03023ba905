/*
 * An index from hashes to the rows of a table that the caller keeps. A zeroed index is empty.
 *
 *     struct hash_probe probe = hash_probe(&index, hash);
 *     for (uint32_t row; hash_next(&probe, &row);)
 *         if (equal(&rows[row], key))
 *             return row;
 *     hash_insert(&index, hash, new_row);
 */
#ifndef TPROF_BASE_HASH_H
#define TPROF_BASE_HASH_H

#include "base/array.h"

#include <stdbool.h>

struct hash_slot {
    uint32_t hash;
    uint32_t row_after; /* the row plus one, so that zero is free */
};

struct hash_index {
    struct hash_slot *slots;
    uint32_t mask, count;
};

struct hash_probe {
    const struct hash_index *index;
    uint32_t hash, position;
};

uint32_t hash_bytes(const void *bytes, size_t length);

/* For names, which it hashes more quickly. */
uint64_t hash_text(const char *text, size_t length);

static inline uint32_t hash_number(uint64_t number)
{
    number = (number ^ (number >> 32)) * 0x9e3779b97f4a7c15U;
    return (uint32_t)(((number ^ (number >> 29)) * 0xbf58476d1ce4e5b9U) >> 32);
}

/* Two indexes as one key. */
static inline uint64_t hash_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline struct hash_probe hash_probe(const struct hash_index *index, uint32_t hash)
{
    return (struct hash_probe){index, hash, hash};
}

static inline void hash_prefetch(const struct hash_index *index, uint32_t hash)
{
    if (index->slots)
        memory_prefetch(&index->slots[hash & index->mask]);
}

static inline bool hash_next(struct hash_probe *probe, uint32_t *row)
{
    if (!probe->index->slots)
        return false;
    for (;;) {
        const struct hash_slot slot = probe->index->slots[probe->position++ & probe->index->mask];
        if (slot.row_after == 0)
            return false;
        if (slot.hash == probe->hash) {
            *row = slot.row_after - 1;
            return true;
        }
    }
}

void hash_insert(struct hash_index *index, uint32_t hash, uint32_t row);
void hash_free(struct hash_index *index);

/*
 * The row of `array` whose bytes equal *row, appended if it is new. The row's type must have no
 * padding, and *row must not be in the array.
 */
#define HASH_INTERN(index, array, row) \
    (ARRAY_RESERVE(array, (size_t)(array)->count + 1), \
     hash_intern(index, (array)->items, &(array)->count, row, sizeof *(array)->items))

uint32_t hash_intern(struct hash_index *index, void *rows, uint32_t *count, const void *row,
                     size_t size);

#endif
