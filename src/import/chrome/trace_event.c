/* Trace Event JSON: the calls of Chrome, clang -ftime-trace and others, and samples beside them. */
#include "base/i18n.h"
#include "import/build/async_slices.h"
#include "import/build/symbol.h"
#include "import/build/timeline.h"
#include "import/chrome/cpuprofile.h"
#include "import/ftrace.h"

enum { MICROSECONDS = 3 }; /* the decimal scale that gives nanoseconds */

#define ABSENT INT64_MIN
#define UNFINISHED INT64_C(-1000) /* a `dur` of -1 */

/* Where the trace has calls, `wall` is theirs, and the samples' time goes by this name. */
#define METRIC_SAMPLED "sampled"

/* A pid or a tid: a number, or with some tracers a name. */
struct task_id {
    int64_t number;
    int64_t name; /* a string_id; rows are compared as bytes, so there must be no padding */
};

struct track {
    struct task_id process, thread;
};

struct event {
    struct track track;
    char phase;
    bool has_piece;
    int64_t time, length, thread_length;
    int64_t id, stack_frame;
    string_id category, scope; /* among the ids */
    bool is_global;            /* its id holds across processes */
    bool is_summary;           /* clang's "Total ..." repeats the time of other events */
};

/* A part of a V8 profile, which is told by its process and id. */
struct piece {
    struct cpuprofile content;
    uint32_t process, order;
    thread_id thread;
    int64_t id, time;
    bool is_first, is_whole;
};

/* What an asynchronous event's beginning and end have in common. */
struct async_key {
    int64_t id;
    string_id category, scope;
    string_id name; /* only in the older phases, which do not nest */
    uint32_t process;
};

struct reader {
    struct import *import;
    struct json *json;
    struct timeline *timeline;
    bool has_calls, has_events;
    string_id metric; /* what the calls measure, which tprof's own exports give */

    ARRAY(struct track) tracks;
    struct hash_index track_index;
    struct index_list thread_of_track;
    uint32_t last_track; /* events mostly come in runs of one thread */
    ARRAY(struct task_id) processes;
    struct hash_index process_index;
    struct index_list name_of_process;

    struct string_pool ids;      /* an id may be a number or a string */
    struct buffer argument_name; /* of the current event */
    struct buffer name;          /* likewise */
    struct cpuprofile piece;     /* likewise */
    struct text_index slice_names;
    struct sample_tree tree;
    ARRAY(struct piece) pieces;
    struct async_slices async;
    ARRAY(struct async_key) async_keys;
    struct hash_index async_key_index;
    int64_t source_start;       /* of the file that clang is reading, or ABSENT */
    struct buffer kernel_trace; /* ftrace's text, as systrace embeds it */
};

/* Threads and frames */

static uint32_t find_process(struct reader *reader, struct task_id wanted)
{
    const uint32_t process = HASH_INTERN(&reader->process_index, &reader->processes, &wanted);

    ARRAY_EXTEND(&reader->name_of_process, reader->processes.count);
    return process;
}

/* A thread bears the name of a process that has no number, to differ from those of others. */
static uint32_t find_track(struct reader *reader, const struct track *wanted)
{
    const uint32_t track = HASH_INTERN(&reader->track_index, &reader->tracks, wanted);

    if (track < reader->thread_of_track.count)
        return track;

    struct profile *profile = reader->import->profile;
    struct thread thread = {.pid = wanted->process.number,
                            .tid = wanted->thread.number,
                            .name = (string_id)wanted->thread.name,
                            .process_name = (string_id)wanted->process.name};
    if (wanted->process.name != EMPTY_STRING) {
        char *name = memory_format("%s %s", profile_text(profile, thread.process_name),
                                   profile_text(profile, thread.name));
        thread.name = profile_string(profile, span_trim(span_of(name)));
        free(name);
    }
    ARRAY_PUSH(&reader->thread_of_track, profile_thread(profile, &thread));
    return track;
}

static thread_id thread_of(struct reader *reader, const struct event *event)
{
    if (reader->tracks.count == 0 ||
        memcmp(&reader->tracks.items[reader->last_track], &event->track, sizeof event->track) != 0)
        reader->last_track = find_track(reader, &event->track);
    return reader->thread_of_track.items[reader->last_track];
}

