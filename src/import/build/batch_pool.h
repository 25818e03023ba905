/*
 * Numbers the spellings of a stack's frames, all at once, so that their lookups wait for memory
 * side by side. A spelling that was met before is known by its 64-bit hash, without being read.
 */
#ifndef TPROF_IMPORT_BUILD_BATCH_POOL_H
#define TPROF_IMPORT_BUILD_BATCH_POOL_H

#include "base/string_pool.h"

struct batch_pool {
    struct string_pool pool;
    struct index_list upper_halves; /* of the hashes, by string; the pool's index has the lower */
};

void batch_pool_init(struct batch_pool *batch);
void batch_pool_free(struct batch_pool *batch);

/* Stores what string_pool_add would give for each text, in their order. */
void batch_pool_add_all(struct batch_pool *batch, const struct span *texts, size_t count,
                        string_id *ids);

#endif
