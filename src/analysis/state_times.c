#include "analysis/state_times.h"

enum state_group state_group_of(enum thread_state state)
{
    switch (state) {
    case STATE_UNKNOWN:
        return STATES_UNKNOWN;
    case STATE_RUNNING:
        return STATES_RUNNING;
    case STATE_RUNNABLE:
    case STATE_PREEMPTED:
    case STATE_WAKING:
        return STATES_RUNNABLE;
    case STATE_UNINTERRUPTIBLE:
    case STATE_KILLABLE:
        return STATES_DISK;
    case STATE_SLEEPING:
    case STATE_IDLE:
    case STATE_PARKED:
        return STATES_SLEEPING;
    default:
        return STATES_STOPPED;
    }
}

int64_t state_times_sum(const struct state_times *times)
{
    int64_t sum = 0;

    for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++)
        sum += times->of[group];
    return sum;
}

struct state_times *state_times_of_nodes(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct state_times *times = memory_zeroed(tree_size(&analysis->tree), sizeof *times);

    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        const node_id node = analysis_node(analysis, sample->thread, sample->stack);
        if (node != NO_INDEX)
            times[node].of[state_group_of(profile->contexts.items[sample->context].state)] +=
                analysis_weight(analysis, SIDE_NOW, id, analysis->wall);
    }
    for (node_id node = tree_size(&analysis->tree); node-- > 1;)
        for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++)
            times[tree_parent(&analysis->tree, node)].of[group] += times[node].of[group];
    return times;
}
