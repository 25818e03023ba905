#include "analysis/analysis.h"

#include "analysis/matching.h"
#include "base/i18n.h"
#include "base/units.h"

#include <math.h>
#include <sys/param.h>

/* Under a fiftieth of one core, and too little in all for a picture. */
static bool is_idle(const struct profile *profile, metric_id cpu)
{
    const int64_t used = profile->metrics.items[cpu].total;

    return used < (profile->end - profile->start) / 50 && used < NS_PER_SECOND / 2;
}

static bool fail_for_metric(const struct profile *profile, const char *name, struct error *error)
{
    struct buffer names = {0};

    for (metric_id metric = 0; metric < profile->metrics.count; metric++)
        buffer_printf(&names, "%s%s", metric ? ", " : "",
                      profile_text(profile, profile->metrics.items[metric].name));
    error_format(error, _("%s has no metric '%s'; it has: %s"),
                 profile_text(profile, profile->origin.title), name, buffer_text(&names));
    buffer_free(&names);
    return false;
}

/* "cycles" also finds perf's "cycles:u", where that is the only one. */
static metric_id metric_named(const struct profile *profile, const char *name)
{
    metric_id found = profile_find_metric(profile, name);

    if (found != NO_INDEX)
        return found;
    for (metric_id metric = 0; metric < profile->metrics.count; metric++) {
        struct span rest = profile_span(profile, profile->metrics.items[metric].name);
        if (!span_take_prefix(&rest, name) || !span_starts_with(rest, ":"))
            continue;
        if (found != NO_INDEX)
            return NO_INDEX;
        found = metric;
    }
    return found;
}

static bool choose_metric(struct analysis *analysis, struct error *error)
{
    const struct profile *profile = analysis->profile;
    const char *name = analysis->query->metric;
    const metric_id wall = profile_find_metric(profile, METRIC_WALL);

    if (profile->metrics.count == 0)
        return FAIL(error, _("%s holds no samples"), profile_text(profile, profile->origin.title));
    analysis->metric = name ? metric_named(profile, name) : profile->default_metric;
    if (analysis->metric == NO_INDEX)
        return fail_for_metric(profile, name, error);
    if (analysis_metric(analysis)->one_sided && !analysis->query->has_base_scope)
        return FAIL(error, _("only one side of the comparison measures '%s'; try --metric %s"),
                    profile_text(profile, analysis_metric(analysis)->name),
                    profile_text(profile, profile->metrics.items[profile->default_metric].name));
    analysis->idle = !name && profile->origin.sampled && wall != NO_INDEX &&
                     !profile_has_base(profile) &&
                     analysis->metric == profile_find_metric(profile, METRIC_CPU) &&
                     is_idle(profile, analysis->metric);
    if (analysis->idle)
        analysis->metric = wall;

    for (context_id context = 0; context < profile->contexts.count; context++)
        analysis->has_states |= profile->contexts.items[context].state != STATE_UNKNOWN;
    analysis->wall = analysis->has_states && wall != NO_INDEX ? wall : analysis->metric;
    return true;
}

/* Merges the stacks that differ only in lines and addresses. */
static void shape_tree(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const struct trie *stacks = analysis->rewrite.stacks;
    struct tree *tree = &analysis->tree;

    /* With one frame to each function they are numbered alike, and the stacks are the tree. */
    if (profile->frames.count == profile->functions.count && !profile->has_namesakes) {
        tree->shape = stacks;
        return;
    }
    trie_init(&tree->own);
    tree->shape = &tree->own;
    ARRAY_RESERVE(&tree->own.nodes, stacks->nodes.count);
    ARRAY_RESERVE(&tree->frames, stacks->nodes.count);
    ARRAY_PUSH(&tree->frames, NO_INDEX);
    analysis->node_of_stack = memory_zeroed(stacks->nodes.count, sizeof *analysis->node_of_stack);
    for (stack_id stack = 1; stack < stacks->nodes.count; stack++) {
        const struct trie_node *row = &stacks->nodes.items[stack];
        const node_id node = trie_child(&tree->own, analysis->node_of_stack[row->parent],
                                        profile->frames.items[row->key].function);
        if (node == tree->frames.count)
            ARRAY_PUSH(&tree->frames, row->key);
        analysis->node_of_stack[stack] = node;
    }
}

