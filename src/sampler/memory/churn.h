/*
 * When page faults need not be sampled. An event that is on costs every fault some percent, even
 * at the lowest rate. A target that faults fast and keeps none of those pages has nothing to
 * explain, so its events are off for most of that time.
 *
 * Time goes in spells. If no sample of one spell outlives the next, a pause of many spells follows.
 * It ends early if the faults slow down, a process joins, or resident memory leaves the range that
 * it had. Each sign of growth makes the spells longer, so that a slow leak or a long cycle is seen.
 */
#ifndef TPROF_SAMPLER_MEMORY_CHURN_H
#define TPROF_SAMPLER_MEMORY_CHURN_H

#include <stdbool.h>
#include <stdint.h>

struct resident_range {
    int64_t low, high;
};

/* A zeroed one is at its start. */
struct churn {
    enum { CHURN_FIRST_SPELL, CHURN_SECOND_SPELL, CHURN_PAUSE } phase;
    uint32_t spell; /* its number; a pause keeps that of the spell before it */
    int64_t length; /* of a spell, unless that would be too few ticks */
    int64_t began, faults;
    uint32_t ticks, spells_paused;
    struct resident_range seen, usual; /* in this spell; in the first since a sign of growth */
};

struct churn_tick {
    int64_t time;
    int64_t faults;   /* since the last tick, by the kernel's count */
    int64_t resident; /* bytes */
    /* Whether a sample of that spell stands for memory that is still there. */
    bool (*has_lasted)(void *context, uint32_t spell);
    void *context;
    bool has_newcomer; /* a process that no spell has sampled */
};

void churn_update(struct churn *churn, const struct churn_tick *tick);

#endif
