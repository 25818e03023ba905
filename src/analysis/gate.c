#include "analysis/gate.h"

#include "analysis/functions.h"

#include <math.h>

/* A function's total or its own weight, which grew enough to need a verdict. */
struct candidate {
    struct regression regression;
    int64_t *weights[SIDE_COUNT]; /* by run */
    sample_id counted;            /* the last sample added, so that recursion counts once */
};

struct judge {
    const struct analysis *analysis;
    double percent;
    struct functions functions;
    ARRAY(struct candidate) candidates;
    uint32_t (*candidate_of)[2]; /* by function and of_self: a candidate plus one, or zero */
    unsigned tests;              /* how many functions could have become candidates */
};

static double percent_of_base(const struct analysis *analysis, double value)
{
    const double base =
        change_value(analysis, SIDE_BASE, analysis->base_total, analysis->comparison.mode);

    return base > 0 ? 100 * value / base : value > 0 ? INFINITY : 0;
}

static struct regression measure(const struct analysis *analysis, function_id function,
                                 struct change change, bool of_self)
{
    const double size = change_size(analysis, change, analysis->comparison.mode);

    return (struct regression){function, change, of_self, percent_of_base(analysis, size),
                               NOISE_UNKNOWN};
}

static void consider(struct judge *judge, struct regression regression)
{
    struct candidate candidate = {regression, .counted = NO_INDEX};

    if (regression.growth <= judge->percent)
        return;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        candidate.weights[side] =
            memory_zeroed(judge->analysis->comparison.sides[side].runs.count, sizeof(int64_t));
    ARRAY_PUSH(&judge->candidates, candidate);
    judge->candidate_of[regression.function][regression.of_self] = judge->candidates.count;
}

static void find_candidates(struct judge *judge)
{
    const struct analysis *analysis = judge->analysis;

    for (function_id function = 0; function < analysis->profile->functions.count; function++) {
        const struct tally *tally = &judge->functions.tallies[function];
        const double own =
            change_value(analysis, SIDE_NOW, tally->of[LAYER_NOW].self, analysis->comparison.mode);
        judge->tests += percent_of_base(analysis, own) > judge->percent;
        consider(judge, measure(analysis, function, change_of_self(tally), true));
        consider(judge, measure(analysis, function, change_of_total(tally), false));
    }
}

static void weigh_sample(struct judge *judge, enum side side, sample_id id)
{
    const struct analysis *analysis = judge->analysis;
    const struct sample *sample = &analysis->profile->samples.items[id];
    const int64_t weight = analysis_weight(analysis, side, id, analysis->metric);
    const node_id leaf = weight ? analysis_node(analysis, sample->thread, sample->stack) : NO_INDEX;

    if (leaf == NO_INDEX)
        return;

    const uint32_t run = comparison_run(&analysis->comparison, side, sample);
    for (node_id node = leaf; node != TRIE_ROOT; node = tree_parent(&analysis->tree, node)) {
        const uint32_t *rows = judge->candidate_of[tree_function(&analysis->tree, node)];
        for (int of_self = 0; of_self <= (node == leaf); of_self++) {
            if (rows[of_self] == 0 || judge->candidates.items[rows[of_self] - 1].counted == id)
                continue;
            judge->candidates.items[rows[of_self] - 1].counted = id;
            judge->candidates.items[rows[of_self] - 1].weights[side][run] += weight;
        }
    }
}

static void weigh_runs(struct judge *judge)
{
    const struct analysis *analysis = judge->analysis;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (uint32_t i = 0; i < judge->candidates.count; i++)
            judge->candidates.items[i].counted = NO_INDEX;
        if (judge->candidates.count > 0 && analysis->comparison.sides[side].runs.count > 1)
            for (sample_id id = 0; id < analysis->profile->samples.count; id++)
                weigh_sample(judge, side, id);
    }
}

static int by_blame(const void *left, const void *right, void *context)
{
    const struct regression *a = left, *b = right;

    (void)context;
    if (a->of_self != b->of_self)
        return COMPARE(b->of_self, a->of_self);
    return a->growth != b->growth ? COMPARE(b->growth, a->growth)
                                  : COMPARE(b->function, a->function);
}