node_id analysis_node(const struct analysis *analysis, thread_id thread, stack_id stack)
{
    stack = rewrite_stack(&analysis->rewrite, thread, stack);
    return stack != NO_INDEX && analysis->node_of_stack ? analysis->node_of_stack[stack] : stack;
}

node_id analysis_slice_node(const struct analysis *analysis, const struct slice *slice)
{
    if (slice->stack == EMPTY_STACK || !selection_has_slice(&analysis->selection, slice))
        return NO_INDEX;

    const node_id node = analysis_node(analysis, slice->thread, slice->stack);
    if (analysis->rewrite.stacks == &analysis->profile->stacks)
        return node;
    if (node == NO_INDEX || tree_function(&analysis->tree, node) !=
                                profile_leaf(analysis->profile, slice->stack)->function)
        return NO_INDEX;
    return node;
}

static void add_self(struct tree *tree, enum layer layer, node_id node, int64_t weight)
{
    if (tree->layers[layer].count == 0) {
        tree->layers[layer].items = memory_zeroed(tree_size(tree), sizeof(struct weights));
        tree->layers[layer].count = tree->layers[layer].capacity = tree_size(tree);
    }
    tree->layers[layer].items[node].self += weight;
}

/* Unless the nodes are few beside the samples, each sample's node is far from the last. */
static void prefetch_weights(const struct analysis *analysis, enum layer layer, sample_id id)
{
    const struct profile *profile = analysis->profile;

    if (id >= profile->samples.count || tree_size(&analysis->tree) < profile->samples.count / 4)
        return;

    const struct sample *sample = &profile->samples.items[id];
    const node_id node = analysis_node(analysis, sample->thread, sample->stack);
    if (node != NO_INDEX)
        memory_prefetch(&analysis->tree.layers[layer].items[node]);
}

static void weigh_side(struct analysis *analysis, enum side side)
{
    enum { SAMPLES_AHEAD = 16 };
    const struct profile *profile = analysis->profile;
    const enum layer weights = side == SIDE_NOW ? LAYER_NOW : LAYER_BASE;
    const enum layer seen = side == SIDE_NOW ? LAYER_SEEN : LAYER_BASE_SEEN;

    add_self(&analysis->tree, weights, TRIE_ROOT, 0);
    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        prefetch_weights(analysis, weights, id + SAMPLES_AHEAD);
        if (side == SIDE_NOW && !profile->threads.items[sample->thread].in_base)
            analysis->whole += profile_weight(profile, id, analysis->metric);

        const int64_t weight = analysis_weight(analysis, side, id, analysis->metric);
        const node_id node =
            weight ? analysis_node(analysis, sample->thread, sample->stack) : NO_INDEX;
        if (node == NO_INDEX)
            continue;
        add_self(&analysis->tree, weights, node, weight);
        if (!analysis->selection.compared && !sample->observations)
            continue;

        const int64_t observations =
            analysis_metric(analysis)->is_level
                ? 0
                : selection_share(&analysis->selection, side, sample, sample->observations);
        if (observations)
            add_self(&analysis->tree, seen, node, observations);
        if (analysis->selection.compared)
            comparison_add(&analysis->comparison, side, sample, weight, observations);
    }
}

/*
 * The shell that started a program has a main too, but hardly any CPU time. Transforms are left out
 * of it, so that a row keeps its name while the tree is reshaped. A bad query fails later.
 */
static void show_owners(struct profile *profile, const struct query *query)
{
    struct analysis trial = {.profile = profile, .query = query};
    struct error ignored = {0};

    if (choose_metric(&trial, &ignored) &&
        selection_init(&trial.selection, profile, query, &ignored)) {
        double *weights = memory_zeroed(profile->stacks.nodes.count, sizeof *weights);
        for (sample_id id = 0; id < profile->samples.count; id++) {
            const struct sample *sample = &profile->samples.items[id];
            if (trial.selection.threads[SIDE_NOW][sample->thread] ||
                trial.selection.threads[SIDE_BASE][sample->thread])
                weights[sample->stack] += (double)MAX(profile_weight(profile, id, trial.metric), 0);
        }
        profile_show_owners(profile, weights);
        free(weights);
    }
    selection_free(&trial.selection);
}

