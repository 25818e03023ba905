#include "analysis/ancestry.h"

/* A node with the ranks of the two halves of its path. */
struct halves {
    uint64_t ranks;
    node_id node;
};

static int by_ranks(const void *a, const void *b, void *context)
{
    (void)context;
    return COMPARE(((const struct halves *)a)->ranks, ((const struct halves *)b)->ranks);
}

/* From ranks by the nearest `length` functions, those by twice as many. True once all differ. */
static bool double_ranks(struct ancestry *ancestry, struct halves *order, uint32_t length)
{
    const uint32_t count = tree_size(ancestry->tree);
    struct lineage *of = ancestry->of;
    uint32_t rank = 0;

    for (node_id node = 0; node < count; node++)
        order[node] = (struct halves){
            hash_pair(of[node].rank, of[ancestry_above(ancestry, node, length)].rank), node};
    array_sort(order, count, sizeof *order, by_ranks, NULL);
    for (uint32_t i = 0; i < count; i++) {
        rank += i > 0 && order[i].ranks != order[i - 1].ranks;
        of[order[i].node].rank = rank;
    }
    return rank == count - 1;
}

void ancestry_init(struct ancestry *ancestry, const struct tree *tree)
{
    struct lineage *of = memory_zeroed(tree_size(tree), sizeof *of);
    struct halves *order = memory_zeroed(tree_size(tree), sizeof *order);

    *ancestry = (struct ancestry){tree, of};
    of[TRIE_ROOT].rank = NO_INDEX;
    for (node_id node = 1; node < tree_size(tree); node++) {
        const node_id parent = tree_parent(tree, node);
        const node_id near = of[parent].jump, far = of[near].jump;
        const bool even = of[parent].depth - of[near].depth == of[near].depth - of[far].depth;
        of[node] =
            (struct lineage){of[parent].depth + 1, even ? far : parent, tree_function(tree, node)};
    }
    for (uint32_t length = 1; !double_ranks(ancestry, order, length);)
        length *= 2;
    free(order);
}

void ancestry_free(struct ancestry *ancestry)
{
    free(ancestry->of);
    *ancestry = (struct ancestry){0};
}

node_id ancestry_above(const struct ancestry *ancestry, node_id node, uint32_t levels)
{
    const struct lineage *of = ancestry->of;
    const uint32_t depth = of[node].depth > levels ? of[node].depth - levels : 0;

    while (of[node].depth > depth)
        node = of[of[node].jump].depth >= depth ? of[node].jump : tree_parent(ancestry->tree, node);
    return node;
}
