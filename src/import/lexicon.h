/*
 * Numbers the spellings of a stack's frames, all at once. One lookup waits for memory three times
 * over; done side by side, the lookups of a stack share those waits.
 */
#ifndef TPROF_IMPORT_LEXICON_H
#define TPROF_IMPORT_LEXICON_H

#include "base/string_pool.h"

/* Stores what string_pool_add would give for each text, in their order. */
void lexicon_add_all(struct string_pool *pool, const struct span *texts, size_t count,
                     string_id *ids);

#endif
