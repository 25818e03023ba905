#include "analysis/functions.h"

#include "base/radix_sort.h"
#include "base/trie_order.h"

/* A function's latest call in the walk, and the depth of its innermost open one if it has any. */
struct presence {
    node_id last;
    uint32_t depth;
};

/* A call on the way to the present one. */
struct level {
    node_id node;
    function_id function;
};

/* An open call below another of its function, which is the innermost again once this one ends. */
struct recursion {
    function_id function;
    uint32_t depth, outer_depth;
};

static void link_calls(struct functions *functions)
{
    const struct tree *tree = &functions->analysis->tree;
    const uint32_t count = functions->analysis->profile->functions.count;
    struct presence *presences = memory_zeroed(count, sizeof *presences);
    ARRAY(struct level) path = {0}; /* by depth; beyond the present one it is stale */
    ARRAY(struct recursion) open = {0};

    ARRAY_PUSH(&path, (struct level){TRIE_ROOT, NO_INDEX});

    struct trie_order order = trie_order_begin(tree->shape);
    order.table = functions->links;
    order.row_size = sizeof *functions->links;
    while (trie_order_next(&order)) {
        const function_id function = tree_function(tree, order.node);
        for (; open.count && ARRAY_LAST(&open).depth >= order.depth; open.count--)
            presences[ARRAY_LAST(&open).function].depth = ARRAY_LAST(&open).outer_depth;
        if (order.depth == path.count)
            ARRAY_EXTEND(&path, (size_t)order.depth + 1);

        const struct presence before = presences[function];
        const bool recurses =
            path.items[before.depth].function == function && before.depth < order.depth;
        path.items[order.depth] = (struct level){order.node, function};
        presences[function] = (struct presence){order.node, order.depth};
        functions->links[order.node] = (struct call_link){
            before.last, recurses ? path.items[before.depth + 1].node : TRIE_ROOT};
        if (recurses)
            ARRAY_PUSH(&open, (struct recursion){function, order.depth, before.depth});
    }
    for (function_id function = 0; function < count; function++)
        functions->last[function] = presences[function].last;
    ARRAY_FREE(&open);
    ARRAY_FREE(&path);
    free(presences);
}

/* Counts the calls of every function in one layer. */
static void count_layer(struct functions *functions, enum layer layer)
{
    const struct tree *tree = &functions->analysis->tree;
    const uint32_t count = functions->analysis->profile->functions.count;
    const struct weights *weights = tree->layers[layer].items;
    struct weights *sums =
        memory_zeroed(count, sizeof *sums); /* unlike tallies, these fit a cache */

    for (node_id node = 1; node < tree_size(tree); node++) {
        struct weights *sum = &sums[tree_function(tree, node)];
        sum->self += weights[node].self;
        sum->total += functions->links[node].via == TRIE_ROOT ? weights[node].total : 0;
    }
    for (function_id function = 0; function < count; function++)
        functions->tallies[function].of[layer] = sums[function];
    free(sums);
}

void functions_init(struct functions *functions, const struct analysis *analysis)
{
    const struct tree *tree = &analysis->tree;
    const uint32_t count = analysis->profile->functions.count;

    *functions = (struct functions){
        .analysis = analysis,
        .tallies = memory_zeroed(count, sizeof *functions->tallies),
        .last = memory_zeroed(count, sizeof *functions->last),
        .links = memory_resize(NULL, tree_size(tree), sizeof *functions->links),
    };
    link_calls(functions);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        if (tree->layers[layer].count > 0)
            count_layer(functions, layer);
}

void functions_free(struct functions *functions)
{
    free(functions->tallies);
    free(functions->last);
    free(functions->links);
    *functions = (struct functions){0};
}

/* One direction's calls, with how many of each are open around the present node. */
struct gathering {
    struct neighbours *list;
    struct map rows;
    struct index_list open;
};

static uint32_t row_of(struct gathering *gathering, function_id function)
{
    uint32_t *row = map_slot(&gathering->rows, function);

    if (*row == NO_INDEX) {
        *row = gathering->list->count;
        ARRAY_PUSH(gathering->list, (struct neighbour){.function = function});
        ARRAY_PUSH(&gathering->open, 0);
    }
    return *row;
}

static void gather(struct gathering *gathering, const struct tree *tree, function_id function,
                   node_id node)
{
    const uint32_t row = row_of(gathering, function);

    if (gathering->open.items[row] > 0)
        return;
    gathering->list->items[row].now += tree_weights(tree, LAYER_NOW, node).total;
    gathering->list->items[row].base += tree_weights(tree, LAYER_BASE, node).total;
}

