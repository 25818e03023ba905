/*
 * Analyses that differ from a view's own in their tree alone. They borrow all else from it, so
 * whatever reads an analysis can read them. They have no search.
 */
#ifndef TPROF_VIEWS_TREE_RESHAPE_H
#define TPROF_VIEWS_TREE_RESHAPE_H

#include "analysis/analysis.h"

struct reshaped {
    struct analysis analysis;
    struct map calls; /* by node that is merged recursion: the most calls in a row */
};

/* Direct recursion as one node, with the callees of all its levels. NULL if there is none. */
struct reshaped *reshape_merge_recursion(const struct analysis *analysis);

/* Only the stacks through a function, each ending at its outermost call. */
struct reshaped *reshape_end_at(const struct analysis *analysis, function_id function);

void reshape_free(struct reshaped *reshaped);

#endif
