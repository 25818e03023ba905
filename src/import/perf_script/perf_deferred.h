/*
 * Samples whose user call chain comes later. The kernel may put off unwinding until the thread
 * returns to user space; the samples meanwhile end in a cookie that the late chain repeats.
 * A zeroed list is empty.
 */
#ifndef TPROF_IMPORT_PERF_SCRIPT_PERF_DEFERRED_H
#define TPROF_IMPORT_PERF_SCRIPT_PERF_DEFERRED_H

#include "base/map.h"
#include "model/profile.h"

struct perf_sample {
    struct sample sample;
    metric_id metric;
    int64_t weight;
};

struct perf_waiting {
    struct perf_sample held;
    uint32_t previous; /* of its thread and cookie, or NO_INDEX */
    bool done;
};

struct perf_deferred {
    ARRAY(struct perf_waiting) waiting;
    struct map last_of_cookie;
    struct index_list frames;
};

static inline void perf_sample_add(struct profile *profile, const struct perf_sample *sample)
{
    profile_add_weight(profile, profile_add_sample(profile, &sample->sample), sample->metric,
                       sample->weight);
}

void perf_deferred_hold(struct perf_deferred *deferred, int64_t tid, uint64_t cookie,
                        const struct perf_sample *sample);

/* Adds the samples that waited for this chain to the profile. */
void perf_deferred_release(struct perf_deferred *deferred, struct profile *profile, int64_t tid,
                           uint64_t cookie, stack_id user);

/* Adds those whose chain never came, under NAME_TRUNCATED, and frees the list. */
void perf_deferred_finish(struct perf_deferred *deferred, struct profile *profile);

#endif
