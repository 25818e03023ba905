#include "analysis/inverted.h"

/* So many climbers that are still together so far up are in a recursion. */
enum { RECURSION_LEVEL = 256, RECURSION_CLIMBERS = 32 };

/* It may have this many nodes, and beyond that so many for each of the call tree's. */
enum { LIMIT_NODES = 5000000, LIMIT_GROWTH = 50 };

static int64_t weight_of(const struct inverted *inverted, enum layer layer, uint32_t climber)
{
    return tree_weights(&inverted->analysis->tree, layer, inverted->climbers.items[climber].leaf)
        .self;
}

static struct weights weigh(const struct inverted *inverted, enum layer layer, struct party party)
{
    const struct tree *calls = &inverted->analysis->tree;
    const struct climber *climbers = inverted->climbers.items;
    struct weights sum = {0};

    if (party.sorted) {
        const uint32_t last = party.end - 1;
        sum.total = inverted->sums[last][layer] - inverted->sums[party.begin][layer] +
                    weight_of(inverted, layer, party.begin);
        if (inverted->ancestry.of[climbers[last].leaf].depth == party.level)
            sum.self = weight_of(inverted, layer, last);
        return sum;
    }
    for (uint32_t i = party.begin; i < party.end; i++) {
        const int64_t weight = weight_of(inverted, layer, i);
        sum.total += weight;
        if (party.level > 0 && tree_parent(calls, climbers[i].at) == TRIE_ROOT)
            sum.self += weight;
    }
    return sum;
}

static void add_node(struct inverted *inverted, frame_id frame, struct party party)
{
    ARRAY_PUSH(&inverted->parties, party);
    ARRAY_PUSH(&inverted->tree.frames, frame);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        if (inverted->analysis->tree.layers[layer].count > 0)
            ARRAY_PUSH(&inverted->tree.layers[layer], weigh(inverted, layer, party));
}

const struct tree *inverted_init(struct inverted *inverted, const struct analysis *analysis)
{
    const struct tree *calls = &analysis->tree;

    *inverted = (struct inverted){.analysis = analysis};
    trie_init(&inverted->tree.own);
    inverted->tree.shape = &inverted->tree.own;
    for (node_id node = 1; node < tree_size(calls); node++)
        if (tree_weights(calls, LAYER_NOW, node).self || tree_weights(calls, LAYER_BASE, node).self)
            ARRAY_PUSH(&inverted->climbers, (struct climber){.leaf = node, .at = node});
    add_node(inverted, NO_INDEX, (struct party){.end = inverted->climbers.count});
    return &inverted->tree;
}

void inverted_free(struct inverted *inverted)
{
    tree_free(&inverted->tree);
    ARRAY_FREE(&inverted->climbers);
    ARRAY_FREE(&inverted->parties);
    ancestry_free(&inverted->ancestry);
    free(inverted->sums);
}

static int by_function(const void *a, const void *b, void *context)
{
    (void)context;
    return COMPARE(((const struct climber *)a)->function, ((const struct climber *)b)->function);
}

/* A radix sort, since the first level has every stack. It is stable, as array_sort is. */
static void sort_by_function(struct climber *climbers, uint32_t count)
{
    enum { FEW = 1000, BITS = 11, BUCKETS = 1 << BITS };

    if (count <= FEW) {
        array_sort(climbers, count, sizeof *climbers, by_function, NULL);
        return;
    }

    struct climber *copy = memory_zeroed(count, sizeof *copy);
    for (unsigned shift = 0; shift < 32; shift += BITS) {
        uint32_t starts[BUCKETS + 1] = {0};
        memcpy(copy, climbers, count * sizeof *copy);
        for (uint32_t i = 0; i < count; i++)
            starts[(copy[i].function >> shift) % BUCKETS + 1]++;
        for (uint32_t bucket = 1; bucket < BUCKETS; bucket++)
            starts[bucket] += starts[bucket - 1];
        for (uint32_t i = 0; i < count; i++)
            climbers[starts[(copy[i].function >> shift) % BUCKETS]++] = copy[i];
    }
    free(copy);
}

