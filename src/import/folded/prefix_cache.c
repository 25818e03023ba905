#include "import/folded/prefix_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MARK_DISTANCE = 96, LIKELY_MARKS = 8, FIRST_SLOT_COUNT = 1024 };

static struct prefix *slot_of(const struct prefix_cache *cache, uint64_t hash)
{
    return &cache->slots[hash & (cache->slot_count - 1)];
}

static void grow(struct prefix_cache *cache)
{
    struct prefix *const old = cache->slots;
    const size_t old_count = cache->slot_count;

    cache->slot_count = old ? 4 * old_count : FIRST_SLOT_COUNT;
    cache->slots = memory_zeroed(cache->slot_count, sizeof *old);
    for (size_t i = 0; old && i < old_count; i++)
        if (old[i].depth > 0)
            *slot_of(cache, old[i].hash) = old[i];
    free(old);
}

/* A semicolon before a blank may be inside a name, so it is no mark. */
static void find_marks(struct prefix_marks *marks, struct span line)
{
    uint64_t hash = 0;

    marks->count = 0;
    while (line.length > MARK_DISTANCE) {
        const char *end = memchr(line.data + MARK_DISTANCE, ';', line.length - MARK_DISTANCE - 1);
        if (!end)
            return;
        hash = XXH3_64bits_withSeed(line.data, (size_t)(end - line.data), hash);
        line = span_between(end, span_end(line));
        if (end[1] != ' ')
            ARRAY_PUSH(marks, (struct prefix_mark){end, hash});
    }
}

void prefix_cache_look_ahead(struct prefix_cache *cache, struct span following)
{
    const char *end = memchr(following.data, '\n', following.length);
    struct prefix_marks next = cache->marks;

    if (cache->stored >= cache->slot_count * 2)
        grow(cache);
    next.line = end ? following.data : NULL;
    if (end) {
        find_marks(&next, span_between(following.data, end));
        for (uint32_t i = 1; i <= LIKELY_MARKS && i <= next.count; i++)
            __builtin_prefetch(slot_of(cache, next.items[next.count - i].hash));
    }
    cache->marks = cache->ahead;
    cache->ahead = next;
}

struct prefix prefix_cache_take(struct prefix_cache *cache, struct span *line)
{
    if (cache->marks.line != line->data)
        find_marks(&cache->marks, *line);
    while (cache->marks.count > 0 && ARRAY_LAST(&cache->marks).end + 1 >= span_end(*line))
        cache->marks.count--;
    for (cache->next_mark = cache->marks.count; cache->next_mark > 0; cache->next_mark--) {
        const struct prefix_mark *mark = &cache->marks.items[cache->next_mark - 1];
        const struct prefix *known = slot_of(cache, mark->hash);
        if (known->hash == mark->hash && known->depth > 0) {
            *line = span_between(mark->end + 1, span_end(*line));
            return *known;
        }
    }
    return (struct prefix){.stack = EMPTY_STACK};
}

void prefix_cache_free(struct prefix_cache *cache)
{
    free(cache->slots);
    ARRAY_FREE(&cache->marks);
    ARRAY_FREE(&cache->ahead);
}
