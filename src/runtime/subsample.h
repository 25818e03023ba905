/*
 * Counting a runtime's own threads, such as goroutines, in a poll. Of more than `limit`, one is
 * drawn from each run of neighbours and stands for the run, since programs start them in patterns.
 *
 *     struct subsample subsample = {count, limit, .draws = &draws};
 *     while (subsample_next(&subsample))
 *         subsample_add(&subsample, poll, METRIC_GOROUTINES, stack_of(subsample.index), &context);
 */
#ifndef TPROF_RUNTIME_SUBSAMPLE_H
#define TPROF_RUNTIME_SUBSAMPLE_H

#include "runtime/runtime.h"

struct subsample {
    uint64_t count, limit;
    uint64_t *draws;        /* the caller keeps it from poll to poll */
    uint64_t index;         /* of the one drawn */
    uint64_t first, length; /* of its run */
};

bool subsample_next(struct subsample *subsample);

/* Adds the time since the last poll, for each one of the run. */
void subsample_add(const struct subsample *subsample, const struct runtime_poll *poll,
                   const char *metric, stack_id stack, const struct context *context);

#endif
