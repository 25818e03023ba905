#include "import/lexicon.h"

#include <sys/param.h>

enum { BATCH = 64 };

static void add_batch(struct string_pool *pool, const struct span *texts, size_t count,
                      string_id *ids)
{
    const struct hash_index *index = &pool->index;
    uint32_t hashes[BATCH];

    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_bytes(texts[i].data, texts[i].length);
        if (index->slots)
            __builtin_prefetch(&index->slots[hashes[i] & index->mask]);
    }
    for (size_t i = 0; i < count; i++) {
        struct hash_probe probe = hash_probe(index, hashes[i]);
        if (!hash_next(&probe, &ids[i]))
            ids[i] = EMPTY_STRING;
        __builtin_prefetch(&pool->strings.items[ids[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(pool->strings.items[ids[i]].data);
        __builtin_prefetch(span_end(pool->strings.items[ids[i]]));
    }
    for (size_t i = 0; i < count; i++)
        if (!span_equal(pool->strings.items[ids[i]], texts[i]))
            ids[i] = string_pool_add(pool, texts[i]);
}

void lexicon_add_all(struct string_pool *pool, const struct span *texts, size_t count,
                     string_id *ids)
{
    for (size_t done = 0; done < count; done += BATCH)
        add_batch(pool, texts + done, MIN(count - done, BATCH), ids + done);
}
