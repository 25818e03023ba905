/* The metrics of perf's events, by the names that perf gives them. Zeroed ones are empty. */
#ifndef TPROF_IMPORT_BUILD_PERF_METRICS_H
#define TPROF_IMPORT_BUILD_PERF_METRICS_H

#include "import/build/weights.h"

struct perf_metrics {
    struct weights_counts counts;
    struct buffer last_event; /* most samples are of the same event as the one before */
    metric_id last_metric;
};

/*
 * The metric for one more sample of this event. One event on two kinds of core is one metric, and
 * periods of a clock are nanoseconds. It also keeps the profile's default metric up to date.
 */
metric_id perf_metrics_count(struct perf_metrics *metrics, struct profile *profile,
                             struct span event, bool has_period);

void perf_metrics_free(struct perf_metrics *metrics);

#endif
