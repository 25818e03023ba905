#include "analysis/states.h"

/* `row_of_function` holds a row plus one, or zero. */
static void add_stretch(struct states *states, uint32_t *row_of_function, function_id function,
                        struct stretch stretch)
{
    if (stretch.from == stretch.to)
        return;
    if (row_of_function[function] == 0) {
        ARRAY_PUSH(&states->rows, (struct function_states){.function = function});
        row_of_function[function] = states->rows.count;
    }

    struct function_states *row = &states->rows.items[row_of_function[function] - 1];
    state_index_add_times(states->index, stretch, &row->times);
    ARRAY_PUSH(&row->stretches, stretch);
}

static void add_slices(struct states *states, const struct analysis *analysis,
                       uint32_t *row_of_function)
{
    const struct profile *profile = analysis->profile;

    for (slice_id id = 0; id < profile->slices.count; id++) {
        const struct slice *slice = &profile->slices.items[id];
        if (analysis_slice_node(analysis, slice) != NO_INDEX)
            add_stretch(states, row_of_function, profile_leaf(profile, slice->stack)->function,
                        state_index_slice(states->index, slice));
    }
}

/* Nodes come in the order of their lane, so a recursive one starts before the last has ended. */
static void add_nodes(struct states *states, const struct analysis *analysis,
                      uint32_t *row_of_function)
{
    for (struct trie_walk walk = trie_walk(analysis->tree.shape); trie_step(&walk);) {
        const function_id function = tree_function(&analysis->tree, walk.node);
        const struct stretch stretch = state_index_node(states->index, walk.node);
        const uint32_t row = row_of_function[function];
        if (row == 0 || stretch.from >= ARRAY_LAST(&states->rows.items[row - 1].stretches).to)
            add_stretch(states, row_of_function, function, stretch);
    }
}

/* A slice may be there with all of its time excluded. */
static void drop_empty_rows(struct states *states)
{
    uint32_t kept = 0;

    for (uint32_t row = 0; row < states->rows.count; row++) {
        if (state_times_sum(&states->rows.items[row].times) > 0)
            states->rows.items[kept++] = states->rows.items[row];
        else
            ARRAY_FREE(&states->rows.items[row].stretches);
    }
    states->rows.count = kept;
}

void states_init(struct states *states, const struct analysis *analysis)
{
    uint32_t *row_of_function =
        memory_zeroed(analysis->profile->functions.count, sizeof *row_of_function);

    *states = (struct states){.index = state_index_new(analysis)};
    if (analysis->profile->slices.count > 0)
        add_slices(states, analysis, row_of_function);
    else
        add_nodes(states, analysis, row_of_function);
    drop_empty_rows(states);
    free(row_of_function);
}

void states_free(struct states *states)
{
    for (uint32_t row = 0; row < states->rows.count; row++)
        ARRAY_FREE(&states->rows.items[row].stretches);
    ARRAY_FREE(&states->rows);
    state_index_free(states->index);
    states->index = NULL;
}
