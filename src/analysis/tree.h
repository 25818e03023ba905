/* A tree of functions with weights. Nodes that the query left empty are there but never shown. */
#ifndef TPROF_ANALYSIS_TREE_H
#define TPROF_ANALYSIS_TREE_H

#include "model/profile.h"

typedef uint32_t node_id;

/* What is added up: the weight and the observations behind it, now and in the base. */
enum layer { LAYER_NOW, LAYER_BASE, LAYER_SEEN, LAYER_BASE_SEEN, LAYER_COUNT };

struct weights {
    int64_t total, self;
};

struct tally {
    struct weights of[LAYER_COUNT];
};

struct tree {
    const struct trie *shape; /* keys are functions; node TRIE_ROOT is the whole */
    struct index_list frames; /* by node, one of its frames; empty where that is its key */
    ARRAY(struct weights) layers[LAYER_COUNT]; /* by node; empty for a layer that is unknown */
    struct trie own;
};

void tree_free(struct tree *tree);

static inline uint32_t tree_size(const struct tree *tree)
{
    return tree->shape->nodes.count;
}

static inline node_id tree_parent(const struct tree *tree, node_id node)
{
    return tree->shape->nodes.items[node].parent;
}

static inline function_id tree_function(const struct tree *tree, node_id node)
{
    return tree->shape->nodes.items[node].key;
}

static inline frame_id tree_frame(const struct tree *tree, node_id node)
{
    return tree->frames.count ? tree->frames.items[node] : tree_function(tree, node);
}

static inline struct weights tree_weights(const struct tree *tree, enum layer layer, node_id node)
{
    return tree->layers[layer].count ? tree->layers[layer].items[node] : (struct weights){0};
}

/* Whether the node has no weight, on either side of a comparison. */
static inline bool tree_is_empty(const struct tree *tree, node_id node)
{
    return tree_weights(tree, LAYER_NOW, node).total == 0 &&
           tree_weights(tree, LAYER_BASE, node).total == 0;
}

/* Sets the totals, which must be zero, from the own weights. */
void tree_add_up(struct tree *tree, enum layer layer);

static inline struct tally tree_tally(const struct tree *tree, node_id node)
{
    struct tally tally;

    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        tally.of[layer] = tree_weights(tree, layer, node);
    return tally;
}

void tally_add(struct tally *sum, const struct tally *tally);

static inline bool tally_is_empty(const struct tally *tally)
{
    return tally->of[LAYER_NOW].total == 0 && tally->of[LAYER_BASE].total == 0;
}

/* Replaces `children` with those of the node that are not empty, in no order. */
void tree_children(const struct tree *tree, node_id node, struct index_list *children);

#endif
