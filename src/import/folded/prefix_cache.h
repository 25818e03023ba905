/*
 * Remembers which stack the first frames of a folded line stand for, by their hash. Lines mostly
 * begin like earlier ones, and one look here saves following those frames one by one through
 * memory. It may forget. A zeroed cache is empty.
 */
#ifndef TPROF_IMPORT_FOLDED_PREFIX_CACHE_H
#define TPROF_IMPORT_FOLDED_PREFIX_CACHE_H

#include "base/memory.h"
#include "model/ids.h"

struct prefix {
    uint64_t hash;
    stack_id stack; /* EMPTY_STACK in a free slot */
};

struct prefix_cache {
    struct prefix *slots;
    size_t mask, stored;
};

/* The stack, or EMPTY_STACK. */
static inline stack_id prefix_cache_get(const struct prefix_cache *cache, uint64_t hash)
{
    const struct prefix *slot = cache->slots ? &cache->slots[hash & cache->mask] : NULL;

    return slot && slot->hash == hash ? slot->stack : EMPTY_STACK;
}

static inline void prefix_cache_prefetch(const struct prefix_cache *cache, uint64_t hash)
{
    if (cache->slots)
        memory_prefetch(&cache->slots[hash & cache->mask]);
}

void prefix_cache_put(struct prefix_cache *cache, uint64_t hash, stack_id stack);
void prefix_cache_free(struct prefix_cache *cache);

#endif
