#include "import/perfetto/perfetto_tracks.h"

#include "base/i18n.h"
#include "import/build/symbol.h"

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
enum { LEGACY_UNSCOPED_ID = 6, LEGACY_LOCAL_ID = 10, LEGACY_GLOBAL_ID };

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
    int64_t writer;
    struct perfetto_fields fields, legacy;
};

static struct perfetto_track *track_in(struct perfetto *trace, struct map *rows, uint64_t key)
{
    uint32_t *row = map_slot(rows, key);

    if (*row == NO_INDEX) {
        *row = trace->tracks.count;
        ARRAY_PUSH(&trace->tracks,
                   (struct perfetto_track){
                       .pid = NO_TASK, .tid = NO_TASK, .writer = NO_TASK, .task = NO_INDEX});
    }
    return &trace->tracks.items[*row];
}

static struct perfetto_track *find_track(struct perfetto *trace, uint64_t uuid)
{
    return track_in(trace, &trace->track_of_uuid, uuid);
}

/* Older writers name a thread or a process without giving it a track. */
static struct perfetto_track *implied_track(struct perfetto *trace, int64_t writer, int64_t pid,
                                            int64_t tid)
{
    const uint32_t process = (uint32_t)pid ^ hash_number((uint64_t)writer);
    struct perfetto_track *track =
        track_in(trace, &trace->track_of_thread, hash_pair(process, (uint32_t)tid));

    track->pid = pid;
    track->tid = tid;
    track->writer = writer;
    return track;
}

static void set_name(struct perfetto *trace, string_id *name, struct span text)
{
    if (text.length > 0)
        *name = profile_string(trace->sched.profile, text);
}

static void describe_process(struct perfetto *trace, struct perfetto_track *track,
                             struct span message)
{
    struct perfetto_fields fields;

    perfetto_fields(trace, message, &fields);
    track->pid = perfetto_task(&fields, PROCESS_PID);
    set_name(trace, &track->process_name, perfetto_first(message, PROCESS_ARGUMENT));
    set_name(trace, &track->process_name, perfetto_bytes(&fields, PROCESS_NAME));
}

void perfetto_read_process(struct perfetto *trace, const struct perfetto_packet *packet,
                           struct span message)
{
    struct perfetto_fields fields;

    perfetto_fields(trace, message, &fields);
    describe_process(
        trace, implied_track(trace, packet->writer, perfetto_task(&fields, PROCESS_PID), NO_TASK),
        message);
}

void perfetto_read_thread(struct perfetto *trace, const struct perfetto_packet *packet,
                          struct span message)
{
    struct perfetto_fields fields;

    perfetto_fields(trace, message, &fields);

    struct perfetto_track *track =
        implied_track(trace, packet->writer, perfetto_task(&fields, THREAD_PID),
                      perfetto_task(&fields, THREAD_TID));
    set_name(trace, &track->thread_name, perfetto_bytes(&fields, THREAD_NAME));
    packet->sequence->thread_track = (uint32_t)(track - trace->tracks.items);
    packet->sequence->microseconds = perfetto_number(&fields, THREAD_MICROSECONDS);
}

void perfetto_read_track(struct perfetto *trace, const struct perfetto_packet *packet,
                         struct span message)
{
    static const unsigned names[] = {TRACK_NAME, TRACK_STATIC_NAME, TRACK_ATRACE_NAME};
    struct perfetto_fields fields, thread;

    perfetto_fields(trace, message, &fields);

    struct perfetto_track *track = find_track(trace, perfetto_number(&fields, TRACK_UUID));
    track->writer = packet->writer;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (perfetto_has(&fields, names[i]))
            track->name = profile_string(trace->sched.profile, perfetto_bytes(&fields, names[i]));
    if (perfetto_has(&fields, TRACK_THREAD)) {
        perfetto_fields(trace, perfetto_bytes(&fields, TRACK_THREAD), &thread);
        set_name(trace, &track->thread_name, perfetto_bytes(&thread, THREAD_NAME));
        track->pid = perfetto_task(&thread, THREAD_PID);
        track->tid = perfetto_task(&thread, THREAD_TID);
    } else if (perfetto_has(&fields, TRACK_PROCESS)) {
        describe_process(trace, track, perfetto_bytes(&fields, TRACK_PROCESS));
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
    struct profile *profile = trace->sched.profile;
    const uint64_t id = perfetto_has(&event->fields, EVENT_NAME_ID)
                            ? perfetto_number(&event->fields, EVENT_NAME_ID)
                            : perfetto_number(&event->legacy, LEGACY_NAME_ID);
    const string_id interned = map_get(&event->sequence->event_names, id);
    struct span name = perfetto_bytes(&event->fields, EVENT_NAME);

    if (name.length == 0 && interned != NO_INDEX)
        name = profile_span(profile, interned);
    return symbol_slice_frame(profile, &trace->sched.slice_names, name);
}

static struct perfetto_track *track_of(struct perfetto *trace, const struct track_event *event)
{
    const bool has_track = perfetto_has(&event->fields, EVENT_TRACK);
    const uint64_t uuid =
        has_track ? perfetto_number(&event->fields, EVENT_TRACK) : event->sequence->default_track;
    const int64_t tid = perfetto_task(&event->legacy, LEGACY_TID);

