#include "import/call_graph/call_graph.h"

#include "base/i18n.h"
#include "base/units.h"
#include "import/build/weights.h"

#include <sys/param.h>

enum {
    FINEST_SHARE = 20000,  /* smaller parts of the total are not divided any further */
    LONGEST_CIRCLE = 1000, /* a longer one is cut without looking for its narrowest call */
    MOST_PATHS = 20000000,
};

/* Cost that has reached a function by one path. */
struct arrival {
    int64_t cost;
    stack_id callers;
    uint32_t depth;
};

struct node {
    struct index_list out, in; /* arcs */
    ARRAY(struct arrival) arrivals;
    uint32_t next_arc; /* for the search */
    enum { UNVISITED, ON_PATH, FINISHED } visit;
};

/* The work on one metric. */
struct flow {
    const struct call_graph *graph;
    struct import *import;
    struct node *nodes;
    int64_t *costs;          /* by arc */
    bool *removed;           /* by arc: it closed a circle */
    struct index_list order; /* of the functions: callees before their callers */
    stack_id *stack_of_arc;  /* some stack on which the call was made */
    struct weights_index samples;
    metric_id metric;
    uint64_t paths;
    uint32_t deepest;
    bool has_circles;
};

/* The sharing of one function's arrivals among its arcs, which are in order of falling cost. */
struct division {
    const struct index_list *arcs;
    const int64_t *costs;
    int64_t total, smallest;
    int64_t *spare; /* of each arc, beyond the proportional shares */
    int64_t *parts; /* of the arrival being sent */
    uint32_t next;  /* the first arc that has cost to spare */
};

uint32_t call_graph_arc(struct call_graph *graph, struct call_arc arc)
{
    return HASH_INTERN(&graph->arc_index, &graph->arcs, &arc);
}

bool call_graph_add_cost(struct call_graph *graph, uint32_t arc, metric_id metric, int64_t cost)
{
    ARRAY_EXTEND(&graph->costs[metric], (size_t)arc + 1);
    return !__builtin_add_overflow(graph->costs[metric].items[arc], cost,
                                   &graph->costs[metric].items[arc]);
}

bool call_graph_add_calls(struct call_graph *graph, uint32_t arc, int64_t count)
{
    ARRAY_EXTEND(&graph->calls, (size_t)arc + 1);
    return !__builtin_add_overflow(graph->calls.items[arc], count, &graph->calls.items[arc]);
}

void call_graph_free(struct call_graph *graph)
{
    for (metric_id metric = 0; metric < MAX_METRICS; metric++)
        ARRAY_FREE(&graph->costs[metric]);
    ARRAY_FREE(&graph->arcs);
    hash_free(&graph->arc_index);
    ARRAY_FREE(&graph->calls);
    ARRAY_FREE(&graph->frames);
}

static int64_t sum_costs(const struct flow *flow, const struct index_list *arcs)
{
    int64_t sum = 0;

    for (uint32_t i = 0; i < arcs->count; i++)
        if (__builtin_add_overflow(sum, flow->costs[arcs->items[i]], &sum)) {
            flow->import->profile->overflowed = true;
            return 0;
        }
    return sum;
}

/* Taking out the circles */

static uint32_t current_arc(const struct flow *flow, uint32_t function)
{
    return flow->nodes[function].out.items[flow->nodes[function].next_arc];
}

/*
 * The path's last function calls `callee`, which is on it. Takes the narrowest call's cost off the
 * whole circle, removes that call, and shortens the path to its caller.
 */
static void remove_circle(struct flow *flow, struct index_list *path, uint32_t callee)
{
    uint32_t first = path->count - 1, narrowest = first;

    while (path->items[first] != callee && path->count - first < LONGEST_CIRCLE)
        if (flow->costs[current_arc(flow, path->items[--first])] <
            flow->costs[current_arc(flow, path->items[narrowest])])
            narrowest = first;
    if (path->items[first] != callee)
        first = narrowest = path->count - 1;

    const int64_t cost = flow->costs[current_arc(flow, path->items[narrowest])];
    flow->has_circles |= cost > 0 && first + 1 < path->count;
    for (uint32_t i = first; i < path->count; i++)
        flow->costs[current_arc(flow, path->items[i])] -= cost;
    flow->removed[current_arc(flow, path->items[narrowest])] = true;
    while (path->count > narrowest + 1)
        flow->nodes[path->items[--path->count]].visit = UNVISITED;
}

