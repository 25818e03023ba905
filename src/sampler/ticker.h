/* When the next tick is due, and how many of them the collector can afford. */
#ifndef TPROF_SAMPLER_TICKER_H
#define TPROF_SAMPLER_TICKER_H

#include "sampler/tasks/collection.h"

struct ticker {
    unsigned wanted, rate;
    unsigned lowest_noted;
    int64_t reviewed_at, cpu_at_review;
    unsigned ticks, slow_reviews;
};

void ticker_init(struct ticker *ticker, unsigned rate);

/* Call it after each tick. It sets the collection's period and due time, and notes a rate that was
 * not kept. */
void ticker_advance(struct ticker *ticker, struct collection *collection);

#endif
