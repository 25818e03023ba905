#include "base/map.h"

static struct map_entry *find(const struct map *map, uint64_t key)
{
    struct hash_probe probe = hash_probe(&map->index, hash_number(key));

    for (uint32_t row; hash_next(&probe, &row);)
        if (map->entries.items[row].key == key)
            return &map->entries.items[row];
    return NULL;
}

uint32_t map_get(const struct map *map, uint64_t key)
{
    const struct map_entry *entry = find(map, key);

    return entry ? entry->value : NO_INDEX;
}

uint32_t *map_slot(struct map *map, uint64_t key)
{
    struct map_entry *entry = find(map, key);

    if (entry)
        return &entry->value;
    hash_insert(&map->index, hash_number(key), map->entries.count);
    ARRAY_PUSH(&map->entries, (struct map_entry){key, NO_INDEX});
    return &ARRAY_LAST(&map->entries).value;
}

void map_free(struct map *map)
{
    ARRAY_FREE(&map->entries);
    hash_free(&map->index);
}
