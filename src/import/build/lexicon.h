/*
 * Numbers the spellings of a stack's frames, all at once, so that their lookups wait for memory
 * side by side. A spelling that was met before is known by its 64-bit hash, without being read.
 */
#ifndef TPROF_IMPORT_BUILD_LEXICON_H
#define TPROF_IMPORT_BUILD_LEXICON_H

#include "base/string_pool.h"

struct lexicon {
    struct string_pool pool;
    struct index_list upper_halves; /* of the hashes, by string; the pool's index has the lower */
};

void lexicon_init(struct lexicon *lexicon);
void lexicon_free(struct lexicon *lexicon);

/* Stores what string_pool_add would give for each text, in their order. */
void lexicon_add_all(struct lexicon *lexicon, const struct span *texts, size_t count,
                     string_id *ids);

#endif
