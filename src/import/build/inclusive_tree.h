/* Turns a tree of inclusive values, as a drawing or a listing has them, into samples. */
#ifndef TPROF_IMPORT_BUILD_INCLUSIVE_TREE_H
#define TPROF_IMPORT_BUILD_INCLUSIVE_TREE_H

#include "import/io/reader.h"

/* Node 0 is the root, and the parent of any other comes before it. */
struct inclusive_node {
    uint32_t parent;
    stack_id stack;
    int64_t value; /* in the metric's scale, not negative */
};

struct inclusive_tree {
    struct inclusive_node *items;
    uint32_t count, capacity;
};

/*
 * Gives each node what its children leave of its value. Children that rounding made larger than
 * their parent are cut to fit, so that the total is the root's; more than rounding is noted.
 */
void inclusive_tree_add_samples(struct import *import, struct inclusive_tree *tree,
                                metric_id metric, int64_t rounding);

#endif
