/*
 * The calls of one thread that have begun and not ended, and the rules that mend missing entries
 * and exits. Each repair is counted as NOTE_REPAIRED_CALLS. A zeroed list is empty.
 */
#ifndef TPROF_IMPORT_BUILD_OPEN_CALLS_H
#define TPROF_IMPORT_BUILD_OPEN_CALLS_H

#include "base/map.h"
#include "model/profile.h"

struct open_call {
    int64_t start;
    frame_id frame;
    uint32_t tag; /* these two are the user's own */
    int64_t own_time;
};

struct open_calls {
    struct open_call *items; /* the outermost first */
    uint32_t count, capacity;
    /* A sound trace never searches the calls, so they are indexed only when one does. */
    uint32_t indexed;
    struct map count_of_function;
};

void open_calls_free(struct open_calls *calls);

uint32_t open_calls_repair(struct open_calls *calls, struct profile *profile, frame_id frame);
void open_calls_unindex(struct open_calls *calls, const struct profile *profile);

/*
 * How many calls an exit ends: the innermost of the frame's function and those above it, or with
 * NO_INDEX just the innermost. An exit without an entry ends none.
 */
static inline uint32_t open_calls_ended_by(struct open_calls *calls, struct profile *profile,
                                           frame_id frame)
{
    if (calls->count > 0 && (frame == NO_INDEX || frame == ARRAY_LAST(calls).frame))
        return 1;
    return open_calls_repair(calls, profile, frame);
}

static inline struct open_call open_calls_pop(struct open_calls *calls,
                                              const struct profile *profile)
{
    if (calls->indexed == calls->count)
        open_calls_unindex(calls, profile);
    return calls->items[--calls->count];
}

/* At the end of a thread: counts the calls that never ended. */
void open_calls_note_unfinished(const struct open_calls *calls, struct profile *profile);

#endif
