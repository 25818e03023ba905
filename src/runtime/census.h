/*
 * Counting a runtime's own threads, such as goroutines, in a poll. Of more than `limit`, one is
 * drawn from each run of neighbours and stands for the run, since programs start them in patterns.
 *
 *     struct census census = {count, limit, .draws = &draws};
 *     while (census_next(&census))
 *         census_add(&census, poll, "goroutines", stack_of(census.index), &context);
 */
#ifndef TPROF_RUNTIME_CENSUS_H
#define TPROF_RUNTIME_CENSUS_H

#include "runtime/runtime.h"

struct census {
    uint64_t count, limit;
    uint64_t *draws;        /* the caller keeps it from poll to poll */
    uint64_t index;         /* of the one drawn */
    uint64_t first, length; /* of its run */
};

bool census_next(struct census *census);

/* Adds the time since the last poll, for each one of the run. */
void census_add(const struct census *census, const struct runtime_poll *poll, const char *metric,
                stack_id stack, const struct context *context);

#endif
