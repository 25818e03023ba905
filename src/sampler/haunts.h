/*
 * Where a thread has lately slept. A sleep of some microseconds is mostly over before its stack can
 * be read; it counts under the haunt that it resembles, or its time would go to the long sleeps.
 */
#ifndef TPROF_SAMPLER_HAUNTS_H
#define TPROF_SAMPLER_HAUNTS_H

#include "model/profile.h"
#include "sampler/procfs.h"

enum { MAX_HAUNTS = 8 };

/* What can be seen of a sleep at once. */
struct glimpse {
    char state;
    bool has_call;
    int64_t number;
    uint64_t sp, pc;
    uint64_t object; /* the call's first argument, such as a futex or a descriptor */
};

struct haunt {
    struct glimpse glimpse;
    stack_id stack;
    context_id context;
};

struct haunts {
    struct haunt latest[MAX_HAUNTS]; /* the newest first */
    struct haunt brief;              /* the last that was recognised by its call */
};

/* `call` is NULL if the thread woke before that could be read. */
struct glimpse haunts_glimpse(char state, const struct system_call *call);

void haunts_remember(struct haunts *haunts, const struct haunt *haunt);

/* NULL if no haunt is like it. */
const struct haunt *haunts_recognise(struct haunts *haunts, const struct glimpse *glimpse);

#endif
