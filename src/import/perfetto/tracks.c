/* The packets of a Perfetto trace that come from programs: track events and their descriptors. */
#include "import/perfetto/perfetto.h"

#include "base/i18n.h"

enum {
    EVENT_DELTA_MICROSECONDS = 1,
    EVENT_LEGACY = 6,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_MICROSECONDS = 16,
    EVENT_NAME = 23,
};
enum { TYPE_BEGIN = 1, TYPE_END = 2 };
enum { LEGACY_NAME_ID = 1, LEGACY_PHASE, LEGACY_MICROSECONDS, LEGACY_PID = 18, LEGACY_TID };

enum {
    TRACK_UUID = 1,
    TRACK_NAME,
    TRACK_PROCESS,
    TRACK_THREAD,
    TRACK_PARENT,
    TRACK_STATIC_NAME = 10,
    TRACK_ATRACE_NAME = 13,
};
enum { THREAD_PID = 1, THREAD_TID, THREAD_NAME = 5, THREAD_MICROSECONDS };
enum { PROCESS_PID = 1, PROCESS_ARGUMENT, PROCESS_NAME = 6 };

/* An owner is looked for only this far up, since parents may form a loop. */
enum { MOST_TRACK_DEPTH = 32 };

struct track_event {
    const struct perfetto_sequence *sequence;
    struct perfetto_fields fields, legacy;
};

static struct perfetto_track *find_track(struct perfetto *trace, uint64_t uuid)
{
    uint32_t *row = map_slot(&trace->track_of_uuid, uuid);

    if (*row == NO_INDEX) {
        *row = trace->tracks.count;
        ARRAY_PUSH(&trace->tracks,
                   (struct perfetto_track){.pid = NO_TASK, .tid = NO_TASK, .task = NO_INDEX});
    }
    return &trace->tracks.items[*row];
}

static int64_t describe_process(struct perfetto *trace, struct span message)
{
    struct perfetto_fields fields;

    perfetto_fields(trace, message, &fields);

    const int64_t pid = perfetto_task(&fields, PROCESS_PID);
    tasks_name_process(&trace->tasks, pid, perfetto_first(message, PROCESS_ARGUMENT));
    tasks_name_process(&trace->tasks, pid, perfetto_bytes(&fields, PROCESS_NAME));
    return pid;
}

static void describe_thread(struct perfetto *trace, struct span message,
                            struct perfetto_fields *fields)
{
    perfetto_fields(trace, message, fields);
    tasks_describe(&trace->tasks, perfetto_task(fields, THREAD_TID),
                   perfetto_task(fields, THREAD_PID), perfetto_bytes(fields, THREAD_NAME));
}

void perfetto_read_process(struct perfetto *trace, const struct perfetto_packet *packet,
                           struct span message)
{
    (void)packet;
    describe_process(trace, message);
}

void perfetto_read_thread(struct perfetto *trace, const struct perfetto_packet *packet,
                          struct span message)
{
    struct perfetto_fields fields;

    describe_thread(trace, message, &fields);
    packet->sequence->tid = perfetto_task(&fields, THREAD_TID);
    packet->sequence->microseconds = perfetto_number(&fields, THREAD_MICROSECONDS);
}

void perfetto_read_track(struct perfetto *trace, const struct perfetto_packet *packet,
                         struct span message)
{
    static const unsigned names[] = {TRACK_NAME, TRACK_STATIC_NAME, TRACK_ATRACE_NAME};
    struct perfetto_fields fields, thread;

    (void)packet;
    perfetto_fields(trace, message, &fields);

    struct perfetto_track *track = find_track(trace, perfetto_number(&fields, TRACK_UUID));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (perfetto_has(&fields, names[i]))
            track->name = profile_string(trace->tasks.profile, perfetto_bytes(&fields, names[i]));
    if (perfetto_has(&fields, TRACK_THREAD)) {
        describe_thread(trace, perfetto_bytes(&fields, TRACK_THREAD), &thread);
        track->pid = perfetto_task(&thread, THREAD_PID);
        track->tid = perfetto_task(&thread, THREAD_TID);
    } else if (perfetto_has(&fields, TRACK_PROCESS)) {
        track->pid = describe_process(trace, perfetto_bytes(&fields, TRACK_PROCESS));
    } else if (perfetto_has(&fields, TRACK_PARENT)) {
        track->parent = perfetto_number(&fields, TRACK_PARENT);
        track->has_parent = true;
    }
}