static void name_processes(struct reader *reader)
{
    struct profile *profile = reader->import->profile;

    for (uint32_t track = 0; track < reader->tracks.count; track++) {
        const struct task_id id = reader->tracks.items[track].process;
        const uint32_t process = find_process(reader, id);
        const string_id name = reader->name_of_process.items[process];
        const thread_id thread = reader->thread_of_track.items[track];

        if (name != EMPTY_STRING && id.number != NO_TASK)
            profile_process(profile, &(struct process_row){.pid = id.number, .name = name});
        if (name != EMPTY_STRING && thread != NO_THREAD)
            profile->threads.items[thread].process_name = name;
    }
}

/* For the name that was last read. */
static frame_id frame_of(struct reader *reader)
{
    return symbol_slice_frame(reader->import->profile, &reader->slice_names,
                              reader->name.length ? buffer_span(&reader->name)
                                                  : span_of("(unnamed)"));
}

/* The same for an end, which need not repeat its name. */
static frame_id ended_frame(struct reader *reader)
{
    return reader->name.length ? frame_of(reader) : NO_INDEX;
}

static void read_name(struct reader *reader, struct span text)
{
    buffer_clear(&reader->name);
    buffer_add(&reader->name, text);
    text_index_prefetch(&reader->slice_names, text_index_hash(text, 0));
}

/* Reading an event */

static void parse_task(struct reader *reader, struct task_id *task)
{
    struct span text;
    int64_t number;

    if (json_integer(reader->json, &number) && number >= 0)
        *task = (struct task_id){number, EMPTY_STRING};
    else if (json_string(reader->json, &text))
        *task = (struct task_id){NO_TASK, profile_string(reader->import->profile, text)};
}

static int64_t parse_id(struct reader *reader)
{
    struct span text;

    return json_string(reader->json, &text) ? string_pool_add(&reader->ids, text) : ABSENT;
}

static bool is_call(char phase)
{
    return phase == 'B' || phase == 'E' || phase == 'X';
}

static void parse_identity(struct reader *reader, struct event *event)
{
    struct json *json = reader->json;
    struct span text;

    if (json_key_is(json, "id")) {
        event->id = parse_id(reader);
    } else if (json_key_is(json, "cat") && json_string(json, &text)) {
        event->category = string_pool_add(&reader->ids, text);
    } else if (json_key_is(json, "scope") && json_string(json, &text)) {
        event->scope = string_pool_add(&reader->ids, text);
    } else if (json_key_is(json, "id2")) {
        for (struct json_loop members = json_object(json); json_next(&members);) {
            event->is_global = json_key_is(json, "global");
            event->id = parse_id(reader);
        }
    }
}

static void parse_piece(struct reader *reader, struct event *event)
{
    cpuprofile_parse(&reader->piece, reader->json, reader->import->profile);
    event->has_piece = true;
}

static void parse_arguments(struct reader *reader, struct event *event)
{
    struct json *json = reader->json;
    const bool may_be_v8 = !is_call(event->phase);
    struct span text;

    for (struct json_loop members = json_object(json); json_next(&members);) {
        if (json_key_is(json, "name") && json_string(json, &text))
            buffer_add(&reader->argument_name, text);
        else if (json_key_is(json, "avg ms"))
            event->is_summary = true;
        else if (json_key_is(json, "data") && may_be_v8)
            parse_piece(reader, event);
    }
}

static void parse_member(struct reader *reader, struct event *event)
{
    struct json *json = reader->json;
    const struct span key = json_key(json);
    struct span text;

    if (span_is(key, "ts"))
        json_decimal(json, MICROSECONDS, &event->time);
    else if (span_is(key, "dur"))
        json_decimal(json, MICROSECONDS, &event->length);
    else if (span_is(key, "tdur"))
        json_decimal(json, MICROSECONDS, &event->thread_length);
    else if (span_is(key, "pid"))
        parse_task(reader, &event->track.process);
    else if (span_is(key, "tid"))
        parse_task(reader, &event->track.thread);
    else if (span_is(key, "ph") && json_string(json, &text) && text.length == 1)
        event->phase = text.data[0];
    else if (span_is(key, "name") && json_string(json, &text))
        read_name(reader, text);
    else if (span_is(key, "args"))
        parse_arguments(reader, event);
    else if (span_is(key, "sf"))
        event->stack_frame = parse_id(reader);
    else if (!is_call(event->phase))
        parse_identity(reader, event);
}

