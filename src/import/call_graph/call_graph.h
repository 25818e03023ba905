/*
 * Makes stacks of a profile that has none: only each function's own cost, and the cost of each
 * call from one function to another.
 *
 * Any division of the flow of cost (see call_flow.h) into paths keeps all of those sums, so
 * functions and their direct callers stay exact. Only how a function's callees are shared among its
 * callers is estimated.
 */
#ifndef TPROF_IMPORT_CALL_GRAPH_CALL_GRAPH_H
#define TPROF_IMPORT_CALL_GRAPH_CALL_GRAPH_H

#include "import/io/reader.h"

/* Functions are numbered from zero by the reader. */
struct call_arc {
    uint32_t caller; /* NO_INDEX for what enters the callee from outside the profile */
    uint32_t callee; /* NO_INDEX for the caller's own cost */
    frame_id frame;  /* the caller's, at the line of the call or the cost; else the callee's */
};

/* A zeroed graph is empty. */
struct call_graph {
    ARRAY(struct call_arc) arcs;
    struct hash_index arc_index;
    ARRAY(int64_t) costs[MAX_METRICS]; /* by arc; those of calls are inclusive */
    ARRAY(int64_t) calls;              /* by arc */
    struct index_list frames;          /* by function */
    ARRAY(int64_t) totals;             /* likewise, in the first metric, where the file has them */
    thread_id thread;
};

/* The number of the arc, added if it is new. */
uint32_t call_graph_arc(struct call_graph *graph, struct call_arc arc);

/* These are false on overflow. */
bool call_graph_add_cost(struct call_graph *graph, uint32_t arc, metric_id metric, int64_t cost);
bool call_graph_add_calls(struct call_graph *graph, uint32_t arc, int64_t count);

/* Adds each graph's samples of the profile's metrics, and the metric `calls`. False past a limit.
 */
bool call_graph_finish(const struct call_graph *graphs, uint32_t count, struct import *import);

void call_graph_free(struct call_graph *graph);

#endif
