#include "base/hash.h"

#include <string.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint32_t hash_bytes(const void *bytes, size_t length)
{
    return (uint32_t)XXH3_64bits(bytes, length);
}

/* Apart, so that the usual case need not save registers. */
__attribute__((noinline)) static uint64_t hash_any_text(const char *text, size_t length)
{
    return XXH3_64bits(text, length);
}

/*
 * A branch on a name's length is often mispredicted. So the usual lengths are all hashed as four
 * parts, which overlap as far as they must.
 */
__attribute__((flatten)) uint64_t hash_text(const char *text, size_t length)
{
    enum { PART = 16, PARTS = 4 };
    char parts[PARTS][PART];

    if (length < PART || length > sizeof parts)
        return hash_any_text(text, length);
#pragma GCC unroll 4
    for (size_t i = 0; i < PARTS; i++)
        memcpy(parts[i], text + MIN(i * PART, length - PART), PART);
    return XXH3_64bits(parts, sizeof parts) + length * 0x9e3779b97f4a7c15U;
}

static void place(struct hash_index *index, struct hash_slot slot)
{
    uint32_t position = slot.hash;

    while (index->slots[position & index->mask].row_after)
        position++;
    index->slots[position & index->mask] = slot;
}

static void grow(struct hash_index *index)
{
    struct hash_slot *const old = index->slots;
    const size_t old_size = old ? (size_t)index->mask + 1 : 0;
    const size_t size = old ? old_size * 2 : 16;

    if (size - 1 > UINT32_MAX)
        memory_exhausted();
    index->slots = memory_slots(size, sizeof *index->slots);
    index->mask = (uint32_t)(size - 1);
    for (size_t i = 0; i < old_size; i++)
        if (old[i].row_after)
            place(index, old[i]);
    free(old);
}

void hash_insert(struct hash_index *index, uint32_t hash, uint32_t row)
{
    if (!index->slots || index->count > index->mask / 8 * 5)
        grow(index);
    place(index, (struct hash_slot){hash, row + 1});
    index->count++;
}

void hash_free(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}

uint32_t hash_intern(struct hash_index *index, void *rows, uint32_t *count, const void *row,
                     size_t size)
{
    const uint32_t hash = hash_bytes(row, size);
    struct hash_probe probe = hash_probe(index, hash);

    for (uint32_t found; hash_next(&probe, &found);)
        if (memcmp((const char *)rows + found * size, row, size) == 0)
            return found;
    memcpy((char *)rows + *count * size, row, size);
    hash_insert(index, hash, *count);
    return (*count)++;
}
