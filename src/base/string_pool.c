#include "base/string_pool.h"

#include "base/text.h"

#include <sys/param.h>

/* Blocks grow with the pool, so that a large one lies in huge pages. */
enum { SMALLEST_BLOCK = 64 << 10, LARGEST_BLOCK = 8 << 20, BYTES_PER_STRING = 32 };

static string_id find(const struct string_pool *pool, struct span text, uint32_t hash)
{
    struct hash_probe probe = hash_probe(&pool->index, hash);

    for (string_id id; hash_next(&probe, &id);)
        if (span_equal(pool->strings.items[id], text))
            return id;
    return NO_INDEX;
}

static string_id append(struct string_pool *pool, struct span text, uint32_t hash)
{
    const size_t size = text.length + 1;

    if (size > pool->room_left) {
        pool->room_left = MAX(MAX(size, SMALLEST_BLOCK),
                              MIN((size_t)pool->strings.count * BYTES_PER_STRING, LARGEST_BLOCK));
        pool->room = memory_resize(NULL, pool->room_left, 1);
        ARRAY_PUSH(&pool->blocks, pool->room);
    }
    memcpy(pool->room, text.data, text.length);
    pool->room[text.length] = '\0';
    hash_insert(&pool->index, hash, pool->strings.count);
    ARRAY_PUSH(&pool->strings, (struct span){pool->room, text.length});
    pool->room += size;
    pool->room_left -= size;
    return pool->strings.count - 1;
}

void string_pool_init(struct string_pool *pool)
{
    *pool = (struct string_pool){0};
    ARRAY_PUSH(&pool->strings, span_of(""));
}

void string_pool_free(struct string_pool *pool)
{
    for (uint32_t i = 0; i < pool->blocks.count; i++)
        free(pool->blocks.items[i]);
    ARRAY_FREE(&pool->blocks);
    ARRAY_FREE(&pool->strings);
    hash_free(&pool->index);
}

string_id string_pool_find(const struct string_pool *pool, struct span text)
{
    return text.length ? find(pool, text, (uint32_t)hash_text(text.data, text.length))
                       : EMPTY_STRING;
}

static string_id add_repaired(struct string_pool *pool, struct span bytes)
{
    struct buffer repaired = {0};

    text_add_valid(&repaired, bytes);
    const struct span text = buffer_span(&repaired);
    const uint32_t hash = (uint32_t)hash_text(text.data, text.length);
    string_id id = find(pool, text, hash);
    if (id == NO_INDEX)
        id = append(pool, text, hash);
    buffer_free(&repaired);
    return id;
}

string_id string_pool_add(struct string_pool *pool, struct span bytes)
{
    if (bytes.length == 0)
        return EMPTY_STRING;

    const uint32_t hash = (uint32_t)hash_text(bytes.data, bytes.length);
    const string_id id = find(pool, bytes, hash);
    if (id != NO_INDEX)
        return id;
    return text_is_plain(bytes) ? append(pool, bytes, hash) : add_repaired(pool, bytes);
}
