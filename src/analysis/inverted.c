#include "analysis/inverted.h"

#include "base/radix_sort.h"

#include <sys/param.h>

/* So many cursors that are still together so far up are in a recursion. */
enum { RECURSION_LEVEL = 256, RECURSION_CLIMBERS = 32 };

/* It may have this many nodes, and beyond that so many for each of the call tree's. */
enum { LIMIT_NODES = 5000000, LIMIT_GROWTH = 50 };

static int64_t weight_of(const struct inverted *inverted, enum layer layer, uint32_t cursor)
{
    return tree_weights(&inverted->analysis->tree, layer, inverted->cursors.items[cursor].leaf)
        .self;
}

static struct weights weigh(const struct inverted *inverted, enum layer layer,
                            struct cursor_group group)
{
    const struct tree *calls = &inverted->analysis->tree;
    const struct cursor *cursors = inverted->cursors.items;
    struct weights sum = {0};

    if (group.sorted) {
        const uint32_t last = group.end - 1;
        sum.total = inverted->sums[last][layer] - inverted->sums[group.begin][layer] +
                    weight_of(inverted, layer, group.begin);
        if (inverted->ancestry.of[cursors[last].leaf].depth == group.level)
            sum.self = weight_of(inverted, layer, last);
        return sum;
    }
    for (uint32_t i = group.begin; i < group.end; i++) {
        const int64_t weight = weight_of(inverted, layer, i);
        sum.total += weight;
        if (group.level > 0 && tree_parent(calls, cursors[i].at) == TRIE_ROOT)
            sum.self += weight;
    }
    return sum;
}

static void add_node(struct inverted *inverted, frame_id frame, struct cursor_group group)
{
    ARRAY_PUSH(&inverted->groups, group);
    ARRAY_PUSH(&inverted->tree.frames, frame);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        if (inverted->analysis->tree.layers[layer].count > 0)
            ARRAY_PUSH(&inverted->tree.layers[layer], weigh(inverted, layer, group));
}

const struct tree *inverted_init(struct inverted *inverted, const struct analysis *analysis)
{
    const struct tree *calls = &analysis->tree;

    *inverted = (struct inverted){.analysis = analysis};
    trie_init(&inverted->tree.own);
    inverted->tree.own.has_no_index = true;
    inverted->tree.shape = &inverted->tree.own;
    for (node_id node = 1; node < tree_size(calls); node++)
        if (tree_weights(calls, LAYER_NOW, node).self || tree_weights(calls, LAYER_BASE, node).self)
            ARRAY_PUSH(&inverted->cursors, (struct cursor){.leaf = node, .at = node});
    add_node(inverted, NO_INDEX, (struct cursor_group){.end = inverted->cursors.count});
    return &inverted->tree;
}

void inverted_free(struct inverted *inverted)
{
    tree_free(&inverted->tree);
    ARRAY_FREE(&inverted->cursors);
    ARRAY_FREE(&inverted->groups);
    ancestry_free(&inverted->ancestry);
    free(inverted->sums);
    free(inverted->reach);
}

static struct sort_key function_key(const void *item, unsigned key, const void *context)
{
    (void)key;
    (void)context;
    return sort_ascending(((const struct cursor *)item)->function);
}

static void sort_group(struct inverted *inverted, struct cursor_group group,
                       const struct sort_order *order)
{
    const uint32_t count = group.end - group.begin;

    radix_sort(inverted->cursors.items + group.begin, count, sizeof(struct cursor), count, order);
}

/* Takes each cursor to the next level, and puts those at one function side by side. */
static void climb(struct inverted *inverted, struct cursor_group group)
{
    const struct tree *calls = &inverted->analysis->tree;
    struct cursor *cursors = inverted->cursors.items;
    bool ordered = true;

    for (uint32_t i = group.begin; i < group.end; i++) {
        if (group.level > 0)
            cursors[i].at = tree_parent(calls, cursors[i].at);
        cursors[i].function = tree_function(calls, cursors[i].at);
        ordered &= i == group.begin || cursors[i - 1].function <= cursors[i].function;
    }
    if (!ordered)
        sort_group(inverted, group, &(struct sort_order){function_key, 1, NULL});
}

static struct sort_key path_key(const void *item, unsigned key, const void *context)
{
    const struct lineage *of = context;

    (void)key;
    return sort_ascending(of[((const struct cursor *)item)->leaf].rank);
}

