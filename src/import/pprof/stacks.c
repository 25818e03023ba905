#include "import/pprof/stacks.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MARK_DISTANCE = 16, FIRST_SLOT_COUNT = 1024, VARINT_GOES_ON = 0x80 };

static struct pprof_callers *slot_of(const struct pprof_stacks *stacks, uint64_t hash)
{
    return &stacks->slots[hash & (stacks->slot_count - 1)];
}

static void grow(struct pprof_stacks *stacks)
{
    struct pprof_callers *const old = stacks->slots;
    const size_t old_count = stacks->slot_count;

    stacks->slot_count = old ? 4 * old_count : FIRST_SLOT_COUNT;
    stacks->slots = memory_zeroed(stacks->slot_count, sizeof *old);
    for (size_t i = 0; old && i < old_count; i++)
        if (old[i].depth > 0)
            *slot_of(stacks, old[i].hash) = old[i];
    free(old);
}

/* Marks lie between numbers, at places that depend only on the bytes after them. */
static void find_marks(const struct pprof_stacks *stacks, struct pprof_marks *marks,
                       struct span packed)
{
    uint64_t hash = 0;

    marks->count = 0;
    marks->list = packed;
    for (size_t end = packed.length; end > 0;) {
        size_t start = end > MARK_DISTANCE ? end - MARK_DISTANCE : 0;
        while (start > 0 && (packed.data[start - 1] & VARINT_GOES_ON))
            start--;
        hash = XXH3_64bits_withSeed(packed.data + start, end - start, hash);
        memory_prefetch(slot_of(stacks, hash));
        ARRAY_PUSH(marks, (struct pprof_mark){hash, start});
        end = start;
    }
}

/* The longest end of the list that is in the cache, and how many marks that covers. */
static uint32_t find_callers(const struct pprof_stacks *stacks, const struct pprof_marks *marks,
                             struct pprof_callers *callers)
{
    for (uint32_t known = marks->count; known > 0; known--) {
        *callers = *slot_of(stacks, marks->items[known - 1].hash);
        if (callers->hash == marks->items[known - 1].hash)
            return known;
    }
    *callers = (struct pprof_callers){0};
    return 0;
}

static bool add_calls(struct pprof_stacks *stacks, struct span packed,
                      struct pprof_callers *callers)
{
    stacks->locations.count = 0;
    for (uint64_t id; packed.length > 0;) {
        if (protobuf_take_varint(&packed, &id) != PROTOBUF_WHOLE)
            return false;
        ARRAY_PUSH(&stacks->locations, id);
    }
    for (uint32_t i = stacks->locations.count; i-- > 0;)
        callers->depth +=
            pprof_tables_call(stacks->tables, stacks->locations.items[i], &callers->stack);
    return true;
}

bool pprof_stacks_find(struct pprof_stacks *stacks, struct span packed, struct span next,
                       uint32_t most_depth, struct pprof_callers *found)
{
    if (stacks->stored >= stacks->slot_count * 2)
        grow(stacks);

    const struct pprof_marks spare = stacks->marks;
    stacks->marks = stacks->ahead;
    stacks->ahead = spare;
    if (stacks->marks.list.data != packed.data || stacks->marks.list.length != packed.length)
        find_marks(stacks, &stacks->marks, packed);
    find_marks(stacks, &stacks->ahead, next);

    const struct pprof_mark *marks = stacks->marks.items;
    uint32_t known = find_callers(stacks, &stacks->marks, found);
    for (; known < stacks->marks.count && found->depth <= most_depth; known++) {
        const size_t end = known > 0 ? marks[known - 1].offset : packed.length;
        if (!add_calls(stacks, span_skip(span_head(packed, end), marks[known].offset), found))
            return false;
        found->hash = marks[known].hash;
        *slot_of(stacks, found->hash) = *found;
        stacks->stored++;
    }

    struct pprof_callers of_next;
    find_callers(stacks, &stacks->ahead, &of_next);
    trie_prefetch(&stacks->tables->profile->stacks, of_next.stack);
    return true;
}

void pprof_stacks_free(struct pprof_stacks *stacks)
{
    free(stacks->slots);
    ARRAY_FREE(&stacks->marks);
    ARRAY_FREE(&stacks->ahead);
    ARRAY_FREE(&stacks->locations);
}
