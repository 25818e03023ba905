/* The stacks that have touched pages, each in one thread, with what is yet to be added to them. */
#ifndef TPROF_SAMPLER_MEMORY_TOUCHERS_H
#define TPROF_SAMPLER_MEMORY_TOUCHERS_H

#include "base/map.h"
#include "model/profile.h"

struct toucher {
    stack_id stack;
    thread_id thread;
    int64_t bytes, faults;
    uint32_t spell;       /* of its latest sample */
    int64_t spell_faults; /* that its samples of that spell stand for */
};

struct touchers {
    ARRAY(struct toucher) list;
    struct map of_key;
    metric_id resident, faults;
};

/* Adds the metrics `resident` and `faults` to the profile. */
void touchers_init(struct touchers *touchers, struct profile *raw);
void touchers_free(struct touchers *touchers);

/* Its place in the list, to which it is added if it is new. */
uint32_t touchers_find(struct touchers *touchers, stack_id stack, thread_id thread);

void toucher_add_faults(struct toucher *toucher, uint32_t spell, int64_t count);

/* Divides faults that were not sampled like those of that spell. Returns what none could take. */
int64_t touchers_divide_faults(struct touchers *touchers, uint32_t spell, int64_t count);

/* Adds a sample for each one that has changed since the last time. */
void touchers_settle(struct touchers *touchers, struct profile *raw, int64_t time);

#endif
