/* What the readers of stacks in text have in common. */
#ifndef TPROF_IMPORT_STACKS_H
#define TPROF_IMPORT_STACKS_H

#include "model/profile.h"

/* The frame for a name that may end in "_[k]", "_[j]" or "_[i]". */
struct frame_info stacks_annotated_frame(struct span name);

/* Whether the text is one unsigned decimal, of any size. */
bool stacks_is_number(struct span text);

/* Adds such a number to a weight, and raises the metric's scale to hold its fraction. */
void stacks_add_number(struct profile *profile, sample_id sample, metric_id metric,
                       struct span number);

/* Lets a stack that comes again share its sample. A zeroed tally is empty. */
struct tally {
    struct index_list sample_of_stack[2]; /* outside and in the base */
};

/* A sample without a time for this stack and thread. */
sample_id tally_sample(struct tally *tally, struct profile *profile, stack_id stack,
                       thread_id thread);
void tally_free(struct tally *tally);

#endif