/* Taking it in */

static void take_metadata(struct reader *reader, const struct event *event, struct span kind)
{
    struct profile *profile = reader->import->profile;
    const string_id name = profile_string(profile, buffer_span(&reader->argument_name));

    if (name == EMPTY_STRING)
        return;
    if (span_is(kind, "thread_name") && thread_of(reader, event) != NO_THREAD) {
        profile_rename_thread(profile, thread_of(reader, event), name);
    } else if (span_is(kind, "process_name")) {
        const uint32_t process = find_process(reader, event->track.process);
        reader->name_of_process.items[process] = name;
    }
}

static void take_call(struct reader *reader, const struct event *event)
{
    if (event->is_summary && span_starts_with(buffer_span(&reader->name), "Total "))
        return;

    const thread_id thread = thread_of(reader, event);
    const int64_t length = event->length != ABSENT ? event->length : event->thread_length;

    reader->has_calls = true;
    if (event->phase == 'E')
        timeline_exit(reader->timeline, thread, event->time, ended_frame(reader));
    else if (event->phase == 'B' || length == ABSENT || length == UNFINISHED)
        timeline_enter(reader->timeline, thread, event->time, frame_of(reader));
    else if (length >= 0)
        timeline_call(reader->timeline, thread, event->time, length, frame_of(reader));
    else
        json_skip_record(reader->json, N_("an event's duration is negative"));
}

/*
 * clang writes each included file as a beginning directly followed by its end. They are calls of
 * its thread, and asynchronous only because the parser reads a token ahead.
 */
static void take_source(struct reader *reader, const struct event *event)
{
    int64_t length;

    if (event->phase == 'e' && reader->source_start != ABSENT &&
        !__builtin_sub_overflow(event->time, reader->source_start, &length))
        timeline_overriding_call(reader->timeline, thread_of(reader, event), reader->source_start,
                                 length, frame_of(reader));
    reader->source_start = event->phase == 'b' ? event->time : ABSENT;
    reader->has_calls = true;
}

static void take_async(struct reader *reader, const struct event *event)
{
    const bool nests = event->phase == 'b' || event->phase == 'e';
    const bool is_end = event->phase == 'e' || event->phase == 'F';

    if (nests && span_is(reader->ids.strings.items[event->category], "Source") &&
        span_is(buffer_span(&reader->name), "Source")) {
        take_source(reader, event);
        return;
    }

    const struct async_key key = {
        .id = event->id,
        .category = event->category,
        .scope = event->scope,
        .name = nests ? EMPTY_STRING : string_pool_add(&reader->ids, buffer_span(&reader->name)),
        .process = event->is_global ? NO_INDEX : find_process(reader, event->track.process),
    };
    const struct async_event row = {
        .time = event->time,
        .pid = event->is_global ? NO_TASK : event->track.process.number,
        .track = HASH_INTERN(&reader->async_key_index, &reader->async_keys, &key),
        .frame = is_end ? ended_frame(reader) : frame_of(reader),
        .is_end = is_end,
    };
    ARRAY_PUSH(&reader->async, row);
}

static void take_sample(struct reader *reader, const struct event *event)
{
    const struct sample_tree_hit hit = {.time = event->time,
                                        .node = event->stack_frame,
                                        .thread = thread_of(reader, event),
                                        .observations = 1};

    ARRAY_PUSH(&reader->tree.hits, hit);
}

static void take_piece(struct reader *reader, const struct event *event, struct span kind)
{
    const struct piece piece = {
        .content = reader->piece,
        .process = find_process(reader, event->track.process),
        .thread = thread_of(reader, event),
        .order = reader->pieces.count,
        .id = event->id,
        .time = event->time,
        .is_first = span_is(kind, "Profile"),
        .is_whole = span_is(kind, "CpuProfile"),
    };

    ARRAY_PUSH(&reader->pieces, piece);
    reader->piece = (struct cpuprofile){0};
}

