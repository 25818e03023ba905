#include "analysis/stacks.h"

#include "base/radix_sort.h"

#include <sys/param.h>

static struct calls *count_slices(struct stacks *stacks)
{
    const struct analysis *analysis = stacks->analysis;
    const struct window window = analysis->selection.window[SIDE_NOW];
    struct calls *terminal = memory_zeroed(tree_size(&analysis->tree), sizeof *terminal);

    stacks->inner = memory_zeroed(tree_size(&analysis->tree), sizeof *stacks->inner);
    for (slice_id id = 0; id < analysis->profile->slices.count; id++) {
        const struct slice *slice = &analysis->profile->slices.items[id];
        const node_id node = analysis_slice_node(analysis, slice);
        if (node == NO_INDEX)
            continue;
        struct calls *calls = slice->terminal ? &terminal[node] : &stacks->inner[node];
        const int64_t length =
            MIN(slice->start + slice->length, window.to) - MAX(slice->start, window.from);
        calls->sum += MIN(length, INT64_MAX - calls->sum);
        calls->count++;
    }
    return terminal;
}

/* A filter that changes who calls whom leaves the calls' own ends meaningless; samples remain. */
static bool goes_by_slices(const struct analysis *analysis)
{
    const struct query *query = analysis->query;

    for (uint32_t i = 0; i < query->transforms.count; i++)
        if (query->transforms.items[i].kind != TRANSFORM_FOCUS)
            return false;
    return analysis->profile->slices.count &&
           analysis->metric == profile_find_metric(analysis->profile, METRIC_WALL);
}

void stacks_init(struct stacks *stacks, const struct analysis *analysis)
{
    const struct tree *tree = &analysis->tree;
    const bool grouped = analysis->query->grouping != GROUP_NONE;
    node_id *threads = grouped ? memory_zeroed(tree_size(tree), sizeof *threads) : NULL;

    *stacks = (struct stacks){.analysis = analysis};
    struct calls *terminal = goes_by_slices(analysis) ? count_slices(stacks) : NULL;
    stacks->counted = terminal || tree->layers[LAYER_SEEN].count;
    for (node_id node = 1; node < tree_size(tree); node++) {
        const struct calls own = {tree_weights(tree, LAYER_NOW, node).self,
                                  tree_weights(tree, LAYER_SEEN, node).self};
        const struct calls calls = terminal ? terminal[node] : own;
        if (threads)
            threads[node] =
                tree_parent(tree, node) == TRIE_ROOT ? node : threads[tree_parent(tree, node)];
        if (calls.sum || calls.count)
            ARRAY_PUSH(&stacks->all,
                       (struct whole_stack){threads ? threads[node] : TRIE_ROOT, node, calls});
    }
    free(terminal);
    free(threads);
}

void stacks_free(struct stacks *stacks)
{
    ARRAY_FREE(&stacks->all);
    free(stacks->inner);
    *stacks = (struct stacks){0};
}

struct ordering {
    const struct tree *tree;
    bool by_count;
};

static struct sort_key key_of(const void *item, unsigned key, const void *context)
{
    const struct whole_stack *stack = item;
    const struct ordering *ordering = context;

    switch (key) {
    case 0:
        return sort_descending(tree_weights(ordering->tree, LAYER_NOW, stack->thread).total);
    case 1:
        return sort_ascending(stack->thread);
    case 2:
        return sort_descending(ordering->by_count ? stack->calls.count : stack->calls.sum);
    case 3:
        return sort_descending(ordering->by_count ? stack->calls.sum : stack->calls.count);
    default:
        return sort_ascending(stack->leaf);
    }
}

void stacks_sort(struct stacks *stacks, bool by_count)
{
    const struct ordering ordering = {&stacks->analysis->tree, by_count};
    const struct sort_order order = {key_of, 5, &ordering};

    RADIX_SORT(&stacks->all, &order);
}

struct calls stacks_above(const struct stacks *stacks, node_id node)
{
    const struct tree *tree = &stacks->analysis->tree;

    if (stacks->inner)
        return stacks->inner[node];
    return (struct calls){tree_weights(tree, LAYER_NOW, node).total,
                          tree_weights(tree, LAYER_SEEN, node).total};
}
