/* Samples without a time, and weights that come as text. */
#ifndef TPROF_IMPORT_BUILD_WEIGHTS_H
#define TPROF_IMPORT_BUILD_WEIGHTS_H

#include "base/map.h"
#include "import/io/number.h"
#include "model/profile.h"

/* profile_metric for what a file calls them. Ticks come without the rate of their clock. */
metric_id weights_metric(struct profile *profile, struct span name, struct span unit);

/*
 * Adds to a sample's weight. The metric keeps as many decimals as its weights have, or else as many
 * as give its total 18 digits.
 */
void weights_add_decimal(struct profile *profile, sample_id sample, metric_id metric,
                         struct decimal weight);
void weights_add(struct profile *profile, sample_id sample, metric_id metric, struct span number);

/* How many samples each metric has, in a file that names no default. Zeroed counts are empty. */
struct weights_counts {
    uint64_t samples[MAX_METRICS];
    metric_id first, most;
};

/* Makes the first metric the default, unless another has ten times its samples. */
void weights_count_sample(struct weights_counts *counts, struct profile *profile, metric_id metric);

/*
 * Lets a stack that keeps coming share a sample. Most stacks come once, as the trie's newest, so a
 * stack is only hashed from its second time on. A zeroed index is empty.
 */
struct weights_index {
    struct map sample_of_stack; /* and of the side of a comparison */
    stack_id newest[2];         /* outside and in the base */
};

/* A sample without a time for this stack and thread. */
sample_id weights_sample(struct weights_index *samples, struct profile *profile, stack_id stack,
                         thread_id thread);
void weights_index_free(struct weights_index *samples);

#endif