void analysis_prepare(struct profile *profile, const struct query *query)
{
    profile->no_stack = profile_call(profile, EMPTY_STACK, span_of(NAME_NO_STACK), FRAME_USER);
    profile_label_threads(profile);
    if (grouping_is_by_process(query->grouping))
        profile_label_processes(profile, query->grouping == GROUP_BY_PROCESS_NAME);
    profile_match_functions(profile);
    if (profile->has_namesakes)
        show_owners(profile, query);
}

struct analysis *analysis_new(struct profile *profile, const struct query *query,
                              struct error *error)
{
    analysis_prepare(profile, query);
    return analysis_of_prepared(profile, query, error);
}

struct analysis *analysis_of_prepared(const struct profile *profile, const struct query *query,
                                      struct error *error)
{
    struct analysis *analysis = memory_zeroed(1, sizeof *analysis);

    analysis->profile = profile;
    analysis->query = query;
    if (!choose_metric(analysis, error) ||
        !selection_init(&analysis->selection, profile, query, error) ||
        !rewrite_init(&analysis->rewrite, profile, query, error)) {
        analysis_free(analysis);
        return NULL;
    }
    levels_init(&analysis->levels, profile, &analysis->selection);
    shape_tree(analysis);
    if (analysis->selection.compared)
        comparison_init(&analysis->comparison, profile, analysis->metric, &analysis->selection);
    weigh_side(analysis, SIDE_NOW);
    if (analysis->selection.compared)
        weigh_side(analysis, SIDE_BASE);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        tree_add_up(&analysis->tree, layer);
    analysis->total = tree_weights(&analysis->tree, LAYER_NOW, TRIE_ROOT).total;
    analysis->base_total = tree_weights(&analysis->tree, LAYER_BASE, TRIE_ROOT).total;
    if (analysis->selection.compared)
        comparison_finish(&analysis->comparison, &analysis->tree);
    if (analysis_search(analysis, error))
        return analysis;
    analysis_free(analysis);
    return NULL;
}

static void forget_search(struct search *search)
{
    free(search->functions);
    *search = (struct search){0};
}

void analysis_free(struct analysis *analysis)
{
    if (!analysis)
        return;
    forget_search(&analysis->search);
    tree_free(&analysis->tree);
    rewrite_free(&analysis->rewrite);
    levels_free(&analysis->levels);
    comparison_free(&analysis->comparison);
    selection_free(&analysis->selection);
    free(analysis->node_of_stack);
    free(analysis);
}

bool analysis_search(struct analysis *analysis, struct error *error)
{
    const struct tree *tree = &analysis->tree;
    struct search *search = &analysis->search;

    forget_search(search);
    if (!analysis->query->search)
        return true;
    search->functions = matching_functions(analysis->profile, analysis->query->search, error);
    if (!search->functions)
        return false;

    bool *is_within = memory_zeroed(tree_size(tree), sizeof *is_within);
    for (node_id node = 1; node < tree_size(tree); node++) {
        const bool matches = search->functions[tree_function(tree, node)];
        const bool is_below = is_within[tree_parent(tree, node)];
        is_within[node] = matches | is_below;
        if (matches & !is_below) {
            const struct tally tally = tree_tally(tree, node);
            tally_add(&search->matched, &tally);
        }
    }
    free(is_within);
    return true;
}

int64_t analysis_least_large(const struct analysis *analysis, int64_t whole)
{
    /* The slack keeps a share of exactly 0.1% at a threshold that binary cannot write. */
    const double least = ceil((double)whole * analysis->query->threshold * (1 - 1e-12) / 100);

    return least < 0x1p63 ? MAX((int64_t)least, 1) : INT64_MAX;
}

bool analysis_is_large(const struct analysis *analysis, const struct tally *part,
                       const struct tally *whole)
{
    return part->of[LAYER_NOW].total >=
               analysis_least_large(analysis, whole->of[LAYER_NOW].total) ||
           part->of[LAYER_BASE].total >=
               analysis_least_large(analysis, whole->of[LAYER_BASE].total);
}
