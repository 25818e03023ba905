/* Answers about the way up a deep tree that do not walk it. Making them takes n log² n. */
#ifndef TPROF_ANALYSIS_ANCESTRY_H
#define TPROF_ANALYSIS_ANCESTRY_H

#include "analysis/tree.h"

struct lineage {
    uint32_t depth;
    node_id jump;  /* an ancestor, at a distance that makes any other a logarithmic search */
    uint32_t rank; /* by the functions from the node upwards; a path follows its extensions */
};

struct ancestry {
    const struct tree *tree;
    struct lineage *of; /* by node */
};

void ancestry_init(struct ancestry *ancestry, const struct tree *tree);
void ancestry_free(struct ancestry *ancestry);

/* The node so many levels up; TRIE_ROOT if there are not as many. */
node_id ancestry_above(const struct ancestry *ancestry, node_id node, uint32_t levels);

#endif