/* Old writers give microseconds in the event; a difference counts even if the event does not. */
static int64_t time_of(struct perfetto *trace, const struct perfetto_packet *packet,
                       const struct perfetto_fields *fields)
{
    struct perfetto_sequence *sequence = packet->sequence;
    uint64_t microseconds = perfetto_number(fields, EVENT_MICROSECONDS);

    if (perfetto_has(fields, EVENT_DELTA_MICROSECONDS))
        microseconds = sequence->microseconds += perfetto_number(fields, EVENT_DELTA_MICROSECONDS);
    else if (!perfetto_has(fields, EVENT_MICROSECONDS))
        return packet->time;
    return perfetto_clocks_convert(&trace->clocks, 0, PERFETTO_CLOCK_MONOTONIC,
                                   microseconds * 1000);
}

static frame_id frame_of(struct perfetto *trace, const struct track_event *event)
{
    struct profile *profile = trace->tasks.profile;
    const uint64_t id = perfetto_has(&event->fields, EVENT_NAME_ID)
                            ? perfetto_number(&event->fields, EVENT_NAME_ID)
                            : perfetto_number(&event->legacy, LEGACY_NAME_ID);
    const string_id interned = map_get(&event->sequence->event_names, id);
    struct span name = perfetto_bytes(&event->fields, EVENT_NAME);

    if (name.length == 0 && interned != NO_INDEX)
        name = profile_span(profile, interned);
    return profile_frame(profile,
                         &(struct frame_info){.name = name.length ? name : span_of(NAME_UNKNOWN)});
}

static task_id task_of(struct perfetto *trace, const struct track_event *event)
{
    const bool has_track = perfetto_has(&event->fields, EVENT_TRACK);
    const uint64_t uuid =
        has_track ? perfetto_number(&event->fields, EVENT_TRACK) : event->sequence->default_track;
    const int64_t tid = perfetto_task(&event->legacy, LEGACY_TID);

    if (tid != NO_TASK) {
        tasks_describe(&trace->tasks, tid, perfetto_task(&event->legacy, LEGACY_PID), span_of(""));
        return tasks_find(&trace->tasks, tid);
    }
    if (uuid == 0 && !has_track && event->sequence->tid != NO_TASK)
        return tasks_find(&trace->tasks, event->sequence->tid);

    struct perfetto_track *track = find_track(trace, uuid);
    if (track->task == NO_INDEX)
        track->task = tasks_add(&trace->tasks, NO_TASK, NO_TASK, EMPTY_STRING);
    return track->task;
}

/* As in Trace Event JSON: 'B', 'E', 'X' and so on. */
static uint64_t phase_of(const struct track_event *event)
{
    const uint64_t type = perfetto_number(&event->fields, EVENT_TYPE);

    if (perfetto_has(&event->legacy, LEGACY_PHASE))
        return perfetto_number(&event->legacy, LEGACY_PHASE);
    return type == TYPE_BEGIN ? 'B' : type == TYPE_END ? 'E' : 0;
}

static void add_event(struct perfetto *trace, const struct track_event *event, int64_t time)
{
    const uint64_t phase = phase_of(event);
    const frame_id frame = phase == 'E' ? NO_INDEX : frame_of(trace, event);
    const task_id task = task_of(trace, event);
    const uint64_t microseconds = perfetto_number(&event->legacy, LEGACY_MICROSECONDS);

    if (phase != 'X')
        tasks_push(&trace->tasks, task,
                   (struct task_event){.time = time,
                                       .kind = phase == 'B' ? TASK_SLICE_BEGAN : TASK_SLICE_ENDED,
                                       .frame = frame});
    else if (microseconds < (uint64_t)(INT64_MAX - time) / 1000)
        ARRAY_PUSH(&trace->tasks.rows.items[task].calls,
                   (struct task_call){time, (int64_t)microseconds * 1000, frame});
    else
        trace->damaged = true;
}

