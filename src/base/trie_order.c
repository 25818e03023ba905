/*
 * Each chain but the root's is a branch, and the node that it leaves from is a fork. The branches
 * are sorted by counting them at each fork, in tables that are small enough for a cache.
 */
#include "base/trie_order.h"

enum { WORD_BITS = 64 };

struct start {
    uint32_t node, parent;
};

/* Which of 64 nodes are forks. */
struct fork_word {
    uint64_t bits;
    uint32_t forks_before;
};

struct branches {
    struct start *starts; /* by chain; one more has the end of the last */
    uint32_t chain_count;
    struct fork_word *forks;
    uint32_t *chains; /* by fork, and at one fork the later first */
    uint32_t *firsts; /* by fork, where its chains begin; one more has their end */
};

/* A chain that is yet to be listed. */
struct pending {
    uint32_t chain, depth;
};

/* Chain 0 is the root alone. */
static void find_chains(struct branches *branches, const struct trie *trie)
{
    const struct trie_node *nodes = trie->nodes.items;
    const uint32_t end = trie->nodes.count;
    struct start *starts = memory_resize(NULL, (size_t)end + 1, sizeof *starts);
    uint32_t count = 1;

    starts[0] = (struct start){TRIE_ROOT, TRIE_ROOT};
    for (uint32_t node = 1; node < end; node++) {
        const uint32_t parent = nodes[node].parent;
        /* Where a chain ends cannot be predicted, so there is no jump on it. */
        starts[count] = (struct start){node, parent};
        count += (parent != node - 1) | (parent == TRIE_ROOT);
    }
    starts[count].node = end;
    branches->starts = starts;
    branches->chain_count = count;
}

static uint32_t forks_before(const struct branches *branches, uint32_t node)
{
    const struct fork_word word = branches->forks[node / WORD_BITS];

    return word.forks_before +
           (uint32_t)__builtin_popcountll(word.bits & ((UINT64_C(1) << node % WORD_BITS) - 1));
}

static void sort_branches(struct branches *branches, uint32_t node_count)
{
    const struct start *starts = branches->starts;
    uint32_t fork_count = 0;

    branches->forks = memory_zeroed(node_count / WORD_BITS + 1, sizeof *branches->forks);
    for (uint32_t chain = 1; chain < branches->chain_count; chain++)
        branches->forks[starts[chain].parent / WORD_BITS].bits |=
            UINT64_C(1) << starts[chain].parent % WORD_BITS;
    for (uint32_t word = 0; word <= node_count / WORD_BITS; word++) {
        branches->forks[word].forks_before = fork_count;
        fork_count += (uint32_t)__builtin_popcountll(branches->forks[word].bits);
    }

    /* Each fork's end at first, from which its chains are put in backwards. */
    uint32_t *firsts = branches->firsts = memory_zeroed((size_t)fork_count + 1, sizeof *firsts);
    for (uint32_t chain = 1; chain < branches->chain_count; chain++)
        firsts[forks_before(branches, starts[chain].parent)]++;
    for (uint32_t fork = 0; fork < fork_count; fork++)
        firsts[fork + 1] += firsts[fork];
    branches->chains = memory_zeroed(branches->chain_count, sizeof *branches->chains);
    for (uint32_t chain = 1; chain < branches->chain_count; chain++)
        branches->chains[--firsts[forks_before(branches, starts[chain].parent)]] = chain;
}

/* After a chain come its branches, from its deepest node upwards. */
struct trie_chain *trie_order_chains(const struct trie *trie, uint32_t *count)
{
    struct branches branches;
    ARRAY(struct pending) stack = {0};

    find_chains(&branches, trie);
    sort_branches(&branches, trie->nodes.count);

    const struct start *starts = branches.starts;
    struct trie_chain *chains = memory_resize(NULL, branches.chain_count, sizeof *chains);
    *count = 0;
    for (ARRAY_PUSH(&stack, (struct pending){0}); stack.count > 0;) {
        const struct pending at = stack.items[--stack.count];
        const struct trie_chain chain = {starts[at.chain].node, starts[at.chain + 1].node,
                                         at.depth};
        const uint32_t end = branches.firsts[forks_before(&branches, chain.end)];
        chains[(*count)++] = chain;
        for (uint32_t i = branches.firsts[forks_before(&branches, chain.first)]; i < end; i++) {
            const uint32_t next = branches.chains[i], level = starts[next].parent - chain.first;
            ARRAY_PUSH(&stack, (struct pending){next, at.depth + level + 1});
        }
    }
    ARRAY_FREE(&stack);
    free(branches.starts);
    free(branches.forks);
    free(branches.chains);
    free(branches.firsts);
    return chains;
}