/* Climbing a recursion level by level would take the square of its depth. */
static void sort_for_good(struct inverted *inverted, struct cursor_group *group)
{
    if (!inverted->sums) {
        ancestry_init(&inverted->ancestry, &inverted->analysis->tree);
        inverted->sums = memory_zeroed(inverted->cursors.count, sizeof *inverted->sums);
    }
    sort_group(inverted, *group, &(struct sort_order){path_key, 1, inverted->ancestry.of});
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        for (uint32_t i = group->begin; i < group->end; i++)
            inverted->sums[i][layer] = weight_of(inverted, layer, i) +
                                       (i > group->begin ? inverted->sums[i - 1][layer] : 0);
    group->sorted = true;
}

/* Where a cursor of the group is on the next level. */
static node_id next_call(const struct inverted *inverted, struct cursor_group group, uint32_t index)
{
    const struct cursor *cursor = &inverted->cursors.items[index];

    return group.sorted ? ancestry_above(&inverted->ancestry, cursor->leaf, group.level)
                        : cursor->at;
}

/* The end of the cursors from `begin` that go on to this function. */
static uint32_t end_of_function(const struct inverted *inverted, struct cursor_group group,
                                uint32_t begin, function_id function)
{
    uint32_t low = begin + 1, high = group.end;

    /* Most are near, so the steps begin small. */
    for (size_t step = 1; low < high; step = MIN(2 * step, UINT32_MAX)) {
        const uint32_t middle = low + (uint32_t)MIN(step - 1, (high - low) / 2);
        if (tree_function(&inverted->analysis->tree, next_call(inverted, group, middle)) ==
            function)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void inverted_expand(struct inverted *inverted, node_id node)
{
    const struct tree *calls = &inverted->analysis->tree;
    struct cursor_group group = inverted->groups.items[node];

    if (group.divided)
        return;
    inverted->groups.items[node].divided = true;
    if (!group.sorted && group.level >= RECURSION_LEVEL &&
        group.end - group.begin >= RECURSION_CLIMBERS)
        sort_for_good(inverted, &group);
    if (!group.sorted)
        climb(inverted, group);
    for (uint32_t begin = group.begin, end; begin < group.end; begin = end) {
        const node_id call = next_call(inverted, group, begin);
        if (call == TRIE_ROOT)
            break;
        end = end_of_function(inverted, group, begin, tree_function(calls, call));
        ARRAY_RESERVE(&inverted->tree.own.nodes, (size_t)tree_size(&inverted->tree) + 1);
        trie_append(&inverted->tree.own, node, tree_function(calls, call));
        add_node(inverted, tree_frame(calls, call),
                 (struct cursor_group){begin, end, group.level + 1, .sorted = group.sorted});
    }
}

bool inverted_is_overgrown(const struct inverted *inverted)
{
    const uint32_t size = tree_size(&inverted->tree);

    return size > LIMIT_NODES && size / LIMIT_GROWTH > tree_size(&inverted->analysis->tree);
}

void inverted_search(struct inverted *inverted, const bool *matches)
{
    const struct tree *calls = &inverted->analysis->tree;
    uint32_t *reach = matches ? memory_zeroed(tree_size(calls), sizeof *reach) : NULL;

    for (node_id node = 1; matches && node < tree_size(calls); node++) {
        memory_prefetch(&reach[trie_parent_ahead(calls->shape, node, TRIE_AHEAD)]);

        const uint32_t above = reach[tree_parent(calls, node)];
        reach[node] = above + ((above > 0) | matches[tree_function(calls, node)]);
    }
    free(inverted->reach);
    inverted->reach = reach;
}

static bool reaches_match(const struct inverted *inverted, struct cursor_group group,
                          uint32_t cursor)
{
    const uint32_t reach = inverted->reach[inverted->cursors.items[cursor].leaf];

    return reach > 0 && reach >= group.level;
}

bool inverted_leads_to_match(const struct inverted *inverted, node_id node)
{
    const struct cursor_group group = inverted->groups.items[node];

    for (uint32_t i = group.begin; inverted->reach && i < group.end; i++)
        if (reaches_match(inverted, group, i))
            return true;
    return false;
}

int64_t inverted_matched(const struct inverted *inverted, node_id node)
{
    const struct cursor_group group = inverted->groups.items[node];
    int64_t sum = 0;

    for (uint32_t i = group.begin; inverted->reach && i < group.end; i++)
        sum += reaches_match(inverted, group, i) ? weight_of(inverted, LAYER_NOW, i) : 0;
    return sum;
}
