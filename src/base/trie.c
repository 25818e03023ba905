#include "base/trie.h"

#include <string.h>

void trie_init(struct trie *trie)
{
    *trie = (struct trie){0};
    ARRAY_PUSH(&trie->nodes, (struct trie_node){.key = NO_INDEX});
}

void trie_free(struct trie *trie)
{
    ARRAY_FREE(&trie->nodes);
    hash_free(&trie->later_children);
}

static inline uint32_t find_indexed(const struct hash_index *index, const struct trie_node *nodes,
                                    uint32_t parent, uint32_t key)
{
    struct hash_probe probe = hash_probe(index, hash_number(hash_pair(parent, key)));

    for (uint32_t child; hash_next(&probe, &child);)
        if (nodes[child].parent == parent && nodes[child].key == key)
            return child;
    return NO_INDEX;
}

uint32_t trie_find(const struct trie *trie, uint32_t parent, uint32_t key)
{
    const struct trie_node *nodes = trie->nodes.items;
    const uint32_t first = nodes[parent].first_child;

    if (first == TRIE_ROOT)
        return NO_INDEX;
    if (nodes[first].key == key)
        return first;
    if (!trie->has_no_index)
        return find_indexed(&trie->later_children, nodes, parent, key);
    for (uint32_t child = first; child != TRIE_ROOT; child = nodes[child].next_sibling)
        if (nodes[child].key == key)
            return child;
    return NO_INDEX;
}

uint32_t trie_any_child(struct trie *trie, uint32_t parent, uint32_t key)
{
    uint32_t child = trie_find(trie, parent, key);

    if (child != NO_INDEX)
        return child;
    child = trie->nodes.count;
    ARRAY_PUSH(&trie->nodes, (struct trie_node){.parent = parent, .key = key});

    struct trie_node *nodes = trie->nodes.items;
    const uint32_t first = nodes[parent].first_child;
    if (first == TRIE_ROOT) {
        nodes[parent].first_child = child;
    } else {
        nodes[child].next_sibling = nodes[first].next_sibling;
        nodes[first].next_sibling = child;
        hash_insert(&trie->later_children, hash_number(hash_pair(parent, key)), child);
    }
    return child;
}

/* Follows first children that lie next to their parents, and fetches both ways on from there. */
static void reach_branch(const struct trie *trie, struct trie_lookahead *path)
{
    const struct trie_node *nodes = trie->nodes.items;

    for (; path->keys < path->end; path->keys++, path->node++) {
        const uint32_t first = nodes[path->node].first_child;
        if (first != path->node + 1 || nodes[first].key != *path->keys) {
            memory_prefetch(&nodes[first]);
            hash_prefetch(&trie->later_children, hash_number(hash_pair(path->node, *path->keys)));
            return;
        }
    }
}

/* Trusts the hash, as checking it would wait for the child. False at the path's end. */
static bool take_branch(const struct trie *trie, struct trie_lookahead *path)
{
    if (path->keys == path->end)
        return false;

    const uint32_t key = *path->keys++;
    struct hash_probe probe =
        hash_probe(&trie->later_children, hash_number(hash_pair(path->node, key)));

    path->node = trie->nodes.items[path->node].first_child;
    if (path->node == TRIE_ROOT ||
        (trie->nodes.items[path->node].key != key && !hash_next(&probe, &path->node)))
        return false;
    trie_prefetch(trie, path->node);
    return true;
}

void trie_prefetch_paths(const struct trie *trie, struct trie_lookahead *paths, uint32_t count)
{
    while (count > 0) {
        uint32_t kept = 0;

        for (uint32_t i = 0; i < count; i++)
            reach_branch(trie, &paths[i]);
        for (uint32_t i = 0; i < count; i++)
            if (take_branch(trie, &paths[i]))
                paths[kept++] = paths[i];
        count = kept;
    }
}

void trie_path(const struct trie *trie, uint32_t node, struct index_list *keys)
{
    const struct trie_node *nodes = trie->nodes.items;
    uint32_t depth = 0;

    for (uint32_t at = node; at != TRIE_ROOT; at = nodes[at].parent)
        depth++;
    ARRAY_RESERVE(keys, depth);
    keys->count = depth;
    for (uint32_t at = node; depth > 0; at = nodes[at].parent)
        keys->items[--depth] = nodes[at].key;
}

void trie_copier_init(struct trie_copier *copier, size_t most)
{
    *copier = (struct trie_copier){.is_meeting = memory_zeroed(most + 1, sizeof(bool))};
    ARRAY_RESERVE(&copier->trie.nodes, most + 1);
    ARRAY_PUSH(&copier->trie.nodes, (struct trie_node){.key = NO_INDEX});
    copier->trie.has_no_index = true;
}

void trie_copier_init_with(struct trie_copier *copier, const struct trie *trie, size_t most)
{
    trie_copier_init(copier, trie->nodes.count + most);
    memcpy(copier->trie.nodes.items, trie->nodes.items,
           trie->nodes.count * sizeof(struct trie_node));
    copier->trie.nodes.count = trie->nodes.count;
}

struct trie trie_copier_finish(struct trie_copier *copier)
{
    free(copier->is_meeting);
    hash_free(&copier->children);
    return copier->trie;
}

static void index_child(struct trie_copier *copier, uint32_t child)
{
    const struct trie_node *node = &copier->trie.nodes.items[child];

    hash_insert(&copier->children, hash_number(hash_pair(node->parent, node->key)), child);
}

void trie_copier_meet_at(struct trie_copier *copier, uint32_t node)
{
    const struct trie_node *nodes = copier->trie.nodes.items;

    if (copier->is_meeting[node])
        return;
    copier->is_meeting[node] = true;
    for (uint32_t child = nodes[node].first_child; child != TRIE_ROOT;
         child = nodes[child].next_sibling)
        index_child(copier, child);
}

uint32_t trie_copier_merge(struct trie_copier *copier, uint32_t parent, uint32_t key)
{
    uint32_t child = find_indexed(&copier->children, copier->trie.nodes.items, parent, key);

    if (child != NO_INDEX) {
        trie_copier_meet_at(copier, child);
        return child;
    }
    child = trie_append(&copier->trie, parent, key);
    index_child(copier, child);
    return child;
}
