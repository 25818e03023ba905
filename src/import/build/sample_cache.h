/*
 * Adds up the samples of a trace that share a stack, a thread and a context, where only totals are
 * wanted. A trace keeps returning to the same few stacks, so a small cache merges most of them, and
 * takes no time to search. A merged sample starts with the first, and is as long as all together,
 * so the caller widens the profile's span of time itself.
 */
#ifndef TPROF_IMPORT_BUILD_SAMPLE_CACHE_H
#define TPROF_IMPORT_BUILD_SAMPLE_CACHE_H

#include "model/profile.h"

enum { SAMPLE_CACHE_MOST_SLOTS = 1 << 13 };

/* A zeroed cache is empty. */
struct sample_cache {
    struct sample *slots; /* free where the length is zero */
    uint32_t size;
    uint64_t misses;
};

/* A call and its callees are mostly neighbours in the trie, and stay so here. */
static inline struct sample *sample_cache_slot(const struct sample_cache *cache,
                                               const struct sample *sample)
{
    const uint32_t hash = sample->stack + hash_number(hash_pair(sample->thread, sample->context));

    return &cache->slots[hash & (cache->size - 1)];
}

static inline void sample_cache_prefetch(const struct sample_cache *cache,
                                         const struct sample *sample)
{
    if (cache->slots)
        memory_prefetch(sample_cache_slot(cache, sample));
}

void sample_cache_grow(struct sample_cache *cache);

/*
 * Takes in a sample that has a length. True if another had to make room: that is then in *sample,
 * for the caller to add to the profile.
 */
static inline bool sample_cache_swap(struct sample_cache *cache, struct sample *sample)
{
    if (cache->size < SAMPLE_CACHE_MOST_SLOTS && cache->misses >= cache->size / 4)
        sample_cache_grow(cache);

    struct sample *slot = sample_cache_slot(cache, sample);
    if (slot->length > 0 && slot->stack == sample->stack && slot->thread == sample->thread &&
        slot->context == sample->context && sample->length <= INT64_MAX - slot->length) {
        slot->length += sample->length;
        return false;
    }

    const struct sample evicted = *slot;
    *slot = (struct sample){sample->start,  sample->length,  sample->stack,
                            sample->thread, sample->context, sample->observations};
    *sample = evicted;
    cache->misses++;
    return evicted.length > 0;
}

/* At the end, gives each sample that is left. */
bool sample_cache_drain(struct sample_cache *cache, struct sample *sample);

void sample_cache_free(struct sample_cache *cache);

#endif
