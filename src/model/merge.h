/* Copying rows from one profile into another, which numbers them differently. */
#ifndef TPROF_MODEL_MERGE_H
#define TPROF_MODEL_MERGE_H

#include "base/error.h"
#include "model/profile.h"

/* Set the first fields and zero the rest. It may be used again after `from` has grown. */
struct merger {
    struct profile *into;
    const struct profile *from;
    bool as_base;       /* put every thread into the base of a comparison */
    uint32_t first_run; /* what run 0 of `from` becomes */

    /* By row of `from`: the row of `into` plus one, or zero. */
    struct index_list frames, stacks, processes, threads, labels, contexts, locks;
    struct index_list pending;
};

/* Each returns the row of `into` for a row of `from`, and copies it when first asked. */
frame_id merger_frame(struct merger *merger, frame_id frame);
process_id merger_process(struct merger *merger, process_id process);
thread_id merger_thread(struct merger *merger, thread_id thread);
context_id merger_context(struct merger *merger, context_id context);

bool merger_has_process(const struct merger *merger, process_id process);

/* Copies what belongs to no sample: metrics, names of tasks, notes and the origin. */
void merger_copy_heading(struct merger *merger);

/* The lock counts of the marked threads, or of all; the deadlocks that began before a time. */
void merger_copy_lock_counts(struct merger *merger, const bool *threads);
void merger_copy_deadlocks(struct merger *merger, int64_t until);

/* Copies the heading and appends all the rest. Metrics are matched by name. */
void merger_copy_all(struct merger *merger);

void merger_free(struct merger *merger);

/*
 * Adds a whole profile of another source, as one more run. The two must have a metric in common,
 * or one must not say what it measures. Fails, naming both titles, if metrics or clocks do not fit.
 * With `as_base`, a profile that is already a comparison counts as its later side.
 */
bool merge_profiles(struct profile *into, struct profile *from, bool as_base, struct error *error);

#endif
