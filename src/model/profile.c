/* The profile's samples, with their contexts and metrics. */
#include "model/profile.h"

#include "base/units.h"

#include <sys/param.h>

wait_id profile_wait(struct profile *profile, const struct wait *wait)
{
    const uint32_t hash = hash_number(hash_pair(wait->name, wait->kind * 2 + wait->idle));
    struct hash_probe probe = hash_probe(&profile->wait_index, hash);

    for (wait_id id; hash_next(&probe, &id);) {
        const struct wait *known = &profile->waits.items[id];
        if (known->kind == wait->kind && known->name == wait->name && known->idle == wait->idle)
            return id;
    }
    hash_insert(&profile->wait_index, hash, profile->waits.count);
    ARRAY_PUSH(&profile->waits, *wait);
    return profile->waits.count - 1;
}

label_id profile_label(struct profile *profile, const struct label *label)
{
    return HASH_INTERN(&profile->label_index, &profile->labels, label);
}

context_id profile_context(struct profile *profile, const struct context *context)
{
    profile->last_run = MAX(profile->last_run, context->run);
    return HASH_INTERN(&profile->context_index, &profile->contexts, context);
}

static metric_id metric_named(const struct profile *profile, string_id name)
{
    for (metric_id metric = 0; metric < profile->metrics.count; metric++)
        if (profile->metrics.items[metric].name == name)
            return metric;
    return NO_INDEX;
}

metric_id profile_find_metric(const struct profile *profile, const char *name)
{
    return metric_named(profile, string_pool_find(&profile->strings, span_of(name)));
}

metric_id profile_metric(struct profile *profile, struct span name, struct span unit)
{
    const string_id interned = profile_string(profile, name);
    const metric_id known = metric_named(profile, interned);

    if (known != NO_INDEX || profile->metrics.count == MAX_METRICS)
        return known;
    ARRAY_PUSH(&profile->metrics,
               (struct metric){.name = interned, .unit = profile_string(profile, unit)});
    return profile->metrics.count - 1;
}

void profile_rescale(struct profile *profile, metric_id metric, unsigned scale)
{
    struct metric *column = &profile->metrics.items[metric];

    if (scale <= column->scale)
        return;
    profile_store_weights(profile);

    const int64_t factor = units_power_of_ten(scale - column->scale);
    if (MAX(column->total + column->released, column->released) > INT64_MAX / factor) {
        profile->overflowed = true;
        return;
    }
    for (sample_id sample = 0; sample < column->weights.count; sample++)
        column->weights.items[sample] *= factor;
    column->total *= factor;
    column->released *= factor;
    column->scale = scale;
}

void profile_round(struct profile *profile, metric_id metric, unsigned scale)
{
    struct metric *column = &profile->metrics.items[metric];

    if (scale >= column->scale)
        return;
    profile_store_weights(profile);

    const int64_t divisor = units_power_of_ten(column->scale - scale);
    column->total = column->released = 0;
    column->scale = scale;
    for (sample_id sample = 0; sample < column->weights.count; sample++) {
        const int64_t weight = units_divide(column->weights.items[sample], divisor);
        column->weights.items[sample] = 0;
        profile_add_weight(profile, sample, metric, weight);
    }
}

bool profile_cover(struct profile *profile, thread_id thread, int64_t start, int64_t length)
{
    int64_t end;

    if (start < 0 || length < 0 || __builtin_add_overflow(start, length, &end) ||
        end == INT64_MAX) {
        profile->overflowed = true;
        return false;
    }
    if (!profile->threads.items[thread].in_base) {
        profile->start = profile->start == NO_TIME ? start : MIN(profile->start, start);
        profile->end = MAX(profile->end, end);
    }
    return true;
}

sample_id profile_add_sample(struct profile *profile, const struct sample *sample)
{
    const bool is_timed = sample->start != NO_TIME &&
                          profile_cover(profile, sample->thread, sample->start, sample->length);
    const struct sample row = {is_timed ? sample->start : NO_TIME,
                               is_timed ? sample->length : 0,
                               sample->stack,
                               sample->thread,
                               sample->context,
                               sample->observations};

    ARRAY_PUSH(&profile->samples, row);
    return profile->samples.count - 1;
}

void profile_add_weight(struct profile *profile, sample_id sample, metric_id metric, int64_t weight)
{
    struct metric *column = &profile->metrics.items[metric];

    if (weight == 0)
        return;
    /* With gains and releases each within 63 bits, so is any sum of weights. */
    if (weight > 0 ? weight > INT64_MAX - (column->total + column->released)
                   : !column->is_level || weight < column->released - INT64_MAX) {
        profile->overflowed = true;
        return;
    }
    column->released -= MIN(weight, 0);
    ARRAY_EXTEND(&column->weights, (size_t)sample + 1);
    column->weights.items[sample] += weight;
    column->total += weight;
}

int64_t profile_stretch_weight(const struct profile *profile, sample_id sample, metric_id metric)
{
    const struct sample *row = &profile->samples.items[sample];
    const enum thread_state state = profile->contexts.items[row->context].state;
    const enum measure measures = profile->metrics.items[metric].measures;
    const enum measure side = state == STATE_RUNNING ? MEASURES_ON_CPU : MEASURES_OFF_CPU;

    return measures == MEASURES_ALL || (measures == side && state != STATE_UNKNOWN) ? row->length
                                                                                    : 0;
}

void profile_add_stretch(struct profile *profile, const struct sample *sample)
{
    const sample_id id = profile_add_sample(profile, sample);
    const bool follows_others = id > profile->stretches;

    for (metric_id metric = 0; metric < profile->metrics.count; metric++) {
        const int64_t weight = profile_stretch_weight(profile, id, metric);
        int64_t *total = &profile->metrics.items[metric].total;
        if (follows_others || weight > INT64_MAX - *total)
            profile_add_weight(profile, id, metric, weight);
        else
            *total += weight;
    }
    profile->stretches += !follows_others;
}

void profile_store_weights(struct profile *profile)
{
    for (metric_id metric = 0; profile->stretches && metric < profile->metrics.count; metric++) {
        struct metric *column = &profile->metrics.items[metric];
        ARRAY_EXTEND(&column->weights, profile->stretches);
        for (sample_id id = 0; id < profile->stretches; id++)
            column->weights.items[id] = profile_stretch_weight(profile, id, metric);
    }
    profile->stretches = 0;
}

void profile_add_slice(struct profile *profile, const struct slice *slice)
{
    if (profile_cover(profile, slice->thread, slice->start, slice->length))
        ARRAY_PUSH(&profile->slices, *slice);
}

void profile_add_reading(struct profile *profile, const struct resident_reading *reading)
{
    if (reading->time >= 0 && reading->bytes >= 0)
        ARRAY_PUSH(&profile->readings, *reading);
}

void profile_clear_times(struct profile *profile)
{
    for (metric_id metric = 0; metric < profile->metrics.count; metric++) {
        profile->metrics.items[metric].weights.count = 0;
        profile->metrics.items[metric].total = profile->metrics.items[metric].released = 0;
    }
    profile->samples.count = profile->slices.count = profile->readings.count = profile->stretches =
        0;
    profile->start = profile->end = NO_TIME;
}

void profile_clear_samples(struct profile *profile)
{
    profile_clear_times(profile);
    locks_clear(&profile->locks);
}
