#include "runtime/cpython/instruction_pointer.h"

#include "unwind/unwind.h"

enum {
    MAX_INSTRUCTION_SIZE = 20,
    ENOUGH_LESSONS = UINT8_MAX,
};

void python_pointer_places_free(struct python_pointer_places *places)
{
    ARRAY_FREE(&places->sites);
    map_free(&places->site_of_location);
}

bool python_pointer_is_near(uint64_t pointer, const struct python_position *position)
{
    return pointer - position->address <= MAX_INSTRUCTION_SIZE;
}

/* Leaves the words that are not known as they are. */
static void read_places(const struct merge *merge, uint32_t depth,
                        uint64_t words[PYTHON_POINTER_PLACES])
{
    const struct native_frame *frame = &merge->frames.items[depth].native;
    struct registers registers;

    if (unwind_registers(merge->locations, merge->target, merge->snapshot, depth, &registers))
        for (unsigned number = 0; number < MAX_REGISTERS; number++)
            if (registers_has(&registers, number))
                words[number] = registers.value[number];
    for (uint64_t place = MAX_REGISTERS, address = frame->sp;
         place < PYTHON_POINTER_PLACES && address < frame->end; place++, address += PYTHON_WORD)
        snapshot_read_word(merge->snapshot, address, &words[place]);
}

static void count(struct python_place_counts *counts, const uint64_t words[PYTHON_POINTER_PLACES],
                  const struct python_call *call)
{
    if (counts->lessons == ENOUGH_LESSONS)
        return;
    counts->lessons++;
    for (unsigned place = 0; place < PYTHON_POINTER_PLACES; place++) {
        if (python_pointer_is_near(words[place], &call->position))
            counts->pointer[place]++;
        if (words[place] == call->frame.address)
            counts->frame[place]++;
    }
}

void python_pointer_learn(struct python_pointer_places *places, const struct merge *merge,
                          uint32_t depth, const struct python_call *innermost)
{
    const location_id location = merge->frames.items[depth].native.location;
    uint32_t site = map_get(&places->site_of_location, location);
    uint64_t words[PYTHON_POINTER_PLACES] = {0};
    bool is_lesson = false;

    if (depth == 0 || (site != NO_INDEX && places->sites.items[site].lessons == ENOUGH_LESSONS))
        return;
    read_places(merge, depth, words);
    for (unsigned place = 0; place < PYTHON_POINTER_PLACES; place++)
        is_lesson = is_lesson || python_pointer_is_near(words[place], &innermost->position);
    if (!is_lesson)
        return;
    if (site == NO_INDEX) {
        site = *map_slot(&places->site_of_location, location) = places->sites.count;
        ARRAY_PUSH(&places->sites, (struct python_place_counts){0});
    }
    count(&places->sites.items[site], words, innermost);
    count(&places->overall, words, innermost);
}

bool python_pointer_find(const struct python_pointer_places *places, const struct merge *merge,
                         uint32_t depth, struct python_codes *codes,
                         struct python_position *position)
{
    const uint32_t site =
        map_get(&places->site_of_location, merge->frames.items[depth].native.location);
    const struct python_place_counts *counts =
        site == NO_INDEX ? &places->overall : &places->sites.items[site];
    uint64_t words[PYTHON_POINTER_PLACES] = {0};
    unsigned highest = 0, of_frame = 0;

    read_places(merge, depth, words);
    for (unsigned place = 0; place < PYTHON_POINTER_PLACES; place++)
        if (counts->frame[place] > counts->frame[of_frame])
            of_frame = place;
    for (unsigned place = 0; place < PYTHON_POINTER_PLACES; place++)
        if (counts->pointer[place] > highest &&
            python_codes_locate_pointer(codes, words[place], words[of_frame], position))
            highest = counts->pointer[place];
    return highest > 0;
}
