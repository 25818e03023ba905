/*
 * Each thread is finished on its own, in two passes: entries and exits are paired into calls, and
 * then one sweep over the calls and the states writes the slices and the samples.
 */
#include "import/build/timeline.h"

#include "base/i18n.h"
#include "base/sort.h"
#include "base/units.h"
#include "import/build/open_calls.h"
#include "import/build/sample_cache.h"

#include <sys/param.h>

/* An entry or an exit. */
struct edge {
    int64_t time;
    frame_id frame;
    bool is_exit;
};

struct call {
    int64_t start, end;
    frame_id frame;
    uint32_t rank; /* breaks ties: a paired call's depth, and another's order of arrival */
    bool paired, unfinished, overrides;
};

struct change {
    int64_t time;
    context_id context;
    stack_id stack;
};

struct call_list {
    struct call *items;
    uint32_t count, capacity;
};

struct track {
    ARRAY(struct edge) edges;
    ARRAY(struct change) states;
    struct call_list calls;
    int64_t last_time;
};

struct enclosing_call {
    struct call call;
    stack_id stack;
    bool terminal;
};

struct timeline {
    struct import *import;
    const char *unit;
    ARRAY(struct track) tracks; /* by thread */
    int64_t earliest, latest;   /* around zero too */
    bool has_states;

    struct open_calls unpaired; /* tagged with their rows in `paired` */
    struct call_list paired;
    ARRAY(struct enclosing_call) open;
    struct sample_cache totals;
};

/* How far one thread's samples have been written. */
struct sweep {
    struct timeline *timeline;
    thread_id thread;
    const struct track *track;
    uint32_t next_state;
    struct change state;
    int64_t now;
};

struct timeline *timeline_new(struct import *import, const char *unit)
{
    struct timeline *timeline = memory_zeroed(1, sizeof *timeline);

    timeline->import = import;
    timeline->unit = unit;
    return timeline;
}

static void free_track(struct track *track)
{
    ARRAY_FREE(&track->edges);
    ARRAY_FREE(&track->states);
    ARRAY_FREE(&track->calls);
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    for (thread_id thread = 0; thread < timeline->tracks.count; thread++)
        free_track(&timeline->tracks.items[thread]);
    ARRAY_FREE(&timeline->tracks);
    open_calls_free(&timeline->unpaired);
    ARRAY_FREE(&timeline->paired);
    ARRAY_FREE(&timeline->open);
    sample_cache_free(&timeline->totals);
    free(timeline);
}

/* The thread's track, which now reaches to `time`. */
static inline struct track *track_until(struct timeline *timeline, thread_id thread, int64_t time)
{
    while (timeline->tracks.count <= thread)
        ARRAY_PUSH(&timeline->tracks, (struct track){.last_time = INT64_MIN});

    struct track *track = &timeline->tracks.items[thread];
    track->last_time = MAX(track->last_time, time);
    timeline->earliest = MIN(timeline->earliest, time);
    timeline->latest = MAX(timeline->latest, time);
    return track;
}

static inline void add_edge(struct track *track, int64_t time, frame_id frame, bool is_exit)
{
    const struct edge edge = {time, frame, is_exit};

    ARRAY_PUSH(&track->edges, edge);
}

void timeline_enter(struct timeline *timeline, thread_id thread, int64_t time, frame_id frame)
{
    add_edge(track_until(timeline, thread, time), time, frame, false);
}

void timeline_exit(struct timeline *timeline, thread_id thread, int64_t time, frame_id frame)
{
    add_edge(track_until(timeline, thread, time), time, frame, true);
}

void timeline_state(struct timeline *timeline, thread_id thread, int64_t time, context_id context,
                    stack_id stack)
{
    struct track *track = track_until(timeline, thread, time);

    ARRAY_PUSH(&track->states, (struct change){time, context, stack});
    timeline->has_states = true;
}

static void add_call(struct timeline *timeline, thread_id thread, struct call call, int64_t length)
{
    if (__builtin_add_overflow(call.start, MAX(length, 0), &call.end))
        call.end = INT64_MAX;
    track_until(timeline, thread, call.start);

    struct call_list *calls = &track_until(timeline, thread, call.end)->calls;
    call.rank = calls->count;
    ARRAY_PUSH(calls, call);
}

