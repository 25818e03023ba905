/* Taking part of a profile's samples, slices, readings and lock counts out again. */
#include "model/profile.h"

#include "base/units.h"

#include <sys/param.h>

/* What is kept: the base or none of it, and of the rest what is not before `from`. */
struct remainder {
    bool has_base;
    int64_t from;
};

static bool is_in_base(const struct profile *profile, thread_id thread)
{
    return profile->threads.items[thread].in_base;
}

/* The part of one of the sample's flows that is not before `from`. */
static int64_t part_from(const struct sample *sample, int64_t amount, int64_t from)
{
    if (from == 0 || sample->start >= from)
        return amount;
    if (from - sample->length >= sample->start)
        return 0;
    return amount - units_scale(amount, from - sample->start, sample->length);
}

/* Adds what is left of a sample, in a row that is no later than its own. */
static void keep_sample(struct profile *profile, sample_id id, int64_t from)
{
    struct sample sample = profile->samples.items[id];
    int64_t weights[MAX_METRICS];
    bool is_left = part_from(&sample, INT64_MAX, from) > 0;
    const uint32_t metrics = profile->metrics.count;

    for (metric_id metric = 0; metric < metrics; metric++) {
        const struct metric *column = &profile->metrics.items[metric];
        const int64_t weight = column->weights.items[id];
        weights[metric] = column->is_level ? weight : part_from(&sample, weight, from);
        is_left |= weights[metric] != 0;
    }
    if (!is_left)
        return;
    sample.observations = (uint32_t)part_from(&sample, sample.observations, from);
    if (sample.start != NO_TIME && sample.start < from) {
        sample.length = MAX(0, sample.start + sample.length - from);
        sample.start = from;
    }

    const sample_id kept = profile_add_sample(profile, &sample);
    for (metric_id metric = 0; metric < metrics; metric++)
        profile_add_weight(profile, kept, metric, weights[metric]);
}

static void keep_readings(struct profile *profile, uint32_t count, struct remainder remainder)
{
    uint32_t *standing = memory_zeroed(profile->processes.count, sizeof *standing); /* plus one */

    for (uint32_t row = 0; row < count; row++) {
        struct resident_reading reading = profile->readings.items[row];
        const bool in_base = profile->processes.items[reading.process].in_base;
        if (in_base && !remainder.has_base)
            continue;
        if (in_base || reading.time > remainder.from) {
            profile_add_reading(profile, &reading);
            continue;
        }
        if (standing[reading.process] == 0)
            standing[reading.process] = ++profile->readings.count;
        reading.time = remainder.from;
        profile->readings.items[standing[reading.process] - 1] = reading;
    }
    free(standing);
}

/* Empties the tables, and adds what is kept from the rows that are still in their memory. */
static void keep(struct profile *profile, struct remainder remainder)
{
    const uint32_t samples = profile->samples.count, slices = profile->slices.count;
    const uint32_t readings = profile->readings.count;

    profile_store_weights(profile);
    for (metric_id metric = 0; metric < profile->metrics.count; metric++)
        ARRAY_EXTEND(&profile->metrics.items[metric].weights, samples);
    profile_clear_times(profile);
    for (sample_id id = 0; id < samples; id++) {
        const bool in_base = is_in_base(profile, profile->samples.items[id].thread);
        if (!in_base || remainder.has_base)
            keep_sample(profile, id, in_base ? 0 : remainder.from);
    }
    for (slice_id id = 0; id < slices; id++) {
        const struct slice slice = profile->slices.items[id];
        if (is_in_base(profile, slice.thread) ? remainder.has_base : slice.start >= remainder.from)
            profile_add_slice(profile, &slice);
    }
    keep_readings(profile, readings, remainder);
}

static void keep_lock_counts(struct profile *profile, bool of_base)
{
    bool *kept = memory_zeroed(profile->threads.count, sizeof *kept);

    for (thread_id thread = 0; thread < profile->threads.count; thread++)
        kept[thread] = is_in_base(profile, thread) == of_base;
    locks_keep_threads(&profile->locks, kept);
    free(kept);
}

void profile_forget_before(struct profile *profile, int64_t time)
{
    keep(profile, (struct remainder){.has_base = true, .from = time});
}

/* The sampler's newest samples are still on their way, so the moment is taken from the clock. */
static int64_t present_time(const struct profile *profile)
{
    const int64_t longest_delay = 5 * NS_PER_SECOND; /* in case the clock has been set */
    const int64_t elapsed = units_clock(CLOCK_REALTIME) - profile->origin.began_at;
    const int64_t end = MAX(profile->end, profile->restarted_at);
    return profile->origin.sampled && elapsed > end && elapsed - end < longest_delay ? elapsed
                                                                                     : end;
}

void profile_restart(struct profile *profile)
{
    profile->restarted_at = present_time(profile) + 1;
    profile->merged_window = true;
    profile_forget_before(profile, profile->restarted_at);
    keep_lock_counts(profile, true);
    profile->locks.real_time = 0;
}

void profile_forget_base(struct profile *profile)
{
    keep(profile, (struct remainder){.has_base = false});
    keep_lock_counts(profile, false);
}