/* A function's own weight comes just before its total among the candidates, and speaks for both. */
static void judge_candidates(struct judge *judge, struct gate *gate)
{
    const struct analysis *analysis = judge->analysis;
    const enum change_mode mode = analysis->comparison.mode;

    for (uint32_t i = 0; i < judge->candidates.count; i++) {
        struct candidate *candidate = &judge->candidates.items[i];
        struct regression *regression = &candidate->regression;
        const struct spread spread = change_spread(
            analysis,
            (const int64_t *const[]){candidate->weights[SIDE_NOW], candidate->weights[SIDE_BASE]},
            mode);
        regression->noise =
            change_noise_by_spread(analysis, regression->change, mode, spread, judge->tests);
        if (regression->noise != NOISE_WITHIN &&
            (gate->functions.count == 0 ||
             ARRAY_LAST(&gate->functions).function != regression->function))
            ARRAY_PUSH(&gate->functions, *regression);
        free(candidate->weights[SIDE_NOW]);
        free(candidate->weights[SIDE_BASE]);
    }
}

/* Whatever calls a slower function is slower too, and says nothing new. */
static void drop_callers(const struct judge *judge, struct gate *gate)
{
    bool *failed = memory_zeroed(judge->analysis->profile->functions.count, sizeof *failed);
    struct neighbours callers = {0}, callees = {0};
    uint32_t kept = 0;

    for (uint32_t i = 0; i < gate->functions.count; i++)
        failed[gate->functions.items[i].function] = true;
    for (uint32_t i = 0; i < gate->functions.count; i++) {
        const struct regression regression = gate->functions.items[i];
        bool is_explained = false;
        functions_neighbours(&judge->functions, regression.function, &callers, &callees);
        for (uint32_t k = 0; k < callees.count && !regression.of_self; k++)
            is_explained |= callees.items[k].function != regression.function &&
                            failed[callees.items[k].function];
        if (!is_explained)
            gate->functions.items[kept++] = regression;
    }
    if (kept > 0) /* or they call each other in a ring */
        gate->functions.count = kept;
    ARRAY_FREE(&callers);
    ARRAY_FREE(&callees);
    free(failed);
}

/* A total is surer than its parts, so it can fail where no function's own weight does. */
static void add_likeliest(const struct judge *judge, struct gate *gate)
{
    const struct regression *largest = NULL;

    for (uint32_t i = 0; i < gate->functions.count; i++)
        if (gate->functions.items[i].of_self)
            return;
    for (uint32_t i = 0; i < judge->candidates.count; i++) {
        const struct regression *candidate = &judge->candidates.items[i].regression;
        if (candidate->of_self && (!largest || candidate->growth > largest->growth))
            largest = candidate;
    }
    for (uint32_t i = 0; largest && i < gate->functions.count; i++)
        if (gate->functions.items[i].function == largest->function)
            return;
    if (largest)
        ARRAY_PUSH(&gate->functions, *largest);
}

void gate_init(struct gate *gate, const struct analysis *analysis, double percent)
{
    const struct tally root = tree_tally(&analysis->tree, TRIE_ROOT);
    struct judge judge = {.analysis = analysis, .percent = percent};

    *gate = (struct gate){.total = measure(analysis, NO_INDEX, change_of_total(&root), false)};
    gate->total.noise = change_noise(analysis, gate->total.change, analysis->comparison.mode);
    gate->total_failed = gate->total.growth > percent && gate->total.noise != NOISE_WITHIN;

    judge.candidate_of =
        memory_zeroed(analysis->profile->functions.count, sizeof *judge.candidate_of);
    functions_init(&judge.functions, analysis);
    find_candidates(&judge);
    /* Only growth fails, which halves the chance of each false alarm. */
    judge.tests = judge.tests / 2 + 1;
    weigh_runs(&judge);
    judge_candidates(&judge, gate);
    gate->failed = gate->total_failed || gate->functions.count > 0;
    drop_callers(&judge, gate);
    ARRAY_SORT(&gate->functions, by_blame, NULL);
    if (gate->failed)
        add_likeliest(&judge, gate);
    functions_free(&judge.functions);
    ARRAY_FREE(&judge.candidates);
    free(judge.candidate_of);
}

void gate_free(struct gate *gate)
{
    ARRAY_FREE(&gate->functions);
}
