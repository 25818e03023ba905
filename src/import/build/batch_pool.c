#include "import/build/batch_pool.h"

#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BATCH = 64 };

void batch_pool_init(struct batch_pool *batch)
{
    *batch = (struct batch_pool){0};
    string_pool_init(&batch->pool);
}

void batch_pool_free(struct batch_pool *batch)
{
    string_pool_free(&batch->pool);
    ARRAY_FREE(&batch->upper_halves);
}

static string_id add(struct batch_pool *batch, struct span text, uint64_t hash)
{
    struct hash_probe probe = hash_probe(&batch->pool.index, (uint32_t)hash);
    struct index_list *halves = &batch->upper_halves;
    string_id id;

    if (hash_next(&probe, &id) && id < halves->count && halves->items[id] == hash >> 32)
        return id;
    id = string_pool_add(&batch->pool, text);
    ARRAY_EXTEND(halves, (size_t)id + 1);
    halves->items[id] = (uint32_t)(hash >> 32);
    return id;
}

static void add_batch(struct batch_pool *batch, const struct span *texts, size_t count,
                      string_id *ids)
{
    const struct hash_index *index = &batch->pool.index;
    uint64_t hashes[BATCH];

    for (size_t i = 0; i < count; i++) {
        hashes[i] = XXH3_64bits(texts[i].data, texts[i].length);
        if (index->slots)
            __builtin_prefetch(&index->slots[hashes[i] & index->mask]);
    }
    for (size_t i = 0; i < count; i++)
        ids[i] = add(batch, texts[i], hashes[i]);
}

void batch_pool_add_all(struct batch_pool *batch, const struct span *texts, size_t count,
                        string_id *ids)
{
    for (size_t done = 0; done < count; done += BATCH)
        add_batch(batch, texts + done, MIN(count - done, BATCH), ids + done);
}