static void search_from(struct flow *flow, struct index_list *path, uint32_t function)
{
    if (flow->nodes[function].visit == UNVISITED)
        ARRAY_PUSH(path, function);
    while (path->count > 0) {
        struct node *node = &flow->nodes[ARRAY_LAST(path)];

        node->visit = ON_PATH;
        if (node->next_arc == node->out.count) {
            node->visit = FINISHED;
            ARRAY_PUSH(&flow->order, path->items[--path->count]);
            continue;
        }
        const uint32_t arc = node->out.items[node->next_arc];
        const uint32_t callee = flow->graph->arcs.items[arc].callee;
        if (callee == NO_INDEX || flow->removed[arc] || flow->nodes[callee].visit == FINISHED)
            node->next_arc++;
        else if (flow->nodes[callee].visit == ON_PATH)
            remove_circle(flow, path, callee);
        else
            ARRAY_PUSH(path, callee);
    }
}

/* Of equal calls in a circle the last goes, so the search starts where the cost enters. */
static void order_functions(struct flow *flow)
{
    const struct call_graph *graph = flow->graph;
    struct index_list path = {0};

    flow->order.count = 0;
    for (uint32_t function = 0; function < graph->frames.count; function++) {
        flow->nodes[function].visit = UNVISITED;
        flow->nodes[function].next_arc = 0;
    }
    for (uint32_t arc = 0; arc < graph->arcs.count; arc++)
        if (graph->arcs.items[arc].caller == NO_INDEX && flow->costs[arc] > 0)
            search_from(flow, &path, graph->arcs.items[arc].callee);
    for (uint32_t function = 0; function < graph->frames.count; function++)
        search_from(flow, &path, function);
    ARRAY_FREE(&path);
}

/* Making it a flow */

/*
 * Scales the arcs into a function to what goes out of it. They differ where a file rounds, is cut
 * short, or leaves recursive calls out. The last arc is the one from outside.
 */
static void balance(struct flow *flow, const struct node *node)
{
    int64_t wanted = sum_costs(flow, &node->out), given = sum_costs(flow, &node->in);
    uint32_t first_kept = 0;

    if (given == 0) {
        while (flow->removed[node->in.items[first_kept]])
            first_kept++;
        flow->costs[node->in.items[first_kept]] = wanted;
    }
    for (uint32_t i = 0; i < node->in.count && given > 0 && given != wanted; i++) {
        int64_t *cost = &flow->costs[node->in.items[i]];
        const int64_t share = units_scale(wanted, *cost, given);

        given -= *cost;
        wanted -= share;
        *cost = share;
    }
}

/* Dividing it into paths */

static int compare_arrivals(const void *left, const void *right, void *context)
{
    const struct arrival *a = left, *b = right;

    (void)context;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->callers, b->callers);
}

static int compare_arcs(const void *left, const void *right, void *context)
{
    const int64_t *costs = context;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return costs[a] != costs[b] ? COMPARE(costs[b], costs[a]) : COMPARE(a, b);
}

/* Sends a part of an arrival along an arc. */
static void send_along(struct flow *flow, const struct arrival *arrival, uint32_t arc, int64_t cost)
{
    struct profile *profile = flow->import->profile;
    const struct call_arc *row = &flow->graph->arcs.items[arc];
    const stack_id stack = profile_stack(profile, arrival->callers, row->frame);

    flow->paths++;
    flow->deepest = MAX(flow->deepest, arrival->depth + 1);
    if (flow->stack_of_arc[arc] == EMPTY_STACK)
        flow->stack_of_arc[arc] = stack;
    if (row->callee != NO_INDEX)
        ARRAY_PUSH(&flow->nodes[row->callee].arrivals,
                   (struct arrival){cost, stack, arrival->depth + 1});
    else
        profile_add_weight(profile,
                           weights_sample(&flow->samples, profile, stack, flow->graph->thread),
                           flow->metric, cost);
}

