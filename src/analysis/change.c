#include "analysis/change.h"

#include "analysis/statistics.h"

#include <math.h>
#include <sys/param.h>

/* Equal runs are taken to differ at least by this standard deviation, as a part of their amount. */
#define RUN_NOISE 0.015
#define RUN_DEVIATIONS 3

/* The chance that the spread of several equal runs lets a change through, in either direction. */
#define SPREAD_FALSE_ALARMS 0.01

/* With fewer degrees of freedom, Student's t would call almost any change noise. */
enum { LEAST_FREEDOM = 3 };

struct change change_of_total(const struct tally *tally)
{
    const struct weights *of = tally->of;

    return (struct change){of[LAYER_NOW].total, of[LAYER_BASE].total, of[LAYER_SEEN].total,
                           of[LAYER_BASE_SEEN].total};
}

struct change change_of_self(const struct tally *tally)
{
    const struct weights *of = tally->of;

    return (struct change){of[LAYER_NOW].self, of[LAYER_BASE].self, of[LAYER_SEEN].self,
                           of[LAYER_BASE_SEEN].self};
}

const char *change_mode_code(enum change_mode mode)
{
    static const char *const codes[] = {
        [CHANGE_AMOUNT] = "amount", [CHANGE_SHARE] = "share", [CHANGE_RATE] = "rate"};

    return codes[mode];
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static double total_of(const struct analysis *analysis, enum side side)
{
    return (double)(side == SIDE_NOW ? analysis->total : analysis->base_total);
}

static double runs_of(const struct analysis *analysis, enum side side)
{
    return MAX(analysis->comparison.sides[side].runs.count, 1);
}

/* What a side's weights are divided by. */
static double divisor(const struct analysis *analysis, enum side side, enum change_mode mode)
{
    if (mode == CHANGE_SHARE)
        return total_of(analysis, side);
    return mode == CHANGE_RATE ? analysis->comparison.sides[side].seconds : runs_of(analysis, side);
}

double change_value(const struct analysis *analysis, enum side side, int64_t weight,
                    enum change_mode mode)
{
    return ratio((double)weight, divisor(analysis, side, mode));
}

double change_size(const struct analysis *analysis, struct change change, enum change_mode mode)
{
    /* Doubles would lose a small change in large weights. */
    if (divisor(analysis, SIDE_NOW, mode) == divisor(analysis, SIDE_BASE, mode))
        return change_value(analysis, SIDE_NOW, change.now - change.base, mode);
    return change_value(analysis, SIDE_NOW, change.now, mode) -
           change_value(analysis, SIDE_BASE, change.base, mode);
}

static double mean_value(const struct analysis *analysis, struct change change,
                         enum change_mode mode)
{
    return (change_value(analysis, SIDE_NOW, change.now, mode) +
            change_value(analysis, SIDE_BASE, change.base, mode)) /
           2;
}

static double observations_of(const struct analysis *analysis, enum side side)
{
    const enum layer layer = side == SIDE_NOW ? LAYER_SEEN : LAYER_BASE_SEEN;

    return (double)tree_weights(&analysis->tree, layer, TRIE_ROOT).total;
}

/* The weight of one observation of the row, or where there is none, of the side. */
static double grain(const struct analysis *analysis, struct change change, enum side side)
{
    const double weight = (double)(side == SIDE_NOW ? change.now : change.base);
    const double seen = (double)(side == SIDE_NOW ? change.seen : change.base_seen);

    return seen > 0
               ? weight / seen
               : fmax(weight, ratio(total_of(analysis, side), observations_of(analysis, side)));
}

/*
 * A row is a binomial share of its side's total, which has an error of its own. The count that a
 * side is expected to have is that of no change, with each side heard by its precision.
 */
static double sampling_variance(const struct analysis *analysis, struct change change,
                                enum change_mode mode)
{
    const int64_t weights[] = {[SIDE_NOW] = change.now, [SIDE_BASE] = change.base};
    double grains[SIDE_COUNT], counts = 0, precision = 0, variance = 0;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        grains[side] = ratio(grain(analysis, change, side), divisor(analysis, side, mode));
        counts += ratio(change_value(analysis, side, weights[side], mode), grains[side]);
        precision += ratio(1, grains[side]);
    }
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const double share = ratio((double)weights[side], total_of(analysis, side));
        const double of_total = ratio(share, divisor(analysis, side, mode));
        variance += grains[side] * (ratio(counts, precision) * (1 - share) + grains[side] / 2);
        if (mode != CHANGE_SHARE)
            variance += of_total * of_total * analysis->comparison.sides[side].total_variance;
    }
    return variance;
}

