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
    uint32_t ahead;       /* a node that will soon be reached, for the caller to prefetch by */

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

/* Go on until it is false, which frees the order. */
static inline bool trie_order_next(struct trie_order *order)
{
    enum { CHAINS_AHEAD = 16, LINES_AHEAD = 8, NODES_IN_LINE = 4 };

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
        const struct trie_node *nodes = order->trie->nodes.items;
        order->ahead = chain[CHAINS_AHEAD].first;
        for (uint32_t line = 0; line < LINES_AHEAD; line++)
            memory_prefetch(
                &nodes[MIN(order->ahead + line * NODES_IN_LINE, chain[CHAINS_AHEAD].end - 1)]);
    }
    return true;
}

#endif
