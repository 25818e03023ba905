/* Keeps a growing profile's memory in step with its distinct stacks, not with its length. */
#ifndef TPROF_MODEL_COARSEN_H
#define TPROF_MODEL_COARSEN_H

#include "model/profile.h"

/* Set `budget` and zero the rest. */
struct coarsener {
    uint32_t budget; /* the number of samples to stay near */
    int64_t seam;    /* a time that samples are not merged across */
    uint32_t left;   /* the samples that the last merge left */
    uint32_t readings_left;
};

/*
 * Once over budget, merges equal samples that are close in time, the older the more freely.
 * Every total stays exact; only the timeline loses detail. Samples are renumbered. Readings of
 * resident memory are thinned in the same way.
 */
void coarsen(struct coarsener *coarsener, struct profile *profile);

/* A budget that a live view soon reaches, and that leaves each living thread a timeline. */
uint32_t coarsen_live_budget(const struct profile *profile);

/* Makes one sample of each stretch in which a thread waited without moving. Nothing is lost. */
void coarsen_join_waits(struct profile *profile);

#endif
