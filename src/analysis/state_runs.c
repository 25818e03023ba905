#include "analysis/state_runs.h"

#include "base/map.h"

#include <sys/param.h>

/* Contexts also differ in locks and labels, which do not matter here. */
static void find_causes(struct state_runs *layout)
{
    const struct profile *profile = layout->analysis->profile;
    struct hash_index known = {0};

    ARRAY_EXTEND(&layout->causes, CAUSE_EXCLUDED + 1);
    for (context_id id = 0; id < profile->contexts.count; id++) {
        const struct context *context = &profile->contexts.items[id];
        const struct cause cause = {context->state, context->io_wait, context->blocked_function};
        ARRAY_PUSH(&layout->cause_of_context, cause.state == STATE_UNKNOWN
                                                  ? CAUSE_UNKNOWN
                                                  : HASH_INTERN(&known, &layout->causes, &cause));
    }
    hash_free(&known);
}

static uint64_t task_key(const struct thread *thread)
{
    return hash_pair((uint32_t)thread->pid, (uint32_t)thread->tid);
}

/* A thread's further rows of slices have no states of their own, and borrow its lane. */
static void find_lanes(struct state_runs *layout)
{
    const struct profile *profile = layout->analysis->profile;
    const struct thread *threads = profile->threads.items;
    bool *has_states = memory_zeroed(profile->threads.count, sizeof *has_states);
    struct map lenders = {0};

    for (sample_id id = 0; id < profile->samples.count; id++)
        has_states[profile->samples.items[id].thread] |=
            layout->cause_of_context.items[profile->samples.items[id].context] != CAUSE_UNKNOWN;
    for (thread_id id = 0; id < profile->threads.count; id++)
        if (has_states[id] && threads[id].tid != NO_TASK && !threads[id].in_base)
            *map_slot(&lenders, task_key(&threads[id])) = id;
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const thread_id lender = map_get(&lenders, task_key(&threads[id]));
        ARRAY_PUSH(&layout->lane_of_thread, has_states[id] || lender == NO_INDEX ? id : lender);
    }
    map_free(&lenders);
    free(has_states);
}

static void add_run(struct state_runs *layout, struct run_of_time run)
{
    struct run_of_time *last = layout->runs.count ? &ARRAY_LAST(&layout->runs) : NULL;

    if (run.cause == CAUSE_UNKNOWN || run.from == run.to)
        return;
    if (last && last->lane == run.lane && last->cause == run.cause && last->to == run.from)
        last->to = run.to;
    else
        ARRAY_PUSH(&layout->runs, run);
}

static int compare_runs(const void *left, const void *right, void *context)
{
    const struct run_of_time *a = left, *b = right;

    (void)context;
    return a->lane != b->lane ? COMPARE(a->lane, b->lane) : COMPARE(a->from, b->from);
}

/* Files that were merged may tell of one time twice; the earlier run keeps it. */
static void sort_runs(struct state_runs *layout)
{
    struct run_of_time *runs = layout->runs.items;
    const uint32_t count = layout->runs.count;
    bool sorted = true;

    for (uint32_t i = 1; i < count && sorted; i++)
        sorted = compare_runs(&runs[i - 1], &runs[i], NULL) <= 0;
    if (!sorted)
        ARRAY_SORT(&layout->runs, compare_runs, NULL);
    for (uint32_t i = 1; i < count; i++) {
        if (runs[i].lane != runs[i - 1].lane)
            continue;
        runs[i].from = MAX(runs[i].from, runs[i - 1].to);
        runs[i].to = MAX(runs[i].to, runs[i].from);
    }
}

static void lay_out_threads(struct state_runs *layout)
{
    const struct analysis *analysis = layout->analysis;
    const struct profile *profile = analysis->profile;

    find_lanes(layout);
    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        uint32_t cause = layout->cause_of_context.items[sample->context];
        if (sample->start == NO_TIME ||
            layout->lane_of_thread.items[sample->thread] != sample->thread)
            continue;
        if (analysis_node(analysis, sample->thread, sample->stack) == NO_INDEX)
            cause = CAUSE_EXCLUDED;
        add_run(layout, (struct run_of_time){sample->start, sample->start + sample->length,
                                             sample->thread, cause});
    }
    sort_runs(layout);
}

static int64_t weight_of(const struct analysis *analysis, sample_id id)
{
    return analysis_weight(analysis, SIDE_NOW, id, analysis->wall);
}

static void lay_out_tree(struct state_runs *layout)
{
    const struct analysis *analysis = layout->analysis;
    const struct profile *profile = analysis->profile;
    /* Each node's samples are a chain: these hold a sample plus one, or zero. */
    sample_id *first = memory_zeroed(tree_size(&analysis->tree), sizeof *first);
    sample_id *next = memory_zeroed(profile->samples.count, sizeof *next);
    int64_t now = 0;

    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        const node_id node = analysis_node(analysis, sample->thread, sample->stack);
        if (node == NO_INDEX)
            continue;
        next[id] = first[node];
        first[node] = id + 1;
    }
    ARRAY_EXTEND(&layout->nodes, tree_size(&analysis->tree));
    for (struct trie_walk walk = trie_walk(analysis->tree.shape); trie_step(&walk);) {
        struct stretch *node = &layout->nodes.items[walk.node];
        *(walk.leaving ? &node->to : &node->from) = now;
        for (sample_id link = walk.leaving ? 0 : first[walk.node]; link; link = next[link - 1]) {
            const context_id context = profile->samples.items[link - 1].context;
            const int64_t end = now + weight_of(analysis, link - 1);
            add_run(layout,
                    (struct run_of_time){now, end, 0, layout->cause_of_context.items[context]});
            now = end;
        }
    }
    free(first);
    free(next);
}

void state_runs_init(struct state_runs *layout, const struct analysis *analysis)
{
    *layout = (struct state_runs){.analysis = analysis};
    find_causes(layout);
    if (analysis->profile->slices.count > 0)
        lay_out_threads(layout);
    else
        lay_out_tree(layout);
}

void state_runs_free(struct state_runs *layout)
{
    ARRAY_FREE(&layout->causes);
    ARRAY_FREE(&layout->runs);
    ARRAY_FREE(&layout->cause_of_context);
    ARRAY_FREE(&layout->lane_of_thread);
    ARRAY_FREE(&layout->nodes);
}
