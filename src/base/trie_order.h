/*
 * The nodes below a trie's root in depth-first order, siblings by index:
 *
 *     for (struct trie_order order = trie_order_begin(trie); trie_order_next(&order);)
 *         visit(order.node, order.depth);
 *
 * Following a large trie's links waits for memory at every branch, and this does not. Most nodes
 * lie next to their parents, so it puts only the chains of such nodes in order, beforehand.
 */
#ifndef TPROF_BASE_TRIE_ORDER_H
#define TPROF_BASE_TRIE_ORDER_H

#include "base/trie.h"

#include <sys/param.h>

/* The nodes [first, end), of which each is the parent of the next. */
struct trie_chain {
    uint32_t first, end;
    uint32_t depth; /* of the first */
};

struct trie_order {
    uint32_t node, depth; /* the root's children have depth 1 */
    /* Optional: the caller's own table by node, which is then fetched ahead like the nodes. */
    const void *table;
    size_t row_size;

    const struct trie *trie;
    struct trie_chain *chains; /* in order, the root's first */
    uint32_t chain, chain_count, chain_end;
};

struct trie_chain *trie_order_chains(const struct trie *trie, uint32_t *count);

static inline struct trie_order trie_order_begin(const struct trie *trie)
{
    uint32_t count;
    struct trie_chain *chains = trie_order_chains(trie, &count);

    return (struct trie_order){
        .trie = trie, .chains = chains, .chain_count = count, .chain_end = 1};
}

/* The processor finds the rest of a longer chain by itself. */
static inline void trie_chain_prefetch(struct trie_chain chain, const void *table, size_t row_size)
{
    enum { NODES = 28, LINE_BYTES = 64 };
    const size_t first = chain.first * row_size, last = chain.end * row_size - 1;

    for (size_t offset = 0; offset < NODES * row_size + LINE_BYTES; offset += LINE_BYTES)
        memory_prefetch((const char *)table + MIN(first + offset, last));
}

/* Go on until it is false, which frees the order. */
static inline bool trie_order_next(struct trie_order *order)
{
    enum { CHAINS_AHEAD = 16 };

    order->depth++;
    if (++order->node < order->chain_end)
        return true;
    if (++order->chain == order->chain_count) {
        free(order->chains);
        return false;
    }

    const struct trie_chain *chain = &order->chains[order->chain];
    order->node = chain->first;
    order->depth = chain->depth;
    order->chain_end = chain->end;
    if (order->chain_count - order->chain > CHAINS_AHEAD) {
        trie_chain_prefetch(chain[CHAINS_AHEAD], order->trie->nodes.items,
                            sizeof(struct trie_node));
        if (order->table)
            trie_chain_prefetch(chain[CHAINS_AHEAD], order->table, order->row_size);
    }
    return true;
}

#endif
