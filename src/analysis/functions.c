#include "analysis/functions.h"

#include <sys/param.h>

/* What is known of a function at a place. */
struct presence {
    uint32_t end;  /* of its outermost open call */
    uint32_t last; /* its latest place */
};

/* Counts the calls of every function in one layer. `outermost` is by node. */
static void count_layer(struct functions *functions, enum layer layer, const bool *outermost)
{
    const struct tree *tree = &functions->analysis->tree;
    const uint32_t count = functions->analysis->profile->functions.count;
    const struct weights *weights = tree->layers[layer].items;
    struct weights *sums =
        memory_zeroed(count, sizeof *sums); /* unlike tallies, these fit a cache */

    for (node_id node = 1; node < tree_size(tree); node++) {
        struct weights *sum = &sums[tree_function(tree, node)];
        sum->self += weights[node].self;
        sum->total += outermost[node] ? weights[node].total : 0;
    }
    for (function_id function = 0; function < count; function++)
        functions->tallies[function].of[layer] = sums[function];
    free(sums);
}

void functions_init(struct functions *functions, const struct analysis *analysis)
{
    const struct tree *tree = &analysis->tree;
    const uint32_t count = analysis->profile->functions.count;
    struct presence *presences = memory_zeroed(count, sizeof *presences);
    bool *outermost = memory_zeroed(tree_size(tree), sizeof *outermost);

    *functions = (struct functions){
        .analysis = analysis,
        .tallies = memory_zeroed(count, sizeof *functions->tallies),
        .places = trie_preorder(tree->shape),
        .last = memory_zeroed(count, sizeof *functions->last),
        .previous = memory_zeroed(tree_size(tree), sizeof *functions->previous),
    };
    for (uint32_t place = 1; place < tree_size(tree); place++) {
        const struct trie_place *call = &functions->places[place];
        struct presence *presence = &presences[call->key];
        outermost[call->node] = place >= presence->end;
        functions->previous[place] = presence->last;
        *presence = (struct presence){MAX(presence->end, call->end), place};
    }
    for (function_id function = 0; function < count; function++)
        functions->last[function] = presences[function].last;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        if (tree->layers[layer].count > 0)
            count_layer(functions, layer, outermost);
    free(outermost);
    free(presences);
}

void functions_free(struct functions *functions)
{
    free(functions->tallies);
    free(functions->places);
    free(functions->last);
    free(functions->previous);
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

/* A call of the function that is open around the present one. */
struct open_call {
    uint32_t place;
    uint32_t callee; /* the place of its callee that the walk has reached */
    function_id caller;
    function_id via; /* in recursion, the callee through which the next outer call led here */
};

static void set_open(struct gathering *callers, struct gathering *callees,
                     const struct open_call *call, bool opening)
{
    count_open(callers, call->caller, opening);
    if (call->via != NO_INDEX)
        count_open(callees, call->via, opening);
}

/* The callee of an open call that has this place in it. */
static function_id callee_towards(const struct trie_place *places, struct open_call *call,
                                  uint32_t place)
{
    while (places[call->callee].end <= place)
        call->callee = places[call->callee].end;
    return places[call->callee].key;
}

void functions_neighbours(const struct functions *functions, function_id function,
                          struct neighbours *callers, struct neighbours *callees)
{
    const struct tree *tree = &functions->analysis->tree;
    const struct trie_place *places = functions->places;
    struct gathering up = {.list = callers}, down = {.list = callees};
    struct index_list calls = {0}; /* their places, the last first */
    ARRAY(struct open_call) around = {0};

    callers->count = callees->count = 0;
    for (uint32_t place = functions->last[function]; place > 0; place = functions->previous[place])
        if (!tree_is_empty(tree, places[place].node))
            ARRAY_PUSH(&calls, place);
    while (calls.count > 0) {
        const uint32_t place = calls.items[--calls.count];
        const node_id node = places[place].node;
        while (around.count && places[ARRAY_LAST(&around).place].end <= place)
            set_open(&up, &down, &around.items[--around.count], false);

        const struct open_call call = {
            place, place + 1, tree_function(tree, tree_parent(tree, node)),
            around.count ? callee_towards(places, &ARRAY_LAST(&around), place) : NO_INDEX};
        gather(&up, tree, call.caller, node);
        set_open(&up, &down, &call, true);
        ARRAY_PUSH(&around, call);
        for (uint32_t child = place + 1; child < places[place].end; child = places[child].end)
            if (!tree_is_empty(tree, places[child].node))
                gather(&down, tree, places[child].key, places[child].node);
    }
    finish(&up);
    finish(&down);
    ARRAY_FREE(&around);
    ARRAY_FREE(&calls);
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