void perfetto_read_track_event(struct perfetto *trace, const struct perfetto_packet *packet,
                               struct span message)
{
    struct track_event event;

    event.sequence = packet->sequence;
    perfetto_fields(trace, message, &event.fields);
    perfetto_fields(trace, perfetto_bytes(&event.fields, EVENT_LEGACY), &event.legacy);

    const int64_t time = time_of(trace, packet, &event.fields);
    const uint64_t phase = phase_of(&event);
    trace->tasks.async_count += phase == 'b' || phase == 'S';
    if (trace->damaged || (phase != 'B' && phase != 'E' && phase != 'X'))
        return;
    if (time == NO_TIME)
        notes_add(&trace->import->profile->notes, NOTE_SKIPPED_RECORDS,
                  _("%s: an event has no time on any clock that the trace defines"),
                  input_name(trace->import->input));
    else
        add_event(trace, &event, time);
}

/* The track itself, or the nearest one above it that is a thread's or a process's. */
static const struct perfetto_track *owner_of(const struct perfetto *trace,
                                             const struct perfetto_track *track)
{
    for (int depth = 0; depth < MOST_TRACK_DEPTH && track->has_parent; depth++) {
        const uint32_t parent = map_get(&trace->track_of_uuid, track->parent);
        if (parent == NO_INDEX)
            break;
        track = &trace->tracks.items[parent];
    }
    return track;
}

static void move_events(struct tasks *tasks, task_id from, task_id to)
{
    struct task *source = &tasks->rows.items[from];

    for (uint32_t i = 0; i < source->events.count; i++)
        tasks_push(tasks, to, source->events.items[i]);
    for (uint32_t i = 0; i < source->calls.count; i++)
        ARRAY_PUSH(&tasks->rows.items[to].calls, source->calls.items[i]);
    ARRAY_FREE(&source->events);
    ARRAY_FREE(&source->calls);
}

/* Slices of different tracks need not nest, so each track gets a name that no other has. */
static string_id unique_name(struct profile *profile, struct map *bearers, string_id name)
{
    uint32_t *earlier = map_slot(bearers, name);
    struct buffer text = {0};

    *earlier = *earlier == NO_INDEX ? 0 : *earlier + 1;
    buffer_add_text(&text, name == EMPTY_STRING ? "track" : profile_text(profile, name));
    if (*earlier > 0)
        buffer_printf(&text, " #%u", *earlier + 1);
    name = profile_string(profile, buffer_span(&text));
    buffer_free(&text);
    return name;
}

static uint64_t count_slices(const struct task *task)
{
    uint64_t count = task->calls.count;

    for (uint32_t i = 0; i < task->events.count; i++)
        count += task->events.items[i].kind == TASK_SLICE_BEGAN;
    return count;
}

/* Asynchronous slices overlap the threads' own, so they are shown only where there are none. */
static void drop_threadless_tracks(struct tasks *tasks)
{
    uint64_t on_threads = 0;

    for (task_id id = 0; id < tasks->rows.count; id++)
        if (tasks->rows.items[id].tid != NO_TASK)
            on_threads += count_slices(&tasks->rows.items[id]);
    for (task_id id = 0; id < tasks->rows.count && on_threads > 0; id++) {
        struct task *task = &tasks->rows.items[id];
        if (task->tid != NO_TASK)
            continue;
        tasks->async_count += count_slices(task);
        ARRAY_FREE(&task->events);
        ARRAY_FREE(&task->calls);
    }
}

void perfetto_assign_tracks(struct perfetto *trace)
{
    struct tasks *tasks = &trace->tasks;
    struct map bearers = {0};

    for (uint32_t row = 0; row < trace->tracks.count; row++) {
        const struct perfetto_track *track = &trace->tracks.items[row];
        if (track->task == NO_INDEX)
            continue;
        if (track->tid != NO_TASK) {
            move_events(tasks, track->task, tasks_find(tasks, track->tid));
            continue;
        }

        const struct perfetto_track *owner = owner_of(trace, track);
        struct task *task = &tasks->rows.items[track->task];
        task->pid = owner->pid;
        task->tid = owner->tid;
        task->name = unique_name(tasks->profile, &bearers, track->name);
    }
    map_free(&bearers);
    drop_threadless_tracks(tasks);
}
