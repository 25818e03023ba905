/* A map from 64-bit keys to indexes. A zeroed map is empty; entries are in order of arrival. */
#ifndef TPROF_BASE_MAP_H
#define TPROF_BASE_MAP_H

#include "base/hash.h"

struct map_entry {
    uint64_t key;
    uint32_t value;
};

struct map {
    ARRAY(struct map_entry) entries;
    struct hash_index index;
};

/* The key's value, or NO_INDEX. */
uint32_t map_get(const struct map *map, uint64_t key);

/* Where the key's value is kept until the next change; it holds NO_INDEX if the key is new. */
uint32_t *map_slot(struct map *map, uint64_t key);

void map_free(struct map *map);

#endif
