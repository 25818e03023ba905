/*
 * Whole stacks, ranked. In a trace a stack is a node with calls that made no other, as for
 * llvm-xray; elsewhere it is a node with weight of its own.
 */
#ifndef TPROF_ANALYSIS_STACKS_H
#define TPROF_ANALYSIS_STACKS_H

#include "analysis/analysis.h"

struct calls {
    int64_t sum, count;
};

struct whole_stack {
    node_id thread; /* the node of its thread, or TRIE_ROOT where threads are merged */
    node_id leaf;
    struct calls calls;
};

struct stacks {
    const struct analysis *analysis;
    ARRAY(struct whole_stack) all;
    bool counted;        /* counts are known */
    struct calls *inner; /* for a trace: by node, the calls that made others */
};

void stacks_init(struct stacks *stacks, const struct analysis *analysis);
void stacks_free(struct stacks *stacks);

/* Heaviest thread first, and within it the largest sum or count. */
void stacks_sort(struct stacks *stacks, bool by_count);

/* What the row of a node shows in a stack that goes on below it. */
struct calls stacks_above(const struct stacks *stacks, node_id node);

#endif
