#include "import/build/async_slices.h"

#include "base/i18n.h"
#include "import/build/call_stream.h"

#include <sys/param.h>

/* Events of one time keep their order. */
static int compare_events(const void *left, const void *right, void *context)
{
    const struct async_event *events = context;
    const struct async_event *a = &events[*(const uint32_t *)left];
    const struct async_event *b = &events[*(const uint32_t *)right];

    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    if (a->track != b->track)
        return COMPARE(a->track, b->track);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a, b);
}

/* Slices of one thread must nest, so they need a thread for each track; samples do not. */
static thread_id make_thread(struct profile *profile, int64_t pid, uint32_t number)
{
    char *name = number ? memory_format("[async %u]", number) : memory_string("[async]");
    const struct thread thread = {
        .pid = pid, .tid = NO_TASK, .name = profile_string(profile, span_of(name))};

    free(name);
    return profile_thread(profile, &thread);
}

bool async_slices_finish(struct async_slices *events, struct import *import, const char *unit)
{
    struct profile *profile = import->profile;
    const bool alone = profile->samples.count == 0 && profile->slices.count == 0;
    struct index_list order = {0};
    int64_t origin = 0, time;
    uint32_t track = 0, tracks = 0;

    if (events->count == 0)
        return true;
    for (uint32_t i = 0; i < events->count; i++) {
        ARRAY_PUSH(&order, i);
        origin = MIN(origin, events->items[i].time);
    }
    ARRAY_SORT(&order, compare_events, events->items);

    const metric_id metric =
        profile_metric(profile, span_of(alone ? METRIC_WALL : METRIC_ASYNC), span_of(unit));
    struct call_stream *calls =
        call_stream_new(import, metric, alone ? CALLS_SLICES : CALLS_SAMPLES);
    for (uint32_t i = 0; i < order.count; i++) {
        const struct async_event *event = &events->items[order.items[i]];
        const struct async_event *before = i ? &events->items[order.items[i - 1]] : NULL;

        if (!before || before->pid != event->pid || before->track != event->track)
            track = call_stream_add_thread(calls,
                                           make_thread(profile, event->pid, alone ? ++tracks : 0));
        if (__builtin_sub_overflow(event->time, origin, &time))
            profile->overflowed = true;
        else if (event->is_end)
            call_stream_exit(calls, track, time, event->frame);
        else
            call_stream_enter(calls, track, time, event->frame);
    }

    const bool within_limits = call_stream_finish(calls);
    if (!alone && profile->metrics.items[metric].total > 0)
        notes_add(&profile->notes, NOTE_REMARK, "%s",
                  _("the trace has asynchronous slices too, in the metric async"));
    call_stream_free(calls);
    ARRAY_FREE(&order);
    return within_limits;
}
