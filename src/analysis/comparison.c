#include "analysis/comparison.h"

#include "analysis/statistics.h"
#include "base/units.h"

#include <math.h>
#include <sys/param.h>

/* Windows whose lengths differ by less than this part are compared by amount. */
#define SAME_LENGTH 0.01

/* The chance that sampling alone marks any row of a comparison of equals as changed. */
#define FALSE_ALARMS 0.005

/* A row with fewer observations on both sides together cannot get beyond noise. */
enum { FEWEST_TELLING = 10 };

static void cover(struct extent *extent, const struct sample *sample, struct window window)
{
    if (sample->start == NO_TIME)
        return;
    extent->first = MIN(extent->first, MAX(sample->start, window.from));
    extent->last = MAX(extent->last, MIN(sample->start + sample->length, window.to));
}

/* A run lasts as long as it does whichever of its threads are chosen. */
static void find_runs(struct comparison *comparison, enum side side)
{
    const struct profile *profile = comparison->profile;
    const struct selection *selection = comparison->selection;
    struct comparison_side *own = &comparison->sides[side];
    const bool in_base = side == SIDE_BASE && !selection->base_is_scope;
    uint32_t number = 0, run = NO_INDEX;

    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        if (profile->threads.items[sample->thread].in_base != in_base)
            continue;
        if (run == NO_INDEX || number != profile->contexts.items[sample->context].run) {
            number = profile->contexts.items[sample->context].run;

            uint32_t *slot = map_slot(&own->run_of_number, number);
            if (*slot == NO_INDEX) {
                *slot = own->runs.count;
                ARRAY_PUSH(&own->runs, (struct extent){.first = OPEN_END});
            }
            run = *slot;
        }
        cover(&own->runs.items[run], sample, selection->window[side]);
    }
}

double comparison_seconds(const struct comparison *comparison, const struct extent *run)
{
    const int64_t hz = comparison->profile->clock_hz;

    return run->last > run->first
               ? (double)(run->last - run->first) / (double)(hz > 0 ? hz : NS_PER_SECOND)
               : 0;
}

static double total_seconds(const struct comparison *comparison, enum side side)
{
    const struct comparison_side *own = &comparison->sides[side];
    double seconds = 0;

    for (uint32_t run = 0; run < own->runs.count; run++) {
        const struct extent *extent = &own->runs.items[run];
        if (extent->first == OPEN_END)
            return 0;
        seconds += comparison_seconds(comparison, extent);
    }
    return seconds;
}

bool comparison_has_rates(const struct comparison *comparison)
{
    return comparison->sides[SIDE_NOW].seconds > 0 && comparison->sides[SIDE_BASE].seconds > 0 &&
           !comparison->profile->metrics.items[comparison->metric].is_level;
}

/* That a whole run took longer is the finding; that a window is longer says nothing. */
static enum change_mode fair_mode(const struct comparison *comparison)
{
    const struct profile *profile = comparison->profile;
    const struct comparison_side *sides = comparison->sides;
    bool any_window = profile->origin.is_window || profile->merged_window;

    if (!comparison_has_rates(comparison))
        return CHANGE_AMOUNT;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        any_window |= !window_is_open(comparison->selection->window[side]);

    const double now = sides[SIDE_NOW].seconds / sides[SIDE_NOW].runs.count;
    const double base = sides[SIDE_BASE].seconds / sides[SIDE_BASE].runs.count;
    return any_window && fabs(now - base) > SAME_LENGTH * fmin(now, base) ? CHANGE_RATE
                                                                          : CHANGE_AMOUNT;
}

void comparison_init(struct comparison *comparison, const struct profile *profile, metric_id metric,
                     const struct selection *selection)
{
    *comparison = (struct comparison){.profile = profile, .selection = selection, .metric = metric};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct comparison_side *own = &comparison->sides[side];
        find_runs(comparison, side);
        own->seconds = total_seconds(comparison, side);
        own->run_weights = memory_zeroed(own->runs.count, sizeof *own->run_weights);
        own->threads = memory_zeroed(profile->threads.count, sizeof *own->threads);
        for (thread_id thread = 0; thread < profile->threads.count; thread++)
            own->threads[thread].first = OPEN_END;
    }
    comparison->mode = fair_mode(comparison);
}

uint32_t comparison_run(const struct comparison *comparison, enum side side,
                        const struct sample *sample)
{
    const struct comparison_side *own = &comparison->sides[side];

    return own->runs.count == 1 ? 0
                                : map_get(&own->run_of_number,
                                          comparison->profile->contexts.items[sample->context].run);
}

void comparison_add(struct comparison *comparison, enum side side, const struct sample *sample,
                    int64_t weight, int64_t seen)
{
    struct comparison_side *own = &comparison->sides[side];
    struct extent *thread = &own->threads[sample->thread];

    own->run_weights[comparison_run(comparison, side, sample)] += weight;
    thread->weight += weight;
    thread->seen += seen;
    cover(thread, sample, comparison->selection->window[side]);
}

/*
 * A timer samples a thread that is always busy a known number of times, and one that is seldom busy
 * a Poisson number. tprof's own totals are the kernel's counters, and have no sampling error.
 */
static double total_variance(const struct comparison *comparison, enum side side)
{
    const struct profile *profile = comparison->profile;
    const struct metric *metric = &profile->metrics.items[comparison->metric];
    const bool is_time = span_is(profile_span(profile, metric->unit), UNIT_NANOSECONDS);
    double variance = 0;

    if (is_time && profile->origin.sampled && comparison->selection->keeps_all_stacks)
        return 0;
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct extent *thread = &comparison->sides[side].threads[id];
        if (thread->seen == 0)
            continue;
        const double weight = (double)thread->weight, each = weight / (double)thread->seen;
        const double length = comparison_seconds(comparison, thread) * NS_PER_SECOND;
        const double busy = is_time && length > 0 ? fmin(weight / length, 1) : 0;
        variance += each * (weight * (1 - busy) + each * busy);
    }
    return variance;
}

static int64_t observations_of(const struct tree *tree, node_id node)
{
    return tree_weights(tree, LAYER_SEEN, node).total +
           tree_weights(tree, LAYER_BASE_SEEN, node).total;
}

/* The more rows there are, the further one of them strays by chance: Bonferroni's correction. */
void comparison_finish(struct comparison *comparison, const struct tree *tree)
{
    double tests = 1;

    for (enum side side = 0; side < SIDE_COUNT; side++)
        comparison->sides[side].total_variance = total_variance(comparison, side);
    for (node_id node = 1; node < tree_size(tree); node++)
        tests += observations_of(tree, node) >= FEWEST_TELLING &&
                 observations_of(tree, node) != observations_of(tree, tree_parent(tree, node));
    comparison->critical = statistics_critical(FALSE_ALARMS / tests, STATISTICS_NORMAL);
}

void comparison_free(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FREE(&comparison->sides[side].runs);
        map_free(&comparison->sides[side].run_of_number);
        free(comparison->sides[side].threads);
        free(comparison->sides[side].run_weights);
    }
}
