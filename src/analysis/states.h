/*
 * Each function's time by scheduling state. In a trace that is the sum of its slices, nested ones
 * each in full; in a sampled profile it is its inclusive time, with recursion counted once.
 */
#ifndef TPROF_ANALYSIS_STATES_H
#define TPROF_ANALYSIS_STATES_H

#include "analysis/state_index.h"

struct function_states {
    struct state_times times;
    struct stretch_list stretches; /* its slices, or its outermost nodes */
    function_id function;
};

struct states {
    struct state_index *index;
    ARRAY(struct function_states) rows; /* the functions that have any time, in no order */
};

void states_init(struct states *states, const struct analysis *analysis);
void states_free(struct states *states);

#endif