static void count_open(struct gathering *gathering, function_id function, bool opening)
{
    const uint32_t row = row_of(gathering, function);

    gathering->open.items[row] += opening ? 1 : UINT32_MAX;
}

static struct sort_key neighbour_key(const void *item, unsigned key, const void *context)
{
    const struct neighbour *neighbour = item;

    (void)context;
    if (key < 2)
        return sort_descending(key == 0 ? neighbour->now : neighbour->base);
    return sort_ascending(neighbour->function);
}

static void finish(struct gathering *gathering)
{
    struct neighbours *list = gathering->list;

    /* The root is counted like a caller, and is none. */
    const uint32_t root = map_get(&gathering->rows, NO_INDEX);
    if (root != NO_INDEX)
        list->items[root] = list->items[--list->count];
    RADIX_SORT(list, &(struct sort_order){neighbour_key, 3, NULL});
    map_free(&gathering->rows);
    ARRAY_FREE(&gathering->open);
}

static void set_open(const struct functions *functions, struct gathering *callers,
                     struct gathering *callees, node_id call, bool opening)
{
    const struct tree *tree = &functions->analysis->tree;
    const node_id via = functions->links[call].via;

    count_open(callers, tree_function(tree, tree_parent(tree, call)), opening);
    if (via != TRIE_ROOT)
        count_open(callees, tree_function(tree, via), opening);
}

void functions_neighbours(const struct functions *functions, function_id function,
                          struct neighbours *callers, struct neighbours *callees)
{
    const struct tree *tree = &functions->analysis->tree;
    struct gathering up = {.list = callers}, down = {.list = callees};
    struct index_list calls = {0};  /* the last first */
    struct index_list around = {0}; /* the calls that are open around the present one */
    struct index_list children = {0};

    callers->count = callees->count = 0;
    for (node_id call = functions->last[function]; call != TRIE_ROOT;
         call = functions->links[call].previous)
        if (!tree_is_empty(tree, call))
            ARRAY_PUSH(&calls, call);
    while (calls.count > 0) {
        const node_id call = calls.items[--calls.count];
        const node_id outer = tree_parent(tree, functions->links[call].via);
        while (around.count && ARRAY_LAST(&around) != outer)
            set_open(functions, &up, &down, around.items[--around.count], false);
        gather(&up, tree, tree_function(tree, tree_parent(tree, call)), call);
        set_open(functions, &up, &down, call, true);
        ARRAY_PUSH(&around, call);
        tree_children(tree, call, &children);
        for (uint32_t i = 0; i < children.count; i++)
            gather(&down, tree, tree_function(tree, children.items[i]), children.items[i]);
    }
    finish(&up);
    finish(&down);
    ARRAY_FREE(&children);
    ARRAY_FREE(&around);
    ARRAY_FREE(&calls);
}

struct call {
    int64_t length;
    function_id function;
};

static struct sort_key call_key(const void *item, unsigned key, const void *context)
{
    const struct call *call = item;

    (void)context;
    return sort_ascending(key == 0 ? call->function : call->length);
}

struct call_times *functions_call_times(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct call_times *times = memory_zeroed(profile->functions.count, sizeof *times);
    ARRAY(struct call) calls = {0};

    for (slice_id id = 0; id < profile->slices.count; id++) {
        const struct slice *slice = &profile->slices.items[id];
        if (analysis_slice_node(analysis, slice) != NO_INDEX)
            ARRAY_PUSH(&calls,
                       (struct call){slice->length, profile_leaf(profile, slice->stack)->function});
    }
    RADIX_SORT(&calls, &(struct sort_order){call_key, 2, NULL});
    for (uint32_t begin = 0, end = 0; begin < calls.count; begin = end) {
        const struct call *sorted = &calls.items[begin];
        while (end < calls.count && calls.items[end].function == sorted->function)
            end++;

        const uint64_t count = end - begin;
        times[sorted->function] = (struct call_times){.calls = end - begin,
                                                      .min = sorted[0].length,
                                                      .median = sorted[count / 2].length,
                                                      .p90 = sorted[count * 90 / 100].length,
                                                      .p99 = sorted[count * 99 / 100].length,
                                                      .max = sorted[count - 1].length};
    }
    ARRAY_FREE(&calls);
    return times;
}
