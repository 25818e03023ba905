#include "import/xray/xray_log.h"

#include "base/i18n.h"
#include "base/map.h"
#include "import/build/call_stream.h"
#include "import/xray/xray_map.h"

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

struct log_thread {
    uint32_t number; /* among the calls' threads */
    int64_t latest;
    ARRAY(struct event) held;
    ARRAY(struct buffer_run) runs;
    bool begins_run;
};

/* Ids are dense, so nearly every event finds its frame here without hashing. */
enum { RECENT_COUNT = 1 << 17 };

struct recent {
    uint32_t function;
    uint32_t frame_after; /* the frame plus one */
};

struct xray_log {
    struct import *import;
    struct call_stream *calls;
    struct xray_map *map;
    struct map frame_of_function;
    struct recent recent[RECENT_COUNT];
    bool is_ring;

    ARRAY(struct log_thread) threads;
    struct map thread_of_task;
    uint64_t task;
    struct log_thread *thread; /* that task's */
};

struct xray_log *xray_log_new(struct import *import)
{
    struct xray_map *map = xray_map_open(import);

    if (!map)
        return NULL;
    struct xray_log *log = memory_zeroed(1, sizeof *log);
    log->import = import;
    log->map = map;
    log->calls = call_stream_new(
        import, profile_metric(import->profile, span_of(METRIC_WALL), span_of(UNIT_TICKS)),
        CALLS_SLICES);
    import->profile->clock_hz = 0;
    return log;
}

void xray_log_free(struct xray_log *log)
{
    if (!log)
        return;
    for (uint32_t i = 0; i < log->threads.count; i++) {
        ARRAY_FREE(&log->threads.items[i].held);
        ARRAY_FREE(&log->threads.items[i].runs);
    }
    ARRAY_FREE(&log->threads);
    map_free(&log->thread_of_task);
    map_free(&log->frame_of_function);
    xray_map_free(log->map);
    call_stream_free(log->calls);
    free(log);
}

void xray_log_describe(struct xray_log *log, uint64_t ticks_per_second, bool is_ring)
{
    log->import->profile->clock_hz = ticks_per_second <= INT64_MAX ? (int64_t)ticks_per_second : 0;
    log->is_ring = is_ring;
}

void xray_log_switch(struct xray_log *log, uint32_t pid, uint32_t tid)
{
    if (log->thread && log->task == hash_pair(pid, tid))
        return;
    log->task = hash_pair(pid, tid);

    uint32_t *slot = map_slot(&log->thread_of_task, log->task);
    if (*slot == NO_INDEX) {
        const struct thread row = {.pid = pid ? pid : NO_TASK, .tid = tid};
        *slot = call_stream_add_thread(log->calls, profile_thread(log->import->profile, &row));
        ARRAY_PUSH(&log->threads, (struct log_thread){.number = *slot, .begins_run = true});
    }
    log->thread = &log->threads.items[*slot];
}

void xray_log_begin_buffer(struct xray_log *log)
{
    log->thread->begins_run = true;
}

uint64_t xray_log_time(const struct xray_log *log)
{
    return (uint64_t)log->thread->latest;
}

static frame_id look_up(struct xray_log *log, uint32_t function, struct span name)
{
    uint32_t *frame = map_slot(&log->frame_of_function, function);

    if (*frame == NO_INDEX)
        *frame = xray_map_frame(log->map, function, name);
    log->recent[function % RECENT_COUNT] = (struct recent){function, *frame + 1};
    return *frame;
}

static inline frame_id frame_of(struct xray_log *log, uint32_t function, struct span name)
{
    const struct recent *recent = &log->recent[function % RECENT_COUNT];

    return recent->function == function && recent->frame_after ? recent->frame_after - 1
                                                               : look_up(log, function, name);
}

void xray_log_prefetch(const struct xray_log *log, uint32_t function)
{
    memory_prefetch(&log->recent[function % RECENT_COUNT]);
}

void xray_log_name(struct xray_log *log, uint32_t function, struct span name)
{
    frame_of(log, function, name);
}

static void pass_on(struct xray_log *log, const struct log_thread *thread,
                    const struct event *event)
{
    if (event->is_exit)
        call_stream_exit(log->calls, thread->number, event->time, event->frame);
    else
        call_stream_enter(log->calls, thread->number, event->time, event->frame);
}

static void hold(struct log_thread *thread, const struct event *event)
{
    if (thread->begins_run)
        ARRAY_PUSH(&thread->runs, (struct buffer_run){event->time, thread->held.count, 0});
    thread->begins_run = false;
    ARRAY_LAST(&thread->runs).count++;
    ARRAY_PUSH(&thread->held, *event);
}

void xray_log_event(struct xray_log *log, uint64_t time, uint32_t function, bool is_exit)
{
    if (time >= INT64_MAX) {
        log->import->profile->overflowed = true;
        return;
    }

    const struct event event = {(int64_t)time, frame_of(log, function, (struct span){0}), is_exit};
    log->thread->latest = event.time;
    if (log->is_ring)
        hold(log->thread, &event);
    else
        pass_on(log, log->thread, &event);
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
    for (uint32_t i = 0; i < log->threads.count; i++) {
        struct log_thread *thread = &log->threads.items[i];
        ARRAY_SORT(&thread->runs, compare_runs, NULL);
        for (uint32_t r = 0; r < thread->runs.count; r++)
            for (uint32_t e = 0; e < thread->runs.items[r].count; e++)
                pass_on(log, thread, &thread->held.items[thread->runs.items[r].first + e]);
        ARRAY_FREE(&thread->held);
    }
    return call_stream_finish(log->calls);
}
