#include "import/call_graph/call_flow.h"

#include "base/units.h"

#include <sys/param.h>

/* These bound the work on a tangled graph. Past them, cycles are cut and not put back. */
enum { LONGEST_CYCLE = 1000, MOST_STEPS = 5000000 };

void call_flow_add(struct call_flow *flow, struct flow_arc arc)
{
    if (arc.from != NO_INDEX) {
        ARRAY_EXTEND(&flow->nodes, (size_t)arc.from + 1);
        ARRAY_PUSH(&flow->nodes.items[arc.from].out, flow->arcs.count);
    }
    if (arc.to != NO_INDEX) {
        ARRAY_EXTEND(&flow->nodes, (size_t)arc.to + 1);
        ARRAY_PUSH(&flow->nodes.items[arc.to].in, flow->arcs.count);
    }
    ARRAY_PUSH(&flow->arcs, arc);
}

int64_t call_flow_sum(struct call_flow *flow, const struct index_list *arcs)
{
    int64_t sum = 0;

    for (uint32_t i = 0; i < arcs->count && !flow->overflowed; i++)
        flow->overflowed = __builtin_add_overflow(sum, flow->arcs.items[arcs->items[i]].cost, &sum);
    return flow->overflowed ? 0 : sum;
}

static int compare_arcs(const void *left, const void *right, void *context)
{
    const struct flow_arc *arcs = context;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return arcs[a].cost != arcs[b].cost ? COMPARE(arcs[b].cost, arcs[a].cost) : COMPARE(a, b);
}

void call_flow_sort(struct call_flow *flow, uint32_t node)
{
    ARRAY_SORT(&flow->nodes.items[node].out, compare_arcs, flow->arcs.items);
}

/* Taking out the cycles */

static uint32_t current_arc(const struct call_flow *flow, uint32_t node)
{
    return flow->nodes.items[node].out.items[flow->nodes.items[node].next_arc];
}

/*
 * The path's last node calls `callee`, which is on it. Takes the narrowest call's cost off the
 * whole cycle, removes that call, and shortens the path to its caller.
 */
static void remove_cycle(struct call_flow *flow, struct index_list *path, uint32_t callee)
{
    struct flow_arc *arcs = flow->arcs.items;
    const uint32_t last = path->count - 1;
    uint32_t first = last, narrowest = last;

    while (path->items[first] != callee && last - first < LONGEST_CYCLE && flow->steps < MOST_STEPS)
        if (arcs[current_arc(flow, path->items[--first])].cost <
            arcs[current_arc(flow, path->items[narrowest])].cost)
            narrowest = first;
    flow->steps += last - first;
    if (path->items[first] != callee)
        first = narrowest = last;

    const int64_t cost = arcs[current_arc(flow, path->items[narrowest])].cost;
    if (cost > 0 && first < last)
        ARRAY_PUSH(&flow->cycles,
                   (struct flow_cycle){cost, flow->cycle_arcs.count, path->count - first});
    for (uint32_t i = first; i <= last && cost > 0; i++) {
        ARRAY_PUSH(&flow->cycle_arcs, current_arc(flow, path->items[i]));
        arcs[ARRAY_LAST(&flow->cycle_arcs)].cost -= cost;
    }
    arcs[current_arc(flow, path->items[narrowest])].removed = true;
    while (path->count > narrowest + 1)
        flow->nodes.items[path->items[--path->count]].visit = FLOW_UNVISITED;
}

static void search_from(struct call_flow *flow, struct index_list *path, uint32_t start)
{
    struct flow_node *nodes = flow->nodes.items;

    if (nodes[start].visit == FLOW_UNVISITED)
        ARRAY_PUSH(path, start);
    while (path->count > 0) {
        struct flow_node *node = &nodes[ARRAY_LAST(path)];

        node->visit = FLOW_ON_PATH;
        if (node->next_arc == node->out.count) {
            node->visit = FLOW_FINISHED;
            ARRAY_PUSH(&flow->order, path->items[--path->count]);
            continue;
        }
        const struct flow_arc *arc = &flow->arcs.items[node->out.items[node->next_arc]];
        if (arc->to == NO_INDEX || arc->removed || nodes[arc->to].visit == FLOW_FINISHED)
            node->next_arc++;
        else if (nodes[arc->to].visit == FLOW_ON_PATH)
            remove_cycle(flow, path, arc->to);
        else
            ARRAY_PUSH(path, arc->to);
    }
}

/*
 * The search starts where cost enters and follows the heaviest calls, so outer cycles come first.
 */
static void order_nodes(struct call_flow *flow)
{
    struct index_list path = {0};

    flow->order.count = 0;
    for (uint32_t node = 0; node < flow->nodes.count; node++) {
        flow->nodes.items[node].visit = FLOW_UNVISITED;
        flow->nodes.items[node].next_arc = 0;
        call_flow_sort(flow, node);
    }
    for (uint32_t arc = 0; arc < flow->arcs.count; arc++)
        if (flow->arcs.items[arc].from == NO_INDEX && flow->arcs.items[arc].cost > 0)
            search_from(flow, &path, flow->arcs.items[arc].to);
    for (uint32_t node = 0; node < flow->nodes.count; node++)
        search_from(flow, &path, node);
    ARRAY_FREE(&path);
}

