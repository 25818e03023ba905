#include "analysis/change.h"

#include <math.h>
#include <sys/param.h>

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

static double share(int64_t weight, int64_t total)
{
    return total ? (double)weight / (double)total : 0;
}

double change_size(const struct analysis *analysis, struct change change, bool as_shares)
{
    if (as_shares)
        return share(change.now, analysis->total) - share(change.base, analysis->base_total);
    return (double)(change.now - change.base);
}

/* A count is Poisson, and a share binomial. What was never seen is as unsure as one sighting. */
static double variance(int64_t weight, int64_t seen, int64_t total, int64_t total_seen,
                       bool as_shares)
{
    const double each = seen ? (double)weight / (double)seen
                             : fmax((double)weight, (double)total / (double)total_seen);
    const double of_amount = each * each * (double)MAX(seen, 1);

    if (!as_shares)
        return of_amount;
    return of_amount * (1 - share(weight, total)) / ((double)total * (double)total);
}

enum noise change_noise(const struct analysis *analysis, struct change change, bool as_shares)
{
    const struct tally root = tree_tally(&analysis->tree, TRIE_ROOT);
    const struct change whole = change_of_total(&root);

    if (whole.seen == 0 || whole.base_seen == 0 || (change.seen == 0 && change.base_seen == 0))
        return NOISE_UNKNOWN;

    const double deviation =
        sqrt(variance(change.now, change.seen, whole.now, whole.seen, as_shares) +
             variance(change.base, change.base_seen, whole.base, whole.base_seen, as_shares));
    return fabs(change_size(analysis, change, as_shares)) <= 3 * deviation ? NOISE_WITHIN
                                                                           : NOISE_BEYOND;
}

static double length_of(const struct analysis *analysis, enum side side)
{
    const struct profile *profile = analysis->profile;
    const struct window window = analysis->selection.window[side];
    int64_t first = OPEN_END, last = 0;

    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        if (sample->start != NO_TIME && analysis->selection.threads[side][sample->thread]) {
            first = MIN(first, sample->start);
            last = MAX(last, sample->start + sample->length);
        }
    }
    return (double)(MIN(last, window.to) - MAX(first, window.from));
}

bool change_needs_shares(const struct analysis *analysis)
{
    const double now = length_of(analysis, SIDE_NOW), base = length_of(analysis, SIDE_BASE);

    return now > 0 && base > 0 && fmax(now, base) > 1.1 * fmin(now, base);
}
