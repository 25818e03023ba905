#include "export/preorder.h"

#include "base/radix_sort.h"

static int64_t weight_of(const struct analysis *analysis, node_id node)
{
    return tree_weights(&analysis->tree, LAYER_NOW, node).total;
}

struct preorder preorder_begin(const struct analysis *analysis, enum preorder_sort sort)
{
    struct preorder walk = {.analysis = analysis, .sort = sort};

    ARRAY_PUSH(&walk.pending, (struct preorder_row){
                                  .weight = analysis->total, .node = TRIE_ROOT, .is_last = true});
    return walk;
}

bool preorder_next(struct preorder *walk, struct preorder_row *row)
{
    if (walk->pending.count == 0)
        return false;
    *row = walk->pending.items[--walk->pending.count];
    return true;
}

static struct sort_key key_of(const void *item, unsigned key, const void *context)
{
    const struct preorder *walk = context;
    const struct analysis *analysis = walk->analysis;
    const node_id node = *(const node_id *)item;

    switch (key) {
    case 0:
        return sort_descending(walk->sort == PREORDER_BY_WEIGHT ? weight_of(analysis, node) : 0);
    case 1:
        return sort_text(
            profile_display_name(analysis->profile, tree_function(&analysis->tree, node)));
    default:
        return sort_ascending(node);
    }
}

void preorder_open(struct preorder *walk, const struct preorder_row *row)
{
    const struct analysis *analysis = walk->analysis;
    const struct sort_order order = {key_of, 3, walk};
    int64_t end =
        row->start + (row->weight - tree_weights(&analysis->tree, LAYER_NOW, row->node).self);
    bool is_last = true;

    tree_children(&analysis->tree, row->node, &walk->children);
    RADIX_SORT(&walk->children, &order);
    for (uint32_t i = walk->children.count; i-- > 0;) {
        const node_id child = walk->children.items[i];
        const int64_t weight = weight_of(analysis, child);
        if (weight == 0)
            continue;
        end -= weight;
        ARRAY_PUSH(&walk->pending,
                   (struct preorder_row){end, weight, child, row->depth + 1, is_last});
        is_last = false;
    }
}

void preorder_free(struct preorder *walk)
{
    ARRAY_FREE(&walk->pending);
    ARRAY_FREE(&walk->children);
}
