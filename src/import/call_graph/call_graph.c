#include "import/call_graph/call_graph.h"

#include "base/i18n.h"
#include "base/units.h"
#include "import/build/weights.h"
#include "import/call_graph/call_flow.h"

#include <sys/param.h>

enum {
    FINEST_SHARE = 20000, /* smaller parts of the total are not divided any further */
    MOST_PATHS = 20000000,
};

/* Cost that has reached a node by one path. */
struct arrival {
    int64_t cost;
    stack_id callers;
    uint32_t depth;
};

struct arrivals {
    struct arrival *items;
    uint32_t count, capacity;
};

struct builder {
    const struct call_graph *graph;
    struct import *import;
    stack_id *stack_of_arc; /* some stack on which the call was made */
    struct weights_index samples;
    uint64_t paths;
    uint32_t deepest;
    bool has_cycles;

    metric_id metric;
    struct call_flow flow;
    struct arrivals *arrivals; /* by node */
};

/* The sharing of one node's arrivals among its arcs, which are in order of falling cost. */
struct division {
    const struct index_list *out;
    const struct flow_arc *arcs;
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
    ARRAY_FREE(&graph->totals);
}

static int compare_arrivals(const void *left, const void *right, void *context)
{
    const struct arrival *a = left, *b = right;

    (void)context;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->callers, b->callers);
}

static void add_weight(struct builder *builder, stack_id stack, metric_id metric, int64_t weight)
{
    struct profile *profile = builder->import->profile;

    profile_add_weight(profile,
                       weights_sample(&builder->samples, profile, stack, builder->graph->thread),
                       metric, weight);
}

/* Sends a part of an arrival along an arc of the flow. */
static void send_along(struct builder *builder, const struct arrival *arrival, uint32_t arc,
                       int64_t cost)
{
    const struct flow_arc *row = &builder->flow.arcs.items[arc];
    const stack_id stack = profile_stack(builder->import->profile, arrival->callers,
                                         builder->graph->arcs.items[row->origin].frame);

    builder->paths++;
    builder->deepest = MAX(builder->deepest, arrival->depth + 1);
    if (builder->stack_of_arc[row->origin] == EMPTY_STACK)
        builder->stack_of_arc[row->origin] = stack;
    if (row->to == NO_INDEX)
        add_weight(builder, stack, builder->metric, cost);
    else
        ARRAY_PUSH(&builder->arrivals[row->to], (struct arrival){cost, stack, arrival->depth + 1});
}

/* An arrival's proportional share of the k-th arc, or zero where that is too small to keep. */
static int64_t share_of(const struct division *division, const struct arrival *arrival, uint32_t k)
{
    const int64_t share =
        k == division->out->count
            ? 0
            : units_scale(arrival->cost, division->arcs[division->out->items[k]].cost,
                          division->total);

    return share < division->smallest ? 0 : share;
}

/* Sends an arrival's shares, and the rest of it along the first arcs that have cost to spare. */
static void send_arrival(struct builder *builder, struct division *division,
                         const struct arrival *arrival)
{
    int64_t left = arrival->cost, share;
    uint32_t shared = 0;

    for (; (share = share_of(division, arrival, shared)) > 0; shared++)
        left -= division->parts[shared] = share;
    while (left > 0 && division->next < division->out->count) {
        const uint32_t k = division->next;
        const int64_t part = MIN(left, division->spare[k]);

        if (k < shared)
            division->parts[k] += part;
        else if (part > 0)
            send_along(builder, arrival, division->out->items[k], part);
        left -= part;
        division->spare[k] -= part;
        division->next += division->spare[k] == 0;
    }
    for (uint32_t k = 0; k < shared; k++)
        send_along(builder, arrival, division->out->items[k], division->parts[k]);
}

/*
 * Each arrival is shared among the arcs in proportion to their costs, as far as the shares are
 * large enough. What is left of arrivals and arcs is matched up in order, which adds fewer paths
 * than there are of both.
 */
static void divide(struct builder *builder, uint32_t node, int64_t smallest)
{
    struct arrivals *arrivals = &builder->arrivals[node];
    const struct index_list *out = &builder->flow.nodes.items[node].out;
    struct division division = {
        .out = out,
        .arcs = builder->flow.arcs.items,
        .total = call_flow_sum(&builder->flow, out),
        .smallest = smallest,
        .spare = memory_zeroed(out->count, sizeof *division.spare),
        .parts = memory_zeroed(out->count, sizeof *division.parts),
    };
    int64_t share;

    ARRAY_SORT(arrivals, compare_arrivals, NULL);
    call_flow_sort(&builder->flow, node);
    for (uint32_t k = 0; k < out->count; k++)
        division.spare[k] = division.arcs[out->items[k]].cost;
    for (uint32_t i = 0; i < arrivals->count; i++)
        for (uint32_t k = 0; (share = share_of(&division, &arrivals->items[i], k)) > 0; k++)
            division.spare[k] -= share;
    for (uint32_t i = 0; i < arrivals->count; i++)
        send_arrival(builder, &division, &arrivals->items[i]);
    free(division.spare);
    free(division.parts);
}

static int64_t cost_of(const struct builder *builder, uint32_t arc)
{
    const struct call_graph *graph = builder->graph;

    return arc < graph->costs[builder->metric].count ? graph->costs[builder->metric].items[arc] : 0;
}

