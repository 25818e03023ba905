/*
 * Remembers which stack the start of a folded line stands for. Lines mostly begin like earlier
 * ones, and hashing that start is several times quicker than following it frame by frame.
 */
#ifndef TPROF_IMPORT_FOLDED_PREFIX_CACHE_H
#define TPROF_IMPORT_FOLDED_PREFIX_CACHE_H

#include "base/array.h"
#include "base/span.h"
#include "model/ids.h"

/* The text is known only by its 64-bit hash. */
struct prefix {
    uint64_t hash;
    stack_id stack;
    uint32_t depth;
};

/* A semicolon at which a prefix ends. */
struct prefix_mark {
    const char *end;
    uint64_t hash;
};

struct prefix_marks {
    struct prefix_mark *items;
    uint32_t count, capacity;
    const char *line; /* whose they are, if they were found ahead */
};

/* A cache, which may forget. A zeroed one is empty. */
struct prefix_cache {
    struct prefix *slots;
    size_t slot_count, stored;
    struct prefix_marks marks, ahead;
    uint32_t next_mark;
};

/*
 * Call it before each line, with the bytes after that line that are already at hand. The next
 * line's slots then come from memory while this one is being read.
 */
void prefix_cache_look_ahead(struct prefix_cache *cache, struct span following);

/* Begins a line: removes the longest start that is known, which may be the empty stack. */
struct prefix prefix_cache_take(struct prefix_cache *cache, struct span *line);

/* Offers the stack that the line's frames up to `end` make. Offers must come in order. */
static inline void prefix_cache_offer(struct prefix_cache *cache, const char *end, stack_id stack,
                                      uint32_t depth)
{
    if (cache->next_mark == cache->marks.count || cache->marks.items[cache->next_mark].end != end)
        return;
    const uint64_t hash = cache->marks.items[cache->next_mark++].hash;
    cache->slots[hash & (cache->slot_count - 1)] = (struct prefix){hash, stack, depth};
    cache->stored++;
}

void prefix_cache_free(struct prefix_cache *cache);

#endif
