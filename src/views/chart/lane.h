/*
 * One thread's calls in the order of time. A trace has them as slices. From samples they are
 * inferred: neighbouring samples are in one call as far down as their stacks agree.
 */
#ifndef TPROF_VIEWS_CHART_LANE_H
#define TPROF_VIEWS_CHART_LANE_H

#include "analysis/threads.h"

struct call {
    int64_t from, to;
    node_id node;
    bool merged; /* it begins or ends in a stretch whose order is lost */
};

/* In the order of time; they do not overlap. */
struct call_list {
    struct call *items;
    uint32_t count, capacity;
};

struct lane {
    thread_id thread;
    ARRAY(struct call_list) levels; /* the outermost first */
    /* Where samples were merged to save memory. Their calls have the right length but no order. */
    struct call_list merged;
};

/* What the lanes of one analysis share. */
struct lanes {
    struct threads threads;
    struct window span;
    int64_t resolution;                 /* a few of the sampler's intervals; zero where unknown */
    uint32_t *level;                    /* by node; NO_INDEX for the root and for threads */
    slice_id *first_slice, *next_slice; /* by thread and by slice; NULL without slices */
    uint32_t calls;                     /* made so far */
    /*
     * Once there are too many, calls shorter than the grain are left out where that opens no gap as
     * long as it. Cells of that length or more look the same. With a grain of zero all calls stay.
     */
    int64_t grain;
    bool is_thinned;
};

void lanes_init(struct lanes *lanes, const struct analysis *analysis);
void lanes_free(struct lanes *lanes);
bool lanes_have_calls(const struct lanes *lanes, thread_id thread);

/* False if the calls of all lanes together pass the limit; the lane then ends early. */
bool lane_init(struct lane *lane, struct lanes *lanes, thread_id thread);
void lane_free(struct lane *lane);

/* The first call that ends after the time, or the count. */
uint32_t call_list_find(const struct call_list *calls, int64_t time);

#endif
