#include "analysis/functions.h"

/* What is known of a function during the walk. */
struct presence {
    uint32_t depth; /* of its innermost open call; zero if there is none */
    node_id last;
};

struct open_call {
    node_id node;
    uint32_t outer_depth;
};

void functions_init(struct functions *functions, const struct analysis *analysis)
{
    const struct tree *tree = &analysis->tree;
    const uint32_t count = analysis->profile->functions.count;
    struct presence *presences = memory_zeroed(count, sizeof *presences);
    ARRAY(struct open_call) path = {0}; /* by depth */

    *functions = (struct functions){
        .analysis = analysis,
        .tallies = memory_zeroed(count, sizeof *functions->tallies),
        .first = memory_zeroed(count, sizeof *functions->first),
        .instances = memory_zeroed(tree_size(tree), sizeof *functions->instances),
    };
    ARRAY_PUSH(&path, (struct open_call){TRIE_ROOT, 0});
    for (struct trie_walk walk = trie_walk(tree->shape); trie_step(&walk);) {
        const function_id function = tree_function(tree, walk.node);
        struct presence *presence = &presences[function];
        if (walk.leaving) {
            presence->depth = path.items[--path.count].outer_depth;
            continue;
        }
        if (tree_is_empty(tree, walk.node)) {
            walk.leaving = true;
            continue;
        }
        ARRAY_PUSH(&path, (struct open_call){walk.node, presence->depth});
        tally_add_call(&functions->tallies[function], tree, walk.node, presence->depth == 0);
        if (presence->depth)
            functions->instances[walk.node].via = path.items[presence->depth + 1].node;
        *(presence->last ? &functions->instances[presence->last].next
                         : &functions->first[function]) = walk.node;
        *presence = (struct presence){path.count - 1, walk.node};
    }
    ARRAY_FREE(&path);
    free(presences);
}

void functions_free(struct functions *functions)
{
    free(functions->tallies);
    free(functions->first);
    free(functions->instances);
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

static int heaviest_first(const void *left, const void *right, void *context)
{
    const struct neighbour *a = left, *b = right;

    (void)context;
    if (a->now != b->now)
        return COMPARE(b->now, a->now);
    return a->base != b->base ? COMPARE(b->base, a->base) : COMPARE(a->function, b->function);
}

static void finish(struct gathering *gathering)
{
    struct neighbours *list = gathering->list;

    /* The root is counted like a caller, and is none. */
    const uint32_t root = map_get(&gathering->rows, NO_INDEX);
    if (root != NO_INDEX)
        list->items[root] = list->items[--list->count];
    ARRAY_SORT(list, heaviest_first, NULL);
    map_free(&gathering->rows);
    ARRAY_FREE(&gathering->open);
}

static void set_open(const struct functions *functions, struct gathering *callers,
                     struct gathering *callees, node_id node, bool opening)
{
    const struct tree *tree = &functions->analysis->tree;

    count_open(callers, tree_function(tree, tree_parent(tree, node)), opening);
    if (functions->instances[node].via)
        count_open(callees, tree_function(tree, functions->instances[node].via), opening);
}

void functions_neighbours(const struct functions *functions, function_id function,
                          struct neighbours *callers, struct neighbours *callees)
{
    const struct tree *tree = &functions->analysis->tree;
    struct gathering up = {.list = callers}, down = {.list = callees};
    struct index_list around = {0}, children = {0};

    callers->count = callees->count = 0;
    for (node_id node = functions->first[function]; node != TRIE_ROOT;
         node = functions->instances[node].next) {
        const node_id outer = tree_parent(tree, functions->instances[node].via);
        while (around.count && ARRAY_LAST(&around) != outer)
            set_open(functions, &up, &down, around.items[--around.count], false);
        gather(&up, tree, tree_function(tree, tree_parent(tree, node)), node);
        set_open(functions, &up, &down, node, true);
        ARRAY_PUSH(&around, node);
        tree_children(tree, node, &children);
        for (uint32_t i = 0; i < children.count; i++)
            gather(&down, tree, tree_function(tree, children.items[i]), children.items[i]);
    }
    finish(&up);
    finish(&down);
    ARRAY_FREE(&around);
    ARRAY_FREE(&children);
}

static int ascending(const void *left, const void *right, void *context)
{
    (void)context;
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

struct call_times *functions_call_times(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct call_times *times = memory_zeroed(profile->functions.count, sizeof *times);
    ARRAY(int64_t) *lengths = memory_zeroed(profile->functions.count, sizeof *lengths);

    for (slice_id id = 0; id < profile->slices.count; id++) {
        const node_id node = analysis_slice_node(analysis, &profile->slices.items[id]);
        if (node != NO_INDEX)
            ARRAY_PUSH(&lengths[tree_function(&analysis->tree, node)],
                       profile->slices.items[id].length);
    }
    for (function_id function = 0; function < profile->functions.count; function++) {
        const int64_t *sorted = lengths[function].items;
        const uint64_t count = lengths[function].count;
        ARRAY_SORT(&lengths[function], ascending, NULL);
        if (count)
            times[function] =
                (struct call_times){(uint32_t)count,          sorted[0],
                                    sorted[count / 2],        sorted[count * 90 / 100],
                                    sorted[count * 99 / 100], sorted[count - 1]};
        ARRAY_FREE(&lengths[function]);
    }
    free(lengths);
    return times;
}
