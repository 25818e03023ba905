#include "import/build/prefixes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MARK_DISTANCE = 96, LIKELY_MARKS = 8, FIRST_SLOT_COUNT = 1024 };

static struct prefix *slot_of(const struct prefixes *prefixes, uint64_t hash)
{
    return &prefixes->slots[hash & (prefixes->slot_count - 1)];
}

static void grow(struct prefixes *prefixes)
{
    struct prefix *const old = prefixes->slots;
    const size_t old_count = prefixes->slot_count;

    prefixes->slot_count = old ? 4 * old_count : FIRST_SLOT_COUNT;
    prefixes->slots = memory_zeroed(prefixes->slot_count, sizeof *old);
    for (size_t i = 0; old && i < old_count; i++)
        if (old[i].depth > 0)
            *slot_of(prefixes, old[i].hash) = old[i];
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

void prefixes_look_ahead(struct prefixes *prefixes, struct span following)
{
    const char *end = memchr(following.data, '\n', following.length);
    struct prefix_marks next = prefixes->marks;

    if (prefixes->stored >= prefixes->slot_count * 2)
        grow(prefixes);
    next.line = end ? following.data : NULL;
    if (end) {
        find_marks(&next, span_between(following.data, end));
        for (uint32_t i = 1; i <= LIKELY_MARKS && i <= next.count; i++)
            __builtin_prefetch(slot_of(prefixes, next.items[next.count - i].hash));
    }
    prefixes->marks = prefixes->ahead;
    prefixes->ahead = next;
}

struct prefix prefixes_take(struct prefixes *prefixes, struct span *line)
{
    if (prefixes->marks.line != line->data)
        find_marks(&prefixes->marks, *line);
    while (prefixes->marks.count > 0 && ARRAY_LAST(&prefixes->marks).end + 1 >= span_end(*line))
        prefixes->marks.count--;
    for (prefixes->next_mark = prefixes->marks.count; prefixes->next_mark > 0;
         prefixes->next_mark--) {
        const struct prefix_mark *mark = &prefixes->marks.items[prefixes->next_mark - 1];
        const struct prefix *known = slot_of(prefixes, mark->hash);
        if (known->hash == mark->hash && known->depth > 0) {
            *line = span_between(mark->end + 1, span_end(*line));
            return *known;
        }
    }
    return (struct prefix){.stack = EMPTY_STACK};
}

void prefixes_free(struct prefixes *prefixes)
{
    free(prefixes->slots);
    ARRAY_FREE(&prefixes->marks);
    ARRAY_FREE(&prefixes->ahead);
}
