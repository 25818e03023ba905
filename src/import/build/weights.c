#include "import/build/weights.h"

#include <sys/param.h>

metric_id weights_metric(struct profile *profile, struct span name, struct span unit)
{
    if (span_is(unit, UNIT_TICKS))
        profile->clock_hz = 0;
    return profile_metric(profile, name.length ? name : span_of("weight"), unit);
}

/* Whether the metric, with this weight more, has room for so many decimals. */
static bool fits(const struct metric *column, struct decimal weight, unsigned scale)
{
    const int64_t most = units_power_of_ten(18); /* leaves room to merge and compare */
    int64_t total, added;

    return number_scale((struct decimal){column->total, column->scale}, scale, &total) &&
           number_scale(weight, scale, &added) && added < most - total;
}

void weights_add_decimal(struct profile *profile, sample_id sample, metric_id metric,
                         struct decimal weight)
{
    const struct metric *column = &profile->metrics.items[metric];
    unsigned scale = MAX(column->scale, weight.scale);
    int64_t scaled;

    while (scale > 0 && !fits(column, weight, scale))
        scale--;
    if (scale < column->scale)
        profile_round(profile, metric, scale);
    else if (scale > column->scale)
        profile_rescale(profile, metric, scale);
    if (number_scale(weight, scale, &scaled))
        profile_add_weight(profile, sample, metric, scaled);
    else
        profile->overflowed = true;
}

void weights_add(struct profile *profile, sample_id sample, metric_id metric, struct span number)
{
    struct decimal weight;

    if (number_parse(number, &weight))
        weights_add_decimal(profile, sample, metric, weight);
    else
        profile->overflowed = true;
}

void weights_count_sample(struct weights_counts *counts, struct profile *profile, metric_id metric)
{
    enum { SLIVER = 10 };

    if (counts->samples[counts->first] == 0)
        counts->first = metric;
    if (++counts->samples[metric] > counts->samples[counts->most])
        counts->most = metric;
    profile->default_metric =
        counts->samples[counts->first] * SLIVER < counts->samples[counts->most] ? counts->most
                                                                                : counts->first;
}

sample_id weights_sample(struct weights_index *samples, struct profile *profile, stack_id stack,
                         thread_id thread)
{
    const struct sample sample = {.start = NO_TIME, .stack = stack, .thread = thread};
    const bool in_base = profile->threads.items[thread].in_base;

    if (stack > samples->newest[in_base]) {
        samples->newest[in_base] = stack;
        return profile_add_sample(profile, &sample);
    }

    /* Samples may have been cleared or merged since, so the index is only a hint. */
    sample_id *id = map_slot(&samples->sample_of_stack, hash_pair(in_base, stack));
    if (*id >= profile->samples.count || profile->samples.items[*id].stack != stack ||
        profile->samples.items[*id].thread != thread)
        *id = profile_add_sample(profile, &sample);
    return *id;
}

void weights_index_free(struct weights_index *samples)
{
    map_free(&samples->sample_of_stack);
}
