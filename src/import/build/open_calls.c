#include "import/build/open_calls.h"

void open_calls_free(struct open_calls *calls)
{
    ARRAY_FREE(calls);
    map_free(&calls->count_of_function);
}

static uint32_t *count_of(struct open_calls *calls, const struct profile *profile, frame_id frame)
{
    uint32_t *count = map_slot(&calls->count_of_function, profile->frames.items[frame].function);

    if (*count == NO_INDEX)
        *count = 0;
    return count;
}

void open_calls_unindex(struct open_calls *calls, const struct profile *profile)
{
    --*count_of(calls, profile, calls->items[--calls->indexed].frame);
}

uint32_t open_calls_repair(struct open_calls *calls, struct profile *profile, frame_id frame)
{
    const struct frame *frames = profile->frames.items;
    uint32_t ended = 1;

    for (; calls->indexed < calls->count; calls->indexed++)
        ++*count_of(calls, profile, calls->items[calls->indexed].frame);
    if (frame == NO_INDEX || *count_of(calls, profile, frame) == 0) {
        notes_count(&profile->notes, NOTE_REPAIRED_CALLS, 1);
        return 0;
    }
    while (frames[calls->items[calls->count - ended].frame].function != frames[frame].function)
        ended++;
    notes_count(&profile->notes, NOTE_REPAIRED_CALLS, ended - 1);
    return ended;
}

void open_calls_note_unfinished(const struct open_calls *calls, struct profile *profile)
{
    notes_count(&profile->notes, NOTE_REPAIRED_CALLS, calls->count);
}