static void take_event(struct reader *reader, const struct event *event)
{
    struct profile *profile = reader->import->profile;
    const struct span name = buffer_span(&reader->name);
    const char phase = event->phase;

    if (phase == 'M')
        take_metadata(reader, event, name);
    else if (event->time == ABSENT)
        json_skip_record(reader->json, N_("an event has no usable time"));
    else if (is_call(phase))
        take_call(reader, event);
    else if (phase == 'b' || phase == 'e' || phase == 'S' || phase == 'F')
        take_async(reader, event);
    else if ((phase == 'P' || phase == '\0') && event->stack_frame != ABSENT)
        take_sample(reader, event);
    else if (span_is(name, "CpuProfile") ||
             (phase == 'P' && (span_is(name, "Profile") || span_is(name, "ProfileChunk"))))
        take_piece(reader, event, name);
    else if (phase == '\0')
        json_skip_record(reader->json, N_("an event has no phase"));
    else
        notes_add(&profile->notes, NOTE_SKIPPED_RECORDS,
                  _("%s: instant, counter and flow events have no length"),
                  input_name(reader->import->input));
}

static void parse_events(struct reader *reader)
{
    for (struct json_loop items = json_array(reader->json); json_next(&items);) {
        struct event event = {.track = {{.number = NO_TASK}, {.number = NO_TASK}}};
        struct json_loop members = json_object(reader->json);
        bool is_empty = members.json != NULL; /* `{}` often closes the list */

        event.time = event.length = event.thread_length = event.id = event.stack_frame = ABSENT;
        buffer_clear(&reader->name);
        buffer_clear(&reader->argument_name);
        for (; json_next(&members); is_empty = false)
            parse_member(reader, &event);
        reader->has_events |= event.phase != '\0';
        if (json_whole(reader->json) && !is_empty)
            take_event(reader, &event);
        if (event.has_piece)
            cpuprofile_free(&reader->piece);
    }
}

static void parse_stack_frame(struct reader *reader)
{
    struct json *json = reader->json;
    const int64_t id = string_pool_add(&reader->ids, json_key(json));
    struct span text;

    buffer_clear(&reader->name);
    for (struct json_loop members = json_object(json); json_next(&members);) {
        if (json_key_is(json, "name") && json_string(json, &text))
            read_name(reader, text);
        else if (json_key_is(json, "parent") && json_string(json, &text))
            ARRAY_PUSH(&reader->tree.links, (struct sample_tree_link){id, parse_id(reader)});
    }
    if (json_whole(json))
        ARRAY_PUSH(&reader->tree.nodes,
                   (struct sample_tree_node){.id = id, .frame = frame_of(reader)});
}

static void parse_file(struct reader *reader)
{
    struct json *json = reader->json;
    struct span text;

    if (json_array(json).json) {
        parse_events(reader);
        return;
    }
    for (struct json_loop members = json_object(json); json_next(&members);) {
        if (json_key_is(json, "traceEvents") || json_key_is(json, "samples")) {
            reader->has_events |= json_key_is(json, "traceEvents");
            parse_events(reader);
        } else if (json_key_is(json, "stackFrames")) {
            for (struct json_loop frames = json_object(json); json_next(&frames);)
                parse_stack_frame(reader);
        } else if (json_key_is(json, "systemTraceEvents") && json_string(json, &text)) {
            buffer_add(&reader->kernel_trace, text);
        } else if (json_key_is(json, "tprofMetric") && json_string(json, &text)) {
            reader->metric = profile_string(reader->import->profile, text);
        }
    }
}

/* The end */

static bool same_profile(const struct piece *a, const struct piece *b)
{
    return a->process == b->process && a->id == b->id && !a->is_whole && !b->is_whole &&
           !b->is_first;
}

