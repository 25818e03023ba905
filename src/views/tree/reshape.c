#include "views/tree/reshape.h"

#include <sys/param.h>

static struct reshaped *begin(const struct analysis *analysis)
{
    struct reshaped *reshaped = memory_zeroed(1, sizeof *reshaped);
    struct tree *tree = &reshaped->analysis.tree;

    reshaped->analysis = *analysis;
    reshaped->analysis.search = (struct search){0};
    *tree = (struct tree){.shape = &tree->own};
    return reshaped;
}

/* Takes over `moved`, which has the new node for each old one, or NO_INDEX. */
static void finish(struct reshaped *reshaped, const struct analysis *analysis, node_id *moved)
{
    const uint32_t stacks = analysis->rewrite.stacks->nodes.count;

    reshaped->analysis.node_of_stack = moved;
    if (analysis->node_of_stack) {
        reshaped->analysis.node_of_stack = memory_zeroed(stacks, sizeof(node_id));
        for (stack_id stack = 0; stack < stacks; stack++) {
            const node_id old = analysis->node_of_stack[stack];
            reshaped->analysis.node_of_stack[stack] = old == NO_INDEX ? NO_INDEX : moved[old];
        }
        free(moved);
    }
}

static bool calls_itself(const struct tree *tree, node_id node)
{
    const node_id parent = tree_parent(tree, node);

    return parent != TRIE_ROOT && tree_function(tree, parent) == tree_function(tree, node);
}

/* Lists the recursive calls and all below them, callers first. The others stay where they are. */
static void find_recursion(const struct tree *tree, node_id *moved, struct index_list *found)
{
    for (node_id node = 1; node < tree_size(tree); node++) {
        const node_id parent = tree_parent(tree, node);
        const node_id later = trie_parent_ahead(tree->shape, node, TRIE_AHEAD);
        memory_prefetch(&moved[later]);
        memory_prefetch(&tree->shape->nodes.items[later]);
        moved[node] = node;
        if (moved[parent] != NO_INDEX && !calls_itself(tree, node))
            continue;
        moved[node] = NO_INDEX;
        ARRAY_PUSH(found, node);
    }
}

/* The total of a recursive call is part of its caller's already. */
static void move_weights(struct tree *tree, const struct tree *old, enum layer layer,
                         const struct index_list *nodes, const node_id *moved)
{
    ARRAY_RESERVE(&tree->layers[layer], tree_size(tree));
    tree->layers[layer].count = tree_size(old);
    memcpy(tree->layers[layer].items, old->layers[layer].items,
           tree_size(old) * sizeof(struct weights));
    ARRAY_EXTEND(&tree->layers[layer], tree_size(tree));

    struct weights *weights = tree->layers[layer].items;
    for (uint32_t i = 0; i < nodes->count; i++) {
        const node_id node = nodes->items[i];
        const struct weights own = tree_weights(old, layer, node);
        weights[node] = (struct weights){0};
        weights[moved[node]].self += own.self;
        weights[moved[node]].total += calls_itself(old, node) ? 0 : own.total;
    }
}

