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

static void *copy_of(const void *items, size_t count, size_t size)
{
    return count ? memcpy(memory_resize(NULL, count, size), items, count * size) : NULL;
}

/* Copying the nodes as they are is many times quicker than adding them one by one. */
static void copy_shape(struct tree *tree, const struct tree *old)
{
    const struct trie *shape = old->shape;

    tree->own = *shape;
    tree->own.nodes.items =
        copy_of(shape->nodes.items, shape->nodes.count, sizeof(struct trie_node));
    tree->own.nodes.capacity = shape->nodes.count;
    tree->own.later_children.slots =
        copy_of(shape->later_children.slots,
                shape->later_children.slots ? (size_t)shape->later_children.mask + 1 : 0,
                sizeof(struct hash_slot));
    tree->frames =
        (struct index_list){copy_of(old->frames.items, old->frames.count, sizeof(frame_id)),
                            old->frames.count, old->frames.count};
}

/* The new node for an old one, below `parent`. */
static node_id copy_node(struct tree *tree, node_id parent, const struct tree *old, node_id node)
{
    const node_id copy = trie_child(&tree->own, parent, tree_function(old, node));

    if (tree->frames.count && copy == tree->frames.count)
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
            if (moved[node] != NO_INDEX && tree_weights(old, layer, node).self)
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
    copy_shape(&reshaped->analysis.tree, old);
    for (node = 1; node < tree_size(old); node++) {
        const node_id parent = tree_parent(old, node);
        if (tree_is_empty(old, node)) {
            moved[node] = moved[parent];
        } else if (calls_itself(old, node)) {
            moved[node] = moved[parent];
            in_a_row[node] = MAX(in_a_row[parent], 1) + 1;
            uint32_t *most = map_slot(&reshaped->calls, moved[node]);
            *most = *most == NO_INDEX ? in_a_row[node] : MAX(*most, in_a_row[node]);
        } else {
            moved[node] = moved[parent] == parent
                              ? node
                              : copy_node(&reshaped->analysis.tree, moved[parent], old, node);
        }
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

    trie_init(&reshaped->analysis.tree.own);
    ARRAY_PUSH(&reshaped->analysis.tree.frames, NO_INDEX);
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
    map_free(&reshaped->calls);
    free(reshaped);
}
