#include "import/build/sample_cache.h"

enum { FEWEST_SLOTS = 16 };

/* Samples that had different slots still do. */
void sample_cache_grow(struct sample_cache *cache)
{
    const struct sample_cache old = *cache;

    cache->size = old.size ? 2 * old.size : FEWEST_SLOTS;
    cache->slots = memory_slots(cache->size, sizeof *cache->slots);
    for (uint32_t i = 0; i < old.size; i++)
        if (old.slots[i].length > 0)
            *sample_cache_slot(cache, &old.slots[i]) = old.slots[i];
    free(old.slots);
}

bool sample_cache_drain(struct sample_cache *cache, struct sample *sample)
{
    while (cache->size > 0)
        if ((*sample = cache->slots[--cache->size]).length > 0)
            return true;
    return false;
}

void sample_cache_free(struct sample_cache *cache)
{
    free(cache->slots);
}
