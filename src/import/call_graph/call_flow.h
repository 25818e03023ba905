/*
 * One metric of a call graph as a flow: cost enters at the roots, runs along the calls and ends in
 * the functions' own lines. Here it is made free of cycles, with as much going into each node as
 * comes out, so that it can be divided into stacks.
 *
 * Cost that runs in a cycle is taken out, and then put back as a detour through copies of the
 * cycle's functions. So recursion is shown one level deep, and every call keeps its cost.
 */
#ifndef TPROF_IMPORT_CALL_GRAPH_CALL_FLOW_H
#define TPROF_IMPORT_CALL_GRAPH_CALL_FLOW_H

#include "base/array.h"

#include <stdbool.h>

struct flow_arc {
    int64_t cost;
    uint32_t from, to; /* nodes; NO_INDEX is the outside, or the function's own cost */
    uint32_t origin;   /* the arc of the call graph that it is, or is a copy of */
    bool removed;      /* it closed a cycle */
};

struct flow_node {
    struct index_list out, in; /* arcs; the last one in is from the outside */
    struct index_list copies;
    int64_t total;     /* with recursion counted once, where the file tells; or zero */
    int64_t placed;    /* how much of that has been accounted for */
    uint32_t next_arc; /* these two are for the search */
    enum { FLOW_UNVISITED, FLOW_ON_PATH, FLOW_FINISHED } visit;
};

struct flow_cycle {
    int64_t cost;
    uint32_t first, count; /* in `cycle_arcs` */
};

/* A zeroed flow is empty. */
struct call_flow {
    ARRAY(struct flow_node) nodes; /* the functions, and then their copies */
    ARRAY(struct flow_arc) arcs;
    struct index_list order; /* of the nodes: callees before their callers */
    ARRAY(struct flow_cycle) cycles;
    struct index_list cycle_arcs;
    uint64_t steps;
    bool overflowed;
};

/* Adds the arc, and its nodes if they are new. Each node's arc from the outside must come last. */
void call_flow_add(struct call_flow *flow, struct flow_arc arc);

int64_t call_flow_sum(struct call_flow *flow, const struct index_list *arcs);

/* Puts a node's arcs in order of falling cost. */
void call_flow_sort(struct call_flow *flow, uint32_t node);

/* Unrolls the cycles, balances the nodes and sets `order`. */
void call_flow_unroll(struct call_flow *flow);

void call_flow_free(struct call_flow *flow);

#endif
