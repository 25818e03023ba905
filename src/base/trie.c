#include "base/trie.h"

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

uint32_t trie_find(const struct trie *trie, uint32_t parent, uint32_t key)
{
    const struct trie_node *nodes = trie->nodes.items;
    const uint32_t first = nodes[parent].first_child;

    if (first == TRIE_ROOT)
        return NO_INDEX;
    if (nodes[first].key == key)
        return first;

    struct hash_probe probe =
        hash_probe(&trie->later_children, hash_number(hash_pair(parent, key)));
    for (uint32_t child; hash_next(&probe, &child);)
        if (nodes[child].parent == parent && nodes[child].key == key)
            return child;
    return NO_INDEX;
}

uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t key)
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
