#include "analysis/tree.h"

void tree_free(struct tree *tree)
{
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        ARRAY_FREE(&tree->layers[layer]);
    ARRAY_FREE(&tree->frames);
    trie_free(&tree->own);
}

void tree_add_up(struct tree *tree, enum layer layer)
{
    const struct trie_node *nodes = tree->shape->nodes.items;
    struct weights *weights = tree->layers[layer].items;

    for (node_id node = tree->layers[layer].count; node-- > 1;) {
        memory_prefetch(&weights[trie_parent_ahead(tree->shape, node, -TRIE_AHEAD)]);
        weights[node].total += weights[node].self;
        weights[nodes[node].parent].total += weights[node].total;
    }
}

void tally_add(struct tally *sum, const struct tally *tally)
{
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        sum->of[layer].total += tally->of[layer].total;
        sum->of[layer].self += tally->of[layer].self;
    }
}

void tree_children(const struct tree *tree, node_id node, struct index_list *children)
{
    const struct trie_node *nodes = tree->shape->nodes.items;

    children->count = 0;
    for (node_id child = nodes[node].first_child; child != TRIE_ROOT;
         child = nodes[child].next_sibling)
        if (!tree_is_empty(tree, child))
            ARRAY_PUSH(children, child);
}
