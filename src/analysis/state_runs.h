/*
 * The query's time as runs of one state, on lanes. A trace has a lane for each thread. A sampled
 * profile has one lane, on which the samples lie end to end in the tree's order, so that a node's
 * are side by side too. Between runs the state is unknown.
 */
#ifndef TPROF_ANALYSIS_STATE_RUNS_H
#define TPROF_ANALYSIS_STATE_RUNS_H

#include "analysis/analysis.h"

/* [from, to) on a lane. */
struct stretch {
    int64_t from, to;
    uint32_t lane;
    uint32_t near; /* a run from which to search for it; any will do, and a near one is quick */
};

struct stretch_list {
    struct stretch *items;
    uint32_t count, capacity;
};

/* The first two rows of the table of causes; the second is time that a transform dropped. */
enum { CAUSE_UNKNOWN, CAUSE_EXCLUDED };

struct cause {
    enum thread_state state;
    enum io_wait io_wait;
    string_id blocked_function;
};

struct run_of_time {
    int64_t from, to;
    uint32_t lane, cause;
};

struct state_runs {
    const struct analysis *analysis;
    ARRAY(struct cause) causes;
    ARRAY(struct run_of_time) runs; /* by lane and time; they do not overlap */
    struct index_list cause_of_context, lane_of_thread;
    struct stretch_list nodes;
};

/* It is of slices if the profile has any, and otherwise of nodes. It borrows the analysis. */
void state_runs_init(struct state_runs *layout, const struct analysis *analysis);
void state_runs_free(struct state_runs *layout);

#endif
