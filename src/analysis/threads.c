#include "analysis/threads.h"

#include "base/units.h"

#include <sys/param.h>

enum { LONGEST_GAP = 500000000 }; /* in nanoseconds, a sampler's clock */

void threads_init(struct threads *threads, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;

    threads->analysis = analysis;
    threads->summaries = memory_zeroed(profile->threads.count, sizeof *threads->summaries);
    threads->next = memory_zeroed(profile->samples.count, sizeof *threads->next);
    for (thread_id thread = 0; thread < profile->threads.count; thread++)
        threads->summaries[thread].first = NO_INDEX;
    for (sample_id id = profile->samples.count; id-- > 0;) {
        const struct sample *sample = &profile->samples.items[id];
        struct thread_summary *summary = &threads->summaries[sample->thread];
        const int64_t weight = analysis_weight(analysis, SIDE_NOW, id, analysis->metric);
        const int64_t time = analysis_weight(analysis, SIDE_NOW, id, analysis->wall);
        if ((weight == 0 && time == 0) ||
            analysis_node(analysis, sample->thread, sample->stack) == NO_INDEX)
            continue;
        summary->total += weight;
        summary->states[profile->contexts.items[sample->context].state] += time;
        summary->throttled += profile->contexts.items[sample->context].throttled ? time : 0;
        threads->next[id] = summary->first;
        summary->first = id;
    }
}

void threads_free(struct threads *threads)
{
    free(threads->summaries);
    free(threads->next);
    *threads = (struct threads){0};
}

int64_t threads_column_time(struct window span, size_t column, size_t count)
{
    return span.from + units_scale(span.to - span.from, (int64_t)column, (int64_t)count);
}

static size_t column_of(struct window span, int64_t time, size_t count)
{
    if (time <= span.from)
        return 0;
    return time >= span.to
               ? count - 1
               : (size_t)units_scale(time - span.from, (int64_t)count, span.to - span.from);
}

static void spread_samples(const struct threads *threads, thread_id thread, struct window span,
                           size_t count, struct state_times *strip)
{
    const struct profile *profile = threads->analysis->profile;

    for (sample_id id = threads->summaries[thread].first; id != NO_INDEX; id = threads->next[id]) {
        const struct sample *sample = &profile->samples.items[id];
        const enum state_group group =
            state_group_of(profile->contexts.items[sample->context].state);
        const int64_t weight = profile_weight(profile, id, threads->analysis->wall);
        const size_t last = column_of(span, sample->start + sample->length, count);
        for (size_t column = column_of(span, sample->start, count);
             sample->start != NO_TIME && column <= last; column++) {
            const int64_t from = MAX(sample->start, threads_column_time(span, column, count));
            const int64_t to =
                MIN(sample->start + sample->length, threads_column_time(span, column + 1, count));
            strip[column].of[group] +=
                sample->length ? units_scale(weight, MAX(0, to - from), sample->length) : weight;
        }
    }
}

/* Gives the columns between these two the states of both, in their proportions. */
static void fill_gap(struct window span, size_t count, struct state_times *strip, size_t left,
                     size_t right)
{
    const double sum =
        (double)state_times_sum(&strip[left]) + (double)state_times_sum(&strip[right]);

    for (size_t column = left + 1; column < right; column++) {
        const int64_t length =
            threads_column_time(span, column + 1, count) - threads_column_time(span, column, count);
        for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++)
            strip[column].of[group] =
                (int64_t)((double)length *
                          ((double)strip[left].of[group] + (double)strip[right].of[group]) / sum);
    }
}

/*
 * A sampler's stretches add up to a thread's time, but do not tile it. A short gap between them
 * says nothing, unless the query dropped what was there.
 */
static void fill_gaps(const struct analysis *analysis, struct window span, size_t count,
                      struct state_times *strip)
{
    if (!analysis->profile->origin.sampled || !analysis->has_states ||
        !analysis->selection.keeps_all_stacks)
        return;
    for (size_t right = 0, left = count; right < count; right++) {
        if (state_times_sum(&strip[right]) <= 0)
            continue;
        if (left + 1 < right &&
            threads_column_time(span, right, count) - threads_column_time(span, left + 1, count) <=
                LONGEST_GAP)
            fill_gap(span, count, strip, left, right);
        left = right;
    }
}

struct state_times *threads_strip(const struct threads *threads, thread_id thread,
                                  struct window span, size_t count)
{
    struct state_times *strip = memory_zeroed(count, sizeof *strip);

    spread_samples(threads, thread, span, count, strip);
    fill_gaps(threads->analysis, span, count, strip);
    return strip;
}

void threads_add_strip(const struct threads *threads, thread_id thread, struct window span,
                       size_t count, struct state_times *strip)
{
    struct state_times *own = threads_strip(threads, thread, span, count);

    for (size_t column = 0; column < count; column++)
        for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++)
            strip[column].of[group] += own[column].of[group];
    free(own);
}
