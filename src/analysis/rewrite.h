/* A profile's stacks after a query's transforms and grouping, still frame by frame. */
#ifndef TPROF_ANALYSIS_REWRITE_H
#define TPROF_ANALYSIS_REWRITE_H

#include "analysis/query.h"
#include "base/map.h"
#include "model/profile.h"

struct rewrite {
    const struct profile *profile;
    const struct trie *stacks; /* the profile's own if nothing changes them */
    frame_id no_stack_frame;

    struct trie own;
    stack_id *transformed; /* by stack of the profile; NULL without transforms */
    stack_id all_hidden;   /* what stands for a stack that has become empty */
    enum grouping grouping;
    struct map grouped; /* by thread's frame and transformed stack */
};

/* The profile has been through analysis_prepare. */
bool rewrite_init(struct rewrite *rewrite, const struct profile *profile, const struct query *query,
                  struct error *error);
void rewrite_free(struct rewrite *rewrite);

/*
 * What the stack of a sample, a slice or a lock's holder has become: a node of `stacks`, or
 * NO_INDEX if it was dropped.
 */
stack_id rewrite_stack(const struct rewrite *rewrite, thread_id thread, stack_id stack);

#endif