void timeline_call(struct timeline *timeline, thread_id thread, int64_t start, int64_t length,
                   frame_id frame)
{
    add_call(timeline, thread, (struct call){.start = start, .frame = frame}, length);
}

void timeline_overriding_call(struct timeline *timeline, thread_id thread, int64_t start,
                              int64_t length, frame_id frame)
{
    add_call(timeline, thread, (struct call){.start = start, .frame = frame, .overrides = true},
             length);
}

/* Callers come before their callees. */
static int compare_calls(const void *left, const void *right, void *context)
{
    const struct call *a = left, *b = right;

    (void)context;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->end != b->end)
        return COMPARE(b->end, a->end);
    return a->paired != b->paired ? COMPARE(b->paired, a->paired) : COMPARE(a->rank, b->rank);
}

static struct call *end_innermost(struct timeline *timeline, int64_t time)
{
    const struct open_call open = open_calls_pop(&timeline->unpaired, timeline->import->profile);

    timeline->paired.items[open.tag].end = time;
    return &timeline->paired.items[open.tag];
}

/* Replaces the track's entries and exits by timeline->paired, in order of entry. */
static void pair_edges(struct timeline *timeline, struct track *track)
{
    struct profile *profile = timeline->import->profile;
    struct open_calls *unpaired = &timeline->unpaired;

    timeline->paired.count = 0;
    for (uint32_t i = 0; i < track->edges.count; i++) {
        const struct edge *edge = &track->edges.items[i];

        if (edge->is_exit) {
            for (uint32_t n = open_calls_ended_by(unpaired, profile, edge->frame); n > 0; n--)
                end_innermost(timeline, edge->time);
            continue;
        }
        const struct call call = {
            .start = edge->time, .frame = edge->frame, .rank = unpaired->count, .paired = true};
        ARRAY_PUSH(unpaired,
                   (struct open_call){call.start, call.frame, .tag = timeline->paired.count});
        ARRAY_PUSH(&timeline->paired, call);
    }
    open_calls_note_unfinished(unpaired, profile);
    while (unpaired->count > 0)
        end_innermost(timeline, track->last_time)->unfinished = true;
    ARRAY_FREE(&track->edges);
}

static stack_id current_stack(const struct timeline *timeline)
{
    return timeline->open.count ? ARRAY_LAST(&timeline->open).stack : EMPTY_STACK;
}

/* Writes the time until `end`, over which neither the stack nor the state changes. */
static void add_sample(struct sweep *sweep, int64_t end)
{
    struct timeline *timeline = sweep->timeline;
    struct profile *profile = timeline->import->profile;
    struct sample sample = {
        .start = sweep->now - timeline->earliest,
        .length = end - sweep->now,
        .stack = timeline->open.count ? current_stack(timeline) : sweep->state.stack,
        .thread = sweep->thread,
        .context = sweep->state.context,
    };

    sweep->now = end;
    if (sample.length <= 0 || (sample.stack == EMPTY_STACK && sample.context == NO_CONTEXT))
        return;
    if (!timeline->import->options->totals_only ||
        (profile_cover(profile, sample.thread, sample.start, sample.length) &&
         sample_cache_swap(&timeline->totals, &sample)))
        profile_add_stretch(profile, &sample);
}

static void advance(struct sweep *sweep, int64_t time)
{
    const struct change *states = sweep->track->states.items;
    const uint32_t count = sweep->track->states.count;

    while (sweep->next_state < count && states[sweep->next_state].time <= time) {
        const struct change *change = &states[sweep->next_state++];
        add_sample(sweep, change->time);
        sweep->state = sweep->next_state < count ? *change : (struct change){0};
    }
    add_sample(sweep, time);
}

static void close_call(struct sweep *sweep)
{
    struct timeline *timeline = sweep->timeline;
    const struct enclosing_call *open = &ARRAY_LAST(&timeline->open);

    advance(sweep, open->call.end);
    timeline->open.count--;
    if (open->call.unfinished)
        return;

    const struct slice slice = {
        .start = open->call.start - timeline->earliest,
        .length = open->call.end - open->call.start,
        .stack = open->stack,
        .thread = sweep->thread,
        .depth = timeline->open.count,
        .terminal = open->terminal,
    };
    reader_add_slice(timeline->import, &slice);
}

/* At the very end of a call, only the order of entries and exits can put another inside it. */
static bool encloses(const struct call *outer, const struct call *inner)
{
    if (outer->end != inner->start)
        return outer->end > inner->start;
    return outer->paired && inner->paired && outer->rank < inner->rank;
}

