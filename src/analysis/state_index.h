/* Time by scheduling state over any slice or any node of the tree, without a walk over samples. */
#ifndef TPROF_ANALYSIS_STATE_INDEX_H
#define TPROF_ANALYSIS_STATE_INDEX_H

#include "analysis/state_runs.h"
#include "analysis/state_times.h"

/* The time in one state for one reason. */
struct portion {
    int64_t time;
    enum thread_state state;
    enum io_wait io_wait;
    string_id blocked_function;
};

struct breakdown {
    struct portion *items;
    uint32_t count, capacity;
};

struct state_index;

/* As state_runs_init. */
struct state_index *state_index_new(const struct analysis *analysis);
void state_index_free(struct state_index *index);

/* What the query's time keeps of the slice. */
struct stretch state_index_slice(const struct state_index *index, const struct slice *slice);
struct stretch state_index_node(const struct state_index *index, node_id node);

/* Adds the stretch's time to `times`, but for what the query excludes. Sums stop at 2^63 - 1. */
void state_index_add_times(const struct state_index *index, struct stretch stretch,
                           struct state_times *times);

/* The same in full detail, longest first. Stretches that overlap each count in full. */
void state_index_break_down(struct state_index *index, const struct stretch *stretches,
                            uint32_t count, struct breakdown *breakdown);

#endif
