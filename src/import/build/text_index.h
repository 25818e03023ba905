/*
 * What each distinct text of a file has become, such as a frame. A text is known by its 64-bit hash
 * alone, so that one that comes again is neither read nor compared, and may be hashed on another
 * thread. A zeroed index is empty.
 */
#ifndef TPROF_IMPORT_BUILD_TEXT_INDEX_H
#define TPROF_IMPORT_BUILD_TEXT_INDEX_H

#include "base/hash.h"
#include "base/span.h"

struct text_slot {
    uint64_t hash;
    uint32_t value_after; /* the value plus one, so that zero is free */
};

struct text_index {
    struct text_slot *slots;
    size_t mask, count;
};

/* Texts with different seeds are different. With zero, the low half is the string pool's. */
static inline uint64_t text_index_hash(struct span text, uint64_t seed)
{
    return hash_text(text.data, text.length) ^ seed * 0x9e3779b97f4a7c15U;
}

/* The value, or NO_INDEX. */
static inline uint32_t text_index_get(const struct text_index *index, uint64_t hash)
{
    for (size_t at = hash; index->slots; at++) {
        const struct text_slot *slot = &index->slots[at & index->mask];
        if (slot->hash == hash || slot->value_after == 0)
            return slot->value_after - 1;
    }
    return NO_INDEX;
}

/* Starts fetching what text_index_get will need. */
static inline void text_index_prefetch(const struct text_index *index, uint64_t hash)
{
    if (index->slots)
        memory_prefetch(&index->slots[hash & index->mask]);
}

/* The hash must be new. Gives the value back. */
uint32_t text_index_add(struct text_index *index, uint64_t hash, uint32_t value);

void text_index_free(struct text_index *index);

#endif
