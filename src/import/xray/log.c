#include "import/xray/log.h"

#include "base/i18n.h"
#include "base/map.h"
#include "import/build/calls.h"
#include "import/xray/map.h"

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
    struct calls *calls;
    struct xray_map *map;
    struct map frame_of_function;
    struct recent recent[RECENT_COUNT];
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
    log->calls = calls_new(
        import, profile_metric(import->profile, span_of(METRIC_WALL), span_of(UNIT_TICKS)), true);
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
    calls_free(log->calls);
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
        *slot = calls_add_thread(log->calls, profile_thread(log->import->profile, &row));
        ARRAY_PUSH(&log->strands, (struct strand){.number = *slot, .begins_run = true});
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

void xray_log_name(struct xray_log *log, uint32_t function, struct span name)
{
    frame_of(log, function, name);
}

static void pass_on(struct xray_log *log, const struct strand *strand, const struct event *event)
{
    if (event->is_exit)
        calls_exit(log->calls, strand->number, event->time, event->frame);
    else
        calls_enter(log->calls, strand->number, event->time, event->frame);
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
    return calls_finish(log->calls);
}
