/* The stack of a waiter or a holder, and the part of it that the program's author wrote. */
#ifndef TPROF_ANALYSIS_LOCK_STACK_H
#define TPROF_ANALYSIS_LOCK_STACK_H

#include "analysis/analysis.h"

struct lock_stack {
    struct index_list frames; /* outermost first */
    /* The place of the innermost frame of the program's own, or of the nearest thing. */
    uint32_t own;
    uint32_t own_caller; /* of the next such frame outwards, or NO_INDEX */
    uint32_t outermost;  /* and of the first */
    /* Optional, for a reader of many stacks: a zeroed byte for each frame, to judge it once. */
    unsigned char *interests;
};

/*
 * Replaces `out` with the stack as the query has it. One that the query drops, as it may a
 * holder's, comes as it was sampled. There is at least one frame.
 */
void lock_stack_read(struct lock_stack *out, const struct analysis *analysis, thread_id thread,
                     stack_id stack);

/* The same, whatever the query. */
void lock_stack_read_whole(struct lock_stack *out, const struct analysis *analysis, stack_id stack);

function_id lock_stack_function(const struct lock_stack *stack, const struct profile *profile,
                                uint32_t place);

#endif
