/* Each function once. A stack counts once for a function however often it recurses. */
#ifndef TPROF_ANALYSIS_FUNCTIONS_H
#define TPROF_ANALYSIS_FUNCTIONS_H

#include "analysis/analysis.h"

/* How a call stands to the other calls of its function. Both are TRIE_ROOT where there is none. */
struct call_link {
    node_id previous; /* in depth-first order */
    node_id via;      /* in recursion, the callee through which the next outer call led here */
};

struct functions {
    const struct analysis *analysis;
    struct tally *tallies;   /* by function */
    node_id *last;           /* by function, its last call in depth-first order, or TRIE_ROOT */
    struct call_link *links; /* by node */
};

void functions_init(struct functions *functions, const struct analysis *analysis);
void functions_free(struct functions *functions);

/* A caller or callee, with the stacks that hold that call; each counts once. */
struct neighbour {
    function_id function;
    int64_t now, base;
};

struct neighbours {
    struct neighbour *items;
    uint32_t count, capacity;
};

/* Replaces both lists, heaviest first. It costs by the function's nodes, not by the tree. */
void functions_neighbours(const struct functions *functions, function_id function,
                          struct neighbours *callers, struct neighbours *callees);

/* The lengths of a function's calls in a trace. A percentile p is sorted[floor(count * p)]. */
struct call_times {
    uint32_t calls;
    int64_t min, median, p90, p99, max;
};

/* By function; the caller frees it. */
struct call_times *functions_call_times(const struct analysis *analysis);

#endif
