/*
 * What holds for a comparison as a whole: the runs on each side, how the sides are to be measured
 * against each other, and how much noise there is in their totals. change.h applies it to a row.
 */
#ifndef TPROF_ANALYSIS_COMPARISON_H
#define TPROF_ANALYSIS_COMPARISON_H

#include "analysis/selection.h"
#include "analysis/tree.h"
#include "base/map.h"

enum change_mode {
    CHANGE_AMOUNT, /* for each run, where a side has several */
    CHANGE_SHARE,  /* of the side's total, from 0 to 1 */
    CHANGE_RATE,   /* amount per second */
};

/* One of the profiles that a side is merged from, or one thread, within the side's time. */
struct extent {
    int64_t first, last;  /* first is OPEN_END where there are no times */
    int64_t weight, seen; /* of a thread */
};

struct comparison_side {
    ARRAY(struct extent) runs;
    int64_t *run_weights; /* by run, what the query keeps */
    struct map run_of_number;
    struct extent *threads;
    double seconds;        /* of all its runs; zero where unknown */
    double total_variance; /* of its total, from sampling alone */
};

struct comparison {
    enum change_mode mode; /* the fair one: amounts, unless windows differ in length */
    struct comparison_side sides[SIDE_COUNT];
    double critical; /* the standard deviations of sampling that no row should reach by chance */

    const struct profile *profile;
    const struct selection *selection;
    metric_id metric;
};

/* Add every sample that the query keeps, with what it keeps of it, between these two. */
void comparison_init(struct comparison *comparison, const struct profile *profile, metric_id metric,
                     const struct selection *selection);
void comparison_add(struct comparison *comparison, enum side side, const struct sample *sample,
                    int64_t weight, int64_t seen);
void comparison_finish(struct comparison *comparison, const struct tree *tree);
void comparison_free(struct comparison *comparison);

/* The place in its side's `runs` of the run that a kept sample is from. */
uint32_t comparison_run(const struct comparison *comparison, enum side side,
                        const struct sample *sample);

/* Zero where the run has no times. */
double comparison_seconds(const struct comparison *comparison, const struct extent *run);

/* Whether both sides have a length and the metric is a flow, so that CHANGE_RATE has a meaning. */
bool comparison_has_rates(const struct comparison *comparison);

#endif
