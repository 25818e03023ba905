#include "import/build/lexicon.h"

#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BATCH = 64 };

void lexicon_init(struct lexicon *lexicon)
{
    *lexicon = (struct lexicon){0};
    string_pool_init(&lexicon->pool);
}

void lexicon_free(struct lexicon *lexicon)
{
    string_pool_free(&lexicon->pool);
    ARRAY_FREE(&lexicon->upper_halves);
}

static string_id add(struct lexicon *lexicon, struct span text, uint64_t hash)
{
    struct hash_probe probe = hash_probe(&lexicon->pool.index, (uint32_t)hash);
    struct index_list *halves = &lexicon->upper_halves;
    string_id id;

    if (hash_next(&probe, &id) && id < halves->count && halves->items[id] == hash >> 32)
        return id;
    id = string_pool_add(&lexicon->pool, text);
    ARRAY_EXTEND(halves, (size_t)id + 1);
    halves->items[id] = (uint32_t)(hash >> 32);
    return id;
}

static void add_batch(struct lexicon *lexicon, const struct span *texts, size_t count,
                      string_id *ids)
{
    const struct hash_index *index = &lexicon->pool.index;
    uint64_t hashes[BATCH];

    for (size_t i = 0; i < count; i++) {
        hashes[i] = XXH3_64bits(texts[i].data, texts[i].length);
        if (index->slots)
            __builtin_prefetch(&index->slots[hashes[i] & index->mask]);
    }
    for (size_t i = 0; i < count; i++)
        ids[i] = add(lexicon, texts[i], hashes[i]);
}

void lexicon_add_all(struct lexicon *lexicon, const struct span *texts, size_t count,
                     string_id *ids)
{
    for (size_t done = 0; done < count; done += BATCH)
        add_batch(lexicon, texts + done, MIN(count - done, BATCH), ids + done);
}
