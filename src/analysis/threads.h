/* Each thread's weight and states, in all and over time. */
#ifndef TPROF_ANALYSIS_THREADS_H
#define TPROF_ANALYSIS_THREADS_H

#include "analysis/state_times.h"

struct thread_summary {
    int64_t total;               /* in the query's metric */
    int64_t states[STATE_COUNT]; /* in the metric that states divide */
    int64_t throttled;           /* the part of those states lost to a cgroup's CPU limit */
    sample_id first;             /* of the samples that the query keeps, or NO_INDEX */
};

struct threads {
    const struct analysis *analysis;
    struct thread_summary *summaries; /* by thread */
    sample_id *next;                  /* by sample: the same thread's next */
};

void threads_init(struct threads *threads, const struct analysis *analysis);
void threads_free(struct threads *threads);

/* Where column `column` of `count` begins; with column == count, where the last one ends. */
int64_t threads_column_time(struct window span, size_t column, size_t count);

/* The thread's states in each of `count` equal parts of the span. The caller frees it. */
struct state_times *threads_strip(const struct threads *threads, thread_id thread,
                                  struct window span, size_t count);

/* The same, added to a strip that the caller has. */
void threads_add_strip(const struct threads *threads, thread_id thread, struct window span,
                       size_t count, struct state_times *strip);

#endif
