/* Time by scheduling state, in the few groups that a bar can show. */
#ifndef TPROF_ANALYSIS_STATE_TIMES_H
#define TPROF_ANALYSIS_STATE_TIMES_H

#include "analysis/analysis.h"

enum state_group {
    STATES_RUNNING,
    STATES_RUNNABLE,
    STATES_DISK, /* uninterruptible, which is mostly I/O */
    STATES_SLEEPING,
    STATES_STOPPED,
    STATES_UNKNOWN,
    STATE_GROUP_COUNT,
};

struct state_times {
    int64_t of[STATE_GROUP_COUNT];
};

enum state_group state_group_of(enum thread_state state);

int64_t state_times_sum(const struct state_times *times);

/* By node of the analysis's tree, its inclusive time. The caller frees it. */
struct state_times *state_times_of_nodes(const struct analysis *analysis);

#endif
