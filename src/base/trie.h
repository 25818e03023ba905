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
    bool has_no_index; /* so it grows only by trie_append, and trie_find looks at every sibling */
};

void trie_init(struct trie *trie);
void trie_free(struct trie *trie);

/* The child with this key, or NO_INDEX. */
uint32_t trie_find(const struct trie *trie, uint32_t parent, uint32_t key);

uint32_t trie_any_child(struct trie *trie, uint32_t parent, uint32_t key);

/* The child with this key, added if it is new. Most are first children, which need no call. */
static inline uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t key)
{
    struct trie_node *nodes = trie->nodes.items;
    const uint32_t first = nodes[parent].first_child, child = trie->nodes.count;

    if (first != TRIE_ROOT && nodes[first].key == key)
        return first;
    if (first != TRIE_ROOT || child == trie->nodes.capacity)
        return trie_any_child(trie, parent, key);
    nodes[child] = (struct trie_node){.parent = parent, .key = key};
    nodes[parent].first_child = child;
    trie->nodes.count++;
    return child;
}

/* Adds a child that is known to be new to a trie without an index. Reserve the node first. */
static inline uint32_t trie_append(struct trie *trie, uint32_t parent, uint32_t key)
{
    struct trie_node *nodes = trie->nodes.items;
    const uint32_t child = trie->nodes.count++;

    nodes[child] = (struct trie_node){parent, key, TRIE_ROOT, nodes[parent].first_child};
    nodes[parent].first_child = child;
    return child;
}

/* Starts to fetch a node, and the ones after it, which are often the chain of its descendants. */
static inline void trie_prefetch(const struct trie *trie, uint32_t node)
{
    enum { LINE_BYTES = 64, LINES = 3 };

    for (size_t line = 0; line < LINES; line++)
        memory_prefetch((const char *)&trie->nodes.items[node] + line * LINE_BYTES);
}

/*
 * A parent may be anywhere, so a pass over the nodes waits for memory at each branch. It goes
 * several times as fast if it fetches early what it keeps for the parent of the node this far on.
 */
enum { TRIE_AHEAD = 128 };

/* The parent of `node + step`; the root beyond either end. */
static inline uint32_t trie_parent_ahead(const struct trie *trie, uint32_t node, int step)
{
    const uint32_t other = node + (uint32_t)step;

    return other < trie->nodes.count ? trie->nodes.items[other].parent : TRIE_ROOT;
}

/* A path that will soon be followed, as far as it has been fetched. */
struct trie_lookahead {
    uint32_t node;
    const uint32_t *keys, *end; /* those that are left */
};

/*
 * Fetches what trie_child will need along these paths, which it uses up. Each step waits for
 * memory, so the paths take theirs in turn.
 */
void trie_prefetch_paths(const struct trie *trie, struct trie_lookahead *paths, uint32_t count);

/* Replaces `keys` with the node's path, outermost first. */
void trie_path(const struct trie *trie, uint32_t node, struct index_list *keys);

/*
 * Builds a trie from the paths of another, without hashing: what was distinct there stays distinct,
 * except below the nodes where the caller says that paths may meet.
 */
struct trie_copier {
    struct trie trie;
    bool *is_meeting;           /* by node */
    struct hash_index children; /* of those nodes */
};

/* `most` bounds the number of nodes that will be added. */
void trie_copier_init(struct trie_copier *copier, size_t most);

/* The same, beginning with the nodes of a trie as they are. */
void trie_copier_init_with(struct trie_copier *copier, const struct trie *trie, size_t most);
struct trie trie_copier_finish(struct trie_copier *copier);

/* From now on, the same key may be given twice below this node. */
void trie_copier_meet_at(struct trie_copier *copier, uint32_t node);
uint32_t trie_copier_merge(struct trie_copier *copier, uint32_t parent, uint32_t key);

/* Starts to fetch what adding a child will need. It takes NO_INDEX. */
static inline void trie_copier_prefetch(const struct trie_copier *copier, uint32_t parent)
{
    if (parent == NO_INDEX)
        return;
    memory_prefetch(&copier->trie.nodes.items[parent]);
    memory_prefetch(&copier->is_meeting[parent]);
}

static inline uint32_t trie_copier_child(struct trie_copier *copier, uint32_t parent, uint32_t key)
{
    return copier->is_meeting[parent] ? trie_copier_merge(copier, parent, key)
                                      : trie_append(&copier->trie, parent, key);
}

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
