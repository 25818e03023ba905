/*
 * The time of threads that no look saw. Its observations are of threads that have ended, and its
 * time is counted a little later. A zeroed one is empty.
 */
#ifndef TPROF_SAMPLER_ACCOUNT_POOL_H
#define TPROF_SAMPLER_ACCOUNT_POOL_H

#include "sampler/account/account.h"

/* Threads that were sampled. */
struct census {
    int64_t threads, dense; /* all; those whose timer always had the period of brief threads */
    int64_t run, hidden;    /* their CPU time; the part that it could not see */
};

struct pool {
    struct account running;
    struct account calls; /* stops in them, for the time that a timer cannot see */
    struct census ended;  /* of late */
};

enum pool_source { POOL_OF_STOPS, POOL_OF_SAMPLES, POOL_OF_SOME_SAMPLES /* others were lost */ };

void pool_count_thread(struct pool *pool, bool is_dense, int64_t run, int64_t hidden);

/*
 * Dense samples miss only the kernel, so they are paid their weight, and the rest is hidden. Sparse
 * ones miss the start of a thread and stops the briefest, so they are paid up to a few times that.
 */
void pool_pay(struct pool *pool, enum pool_source source, const struct payment *payment);

/* Empties `from`. */
void pool_merge(struct pool *into, struct pool *from);

void pool_free(struct pool *pool);

#endif