static int compare_pieces(const void *left, const void *right, void *context)
{
    const struct piece *a = left, *b = right;

    (void)context;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    if (a->id != b->id)
        return COMPARE(a->id, b->id);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

/* The thread that was sampled sends the first piece, and V8's own thread the others. */
static bool add_v8_profiles(struct reader *reader, const char *elapsed)
{
    struct piece *pieces = reader->pieces.items;

    ARRAY_SORT(&reader->pieces, compare_pieces, NULL);
    for (uint32_t next = 0; next < reader->pieces.count;) {
        struct piece *first = &pieces[next++];
        for (; next < reader->pieces.count && same_profile(first, &pieces[next]); next++)
            cpuprofile_append(&first->content, &pieces[next].content);
        if (first->content.start == 0)
            first->content.start = first->time;
        if (!cpuprofile_finish(&first->content, reader->import, first->thread, elapsed))
            return false;
    }
    return true;
}

/* Beside calls or samples, the kernel's trace would count the same threads' time again. */
static bool add_kernel_trace(struct reader *reader)
{
    struct import inner = *reader->import;
    const char *name = input_name(inner.input);

    if (reader->kernel_trace.length == 0)
        return true;
    if (inner.profile->metrics.count > 0) {
        notes_add(&inner.profile->notes, NOTE_SKIPPED_RECORDS,
                  _("%s: systemTraceEvents is left out, as the trace has calls of its own"), name);
        return true;
    }
    inner.input = input_new(-1, buffer_span(&reader->kernel_trace), name, inner.options,
                            &inner.profile->notes);
    const bool usable = ftrace_read(&inner);
    input_free(inner.input);
    return usable;
}

/* The calls of an export last as long as they weigh in its metric, which need not be wall. */
static void name_metric(const struct reader *reader)
{
    struct profile *profile = reader->import->profile;

    if (reader->metric == EMPTY_STRING || profile->metrics.count != 1 ||
        reader->metric == profile->metrics.items[0].name)
        return;
    profile_store_weights(profile);
    profile->metrics.items[0].name = reader->metric;
    profile->metrics.items[0].measures = MEASURES_NONE;
}

static bool finish(struct reader *reader)
{
    struct profile *profile = reader->import->profile;
    const char *elapsed = reader->has_calls ? METRIC_SAMPLED : METRIC_WALL;

    name_processes(reader);
    if ((reader->has_calls && !timeline_finish(reader->timeline)) ||
        !sample_tree_finish(&reader->tree, reader->import, elapsed) ||
        !add_v8_profiles(reader, elapsed))
        return false;
    if (reader->has_calls && profile_find_metric(profile, METRIC_CPU) != NO_INDEX)
        notes_add(&profile->notes, NOTE_REMARK,
                  _("the trace has samples in the metric cpu, and calls in the metric wall"));
    name_metric(reader);
    return add_kernel_trace(reader) &&
           async_slices_finish(&reader->async, reader->import, UNIT_NANOSECONDS);
}

static void free_reader(struct reader *reader)
{
    for (uint32_t i = 0; i < reader->pieces.count; i++)
        cpuprofile_free(&reader->pieces.items[i].content);
    ARRAY_FREE(&reader->pieces);
    ARRAY_FREE(&reader->async);
    ARRAY_FREE(&reader->async_keys);
    hash_free(&reader->async_key_index);
    sample_tree_free(&reader->tree);
    text_index_free(&reader->slice_names);
    buffer_free(&reader->name);
    buffer_free(&reader->argument_name);
    buffer_free(&reader->kernel_trace);
    string_pool_free(&reader->ids);
    ARRAY_FREE(&reader->name_of_process);
    hash_free(&reader->process_index);
    ARRAY_FREE(&reader->processes);
    ARRAY_FREE(&reader->thread_of_track);
    hash_free(&reader->track_index);
    ARRAY_FREE(&reader->tracks);
    timeline_free(reader->timeline);
}

static bool read_file(struct import *import)
{
    struct reader reader = {.import = import,
                            .timeline = timeline_new(import, UNIT_NANOSECONDS),
                            .source_start = ABSENT};

    string_pool_init(&reader.ids);
    reader.json = json_open(import);
    parse_file(&reader);
    const bool is_trace = reader.has_events || reader.kernel_trace.length > 0 ||
                          reader.tree.hits.count > 0 || !json_whole(reader.json);
    const bool usable =
        json_close(reader.json) && (is_trace ? finish(&reader) : reader_decline(import));
    free_reader(&reader);
    return usable;
}

/* The events may lie beyond the head, so any other JSON is tried too. */
static enum likeness detect(struct span head)
{
    if (json_has_key(head, "traceEvents") || json_has_key(head, "stackFrames") ||
        json_has_key(head, "systemTraceEvents"))
        return LIKENESS_CERTAIN;
    if (!json_begins(head))
        return LIKENESS_NONE;
    return span_find(head, "\"ph\"") ? LIKENESS_STRONG : LIKENESS_WEAK;
}

const struct format trace_event_format = {
    .name = "trace-event",
    .description = N_("Trace Event JSON: Chrome, clang -ftime-trace, VizTracer"),
    .detect = detect,
    .read = read_file,
};
