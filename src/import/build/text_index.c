#include "import/build/text_index.h"

enum { FIRST_SLOT_COUNT = 256 };

static void place(struct text_index *index, struct text_slot slot)
{
    size_t at = slot.hash;

    while (index->slots[at & index->mask].value_after)
        at++;
    index->slots[at & index->mask] = slot;
}

static void grow(struct text_index *index)
{
    struct text_slot *const old = index->slots;
    const size_t old_count = old ? index->mask + 1 : 0;

    index->mask = (old ? 2 * old_count : FIRST_SLOT_COUNT) - 1;
    index->slots = memory_slots(index->mask + 1, sizeof *old);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].value_after)
            place(index, old[i]);
    free(old);
}

uint32_t text_index_add(struct text_index *index, uint64_t hash, uint32_t value)
{
    if (2 * index->count++ >= index->mask)
        grow(index);
    place(index, (struct text_slot){hash, value + 1});
    return value;
}

void text_index_free(struct text_index *index)
{
    free(index->slots);
    *index = (struct text_index){0};
}