/* Few nodes lie below a recursive call, so the tree is copied as it is, and only they are moved. */
static struct reshaped *merge(const struct analysis *analysis, const struct index_list *nodes,
                              node_id *moved)
{
    const struct tree *old = &analysis->tree;
    struct reshaped *reshaped = begin(analysis);
    struct tree *tree = &reshaped->analysis.tree;
    uint32_t *in_a_row = memory_zeroed(tree_size(old), sizeof *in_a_row);
    struct trie_copier copier;

    trie_copier_init_with(&copier, old->shape, nodes->count);
    for (node_id node = 0; node < old->frames.count; node++)
        ARRAY_PUSH(&tree->frames, old->frames.items[node]);
    for (uint32_t i = 0; i < nodes->count; i++) {
        const node_id node = nodes->items[i], parent = tree_parent(old, node);
        if (tree_is_empty(old, node)) {
            moved[node] = moved[parent];
        } else if (calls_itself(old, node)) {
            moved[node] = moved[parent];
            trie_copier_meet_at(&copier, moved[node]);
            in_a_row[node] = MAX(in_a_row[parent], 1) + 1;
            uint32_t *most = map_slot(&reshaped->calls, moved[node]);
            *most = *most == NO_INDEX ? in_a_row[node] : MAX(*most, in_a_row[node]);
        } else {
            moved[node] = trie_copier_child(&copier, moved[parent], tree_function(old, node));
            if (moved[node] == tree->frames.count)
                ARRAY_PUSH(&tree->frames, tree_frame(old, node));
        }
    }
    tree->own = trie_copier_finish(&copier);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        if (old->layers[layer].count > 0)
            move_weights(tree, old, layer, nodes, moved);
    finish(reshaped, analysis, moved);
    free(in_a_row);
    return reshaped;
}

struct reshaped *reshape_merge_recursion(const struct analysis *analysis)
{
    node_id *moved = memory_zeroed(tree_size(&analysis->tree), sizeof *moved);
    struct index_list nodes = {0};
    struct reshaped *reshaped = NULL;
    uint32_t empty = 0;

    find_recursion(&analysis->tree, moved, &nodes);
    while (empty < nodes.count && tree_is_empty(&analysis->tree, nodes.items[empty]))
        empty++;
    if (empty < nodes.count)
        reshaped = merge(analysis, &nodes, moved);
    else
        free(moved);
    ARRAY_FREE(&nodes);
    return reshaped;
}

/* Gives each old node's own weight to the new one that `moved` names, or drops it for NO_INDEX. */
static void gather_weights(struct tree *tree, const struct tree *old, enum layer layer,
                           const node_id *moved)
{
    ARRAY_EXTEND(&tree->layers[layer], tree_size(tree));
    for (node_id node = 1; node < tree_size(old); node++)
        if (moved[node] != NO_INDEX)
            tree->layers[layer].items[moved[node]].self += tree_weights(old, layer, node).self;
    tree_add_up(tree, layer);
}

struct reshaped *reshape_end_at(const struct analysis *analysis, function_id function)
{
    const struct tree *old = &analysis->tree;
    struct reshaped *reshaped = begin(analysis);
    struct tree *tree = &reshaped->analysis.tree;
    node_id *moved = memory_zeroed(tree_size(old), sizeof *moved);
    node_id *copies = memory_zeroed(tree_size(old), sizeof *copies);
    bool *leads_there = memory_zeroed(tree_size(old), sizeof *leads_there);

    trie_init(&tree->own);
    ARRAY_PUSH(&tree->frames, NO_INDEX);
    for (node_id node = tree_size(old); node-- > 1;) {
        leads_there[node] |= tree_function(old, node) == function;
        leads_there[tree_parent(old, node)] |= leads_there[node];
    }
    moved[TRIE_ROOT] = NO_INDEX;
    for (node_id node = 1; node < tree_size(old); node++) {
        const node_id parent = tree_parent(old, node);
        memory_prefetch(&moved[trie_parent_ahead(old->shape, node, TRIE_AHEAD)]);
        moved[node] = moved[parent];
        if (moved[node] != NO_INDEX || !leads_there[node])
            continue;
        copies[node] = trie_child(&tree->own, copies[parent], tree_function(old, node));
        ARRAY_PUSH(&tree->frames, tree_frame(old, node));
        if (tree_function(old, node) == function)
            moved[node] = copies[node];
    }
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        if (old->layers[layer].count > 0)
            gather_weights(tree, old, layer, moved);
    finish(reshaped, analysis, moved);
    free(leads_there);
    free(copies);
    return reshaped;
}

void reshape_free(struct reshaped *reshaped)
{
    if (!reshaped)
        return;
    free(reshaped->analysis.node_of_stack);
    tree_free(&reshaped->analysis.tree);
    map_free(&reshaped->calls);
    free(reshaped);
}
