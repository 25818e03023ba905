#include "views/tree/reshape.h"

#include <sys/param.h>

static struct reshaped *begin(const struct analysis *analysis)
{
    struct reshaped *reshaped = memory_zeroed(1, sizeof *reshaped);
    struct tree *tree = &reshaped->analysis.tree;

    reshaped->analysis = *analysis;
    reshaped->analysis.search = (struct search){0};
    *tree = (struct tree){.shape = &tree->own};
    trie_init(&tree->own);
    ARRAY_PUSH(&tree->frames, NO_INDEX);
    return reshaped;
}

/* The new node for an old one, below `parent`. */
static node_id copy_node(struct tree *tree, node_id parent, const struct tree *old, node_id node)
{
    const node_id copy = trie_child(&tree->own, parent, tree_function(old, node));

    if (copy == tree->frames.count)
        ARRAY_PUSH(&tree->frames, tree_frame(old, node));
    return copy;
}

/* Gives each old node's own weight to the new one that `moved` names, or drops it for NO_INDEX. */
static void finish(struct reshaped *reshaped, const struct analysis *analysis, const node_id *moved)
{
    const struct tree *old = &analysis->tree;
    const uint32_t stacks = analysis->rewrite.stacks->nodes.count;
    struct tree *tree = &reshaped->analysis.tree;
    struct error unused; /* the same pattern has been through the same names */

    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        if (old->layers[layer].count == 0)
            continue;
        ARRAY_EXTEND(&tree->layers[layer], tree_size(tree));

        struct weights *weights = tree->layers[layer].items;
        for (node_id node = 1; node < tree_size(old); node++)
            if (moved[node] != NO_INDEX)
                weights[moved[node]].self += tree_weights(old, layer, node).self;
        for (node_id node = tree_size(tree); node-- > 1;) {
            weights[node].total += weights[node].self;
            weights[tree_parent(tree, node)].total += weights[node].total;
        }
    }
    reshaped->analysis.node_of_stack = memory_zeroed(stacks, sizeof(node_id));
    for (stack_id stack = 0; stack < stacks; stack++)
        reshaped->analysis.node_of_stack[stack] =
            moved[analysis->node_of_stack ? analysis->node_of_stack[stack] : stack];
    analysis_search(&reshaped->analysis, &unused);
}

static bool calls_itself(const struct tree *tree, node_id node)
{
    const node_id parent = tree_parent(tree, node);

    return parent != TRIE_ROOT && tree_function(tree, parent) == tree_function(tree, node);
}

struct reshaped *reshape_merge_recursion(const struct analysis *analysis)
{
    const struct tree *old = &analysis->tree;
    node_id node = 1;

    while (node < tree_size(old) && (!calls_itself(old, node) || tree_is_empty(old, node)))
        node++;
    if (node == tree_size(old))
        return NULL;

    struct reshaped *reshaped = begin(analysis);
    node_id *moved = memory_zeroed(tree_size(old), sizeof *moved);
    uint32_t *in_a_row = memory_zeroed(tree_size(old), sizeof *in_a_row);
    reshaped->calls = memory_zeroed(tree_size(old), sizeof *reshaped->calls);
    for (node = 1; node < tree_size(old); node++) {
        const node_id parent = tree_parent(old, node);
        if (tree_is_empty(old, node)) {
            moved[node] = moved[parent];
            continue;
        }
        in_a_row[node] = calls_itself(old, node) ? in_a_row[parent] + 1 : 1;
        moved[node] = in_a_row[node] > 1
                          ? moved[parent]
                          : copy_node(&reshaped->analysis.tree, moved[parent], old, node);
        reshaped->calls[moved[node]] = MAX(reshaped->calls[moved[node]], in_a_row[node]);
    }
    finish(reshaped, analysis, moved);
    free(in_a_row);
    free(moved);
    return reshaped;
}

struct reshaped *reshape_end_at(const struct analysis *analysis, function_id function)
{
    const struct tree *old = &analysis->tree;
    struct reshaped *reshaped = begin(analysis);
    node_id *moved = memory_zeroed(tree_size(old), sizeof *moved);
    node_id *copies = memory_zeroed(tree_size(old), sizeof *copies);
    bool *leads_there = memory_zeroed(tree_size(old), sizeof *leads_there);

    for (node_id node = tree_size(old); node-- > 1;) {
        leads_there[node] |= tree_function(old, node) == function;
        leads_there[tree_parent(old, node)] |= leads_there[node];
    }
    moved[TRIE_ROOT] = NO_INDEX;
    for (node_id node = 1; node < tree_size(old); node++) {
        const node_id parent = tree_parent(old, node);
        moved[node] = moved[parent];
        if (moved[node] != NO_INDEX || !leads_there[node])
            continue;
        copies[node] = copy_node(&reshaped->analysis.tree, copies[parent], old, node);
        if (tree_function(old, node) == function)
            moved[node] = copies[node];
    }
    finish(reshaped, analysis, moved);
    free(leads_there);
    free(copies);
    free(moved);
    return reshaped;
}

void reshape_free(struct reshaped *reshaped)
{
    if (!reshaped)
        return;
    free(reshaped->analysis.search.functions);
    free(reshaped->analysis.search.reach);
    free(reshaped->analysis.search.towards);
    free(reshaped->analysis.node_of_stack);
    tree_free(&reshaped->analysis.tree);
    free(reshaped->calls);
    free(reshaped);
}
