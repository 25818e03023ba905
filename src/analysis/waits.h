/* What threads were blocked on, ranked by time, each with the stacks that waited. */
#ifndef TPROF_ANALYSIS_WAITS_H
#define TPROF_ANALYSIS_WAITS_H

#include "analysis/analysis.h"

/* One stack, as the query has it. */
struct waiter {
    uint32_t entry;
    node_id node;
    thread_id thread; /* with `stack`, one of the samples that it stands for */
    stack_id stack;
    bool mixed; /* the others' threads have other names */
    int64_t wait;
};

struct wait_entry {
    struct wait what; /* time lost to a cgroup's limit is WAIT_THROTTLED */
    lock_id lock;     /* where it is one of the locks view's; its name may be empty */
    int64_t wait, base;
    uint32_t threads;
    uint32_t first_waiter, waiter_count;
};

/* Times are in the metric analysis->wall. */
struct waits {
    const struct analysis *analysis;
    ARRAY(struct wait_entry) entries; /* those in the middle of work first; then the longest */
    ARRAY(struct waiter) waiters;     /* by entry, the longest first */
    int64_t working; /* all but the idle waits: what a wait in the middle of work is a share of */
    int64_t idle;
    int64_t unexplained; /* asleep on something that the source does not name */
};

void waits_init(struct waits *waits, const struct analysis *analysis);
void waits_free(struct waits *waits);

/* The entry with the most time at and below a node of the tree, and that time; or NO_INDEX. */
uint32_t waits_longest_below(const struct waits *waits, node_id node, int64_t *time);

#endif
