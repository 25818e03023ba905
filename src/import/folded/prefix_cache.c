#include "import/folded/prefix_cache.h"

enum { FIRST_SLOT_COUNT = 1024 };

static void grow(struct prefix_cache *cache)
{
    struct prefix *const old = cache->slots;
    const size_t old_count = old ? cache->mask + 1 : 0;

    cache->mask = (old ? 4 * old_count : FIRST_SLOT_COUNT) - 1;
    cache->slots = memory_slots(cache->mask + 1, sizeof *old);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].stack != EMPTY_STACK)
            cache->slots[old[i].hash & cache->mask] = old[i];
    free(old);
}

void prefix_cache_put(struct prefix_cache *cache, uint64_t hash, stack_id stack)
{
    if (cache->stored++ >= 2 * cache->mask)
        grow(cache);
    cache->slots[hash & cache->mask] = (struct prefix){hash, stack};
}

void prefix_cache_free(struct prefix_cache *cache)
{
    free(cache->slots);
}
