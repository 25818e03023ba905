#include "analysis/inverted.h"

static void add_node(struct inverted *inverted, frame_id frame, uint32_t begin, uint32_t end)
{
    const struct tree *calls = &inverted->analysis->tree;

    ARRAY_PUSH(&inverted->parties, (struct party){begin, end, false});
    ARRAY_PUSH(&inverted->tree.frames, frame);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        if (calls->layers[layer].count == 0)
            continue;
        struct weights sum = {0};
        for (uint32_t i = begin; i < end; i++) {
            const struct climber *climber = &inverted->climbers.items[i];
            const int64_t weight = tree_weights(calls, layer, climber->leaf).self;
            sum.total += weight;
            if (frame != NO_INDEX && tree_parent(calls, climber->at) == TRIE_ROOT)
                sum.self += weight;
        }
        ARRAY_PUSH(&inverted->tree.layers[layer], sum);
    }
}

void inverted_init(struct inverted *inverted, const struct analysis *analysis)
{
    const struct tree *calls = &analysis->tree;

    *inverted = (struct inverted){.analysis = analysis};
    trie_init(&inverted->tree.own);
    inverted->tree.shape = &inverted->tree.own;
    for (node_id node = 1; node < tree_size(calls); node++)
        if (tree_weights(calls, LAYER_NOW, node).self || tree_weights(calls, LAYER_BASE, node).self)
            ARRAY_PUSH(&inverted->climbers, (struct climber){.leaf = node, .at = node});
    add_node(inverted, NO_INDEX, 0, inverted->climbers.count);
}

void inverted_free(struct inverted *inverted)
{
    tree_free(&inverted->tree);
    ARRAY_FREE(&inverted->climbers);
    ARRAY_FREE(&inverted->parties);
}

static int by_function(const void *a, const void *b, void *context)
{
    (void)context;
    return COMPARE(((const struct climber *)a)->function, ((const struct climber *)b)->function);
}

void inverted_expand(struct inverted *inverted, node_id node)
{
    const struct tree *calls = &inverted->analysis->tree;
    const struct party party = inverted->parties.items[node];
    struct climber *climbers = inverted->climbers.items;
    bool ordered = true;

    if (party.divided)
        return;
    inverted->parties.items[node].divided = true;
    for (uint32_t i = party.begin; i < party.end; i++) {
        if (node != TRIE_ROOT)
            climbers[i].at = tree_parent(calls, climbers[i].at);
        climbers[i].function = tree_function(calls, climbers[i].at);
        ordered &= i == party.begin || climbers[i - 1].function <= climbers[i].function;
    }
    if (!ordered)
        array_sort(climbers + party.begin, party.end - party.begin, sizeof *climbers, by_function,
                   NULL);
    for (uint32_t begin = party.begin, end;
         begin < party.end && climbers[begin].function != NO_INDEX; begin = end) {
        for (end = begin + 1;
             end < party.end && climbers[end].function == climbers[begin].function;)
            end++;
        trie_child(&inverted->tree.own, node, climbers[begin].function);
        add_node(inverted, tree_frame(calls, climbers[begin].at), begin, end);
    }
}

bool inverted_leads_to_match(const struct inverted *inverted, node_id node)
{
    const struct analysis *analysis = inverted->analysis;
    const struct party party = inverted->parties.items[node];

    if (!analysis->search.functions)
        return false;

    /* Climbers may have gone on from this level, so start again from their leaves. */
    uint32_t climbed = 0;
    for (node_id above = tree_parent(&inverted->tree, node); above != TRIE_ROOT;
         above = tree_parent(&inverted->tree, above))
        climbed++;
    for (uint32_t i = party.begin; i < party.end; i++) {
        node_id at = inverted->climbers.items[i].leaf;
        for (uint32_t step = 0; step < climbed && analysis->search.through[at]; step++)
            at = tree_parent(&analysis->tree, at);
        if (analysis->search.through[at])
            return true;
    }
    return false;
}
