#include "base/trie_order.h"

#include "base/radix_sort.h"

/* Where a chain leaves an earlier one. */
struct branch {
    uint32_t parent, chain;
};

/* A chain ends where the next begins, and so do its branches. */
struct start {
    uint32_t node, branch;
};

/* A chain that is yet to be listed. */
struct pending {
    uint32_t chain, depth;
};

static struct sort_key key_of(const void *item, unsigned key, const void *context)
{
    const struct branch *branch = item;

    (void)context;
    return key == 0 ? sort_ascending(branch->parent) : sort_descending(branch->chain);
}

/* Chain 0 is the root alone, and has no branch of its own. Returns the number of chains. */
static uint32_t find_chains(const struct trie *trie, struct start *starts, struct branch *branches)
{
    const struct trie_node *nodes = trie->nodes.items;
    uint32_t count = 1;

    starts[0].node = TRIE_ROOT;
    for (uint32_t node = 1; node < trie->nodes.count; node++) {
        /* Where a chain ends cannot be predicted, so there is no jump on it. */
        starts[count].node = node;
        branches[count - 1] = (struct branch){nodes[node].parent, count};
        count += (nodes[node].parent != node - 1) | (node == 1);
    }
    starts[count].node = trie->nodes.count;
    radix_sort(branches, count - 1, sizeof *branches, count, &(struct sort_order){key_of, 2, NULL});
    for (uint32_t chain = 0, branch = 0; chain <= count; chain++) {
        while (branch < count - 1 && branches[branch].parent < starts[chain].node)
            branch++;
        starts[chain].branch = branch;
    }
    return count;
}

/* After a chain come its branches, from its deepest node upwards. */
struct trie_chain *trie_order_chains(const struct trie *trie, uint32_t *count)
{
    struct start *starts = memory_resize(NULL, (size_t)trie->nodes.count + 1, sizeof *starts);
    struct branch *branches = memory_resize(NULL, trie->nodes.count, sizeof *branches);
    struct trie_chain *chains =
        memory_resize(NULL, find_chains(trie, starts, branches), sizeof *chains);
    ARRAY(struct pending) stack = {0};

    *count = 0;
    for (ARRAY_PUSH(&stack, (struct pending){0}); stack.count > 0;) {
        const struct pending at = stack.items[--stack.count];
        const struct start start = starts[at.chain], end = starts[at.chain + 1];
        chains[(*count)++] = (struct trie_chain){start.node, end.node, at.depth};
        for (const struct branch *out = &branches[start.branch]; out < &branches[end.branch]; out++)
            ARRAY_PUSH(&stack,
                       (struct pending){out->chain, at.depth + (out->parent - start.node) + 1});
    }
    ARRAY_FREE(&stack);
    free(branches);
    free(starts);
    return chains;
}
