/*
 * Levels, such as bytes in use, as they stand at the end of a query's range of time. What a stack
 * has gained and released until then is netted into one of its samples, so that every view and
 * export can add up weights as it does for a flow.
 */
#ifndef TPROF_ANALYSIS_LEVELS_H
#define TPROF_ANALYSIS_LEVELS_H

#include "analysis/selection.h"

struct levels {
    int64_t *of[MAX_METRICS][SIDE_COUNT]; /* by sample; NULL for a flow, or a side not compared */
};

void levels_init(struct levels *levels, const struct profile *profile,
                 const struct selection *selection);
void levels_free(struct levels *levels);

#endif
