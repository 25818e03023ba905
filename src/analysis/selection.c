#include "analysis/selection.h"

#include "analysis/matching.h"
#include "base/i18n.h"
#include "base/units.h"

#include <sys/param.h>

/* Ticks of an unknown rate pass for nanoseconds. */
static int64_t clock_rate(const struct profile *profile)
{
    return profile->clock_hz > 0 ? profile->clock_hz : NS_PER_SECOND;
}

int64_t selection_clock_time(const struct profile *profile, int64_t offset)
{
    const int64_t start = MAX(profile->start, 0);
    const int64_t ticks = units_scale(offset, clock_rate(profile), NS_PER_SECOND);

    return offset == OPEN_END || ticks > OPEN_END - start ? OPEN_END : start + ticks;
}

int64_t selection_nanoseconds(const struct profile *profile, int64_t length)
{
    return units_scale(length, NS_PER_SECOND, clock_rate(profile));
}

int64_t selection_offset(const struct profile *profile, int64_t time)
{
    return selection_nanoseconds(profile, time - MAX(profile->start, 0));
}

static bool choose(struct selection *selection, enum side side, const struct profile *profile,
                   const struct scope *scope, bool in_base, struct error *error)
{
    selection->threads[side] = matching_threads(profile, scope->threads, error);

    bool *of_process =
        selection->threads[side] ? matching_processes(profile, scope->processes, error) : NULL;
    if (!of_process)
        return false;
    for (thread_id thread = 0; thread < profile->threads.count; thread++)
        selection->threads[side][thread] &=
            of_process[thread] && profile->threads.items[thread].in_base == in_base;
    free(of_process);

    /* Another file's times are not this one's. */
    selection->window[side] = (struct window){0, OPEN_END};
    if (in_base || !scope_limits_time(scope))
        return true;
    if (profile->start == NO_TIME && profile->samples.count)
        return FAIL(error, _("%s has no times, so no range of time can be chosen"),
                    profile_text(profile, profile->origin.title));
    selection->window[side] = (struct window){selection_clock_time(profile, scope->from),
                                              selection_clock_time(profile, scope->to)};
    return true;
}

bool selection_init(struct selection *selection, const struct profile *profile,
                    const struct query *query, struct error *error)
{
    struct scope base = query->has_base_scope ? query->base_scope : query->scope;

    /* A base of other threads or times is of the same processes, unless it names its own. */
    if (!base.processes)
        base.processes = query->scope.processes;
    *selection = (struct selection){.compared = query->has_base_scope || profile_has_base(profile),
                                    .base_is_scope = query->has_base_scope,
                                    .keeps_all_stacks = !query_drops_stacks(query)};
    return choose(selection, SIDE_NOW, profile, &query->scope, false, error) &&
           choose(selection, SIDE_BASE, profile, &base, !query->has_base_scope, error);
}

void selection_free(struct selection *selection)
{
    free(selection->threads[SIDE_NOW]);
    free(selection->threads[SIDE_BASE]);
}

static bool touches(struct window window, int64_t start, int64_t length)
{
    return start < window.to && (length ? start + length > window.from : start >= window.from);
}

static int64_t amount_before(const struct sample *sample, int64_t amount, int64_t time)
{
    if (time <= sample->start)
        return 0;
    return time - sample->start >= sample->length
               ? amount
               : units_scale(amount, time - sample->start, sample->length);
}

int64_t selection_share(const struct selection *selection, enum side side,
                        const struct sample *sample, int64_t amount)
{
    const struct window window = selection->window[side];

    if (!selection->threads[side][sample->thread])
        return 0;
    if (window_is_open(window))
        return amount;
    if (sample->start == NO_TIME || !touches(window, sample->start, sample->length))
        return 0;
    return amount_before(sample, amount, window.to) - amount_before(sample, amount, window.from);
}

bool selection_has_slice(const struct selection *selection, const struct slice *slice)
{
    return selection->threads[SIDE_NOW][slice->thread] &&
           touches(selection->window[SIDE_NOW], slice->start, slice->length);
}

struct window selection_span(const struct selection *selection, const struct profile *profile)
{
    const struct window window = selection->window[SIDE_NOW];
    const int64_t from = MIN(MAX(window.from, profile->start), profile->end);

    return (struct window){from, MAX(from, MIN(window.to, profile->end))};
}

bool selection_choose_event(const struct profile *profile, struct query *query)
{
    const struct origin *origin = &profile->origin;

    if (origin->event == EMPTY_STRING || profile->start == NO_TIME || profile->last_run > 0 ||
        origin->event_start <= profile->start || origin->event_start >= profile->end ||
        scope_limits_time(&query->scope) || query->has_base_scope || profile_has_base(profile))
        return false;
    query->scope.to = selection_offset(profile, origin->event_start);
    query_mark_base(query);
    query->scope.from = query->scope.to;
    query->scope.to = origin->event_end > origin->event_start
                          ? selection_offset(profile, origin->event_end)
                          : OPEN_END;
    return true;
}