/* Scales the arcs into a node to what goes out of it. They differ where a file rounds or is cut. */
static void balance(struct call_flow *flow, struct flow_node *node)
{
    struct flow_arc *arcs = flow->arcs.items;
    int64_t wanted = call_flow_sum(flow, &node->out), given = call_flow_sum(flow, &node->in);
    uint32_t first_kept = 0;

    node->placed = wanted;
    if (given == 0) {
        while (arcs[node->in.items[first_kept]].removed)
            first_kept++;
        arcs[node->in.items[first_kept]].cost = wanted;
    }
    for (uint32_t i = 0; i < node->in.count && given > 0 && given != wanted; i++) {
        int64_t *cost = &arcs[node->in.items[i]].cost;
        const int64_t share = units_scale(wanted, *cost, given);

        given -= *cost;
        wanted -= share;
        *cost = share;
    }
}

/* Putting them back */

static struct flow_node *node_on(const struct call_flow *flow, const struct flow_cycle *cycle,
                                 uint32_t step)
{
    return &flow->nodes.items[flow->arcs.items[flow->cycle_arcs.items[cycle->first + step]].from];
}

static uint32_t copy_node(struct call_flow *flow, uint32_t function)
{
    ARRAY_PUSH(&flow->nodes.items[function].copies, flow->nodes.count);
    ARRAY_PUSH(&flow->nodes, (struct flow_node){0});
    return flow->nodes.count - 1;
}

/*
 * Leads up to `cost` of what leaves the host once around the cycle first, and gives how much.
 * It takes the lightest arcs, as inner calls are lighter than outer ones, and not the cycle's own.
 */
static int64_t add_detour(struct call_flow *flow, const struct flow_cycle *cycle, uint32_t host,
                          int64_t cost)
{
    const uint32_t *arcs = &flow->cycle_arcs.items[cycle->first];
    uint32_t end = NO_INDEX, from = host;
    int64_t moved = 0;

    call_flow_sort(flow, host);
    flow->steps += flow->nodes.items[host].out.count + cycle->count;
    for (uint32_t i = flow->nodes.items[host].out.count; i-- > 0 && moved < cost;) {
        struct flow_arc *arc = &flow->arcs.items[flow->nodes.items[host].out.items[i]];
        const int64_t part = MIN(arc->cost, cost - moved);

        if (part == 0 || arc->origin == arcs[0])
            continue;
        end = end == NO_INDEX ? copy_node(flow, flow->arcs.items[arcs[0]].from) : end;
        arc->cost -= part;
        moved += part;
        call_flow_add(flow, (struct flow_arc){part, end, arc->to, arc->origin, false});
    }
    for (uint32_t i = 0; i < cycle->count && moved > 0; i++) {
        const uint32_t to =
            i + 1 == cycle->count ? end : copy_node(flow, flow->arcs.items[arcs[i]].to);
        call_flow_add(flow, (struct flow_arc){moved, from, to, arcs[i], false});
        from = to;
    }
    return moved;
}

/* The most that any function of the cycle still lacks of the total that the file gives it. */
static int64_t room_for(const struct call_flow *flow, const struct flow_cycle *cycle)
{
    int64_t room = 0;

    for (uint32_t i = 1; i < cycle->count; i++) {
        const struct flow_node *node = node_on(flow, cycle, i);
        room = MAX(room, node->total > 0 ? node->total - node->placed : INT64_MAX);
    }
    return room;
}

/* A function that heavier cycles have entered again is likelier to be in this one from there. */
static void put_back(struct call_flow *flow, const struct flow_cycle *cycle)
{
    const uint32_t copies = node_on(flow, cycle, 0)->copies.count;
    const uint32_t function = (uint32_t)(node_on(flow, cycle, 0) - flow->nodes.items);
    int64_t left = cycle->cost;

    for (uint32_t i = 0; i < copies && left > 0 && flow->steps < MOST_STEPS; i++)
        left -= add_detour(flow, cycle, flow->nodes.items[function].copies.items[i], left);
    left = MIN(left, room_for(flow, cycle));
    if (left <= 0 || flow->steps >= MOST_STEPS)
        return;

    const int64_t added = add_detour(flow, cycle, function, left);
    for (uint32_t i = 1; i < cycle->count; i++)
        if (node_on(flow, cycle, i)->total > 0)
            node_on(flow, cycle, i)->placed += added;
}

static int compare_cycles(const void *left, const void *right, void *context)
{
    const struct flow_cycle *a = left, *b = right;

    (void)context;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->first, b->first);
}

void call_flow_unroll(struct call_flow *flow)
{
    order_nodes(flow);
    for (uint32_t i = 0; i < flow->order.count; i++)
        balance(flow, &flow->nodes.items[flow->order.items[i]]);
    if (flow->cycles.count == 0 || flow->overflowed)
        return;
    ARRAY_SORT(&flow->cycles, compare_cycles, NULL);
    for (uint32_t i = 0; i < flow->cycles.count; i++)
        put_back(flow, &flow->cycles.items[i]);
    order_nodes(flow);
}

void call_flow_free(struct call_flow *flow)
{
    for (uint32_t node = 0; node < flow->nodes.count; node++) {
        ARRAY_FREE(&flow->nodes.items[node].out);
        ARRAY_FREE(&flow->nodes.items[node].in);
        ARRAY_FREE(&flow->nodes.items[node].copies);
    }
    ARRAY_FREE(&flow->nodes);
    ARRAY_FREE(&flow->arcs);
    ARRAY_FREE(&flow->order);
    ARRAY_FREE(&flow->cycles);
    ARRAY_FREE(&flow->cycle_arcs);
}
