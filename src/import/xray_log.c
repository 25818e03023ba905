#include "import/xray_log.h"

#include "base/i18n.h"
#include "base/map.h"
#include "import/timeline.h"
#include "import/xray_map.h"

struct event {
    int64_t time;
    frame_id frame;
    bool is_exit;
};

/* A run of a thread's held events. */
struct buffer_run {
    int64_t start;
    uint32_t first, count;
};

struct strand {
    thread_id thread;
    int64_t latest;  /* of the events given */
    int64_t reached; /* of those passed on, where time never runs backwards */
    int64_t passed;  /* the same, before it was mended */
    ARRAY(struct event) held;
    ARRAY(struct buffer_run) runs;
    bool begins_run;
};

struct xray_log {
    struct import *import;
    struct timeline *timeline;
    struct xray_map *map;
    struct map frame_of_function;
    bool is_ring;

    ARRAY(struct strand) strands;
    struct map strand_of_task;
    uint64_t task;
    struct strand *strand; /* that task's */
};

struct xray_log *xray_log_new(struct import *import)
{
    struct xray_map *map = xray_map_open(import);

    if (!map)
        return NULL;
    struct xray_log *log = memory_zeroed(1, sizeof *log);
    log->import = import;
    log->map = map;
    log->timeline = timeline_new(import, UNIT_TICKS);
    import->profile->clock_hz = 0;
    return log;
}

void xray_log_free(struct xray_log *log)
{
    if (!log)
        return;
    for (uint32_t i = 0; i < log->strands.count; i++) {
        ARRAY_FREE(&log->strands.items[i].held);
        ARRAY_FREE(&log->strands.items[i].runs);
    }
    ARRAY_FREE(&log->strands);
    map_free(&log->strand_of_task);
    map_free(&log->frame_of_function);
    xray_map_free(log->map);
    timeline_free(log->timeline);
    free(log);
}

void xray_log_describe(struct xray_log *log, uint64_t ticks_per_second, bool is_ring)
{
    log->import->profile->clock_hz = ticks_per_second <= INT64_MAX ? (int64_t)ticks_per_second : 0;
    log->is_ring = is_ring;
}

void xray_log_switch(struct xray_log *log, uint32_t pid, uint32_t tid)
{
    if (log->strand && log->task == hash_pair(pid, tid))
        return;
    log->task = hash_pair(pid, tid);

    uint32_t *slot = map_slot(&log->strand_of_task, log->task);
    if (*slot == NO_INDEX) {
        const struct thread row = {.pid = pid ? pid : NO_TASK, .tid = tid};
        const thread_id thread = profile_thread(log->import->profile, &row);
        *slot = log->strands.count;
        ARRAY_PUSH(&log->strands, (struct strand){.thread = thread, .begins_run = true});
    }
    log->strand = &log->strands.items[*slot];
}

void xray_log_begin_buffer(struct xray_log *log)
{
    log->strand->begins_run = true;
}

uint64_t xray_log_time(const struct xray_log *log)
{
    return (uint64_t)log->strand->latest;
}

static frame_id frame_of(struct xray_log *log, uint32_t function, struct span name)
{
    frame_id frame = map_get(&log->frame_of_function, function);

    if (frame == NO_INDEX) {
        frame = xray_map_frame(log->map, function, name);
        *map_slot(&log->frame_of_function, function) = frame;
    }
    return frame;
}

void xray_log_name(struct xray_log *log, uint32_t function, struct span name)
{
    frame_of(log, function, name);
}

/* A thread's events happened in the log's order, whatever its processors' clocks say. */
static void pass_on(struct xray_log *log, struct strand *strand, const struct event *event)
{
    if (event->time < strand->passed)
        notes_count(&log->import->profile->notes, NOTE_TIME_BACKWARDS, 1);
    strand->passed = event->time;
    if (event->time > strand->reached)
        strand->reached = event->time;
    if (event->is_exit)
        timeline_exit(log->timeline, strand->thread, strand->reached, event->frame);
    else
        timeline_enter(log->timeline, strand->thread, strand->reached, event->frame);
}

static void hold(struct strand *strand, const struct event *event)
{
    if (strand->begins_run)
        ARRAY_PUSH(&strand->runs, (struct buffer_run){event->time, strand->held.count, 0});
    strand->begins_run = false;
    ARRAY_LAST(&strand->runs).count++;
    ARRAY_PUSH(&strand->held, *event);
}

void xray_log_event(struct xray_log *log, uint64_t time, uint32_t function, bool is_exit)
{
    if (time >= INT64_MAX) {
        log->import->profile->overflowed = true;
        return;
    }

    const struct event event = {(int64_t)time, frame_of(log, function, (struct span){0}), is_exit};
    log->strand->latest = event.time;
    if (log->is_ring)
        hold(log->strand, &event);
    else
        pass_on(log, log->strand, &event);
}

void xray_log_custom_event(struct xray_log *log)
{
    notes_add(&log->import->profile->notes, NOTE_SKIPPED_RECORDS,
              _("%s: custom and typed events are in no stack"), input_name(log->import->input));
}

static int compare_runs(const void *left, const void *right, void *context)
{
    const struct buffer_run *a = left, *b = right;

    (void)context;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->first, b->first);
}

bool xray_log_finish(struct xray_log *log)
{
    for (uint32_t i = 0; i < log->strands.count; i++) {
        struct strand *strand = &log->strands.items[i];
        ARRAY_SORT(&strand->runs, compare_runs, NULL);
        for (uint32_t r = 0; r < strand->runs.count; r++)
            for (uint32_t e = 0; e < strand->runs.items[r].count; e++)
                pass_on(log, strand, &strand->held.items[strand->runs.items[r].first + e]);
        ARRAY_FREE(&strand->held);
    }
    return timeline_finish(log->timeline);
}
