/* What was counted of the chosen threads, by function and for the program. See doc/locks.md. */
#ifndef TPROF_ANALYSIS_LOCK_CALLS_H
#define TPROF_ANALYSIS_LOCK_CALLS_H

#include "analysis/analysis.h"

struct lock_calls {
    bool present; /* the profile has counts */
    struct lock_figures functions[LOCK_FUNCTION_COUNT];
    double lifetime_shares[LOCK_FUNCTION_COUNT]; /* the mean over threads of wait / lifetime */
    int64_t succeeded[LOCK_KIND_COUNT][ROLE_COUNT];
    int64_t used[LOCK_KIND_COUNT]; /* objects; one that is initialised anew is another */
    int64_t threads, joined;
    int64_t real_time, cpu_time, lifetimes;
};

void lock_calls_count(struct lock_calls *calls, const struct analysis *analysis);

/* The sum of the threads' lifetimes / (threads * real time) */
double lock_calls_overlap(const struct lock_calls *calls);

#endif