/* Takes each climber to the next level, and puts those at one function side by side. */
static void climb(struct inverted *inverted, struct party party)
{
    const struct tree *calls = &inverted->analysis->tree;
    struct climber *climbers = inverted->climbers.items;
    bool ordered = true;

    for (uint32_t i = party.begin; i < party.end; i++) {
        if (party.level > 0)
            climbers[i].at = tree_parent(calls, climbers[i].at);
        climbers[i].function = tree_function(calls, climbers[i].at);
        ordered &= i == party.begin || climbers[i - 1].function <= climbers[i].function;
    }
    if (!ordered)
        sort_by_function(climbers + party.begin, party.end - party.begin);
}

static int by_path(const void *a, const void *b, void *context)
{
    const struct lineage *of = context;

    return COMPARE(of[((const struct climber *)a)->leaf].rank,
                   of[((const struct climber *)b)->leaf].rank);
}

/* Climbing a recursion level by level would take the square of its depth. */
static void sort_for_good(struct inverted *inverted, struct party *party)
{
    if (!inverted->sums) {
        ancestry_init(&inverted->ancestry, &inverted->analysis->tree);
        inverted->sums = memory_zeroed(inverted->climbers.count, sizeof *inverted->sums);
    }
    array_sort(inverted->climbers.items + party->begin, party->end - party->begin,
               sizeof(struct climber), by_path, inverted->ancestry.of);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        for (uint32_t i = party->begin; i < party->end; i++)
            inverted->sums[i][layer] = weight_of(inverted, layer, i) +
                                       (i > party->begin ? inverted->sums[i - 1][layer] : 0);
    party->sorted = true;
}

/* Where a climber of the party is on the next level. */
static node_id next_call(const struct inverted *inverted, struct party party, uint32_t index)
{
    const struct climber *climber = &inverted->climbers.items[index];

    return party.sorted ? ancestry_above(&inverted->ancestry, climber->leaf, party.level)
                        : climber->at;
}

/* The end of the climbers from `begin` that go on to this function. */
static uint32_t end_of_function(const struct inverted *inverted, struct party party, uint32_t begin,
                                function_id function)
{
    uint32_t low = begin + 1, high = party.end;

    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (tree_function(&inverted->analysis->tree, next_call(inverted, party, middle)) ==
            function)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void inverted_expand(struct inverted *inverted, node_id node)
{
    const struct tree *calls = &inverted->analysis->tree;
    struct party party = inverted->parties.items[node];

    if (party.divided)
        return;
    inverted->parties.items[node].divided = true;
    if (!party.sorted && party.level >= RECURSION_LEVEL &&
        party.end - party.begin >= RECURSION_CLIMBERS)
        sort_for_good(inverted, &party);
    if (!party.sorted)
        climb(inverted, party);
    for (uint32_t begin = party.begin, end; begin < party.end; begin = end) {
        const node_id call = next_call(inverted, party, begin);
        if (call == TRIE_ROOT)
            break;
        end = end_of_function(inverted, party, begin, tree_function(calls, call));
        trie_child(&inverted->tree.own, node, tree_function(calls, call));
        add_node(inverted, tree_frame(calls, call),
                 (struct party){begin, end, party.level + 1, .sorted = party.sorted});
    }
}

bool inverted_is_overgrown(const struct inverted *inverted)
{
    const uint32_t size = tree_size(&inverted->tree);

    return size > LIMIT_NODES && size / LIMIT_GROWTH > tree_size(&inverted->analysis->tree);
}

bool inverted_leads_to_match(const struct inverted *inverted, node_id node)
{
    const struct search *search = &inverted->analysis->search;
    const struct party party = inverted->parties.items[node];

    for (uint32_t i = party.begin; search->functions && i < party.end; i++) {
        const uint32_t reach = search->reach[inverted->climbers.items[i].leaf];
        if (reach > 0 && reach >= party.level)
            return true;
    }
    return false;
}