/* Unless the reader knows better, what a function spends beyond its callers' costs is a root. */
static void make_flow(struct builder *builder)
{
    const struct call_graph *graph = builder->graph;
    struct call_flow *flow = &builder->flow;
    int64_t *roots = memory_zeroed(graph->frames.count, sizeof *roots);
    bool has_roots = false;

    ARRAY_EXTEND(&flow->nodes, graph->frames.count);
    for (uint32_t arc = 0; arc < graph->arcs.count; arc++) {
        const struct call_arc *row = &graph->arcs.items[arc];

        /* An arc of the flow has the number of its origin, so one from outside keeps a place. */
        if (row->caller == NO_INDEX) {
            roots[row->callee] = cost_of(builder, arc);
            has_roots = true;
            call_flow_add(flow, (struct flow_arc){0, NO_INDEX, NO_INDEX, arc, true});
        } else {
            call_flow_add(flow, (struct flow_arc){cost_of(builder, arc), row->caller, row->callee,
                                                  arc, false});
        }
    }
    for (uint32_t function = 0; function < graph->frames.count; function++) {
        const struct flow_node *node = &flow->nodes.items[function];
        const int64_t excess = call_flow_sum(flow, &node->out) - call_flow_sum(flow, &node->in);
        call_flow_add(flow, (struct flow_arc){has_roots ? roots[function] : MAX(excess, 0),
                                              NO_INDEX, function, NO_INDEX, false});
    }
    for (uint32_t function = 0; builder->metric == 0 && function < graph->totals.count; function++)
        flow->nodes.items[function].total = graph->totals.items[function];
    free(roots);
    call_flow_unroll(flow);
    builder->has_cycles |= flow->cycles.count > 0;
}

static bool add_metric(struct builder *builder)
{
    struct import *import = builder->import;
    struct call_flow *flow = &builder->flow;
    int64_t total = 0;

    make_flow(builder);
    builder->arrivals = memory_zeroed(flow->nodes.count, sizeof *builder->arrivals);
    for (uint32_t i = 0; i < flow->arcs.count; i++) {
        const struct flow_arc *arc = &flow->arcs.items[i];
        if (arc->from != NO_INDEX || arc->cost == 0)
            continue;
        flow->overflowed |= __builtin_add_overflow(total, arc->cost, &total);
        ARRAY_PUSH(&builder->arrivals[arc->to], (struct arrival){.cost = arc->cost});
    }
    for (uint32_t i = flow->order.count; i-- > 0;) {
        if (builder->paths <= MOST_PATHS && !flow->overflowed)
            divide(builder, flow->order.items[i], total / FINEST_SHARE + 1);
        ARRAY_FREE(&builder->arrivals[flow->order.items[i]]);
    }
    import->profile->overflowed |= flow->overflowed;
    free(builder->arrivals);
    call_flow_free(flow);
    *flow = (struct call_flow){0};
    if (builder->paths > MOST_PATHS)
        return FAIL(import->error, _("%s: its calls make more than the limit of %d paths"),
                    input_name(import->input), MOST_PATHS);
    return !import->profile->overflowed && reader_check_depth(import, builder->deepest);
}

/* Each count goes on one of the stacks of its call, so it too is exact by function and caller. */
static void add_call_counts(struct builder *builder)
{
    const struct call_graph *graph = builder->graph;
    struct profile *profile = builder->import->profile;
    const metric_id metric = profile_metric(profile, span_of("calls"), span_of(UNIT_COUNT));
    stack_id *callers = memory_zeroed(graph->frames.count, sizeof *callers);

    for (uint32_t arc = 0; arc < graph->arcs.count; arc++)
        if (builder->stack_of_arc[arc] != EMPTY_STACK)
            callers[graph->arcs.items[arc].caller] =
                profile->stacks.nodes.items[builder->stack_of_arc[arc]].parent;
    for (uint32_t arc = 0; metric != NO_INDEX && arc < graph->calls.count; arc++) {
        const struct call_arc *row = &graph->arcs.items[arc];

        if (graph->calls.items[arc] == 0)
            continue;
        const stack_id stack = row->caller == NO_INDEX
                                   ? EMPTY_STACK
                                   : profile_stack(profile, callers[row->caller], row->frame);
        add_weight(builder, profile_stack(profile, stack, graph->frames.items[row->callee]), metric,
                   graph->calls.items[arc]);
    }
    free(callers);
}

static bool add_graph(struct builder *builder, const struct call_graph *graph, metric_id metrics)
{
    bool within_limits = true;

    builder->graph = graph;
    builder->stack_of_arc = memory_zeroed(graph->arcs.count, sizeof(stack_id));
    for (builder->metric = 0; within_limits && builder->metric < metrics; builder->metric++)
        within_limits = add_metric(builder);
    if (within_limits && graph->calls.count > 0)
        add_call_counts(builder);
    free(builder->stack_of_arc);
    return within_limits;
}

bool call_graph_finish(const struct call_graph *graphs, uint32_t count, struct import *import)
{
    struct profile *profile = import->profile;
    const metric_id metrics = profile->metrics.count;
    struct builder builder = {.import = import};
    bool within_limits = true;

    for (uint32_t i = 0; within_limits && i < count; i++)
        within_limits = graphs[i].arcs.count == 0 || add_graph(&builder, &graphs[i], metrics);
    if (builder.deepest > 2)
        notes_add(&profile->notes, NOTE_REMARK, "%s",
                  builder.has_cycles
                      ? _("the file has no stacks: paths beyond direct callers, and totals within "
                          "mutual recursion, are an estimate")
                      : _("the file has no stacks: paths beyond direct callers are an estimate"));
    weights_index_free(&builder.samples);
    return within_limits;
}