struct spread change_spread(const struct analysis *analysis,
                            const int64_t *const weights[SIDE_COUNT], enum change_mode mode)
{
    const struct comparison *comparison = &analysis->comparison;
    double squares = 0;
    unsigned freedom = 0;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct comparison_side *own = &comparison->sides[side];
        double mean = 0;
        for (uint32_t run = 0; run < own->runs.count; run++) { /* Welford's method */
            const double length =
                mode == CHANGE_RATE ? comparison_seconds(comparison, &own->runs.items[run]) : 1;
            const double value = ratio((double)weights[side][run], length), step = value - mean;
            mean += step / (run + 1);
            squares += step * (value - mean);
            freedom += run > 0;
        }
    }
    return (struct spread){sqrt(ratio(squares, freedom) * (1 / runs_of(analysis, SIDE_NOW) +
                                                           1 / runs_of(analysis, SIDE_BASE))),
                           freedom};
}

enum noise change_noise_by_spread(const struct analysis *analysis, struct change change,
                                  enum change_mode mode, struct spread spread, unsigned tests)
{
    const bool is_counted = observations_of(analysis, SIDE_NOW) > 0 &&
                            observations_of(analysis, SIDE_BASE) > 0 &&
                            (change.seen > 0 || change.base_seen > 0);
    const double size = fabs(change_size(analysis, change, mode));
    const double mean = mean_value(analysis, change, mode);

    if (!is_counted && spread.freedom == 0)
        return NOISE_UNKNOWN;
    if (spread.freedom > 0 &&
        size <= spread.error * statistics_critical(SPREAD_FALSE_ALARMS / tests,
                                                   MAX(spread.freedom, LEAST_FREEDOM)))
        return NOISE_WITHIN;

    const double of_sampling =
        is_counted ? analysis->comparison.critical * sqrt(sampling_variance(analysis, change, mode))
                   : 0;
    const double of_runs = RUN_DEVIATIONS * RUN_NOISE * mean *
                           (mode == CHANGE_SHARE ? 1 - mean : 1) *
                           sqrt(1 / runs_of(analysis, SIDE_NOW) + 1 / runs_of(analysis, SIDE_BASE));
    return size <= hypot(of_sampling, of_runs) ? NOISE_WITHIN : NOISE_BEYOND;
}

/* A row's own weights by run are not at hand, so it is taken to vary as the total does. */
static struct spread spread_like_total(const struct analysis *analysis, struct change change,
                                       enum change_mode mode)
{
    const struct comparison_side *sides = analysis->comparison.sides;
    const enum change_mode of_total = mode == CHANGE_SHARE ? analysis->comparison.mode : mode;
    const struct change whole = {.now = analysis->total, .base = analysis->base_total};
    struct spread spread = change_spread(
        analysis,
        (const int64_t *const[]){sides[SIDE_NOW].run_weights, sides[SIDE_BASE].run_weights},
        of_total);

    spread.error *=
        ratio(mean_value(analysis, change, mode), mean_value(analysis, whole, of_total));
    return spread;
}

enum noise change_noise(const struct analysis *analysis, struct change change,
                        enum change_mode mode)
{
    return change_noise_by_spread(analysis, change, mode, spread_like_total(analysis, change, mode),
                                  1);
}