/* An arrival's proportional share of the k-th arc, or zero where that is too small to keep. */
static int64_t share_of(const struct division *division, const struct arrival *arrival, uint32_t k)
{
    const int64_t share =
        k == division->arcs->count
            ? 0
            : units_scale(arrival->cost, division->costs[division->arcs->items[k]],
                          division->total);

    return share < division->smallest ? 0 : share;
}

/* Sends an arrival's shares, and the rest of it along the first arcs that have cost to spare. */
static void send_arrival(struct flow *flow, struct division *division,
                         const struct arrival *arrival)
{
    int64_t left = arrival->cost, share;
    uint32_t shared = 0;

    for (; (share = share_of(division, arrival, shared)) > 0; shared++)
        left -= division->parts[shared] = share;
    while (left > 0 && division->next < division->arcs->count) {
        const uint32_t k = division->next;
        const int64_t part = MIN(left, division->spare[k]);

        if (k < shared)
            division->parts[k] += part;
        else if (part > 0)
            send_along(flow, arrival, division->arcs->items[k], part);
        left -= part;
        division->spare[k] -= part;
        division->next += division->spare[k] == 0;
    }
    for (uint32_t k = 0; k < shared; k++)
        send_along(flow, arrival, division->arcs->items[k], division->parts[k]);
}

/*
 * Each arrival is shared among the arcs in proportion to their costs, as far as the shares are
 * large enough. What is left of arrivals and arcs is matched up in order, which adds fewer paths
 * than there are of both.
 */
static void divide(struct flow *flow, struct node *node, int64_t smallest)
{
    struct division division = {
        .arcs = &node->out,
        .costs = flow->costs,
        .total = sum_costs(flow, &node->out),
        .smallest = smallest,
        .spare = memory_zeroed(node->out.count, sizeof *division.spare),
        .parts = memory_zeroed(node->out.count, sizeof *division.parts),
    };
    int64_t share;

    ARRAY_SORT(&node->arrivals, compare_arrivals, NULL);
    ARRAY_SORT(&node->out, compare_arcs, flow->costs);
    for (uint32_t k = 0; k < node->out.count; k++)
        division.spare[k] = flow->costs[node->out.items[k]];
    for (uint32_t i = 0; i < node->arrivals.count; i++)
        for (uint32_t k = 0; (share = share_of(&division, &node->arrivals.items[i], k)) > 0; k++)
            division.spare[k] -= share;
    for (uint32_t i = 0; i < node->arrivals.count; i++)
        send_arrival(flow, &division, &node->arrivals.items[i]);
    free(division.spare);
    free(division.parts);
}

static bool add_metric(struct flow *flow)
{
    const struct call_graph *graph = flow->graph;
    struct import *import = flow->import;
    int64_t total = 0;

    order_functions(flow);
    for (uint32_t i = 0; i < flow->order.count; i++)
        balance(flow, &flow->nodes[flow->order.items[i]]);
    for (uint32_t function = 0; function < graph->frames.count; function++) {
        struct node *node = &flow->nodes[function];
        const int64_t cost = flow->costs[ARRAY_LAST(&node->in)];

        import->profile->overflowed |= __builtin_add_overflow(total, cost, &total);
        if (cost > 0)
            ARRAY_PUSH(&node->arrivals, (struct arrival){.cost = cost});
    }

    for (uint32_t i = flow->order.count;
         i-- > 0 && flow->paths <= MOST_PATHS && !import->profile->overflowed;) {
        struct node *node = &flow->nodes[flow->order.items[i]];
        divide(flow, node, total / FINEST_SHARE + 1);
        ARRAY_FREE(&node->arrivals);
    }
    if (flow->paths > MOST_PATHS)
        return FAIL(import->error, _("%s: its calls make more than the limit of %d paths"),
                    input_name(import->input), MOST_PATHS);
    return !import->profile->overflowed && reader_check_depth(import, flow->deepest);
}