    if (tid != NO_TASK)
        return implied_track(trace, event->writer, perfetto_task(&event->legacy, LEGACY_PID), tid);
    if (uuid == 0 && !has_track && event->sequence->thread_track != NO_INDEX)
        return &trace->tracks.items[event->sequence->thread_track];
    return find_track(trace, uuid);
}

static sched_task_id task_of(struct perfetto *trace, const struct track_event *event)
{
    struct perfetto_track *track = track_of(trace, event);

    if (track->task == NO_INDEX)
        track->task = sched_log_add(&trace->sched, NO_TASK, NO_TASK, EMPTY_STRING);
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

/* The older asynchronous phases go by their id, and 'S' and 'F' by their name too. */
static void add_async_event(struct perfetto *trace, const struct track_event *event, int64_t time)
{
    const uint64_t phase = phase_of(event);
    const uint64_t id = perfetto_number(&event->legacy, LEGACY_UNSCOPED_ID) |
                        perfetto_number(&event->legacy, LEGACY_LOCAL_ID) |
                        perfetto_number(&event->legacy, LEGACY_GLOBAL_ID);
    struct async_event row = {
        .time = time,
        .pid =
            perfetto_has(&event->legacy, LEGACY_GLOBAL_ID) ? NO_TASK : track_of(trace, event)->pid,
        .frame = frame_of(trace, event),
        .is_end = phase == 'e' || phase == 'F',
    };

    row.track = phase == 'b' || phase == 'e' ? id : id ^ hash_pair(hash_number(row.frame), 0);
    ARRAY_PUSH(&trace->sched.async, row);
}

static void add_event(struct perfetto *trace, const struct track_event *event, int64_t time)
{
    const uint64_t phase = phase_of(event);
    const frame_id frame = phase == 'E' ? NO_INDEX : frame_of(trace, event);
    const sched_task_id task = task_of(trace, event);
    const uint64_t microseconds = perfetto_number(&event->legacy, LEGACY_MICROSECONDS);

    trace->has_calls |= phase == 'X';
    if (phase != 'X')
        sched_log_push(
            &trace->sched, task,
            (struct sched_event){.time = time,
                                 .kind = phase == 'B' ? SCHED_SLICE_BEGAN : SCHED_SLICE_ENDED,
                                 .frame = frame});
    else if (microseconds < (uint64_t)(INT64_MAX - time) / 1000)
        ARRAY_PUSH(&trace->sched.rows.items[task].calls,
                   (struct sched_call){time, (int64_t)microseconds * 1000, frame});
    else
        trace->damaged = true;
}

void perfetto_read_track_event(struct perfetto *trace, const struct perfetto_packet *packet,
                               struct span message)
{
    struct track_event event;

    event.sequence = packet->sequence;
    event.writer = packet->writer;
    perfetto_fields(trace, message, &event.fields);
    perfetto_fields(trace, perfetto_bytes(&event.fields, EVENT_LEGACY), &event.legacy);

    const int64_t time = time_of(trace, packet, &event.fields);
    const uint64_t phase = phase_of(&event);
    const bool is_async = phase == 'b' || phase == 'e' || phase == 'S' || phase == 'F';
    if (trace->damaged || (phase != 'B' && phase != 'E' && phase != 'X' && !is_async))
        return;
    if (time == NO_TIME)
        notes_add(&trace->import->profile->notes, NOTE_SKIPPED_RECORDS,
                  _("%s: an event has no time on any clock that the trace defines"),
                  input_name(trace->import->input));
    else if (is_async)
        add_async_event(trace, &event, time);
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

static void move_events(struct sched_log *sched, sched_task_id from, sched_task_id to)
{
    struct sched_task *source = &sched->rows.items[from];

    for (uint32_t i = 0; i < source->events.count; i++)
        sched_log_push(sched, to, source->events.items[i]);
    for (uint32_t i = 0; i < source->calls.count; i++)
        ARRAY_PUSH(&sched->rows.items[to].calls, source->calls.items[i]);
    ARRAY_FREE(&source->events);
    ARRAY_FREE(&source->calls);
}

/* Slices of different tracks need not nest, so each track gets a name that no other has. */
static string_id unique_name(struct profile *profile, struct map *uses, string_id name)
{
    uint32_t *earlier = map_slot(uses, name);
    struct buffer text = {0};

    *earlier = *earlier == NO_INDEX ? 0 : *earlier + 1;
    buffer_add_text(&text, name == EMPTY_STRING ? "track" : profile_text(profile, name));
    if (*earlier > 0)
        buffer_printf(&text, " #%u", *earlier + 1);
    name = profile_string(profile, buffer_span(&text));
    buffer_free(&text);
    return name;
}

static bool has_slices(const struct sched_task *task)
{
    for (uint32_t i = 0; i < task->events.count; i++)
        if (task->events.items[i].kind == SCHED_SLICE_BEGAN)
            return true;
    return task->calls.count > 0;
}

static void move_to_async(struct sched_log *sched, sched_task_id id)
{
    struct sched_task *task = &sched->rows.items[id];
    struct async_event row = {.pid = task->pid, .track = hash_pair(NO_INDEX, id)};

    for (uint32_t i = 0; i < task->events.count; i++) {
        row.time = task->events.items[i].time;
        row.frame = task->events.items[i].frame;
        row.is_end = task->events.items[i].kind == SCHED_SLICE_ENDED;
        ARRAY_PUSH(&sched->async, row);
    }
    for (uint32_t i = 0; i < task->calls.count; i++) {
        const struct sched_call *call = &task->calls.items[i];
        ARRAY_PUSH(&sched->async,
                   (struct async_event){call->start, row.pid, row.track, call->frame, false});
        ARRAY_PUSH(&sched->async, (struct async_event){call->start + call->length, row.pid,
                                                       row.track, call->frame, true});
    }
    ARRAY_FREE(&task->events);
    ARRAY_FREE(&task->calls);
}

/* Tracks without a thread stand in for threads only where no thread has slices. */
static void separate_async_tracks(struct sched_log *sched)
{
    bool on_threads = false;

    for (sched_task_id id = 0; id < sched->rows.count && !on_threads; id++)
        on_threads = sched->rows.items[id].tid != NO_TASK && has_slices(&sched->rows.items[id]);
    for (sched_task_id id = 0; id < sched->rows.count && on_threads; id++)
        if (sched->rows.items[id].tid == NO_TASK)
            move_to_async(sched, id);
}

/*
 * Gives a track the kernel's ids. False where its writer is in a pid namespace and the trace does
 * not say which of the kernel's threads it means.
 */
static bool translate_ids(const struct perfetto *trace, struct perfetto_track *track)
{
    const uint32_t own_pid = map_get(&trace->own_pid, (uint64_t)track->writer);
    const uint32_t tid =
        map_get(&trace->kernel_tid, hash_pair((uint32_t)track->writer, (uint32_t)track->tid));

    if (track->writer == NO_TASK || track->pid == NO_TASK ||
        (own_pid == NO_INDEX && track->pid == track->writer))
        return true;
    if (own_pid != track->pid) {
        /* A writer may also speak for other processes, and the kernel then agrees with it. */
        const sched_task_id task = map_get(&trace->sched.task_of_tid, (uint64_t)track->tid);
        return task != NO_INDEX && trace->sched.rows.items[task].pid == track->pid;
    }
    track->pid = track->writer;
    if (tid != NO_INDEX)
        track->tid = tid;
    return tid != NO_INDEX;
}

static void assign_thread(struct perfetto *trace, struct perfetto_track *track)
{
    struct sched_log *sched = &trace->sched;
    const bool is_kernels = translate_ids(trace, track);

    sched_log_name_process(sched, track->pid, profile_span(sched->profile, track->process_name));
    if (track->tid == NO_TASK)
        return;

    const sched_task_id task = is_kernels ? sched_log_find_in_process(sched, track->pid, track->tid)
                                          : sched_log_find_apart(sched, track->pid, track->tid);
    if (track->thread_name != EMPTY_STRING)
        sched->rows.items[task].name = track->thread_name;
    if (track->task != NO_INDEX)
        move_events(sched, track->task, task);
}

void perfetto_assign_tracks(struct perfetto *trace)
{
    struct sched_log *sched = &trace->sched;
    struct map uses = {0};

    for (uint32_t row = 0; row < trace->tracks.count; row++)
        assign_thread(trace, &trace->tracks.items[row]);
    for (uint32_t row = 0; row < trace->tracks.count; row++) {
        const struct perfetto_track *track = &trace->tracks.items[row];
        if (track->task == NO_INDEX || track->tid != NO_TASK)
            continue;

        const struct perfetto_track *owner = owner_of(trace, track);
        struct sched_task *task = &sched->rows.items[track->task];
        task->pid = owner->pid;
        task->tid = owner->tid;
        task->name = unique_name(sched->profile, &uses, track->name);
    }
    map_free(&uses);
    separate_async_tracks(sched);
}