static bool open_call(struct sweep *sweep, const struct call *call)
{
    struct timeline *timeline = sweep->timeline;
    int64_t end = call->end;

    while (timeline->open.count > 0 && !encloses(&ARRAY_LAST(&timeline->open).call, call))
        close_call(sweep);
    while (call->overrides && timeline->open.count > 1 &&
           !ARRAY_LAST(&timeline->open).call.overrides &&
           call->end - ARRAY_LAST(&timeline->open).call.end > NS_PER_US) {
        ARRAY_LAST(&timeline->open).call.end = call->start;
        close_call(sweep);
    }
    advance(sweep, call->start);
    if (timeline->open.count > 0) {
        struct enclosing_call *caller = &ARRAY_LAST(&timeline->open);
        /* Writers that round their times overhang by one unit, which is no damage. */
        if (call->end - caller->call.end > 1 && !call->unfinished && !call->overrides &&
            !caller->call.overrides)
            notes_count(&timeline->import->profile->notes, NOTE_REPAIRED_CALLS, 1);
        end = MIN(end, caller->call.end);
        caller->terminal = false;
    }

    const stack_id stack =
        profile_stack(timeline->import->profile, current_stack(timeline), call->frame);
    ARRAY_PUSH(&timeline->open, (struct enclosing_call){*call, stack, true});
    ARRAY_LAST(&timeline->open).call.end = end;
    return timeline->open.count <= LIMIT_STACK_DEPTH ||
           reader_check_depth(timeline->import, timeline->open.count);
}

static bool finish_track(struct timeline *timeline, thread_id thread)
{
    struct track *track = &timeline->tracks.items[thread];
    const struct call_list *paired = &timeline->paired, *whole = &track->calls;
    struct sweep sweep = {timeline, thread, track, .now = timeline->earliest};

    SORT_BY_TIME(&track->edges);
    ARRAY_SORT(&track->calls, compare_calls, NULL);
    pair_edges(timeline, track);
    for (uint32_t p = 0, w = 0; p < paired->count || w < whole->count;) {
        const bool take_paired =
            w == whole->count ||
            (p < paired->count && compare_calls(&paired->items[p], &whole->items[w], NULL) < 0);
        if (!open_call(&sweep, take_paired ? &paired->items[p++] : &whole->items[w++]))
            return false;
    }
    while (timeline->open.count > 0)
        close_call(&sweep);
    advance(&sweep, MAX(track->last_time, sweep.now));
    free_track(track);
    return true;
}

static bool add_metric(const struct timeline *timeline, const char *name, enum measure measures)
{
    struct profile *profile = timeline->import->profile;
    const metric_id metric = profile_metric(profile, span_of(name), span_of(timeline->unit));

    if (metric != NO_INDEX)
        profile->metrics.items[metric].measures = measures;
    return metric != NO_INDEX;
}

static bool add_metrics(const struct timeline *timeline)
{
    return add_metric(timeline, METRIC_WALL, MEASURES_ALL) &&
           (!timeline->has_states || (add_metric(timeline, METRIC_CPU, MEASURES_ON_CPU) &&
                                      add_metric(timeline, METRIC_OFFCPU, MEASURES_OFF_CPU)));
}

static bool prepare(struct timeline *timeline)
{
    struct import *import = timeline->import;

    if (timeline->latest >= INT64_MAX + timeline->earliest)
        return FAIL(import->error, _("%s: the trace's times are too large"),
                    input_name(import->input));
    if (!add_metrics(timeline))
        return FAIL(import->error, _("%s: the trace has more than %d metrics"),
                    input_name(import->input), MAX_METRICS);
    return true;
}

bool timeline_flush(struct timeline *timeline, thread_id thread)
{
    return thread >= timeline->tracks.count ||
           (prepare(timeline) && finish_track(timeline, thread));
}

bool timeline_finish(struct timeline *timeline)
{
    if (!prepare(timeline))
        return false;
    for (thread_id thread = 0; thread < timeline->tracks.count; thread++)
        if (!finish_track(timeline, thread))
            return false;
    for (struct sample sample; sample_cache_drain(&timeline->totals, &sample);)
        profile_add_stretch(timeline->import->profile, &sample);
    return true;
}
