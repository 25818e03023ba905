/*
 * Interned paths of 32-bit keys. Node 0 is the empty path, and a parent's index is always below
 * its children's, so one pass upwards or downwards over the nodes replaces most walks.
 */
#ifndef TPROF_BASE_TRIE_H
#define TPROF_BASE_TRIE_H

#include "base/hash.h"

#define TRIE_ROOT 0U

struct trie_node {
    uint32_t parent, key;
    uint32_t first_child, next_sibling; /* TRIE_ROOT where there is none */
};

struct trie {
    ARRAY(struct trie_node) nodes;
    /* Most nodes are only children, so first children are not hashed. */
    struct hash_index later_children;
};

void trie_init(struct trie *trie);
void trie_free(struct trie *trie);

/* The child with this key, or NO_INDEX. */
uint32_t trie_find(const struct trie *trie, uint32_t parent, uint32_t key);

/* The child with this key, added if it is new. */
uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t key);

/* Replaces `keys` with the node's path, outermost first. */
void trie_path(const struct trie *trie, uint32_t node, struct index_list *keys);

/*
 * A depth-first walk without recursion, which meets each node below the root twice:
 *
 *     for (struct trie_walk walk = trie_walk(trie); trie_step(&walk);)
 *         walk.leaving ? leave(walk.node) : enter(walk.node);
 */
struct trie_walk {
    const struct trie *trie;
    uint32_t node;
    bool leaving; /* set it on entering to pass over the node's children and its leaving */
};

static inline struct trie_walk trie_walk(const struct trie *trie)
{
    return (struct trie_walk){trie, TRIE_ROOT, false};
}

static inline bool trie_step(struct trie_walk *walk)
{
    const struct trie_node *node = &walk->trie->nodes.items[walk->node];
    const uint32_t next = walk->leaving ? node->next_sibling : node->first_child;

    if (next != TRIE_ROOT)
        walk->node = next;
    else if (walk->leaving)
        walk->node = node->parent;
    walk->leaving = next == TRIE_ROOT;
    return walk->node != TRIE_ROOT;
}

#endif
