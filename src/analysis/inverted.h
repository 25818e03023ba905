/*
 * The call tree upside down: leaves first, then their callers. It has many times the nodes, so it
 * grows only where it is looked at. A node's own weight is that of the stacks that begin there.
 */
#ifndef TPROF_ANALYSIS_INVERTED_H
#define TPROF_ANALYSIS_INVERTED_H

#include "analysis/analysis.h"
#include "analysis/ancestry.h"

/* One stack, and how far up the call tree it has been followed. */
struct cursor {
    node_id leaf, at;
    function_id function; /* of `at`, or NO_INDEX past the outermost frame */
};

/* A node's cursors are side by side, and its children divide them. */
struct cursor_group {
    uint32_t begin, end;
    uint32_t level; /* the node's depth */
    bool divided;
    bool sorted; /* by their whole paths, so that they are divided without moving */
};

struct inverted {
    struct tree tree;
    const struct analysis *analysis;
    ARRAY(struct cursor) cursors;
    ARRAY(struct cursor_group) groups; /* by node */
    /* In a search, by node of the call tree: the frames up to the outermost match, or zero. */
    uint32_t *reach;

    /* Made for the first group that is sorted. */
    struct ancestry ancestry;
    int64_t (*sums)[LAYER_COUNT]; /* by cursor: its weight, and those sorted before it */
};

/* Returns its tree. */
const struct tree *inverted_init(struct inverted *inverted, const struct analysis *analysis);
void inverted_free(struct inverted *inverted);

/* Adds the node's children if they are not there yet. */
void inverted_expand(struct inverted *inverted, node_id node);

/* Whether it is past its limit. A chain with weight at every level grows to its length squared. */
bool inverted_is_overgrown(const struct inverted *inverted);

/* Takes note of a search. `matches` is by function, or NULL for none. */
void inverted_search(struct inverted *inverted, const bool *matches);

/* Whether the node or one below it matches the search. */
bool inverted_leads_to_match(const struct inverted *inverted, node_id node);

/* The weight of the node's stacks that have a match in it or below it. */
int64_t inverted_matched(const struct inverted *inverted, node_id node);

#endif