/* Whatever a function spends beyond what its callers gave it comes from outside. */
static void load_costs(struct flow *flow, bool has_roots)
{
    const struct call_graph *graph = flow->graph;

    for (uint32_t arc = 0; arc < graph->arcs.count; arc++) {
        flow->costs[arc] =
            arc < graph->costs[flow->metric].count ? graph->costs[flow->metric].items[arc] : 0;
        flow->removed[arc] = false;
    }
    for (uint32_t function = 0; !has_roots && function < graph->frames.count; function++) {
        const struct node *node = &flow->nodes[function];
        const int64_t excess = sum_costs(flow, &node->out) - sum_costs(flow, &node->in);
        flow->costs[ARRAY_LAST(&node->in)] = MAX(excess, 0);
    }
}

/* Each count goes on one of the stacks of its call, so it too is exact by function and caller. */
static void add_call_counts(struct flow *flow)
{
    const struct call_graph *graph = flow->graph;
    struct profile *profile = flow->import->profile;
    const metric_id metric = profile_metric(profile, span_of("calls"), span_of(UNIT_COUNT));

    for (uint32_t arc = 0; metric != NO_INDEX && arc < graph->calls.count; arc++) {
        const struct call_arc *row = &graph->arcs.items[arc];
        stack_id stack = flow->stack_of_arc[arc];

        if (graph->calls.items[arc] == 0)
            continue;
        if (stack == EMPTY_STACK && row->caller != NO_INDEX) {
            const struct index_list *in = &flow->nodes[row->caller].in;
            stack = profile_stack(profile, flow->stack_of_arc[in->items[0]], row->frame);
        }
        stack = profile_stack(profile, stack, graph->frames.items[row->callee]);
        profile_add_weight(profile, weights_sample(&flow->samples, profile, stack, graph->thread),
                           metric, graph->calls.items[arc]);
    }
}

/* Lists each function's arcs, and gives it one from outside. True if the reader gave any. */
static bool link_nodes(struct call_graph *graph, struct node *nodes)
{
    bool has_roots = false;

    for (uint32_t arc = 0; arc < graph->arcs.count; arc++) {
        const struct call_arc *row = &graph->arcs.items[arc];

        has_roots |= row->caller == NO_INDEX;
        if (row->caller != NO_INDEX)
            ARRAY_PUSH(&nodes[row->caller].out, arc);
        if (row->caller != NO_INDEX && row->callee != NO_INDEX)
            ARRAY_PUSH(&nodes[row->callee].in, arc);
    }
    for (uint32_t function = 0; function < graph->frames.count; function++) {
        const struct call_arc root = {NO_INDEX, function, graph->frames.items[function]};
        ARRAY_PUSH(&nodes[function].in, call_graph_arc(graph, root));
    }
    return has_roots;
}

bool call_graph_finish(struct call_graph *graph, struct import *import)
{
    struct profile *profile = import->profile;
    struct flow flow = {graph, import,
                        .nodes = memory_zeroed(graph->frames.count, sizeof *flow.nodes)};
    const bool has_roots = link_nodes(graph, flow.nodes);
    bool within_limits = true;

    flow.costs = memory_zeroed(graph->arcs.count, sizeof *flow.costs);
    flow.removed = memory_zeroed(graph->arcs.count, sizeof *flow.removed);
    flow.stack_of_arc = memory_zeroed(graph->arcs.count, sizeof *flow.stack_of_arc);
    for (; within_limits && flow.metric < profile->metrics.count; flow.metric++) {
        load_costs(&flow, has_roots);
        within_limits = add_metric(&flow);
    }
    if (within_limits && graph->calls.count > 0)
        add_call_counts(&flow);
    if (flow.deepest > 2)
        notes_add(&profile->notes, NOTE_REMARK, "%s",
                  _("the file has no stacks: functions and their callers are exact, and deeper "
                    "paths are an estimate"));
    if (flow.has_circles)
        notes_add(
            &profile->notes, NOTE_REMARK, "%s",
            _("functions that call each other in a circle may have larger totals than shown"));

    for (uint32_t function = 0; function < graph->frames.count; function++) {
        ARRAY_FREE(&flow.nodes[function].out);
        ARRAY_FREE(&flow.nodes[function].in);
        ARRAY_FREE(&flow.nodes[function].arrivals);
    }
    weights_index_free(&flow.samples);
    ARRAY_FREE(&flow.order);
    free(flow.stack_of_arc);
    free(flow.removed);
    free(flow.costs);
    free(flow.nodes);
    return within_limits;
}
