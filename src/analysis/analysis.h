/*
 * A query answered: which samples count, what their stacks have become, and the call tree that
 * every view and export starts from. It is good until the profile or the query changes.
 */
#ifndef TPROF_ANALYSIS_ANALYSIS_H
#define TPROF_ANALYSIS_ANALYSIS_H

#include "analysis/comparison.h"
#include "analysis/levels.h"
#include "analysis/rewrite.h"
#include "analysis/selection.h"
#include "analysis/tree.h"

struct search {
    bool *functions;      /* by function, whether it matches; NULL while there is no search */
    struct tally matched; /* the stacks through a match, each once */
};

struct analysis {
    const struct profile *profile;
    const struct query *query;
    metric_id metric;
    bool idle;       /* wall was taken for cpu, of which there is almost none */
    bool has_states; /* some sample has a scheduling state */
    metric_id wall;  /* the metric that states divide: wall, or else `metric` */
    struct selection selection;
    struct rewrite rewrite;
    struct tree tree;
    struct search search;
    struct levels levels;
    struct comparison comparison; /* zeroed unless the selection is compared */
    int64_t total, base_total;    /* after the transforms; shares are of these */
    int64_t whole;                /* the weight before threads, time and transforms were chosen */

    node_id *node_of_stack; /* by rewritten stack; NULL where they are the same */
};

/* Borrows both. */
struct analysis *analysis_new(struct profile *profile, const struct query *query,
                              struct error *error);
void analysis_free(struct analysis *analysis);

/*
 * The two halves of analysis_new. The first labels the profile's threads and functions. The second
 * only reads the profile, so it can run on another thread while an older analysis is in use.
 */
void analysis_prepare(struct profile *profile, const struct query *query);
struct analysis *analysis_of_prepared(const struct profile *profile, const struct query *query,
                                      struct error *error);

/* Brings `search` up to date after a change of the query's. On failure there is no search. */
bool analysis_search(struct analysis *analysis, struct error *error);

static inline bool analysis_matches(const struct analysis *analysis, function_id function)
{
    return analysis->search.functions && analysis->search.functions[function];
}

static inline const struct metric *analysis_metric(const struct analysis *analysis)
{
    return &analysis->profile->metrics.items[analysis->metric];
}

/* The node for the stack of a sample or a lock's holder; NO_INDEX if a transform dropped it. */
node_id analysis_node(const struct analysis *analysis, thread_id thread, stack_id stack);

/* The slice's own node; NO_INDEX if the query leaves it out or hides its function. */
node_id analysis_slice_node(const struct analysis *analysis, const struct slice *slice);

/* The sample's weight within the query's threads and time, whatever becomes of its stack. Never
 * negative. */
static inline int64_t analysis_weight(const struct analysis *analysis, enum side side,
                                      sample_id sample, metric_id metric)
{
    const struct profile *profile = analysis->profile;

    if (profile->metrics.items[metric].is_level)
        return analysis->levels.of[metric][side] ? analysis->levels.of[metric][side][sample] : 0;
    return selection_share(&analysis->selection, side, &profile->samples.items[sample],
                           profile_weight(profile, sample, metric));
}

/* The least weight that reaches the threshold's share of the whole. It is above zero. */
int64_t analysis_least_large(const struct analysis *analysis, int64_t whole);

/* Whether the part reaches the threshold's share of the whole, now or in the base. */
bool analysis_is_large(const struct analysis *analysis, const struct tally *part,
                       const struct tally *whole);

/*
 * A new profile of just what the query keeps, with its stacks rewritten and with every metric.
 * The base of a comparison is in its in_base threads.
 */
struct profile *analysis_extract(const struct analysis *analysis);

#endif
