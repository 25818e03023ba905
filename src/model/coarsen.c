#include "model/coarsen.h"

#include "base/map.h"
#include "base/units.h"

#include <sys/param.h>

enum {
    FINEST_SHIFT = 24, /* stretches of about 17 ms */
    COARSEST_SHIFT = 62,
    STRETCHES_PER_SIZE = 32, /* after this many, going back in time, their size doubles */
};

enum {
    LEAST_BUDGET = 16000,
    BUDGET_PER_THREAD = 1000,
    BUDGET_PER_STACK = 3,
    MOST_BUDGET = 200000,
    READINGS_BUDGET = 8000,
};

struct merge_key {
    int64_t stretch;
    stack_id stack;
    thread_id thread;
    context_id context;
    uint32_t after_seam;
};

/* The start of the stretch of time that `time` falls in. */
static int64_t stretch_of(int64_t time, int64_t now, unsigned shift)
{
    if (time == NO_TIME)
        return NO_TIME;
    while (shift < COARSEST_SHIFT && (now - time) >> shift > STRETCHES_PER_SIZE)
        shift++;
    return time >> shift << shift;
}

static void absorb(struct sample *into, const struct sample *sample)
{
    const int64_t end = MAX(into->start + into->length, sample->start + sample->length);

    into->start = MIN(into->start, sample->start);
    into->length = end - into->start;
    into->observations += MIN(sample->observations, UINT32_MAX - into->observations);
}

static void move_weights(struct profile *profile, sample_id from, sample_id into)
{
    for (metric_id metric = 0; metric < profile->metrics.count; metric++) {
        struct metric *column = &profile->metrics.items[metric];
        if (from >= column->weights.count)
            continue;
        const int64_t weight = column->weights.items[from];
        column->weights.items[from] = 0;
        column->weights.items[into] += weight;
    }
}

static void keep_first(struct profile *profile, uint32_t count)
{
    profile->samples.count = count;
    for (metric_id metric = 0; metric < profile->metrics.count; metric++) {
        struct metric *column = &profile->metrics.items[metric];
        column->weights.count = MIN(column->weights.count, count);
    }
}

static void merge_within_stretches(struct profile *profile, int64_t seam, unsigned shift)
{
    ARRAY(struct merge_key) keys = {0};
    struct hash_index index = {0};

    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample sample = profile->samples.items[id];
        const struct merge_key key = {stretch_of(sample.start, profile->end, shift), sample.stack,
                                      sample.thread, sample.context, sample.start >= seam};
        const uint32_t known = keys.count;
        const sample_id merged = HASH_INTERN(&index, &keys, &key);
        if (merged == known)
            profile->samples.items[merged] = sample;
        else
            absorb(&profile->samples.items[merged], &sample);
        move_weights(profile, id, merged);
    }
    keep_first(profile, keys.count);
    ARRAY_FREE(&keys);
    hash_free(&index);
}

/* Keeps each process's last reading in each stretch. */
static void thin_readings(struct profile *profile)
{
    enum { READING_SHIFT = 28 }; /* stretches of about a quarter of a second */
    struct resident_reading *readings = profile->readings.items;
    uint32_t *latest = memory_zeroed(profile->processes.count, sizeof *latest); /* plus one */
    const int64_t now = ARRAY_LAST(&profile->readings).time;
    uint32_t kept = 0;

    for (uint32_t row = 0; row < profile->readings.count; row++) {
        uint32_t *slot = &latest[readings[row].process];
        if (*slot == 0 || stretch_of(readings[*slot - 1].time, now, READING_SHIFT) !=
                              stretch_of(readings[row].time, now, READING_SHIFT))
            *slot = ++kept;
        readings[*slot - 1] = readings[row];
    }
    profile->readings.count = kept;
    free(latest);
}

void coarsen(struct coarsener *coarsener, struct profile *profile)
{
    if (profile->readings.count > MAX(READINGS_BUDGET, (uint64_t)coarsener->readings_left * 2)) {
        thin_readings(profile);
        coarsener->readings_left = profile->readings.count;
    }
    if (profile->samples.count <= MAX(coarsener->budget, (uint64_t)coarsener->left * 2))
        return;
    profile_store_weights(profile);
    for (unsigned shift = FINEST_SHIFT; shift <= COARSEST_SHIFT; shift++) {
        merge_within_stretches(profile, coarsener->seam, shift);
        if (profile->samples.count <= coarsener->budget / 2 ||
            (profile->end - profile->start) >> shift == 0)
            break;
    }
    coarsener->left = profile->samples.count;
}

/* A thread that lives has a sample in every second. */
static uint32_t count_living_threads(const struct profile *profile)
{
    struct map seen = {0};

    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];

        if (sample->start + sample->length + 3 * NS_PER_SECOND > profile->end)
            map_slot(&seen, sample->thread);
    }

    const uint32_t count = seen.entries.count;
    map_free(&seen);
    return count;
}

uint32_t coarsen_live_budget(const struct profile *profile)
{
    const uint64_t budget = LEAST_BUDGET +
                            (uint64_t)BUDGET_PER_THREAD * count_living_threads(profile) +
                            (uint64_t)BUDGET_PER_STACK * profile->stacks.nodes.count;

    return (uint32_t)MIN(budget, MOST_BUDGET);
}

static bool continues(const struct profile *profile, const struct sample *first,
                      const struct sample *next)
{
    return profile->contexts.items[first->context].state != STATE_RUNNING &&
           first->start != NO_TIME && first->start + first->length == next->start &&
           first->stack == next->stack && first->context == next->context &&
           next->observations <= UINT32_MAX - first->observations;
}

void coarsen_join_waits(struct profile *profile)
{
    struct sample *samples = profile->samples.items;
    struct map latest = {0}; /* by thread */
    uint32_t kept = 0;

    for (sample_id id = 0; id < profile->samples.count; id++) {
        uint32_t *row = map_slot(&latest, samples[id].thread);
        if (*row != NO_INDEX && continues(profile, &samples[*row], &samples[id])) {
            absorb(&samples[*row], &samples[id]);
        } else {
            *row = kept++;
            samples[*row] = samples[id];
        }
        move_weights(profile, id, *row);
    }
    keep_first(profile, kept);
    map_free(&latest);
}
