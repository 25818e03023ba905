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
    stacks->slots = memory_slots(stacks->slot_count, sizeof *old);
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
    callers->depth += pprof_tables_call(stacks->tables, stacks->locations.items,
                                        stacks->locations.count, &callers->stack);
    return true;
}

/* The bytes between two marks. */
static struct span part_at(const struct pprof_marks *marks, uint32_t mark)
{
    const size_t end = mark > 0 ? marks->items[mark - 1].offset : marks->list.length;

    return span_skip(span_head(marks->list, end), marks->items[mark].offset);
}

static void make_room(struct pprof_stacks *stacks)
{
    if (stacks->stored >= stacks->slot_count * 2)
        grow(stacks);
}

void pprof_stacks_look_ahead(struct pprof_stacks *stacks,
                             const struct span lists[PPROF_LISTS_AHEAD])
{
    struct trie_lookahead paths[PPROF_LISTS_AHEAD];
    frame_id frames[PPROF_LISTS_AHEAD][MARK_DISTANCE];

    make_room(stacks);
    stacks->next = 0;
    for (uint32_t i = 0; i < PPROF_LISTS_AHEAD; i++)
        find_marks(stacks, &stacks->marks[i], lists[i]);
    for (uint32_t i = 0; i < PPROF_LISTS_AHEAD; i++) {
        struct pprof_callers callers;
        const uint32_t known = find_callers(stacks, &stacks->marks[i], &callers);
        struct span part =
            known < stacks->marks[i].count ? part_at(&stacks->marks[i], known) : span_of("");
        frame_id *first = frames[i] + MARK_DISTANCE;

        trie_prefetch(&stacks->tables->profile->stacks, callers.stack);
        for (uint64_t id; first > frames[i] && protobuf_take_varint(&part, &id) == PROTOBUF_WHOLE;)
            *--first = pprof_tables_only_frame(stacks->tables, id);
        paths[i] = (struct trie_lookahead){callers.stack, first, frames[i] + MARK_DISTANCE};
    }
    trie_prefetch_paths(&stacks->tables->profile->stacks, paths, PPROF_LISTS_AHEAD);
}

bool pprof_stacks_find(struct pprof_stacks *stacks, struct span packed, uint32_t most_depth,
                       struct pprof_callers *found)
{
    struct pprof_marks *marks = &stacks->marks[stacks->next++ % PPROF_LISTS_AHEAD];

    make_room(stacks);
    if (marks->list.data != packed.data || marks->list.length != packed.length)
        find_marks(stacks, marks, packed);
    for (uint32_t known = find_callers(stacks, marks, found);
         known < marks->count && found->depth <= most_depth; known++) {
        if (!add_calls(stacks, part_at(marks, known), found))
            return false;
        found->hash = marks->items[known].hash;
        *slot_of(stacks, found->hash) = *found;
        stacks->stored++;
    }
    /* Other bytes may come to lie at the same address. */
    marks->list = (struct span){0};
    marks->count = 0;
    return true;
}

void pprof_stacks_free(struct pprof_stacks *stacks)
{
    free(stacks->slots);
    for (uint32_t i = 0; i < PPROF_LISTS_AHEAD; i++)
        ARRAY_FREE(&stacks->marks[i]);
    ARRAY_FREE(&stacks->locations);
}
