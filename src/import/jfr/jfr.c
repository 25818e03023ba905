/* Java flight recordings, of the JDK or async-profiler. Each kind of event with a stack is a
 * metric. */
#include "base/i18n.h"
#include "base/units.h"
#include "import/build/symbol.h"
#include "import/io/reader.h"
#include "import/jfr/jfr_chunk.h"

#include <inttypes.h>
#include <sys/param.h>

enum { LARGEST_CHUNK = 1 << 30 };

static const struct event_kind {
    const char *type, *metric, *unit;
    const char *weight; /* the field; without one an event weighs 1, and a duration is in ticks */
    const char *object; /* the field with the class of what it waited for */
    enum lock_kind lock;
} kinds[] = {
    /* clang-format off */
    {"jdk.ExecutionSample", "samples", UNIT_COUNT, .weight = NULL},
    {"jdk.CPUTimeSample", METRIC_CPU, UNIT_NANOSECONDS, .weight = "samplingPeriod"},
    {"profiler.WallClockSample", "wall_samples", UNIT_COUNT, .weight = "samples"},
    {"jdk.ObjectAllocationSample", "allocated", UNIT_BYTES, .weight = "weight"},
    {"jdk.ObjectAllocationInNewTLAB", "allocated_tlab", UNIT_BYTES, .weight = "tlabSize"},
    {"jdk.ObjectAllocationOutsideTLAB", "allocated_tlab", UNIT_BYTES, .weight = "allocationSize"},
    {"profiler.Malloc", "malloc", UNIT_BYTES, .weight = "size"},
    {"jdk.JavaMonitorEnter", "monitor", UNIT_NANOSECONDS, "duration", "monitorClass", LOCK_MUTEX},
    {"jdk.JavaMonitorWait", "monitor_wait", UNIT_NANOSECONDS, "duration", "monitorClass", LOCK_CONDITION},
    {"jdk.ThreadPark", "park", UNIT_NANOSECONDS, "duration", "parkedClass", LOCK_FUTEX},
    {"jdk.ThreadSleep", "sleep", UNIT_NANOSECONDS, .weight = "duration"},
    {"jdk.SocketRead", "socket", UNIT_NANOSECONDS, .weight = "duration"},
    {"jdk.SocketWrite", "socket", UNIT_NANOSECONDS, .weight = "duration"},
    {"jdk.FileRead", "file", UNIT_NANOSECONDS, .weight = "duration"},
    {"jdk.FileWrite", "file", UNIT_NANOSECONDS, .weight = "duration"},
    {"jdk.FileForce", "file", UNIT_NANOSECONDS, .weight = "duration"},
    {"jdk.NativeMethodSample", "native_samples", UNIT_COUNT, .weight = NULL},
    /* clang-format on */
};

/* A frame of the stack that is being read. */
struct pending_frame {
    struct jfr_value value;
    uint64_t hash, method_hash; /* of its bytes, and of its method's key */
    frame_id frame;
};

struct reader {
    struct import *import;
    struct jfr_chunk chunk;
    /* By a value's offset in the chunk, what it has become. */
    struct map stacks, threads;
    /* Within this chunk: each frame, and one for each method. */
    struct text_index frame_of_bytes, frame_of_method;
    ARRAY(struct pending_frame) pending;
    struct index_list frames;
    struct buffer text, signature;
    int64_t pid;      /* zero before the first chunk */
    size_t best_kind; /* the first in the table that the file has gives the default metric */
    uint32_t deepest;
};

static uint32_t *slot_of(struct reader *reader, struct map *map, struct jfr_value value)
{
    return map_slot(map, (uint64_t)(value.bytes.data - reader->chunk.bytes.data));
}

static struct span text_of(struct reader *reader, struct buffer *out, struct jfr_value value,
                           const char *field)
{
    buffer_clear(out);
    jfr_chunk_add_text(&reader->chunk, jfr_chunk_field(&reader->chunk, value, field), out);
    return buffer_span(out);
}

/* Leaves "java.lang.Object" in reader->text. */
static struct span name_class(struct reader *reader, struct jfr_value type)
{
    text_of(reader, &reader->text, type, "name");
    for (size_t i = 0; i < reader->text.length; i++)
        if (reader->text.data[i] == '/')
            reader->text.data[i] = '.';
    return buffer_span(&reader->text);
}

/* Appends "(String, int[])" for "(Ljava/lang/String;[I)V", as the JDK's tools do. */
static void add_parameters(struct buffer *out, struct span descriptor)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const types[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    struct span name;

    buffer_add_byte(out, '(');
    span_take_prefix(&descriptor, "(");
    for (bool first = true;; first = false) {
        size_t dimensions = 0;
        while (span_take_prefix(&descriptor, "["))
            dimensions++;

        const char *letter =
            descriptor.length ? memchr(letters, descriptor.data[0], COUNT_OF(types)) : NULL;
        if (letter) {
            name = span_of(types[letter - letters]);
            descriptor = span_skip(descriptor, 1);
        } else if (!span_take_prefix(&descriptor, "L") ||
                   !span_take_until(&descriptor, ';', &name)) {
            break;
        }
        buffer_printf(out, "%s%.*s", first ? "" : ", ", SPAN_ARGS(span_basename(name)));
        for (; dimensions > 0; dimensions--)
            buffer_add_text(out, "[]");
    }
    buffer_add_byte(out, ')');
}

/* async-profiler gives a native function the descriptor "()L;", and its library as the class. */
static struct frame_info name_method(struct reader *reader, struct jfr_value method)
{
    struct profile *profile = reader->import->profile;
    const struct jfr_value type = jfr_chunk_field(&reader->chunk, method, "type");
    const struct span descriptor = text_of(reader, &reader->signature, method, "descriptor");
    const bool is_java = span_starts_with(descriptor, "(") && !span_is(descriptor, "()L;");
    struct frame_info info = {0};

    if (is_java) {
        name_class(reader, type);
        buffer_add_byte(&reader->text, '.');
    } else {
        info.module = profile_module_named(profile, text_of(reader, &reader->text, type, "name"));
        buffer_clear(&reader->text);
    }
    jfr_chunk_add_text(&reader->chunk, jfr_chunk_field(&reader->chunk, method, "name"),
                       &reader->text);
    if (is_java)
        add_parameters(&reader->text, descriptor);
    info.name = profile_span(profile, profile_string(profile, buffer_span(&reader->text)));
    return info;
}

static enum frame_kind kind_of(struct span description)
{
    if (span_is(description, "Interpreted"))
        return FRAME_SCRIPT;
    if (span_is(description, "Inlined"))
        return FRAME_INLINED;
    if (span_is(description, "Kernel"))
        return FRAME_KERNEL;
    return span_ends_with(description, "compiled") ? FRAME_JIT : FRAME_USER;
}

/* Whether the frame's function is the same in this other kind, as a method's is. */
static bool is_of_java(const struct profile *profile, frame_id frame, enum frame_kind kind)
{
    const struct frame *row = &profile->frames.items[frame];

    return row->module == NO_MODULE && frame_kind_realm(row->kind) == frame_kind_realm(kind);
}

/* Zero for a frame that holds its method itself. */
static uint64_t hash_method(struct reader *reader, struct jfr_value frame)
{
    uint64_t key;

    return jfr_chunk_key(&reader->chunk, frame, "method", &key)
               ? text_index_hash((struct span){(const char *)&key, sizeof key}, frame.type)
               : 0;
}

/* A method is named once, and then only copied to its other lines and kinds. */
static frame_id make_frame(struct reader *reader, const struct pending_frame *pending)
{
    struct profile *profile = reader->import->profile;
    const int64_t number = jfr_chunk_number(&reader->chunk, pending->value, "lineNumber");
    const uint32_t line = number > 0 ? (uint32_t)number : 0;
    const enum frame_kind kind = kind_of(text_of(reader, &reader->text, pending->value, "type"));
    frame_id frame = text_index_get(&reader->frame_of_method, pending->method_hash);

    if (frame != NO_INDEX &&
        (profile->frames.items[frame].kind == kind || is_of_java(profile, frame, kind)))
        return profile_frame_at_line(profile, frame, line, kind);

    struct frame_info info =
        name_method(reader, jfr_chunk_field(&reader->chunk, pending->value, "method"));
    const bool is_first = frame == NO_INDEX;
    info.line = line;
    info.kind = kind;
    frame = symbol_frame(profile, info);
    /* A name with a spelling may have its own line in it. */
    if (is_first && pending->method_hash != 0 &&
        profile->frames.items[frame].spelling == EMPTY_STRING)
        text_index_add(&reader->frame_of_method, pending->method_hash, frame);
    return frame;
}

/* A new frame waits for memory several times, so those of a stack take each step together. */
static void find_frames(struct reader *reader)
{
    const struct profile *profile = reader->import->profile;
    struct pending_frame *const first = reader->pending.items, *const end =
                                                                   first + reader->pending.count;

    for (struct pending_frame *at = first; at < end; at++) {
        at->frame = text_index_get(&reader->frame_of_bytes, at->hash);
        if (at->frame != NO_INDEX)
            continue;
        at->method_hash = hash_method(reader, at->value);
        text_index_prefetch(&reader->frame_of_method, at->method_hash);
    }
    for (int step = 0; step < 2; step++) {
        for (const struct pending_frame *at = first; at < end; at++) {
            const frame_id like = at->frame == NO_INDEX
                                      ? text_index_get(&reader->frame_of_method, at->method_hash)
                                      : NO_INDEX;
            if (like != NO_INDEX && step == 0)
                memory_prefetch(&profile->frames.items[like]);
            else if (like != NO_INDEX)
                memory_prefetch(&profile->functions.items[profile->frames.items[like].definition]);
        }
    }
    for (struct pending_frame *at = first; at < end; at++) {
        if (at->frame == NO_INDEX) /* it may be in the stack twice */
            at->frame = text_index_get(&reader->frame_of_bytes, at->hash);
        if (at->frame == NO_INDEX)
            at->frame = text_index_add(&reader->frame_of_bytes, at->hash, make_frame(reader, at));
        ARRAY_PUSH(&reader->frames, at->frame);
    }
}

/* All are hashed before any is looked up, so that their slots come from memory together. */
static void list_frames(struct reader *reader, struct jfr_value trace)
{
    struct jfr_value frame;

    reader->pending.count = 0;
    for (uint64_t count = jfr_chunk_array(&reader->chunk, trace, "frames", &frame);
         count > 0 && reader->pending.count <= LIMIT_STACK_DEPTH; count--) {
        const struct jfr_value current = frame;
        if (!jfr_chunk_skip(&reader->chunk, &frame))
            break;

        const uint64_t hash =
            text_index_hash(span_between(current.bytes.data, frame.bytes.data), current.type);
        text_index_prefetch(&reader->frame_of_bytes, hash);
        ARRAY_PUSH(&reader->pending, (struct pending_frame){current, .hash = hash});
    }
    if (reader->pending.count > 0)
        find_frames(reader);
}

static stack_id make_stack(struct reader *reader, struct jfr_value trace)
{
    struct profile *profile = reader->import->profile;
    struct jfr_chunk *chunk = &reader->chunk;
    struct index_list *frames = &reader->frames;
    stack_id stack = EMPTY_STACK;

    list_frames(reader, trace);
    reader->deepest = MAX(reader->deepest, frames->count);
    if (jfr_chunk_number(chunk, trace, "truncated"))
        stack = profile_call(profile, stack, span_of(NAME_TRUNCATED), FRAME_USER);
    while (frames->count > 0)
        stack = profile_stack(profile, stack, frames->items[--frames->count]);
    return stack;
}

static stack_id stack_of(struct reader *reader, struct jfr_value trace)
{
    if (trace.bytes.length == 0)
        return EMPTY_STACK;

    stack_id *stack = slot_of(reader, &reader->stacks, trace);
    if (*stack == NO_INDEX)
        *stack = make_stack(reader, trace);
    return *stack;
}

/* A virtual thread has no tid of the system's, and often no name. */
static thread_id thread_of(struct reader *reader, struct jfr_value value)
{
    struct profile *profile = reader->import->profile;

    if (value.bytes.length == 0)
        return NO_THREAD;

    thread_id *id = slot_of(reader, &reader->threads, value);
    if (*id == NO_INDEX) {
        const int64_t tid = jfr_chunk_number(&reader->chunk, value, "osThreadId");
        struct span name = text_of(reader, &reader->text, value, "javaName");
        if (name.length == 0)
            name = jfr_chunk_number(&reader->chunk, value, "virtual")
                       ? span_of("[virtual threads]")
                       : text_of(reader, &reader->text, value, "osName");
        *id = profile_thread(profile, &(struct thread){.pid = reader->pid,
                                                       .tid = tid > 0 ? tid : NO_TASK,
                                                       .name = profile_string(profile, name)});
    }
    return *id;
}

static context_id context_of(struct reader *reader, const struct event_kind *kind,
                             struct jfr_value event)
{
    struct profile *profile = reader->import->profile;
    struct jfr_chunk *chunk = &reader->chunk;
    const struct jfr_value type = jfr_chunk_field(chunk, event, kind->object);
    const struct lock lock = {.address = (uint64_t)jfr_chunk_number(chunk, event, "address"),
                              .pid = reader->pid,
                              .kind = kind->lock,
                              .name = profile_string(profile, name_class(reader, type))};
    struct context context = {
        .holder = thread_of(reader, jfr_chunk_field(chunk, event, "previousOwner"))};

    if (lock.name != EMPTY_STRING)
        context.lock = locks_intern(&profile->locks, &lock);
    return profile_context(profile, &context);
}

static int64_t nanoseconds(const struct jfr_chunk *chunk, int64_t ticks)
{
    return units_scale(MAX(ticks, 0), NS_PER_SECOND, chunk->ticks_hz);
}

/* Since the epoch. An event that was under way when its chunk began is earlier than that. */
static int64_t time_of(const struct jfr_chunk *chunk, int64_t ticks)
{
    int64_t since, time;

    return __builtin_sub_overflow(ticks, chunk->start_ticks, &since) ||
                   __builtin_add_overflow(
                       chunk->start, units_scale(since, NS_PER_SECOND, chunk->ticks_hz), &time) ||
                   time < 0
               ? NO_TIME
               : time;
}

static void add_event(struct reader *reader, const struct event_kind *kind, struct jfr_value event)
{
    struct profile *profile = reader->import->profile;
    struct jfr_chunk *chunk = &reader->chunk;
    const metric_id metric = profile_metric(profile, span_of(kind->metric), span_of(kind->unit));
    const struct jfr_value sampled = jfr_chunk_field(chunk, event, "sampledThread");
    const bool is_time = kind->weight && strcmp(kind->unit, UNIT_NANOSECONDS) == 0;
    const int64_t amount = kind->weight ? jfr_chunk_number(chunk, event, kind->weight) : 1;
    const int64_t weight = is_time ? nanoseconds(chunk, amount) : MAX(amount, 0);
    const struct sample sample = {
        .start = time_of(chunk, jfr_chunk_number(chunk, event, "startTime")),
        .length = is_time && strcmp(kind->weight, "duration") == 0 ? weight : 0,
        .stack = stack_of(reader, jfr_chunk_field(chunk, event, "stackTrace")),
        .thread = thread_of(
            reader, sampled.bytes.length ? sampled : jfr_chunk_field(chunk, event, "eventThread")),
        .context = kind->object ? context_of(reader, kind, event) : NO_CONTEXT,
        .observations = 1,
    };

    profile_add_weight(profile, profile_add_sample(profile, &sample), metric, weight);
    if ((size_t)(kind - kinds) < reader->best_kind) {
        reader->best_kind = (size_t)(kind - kinds);
        profile->default_metric = metric;
    }
}

static bool is_of_type(const struct jfr_chunk *chunk, uint32_t type, const char *name)
{
    return span_is(chunk->names.strings.items[chunk->types.items[type].name], name);
}

/* The JVM counts the samples that it loses, but of other events only the bytes. */
static void note_loss(struct reader *reader, struct jfr_value event)
{
    struct notes *notes = &reader->import->profile->notes;

    if (is_of_type(&reader->chunk, event.type, "jdk.CPUTimeSamplesLost")) {
        const int64_t lost = jfr_chunk_number(&reader->chunk, event, "lostSamples");
        notes_count(notes, NOTE_LOST_SAMPLES, (uint64_t)MAX(lost, 0));
    } else if (is_of_type(&reader->chunk, event.type, "jdk.DataLoss")) {
        notes_add(notes, NOTE_LOST_EVENTS, _("%s: the JVM's buffer overflowed"),
                  input_name(reader->import->input));
    }
}

static void add_events(struct reader *reader)
{
    struct jfr_chunk *chunk = &reader->chunk;
    const struct event_kind **kind_of_type = memory_zeroed(chunk->types.count, sizeof(void *));
    struct span rest = span_skip(chunk->bytes, JFR_HEADER_BYTES);
    struct jfr_value event;

    for (uint32_t type = 0; type < chunk->types.count; type++)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (is_of_type(chunk, type, kinds[i].type))
                kind_of_type[type] = &kinds[i];
    /* Threads must have the same pid in every chunk, so only the first is asked for it. */
    while (reader->pid == 0 && jfr_chunk_take_event(chunk, &rest, &event))
        if (is_of_type(chunk, event.type, "jdk.JVMInformation"))
            reader->pid = jfr_chunk_number(chunk, event, "pid");
    reader->pid = reader->pid > 0 ? reader->pid : NO_TASK;
    for (rest = span_skip(chunk->bytes, JFR_HEADER_BYTES);
         jfr_chunk_take_event(chunk, &rest, &event);)
        if (kind_of_type[event.type])
            add_event(reader, kind_of_type[event.type], event);
        else
            note_loss(reader, event);
    free((void *)kind_of_type);
}

static bool read_chunk(struct reader *reader, uint64_t size)
{
    struct import *import = reader->import;
    struct notes *notes = &import->profile->notes;
    const char *name = input_name(import->input);
    const uint64_t offset = input_offset(import->input);
    const struct span bytes = span_head(input_peek(import->input, size), size);
    const bool has_types = jfr_chunk_open(&reader->chunk, bytes);

    if (has_types)
        add_events(reader);
    if (bytes.length < size)
        notes_add(notes, NOTE_CUT_SHORT,
                  _("%s: the file ends within the record at offset %" PRIu64), name, offset);
    else if (!has_types || reader->chunk.is_damaged)
        notes_add(notes, NOTE_SKIPPED_RECORDS, _("%s: the record at offset %" PRIu64 " is damaged"),
                  name, offset);

    const bool in_bounds = reader->chunk.steps_left > 0 || bytes.length == 0;
    jfr_chunk_close(&reader->chunk);
    map_free(&reader->stacks);
    map_free(&reader->threads);
    text_index_free(&reader->frame_of_method);
    text_index_free(&reader->frame_of_bytes);
    input_consume(import->input, bytes.length);
    if (!in_bounds)
        return FAIL(
            import->error,
            _("%s: the chunk at offset %" PRIu64 " refers to more than the limit for its size"),
            name, offset);
    return reader_check_depth(import, reader->deepest);
}

static bool read_chunks(struct reader *reader)
{
    struct import *import = reader->import;
    const char *name = input_name(import->input);

    for (struct span header; (header = input_peek(import->input, JFR_HEADER_BYTES)).length > 0;) {
        const uint64_t size = jfr_chunk_size(header), offset = input_offset(import->input);

        if (size == 0 && offset == 0)
            return FAIL(import->error, _("%s is no whole flight recording of JDK 8u262 or later"),
                        name);
        if (size == 0) {
            notes_add(&import->profile->notes, NOTE_CUT_SHORT,
                      _("%s: the file ends within the record at offset %" PRIu64), name, offset);
            break;
        }
        if (size > LARGEST_CHUNK)
            return FAIL(
                import->error,
                _("%s: the record at offset %" PRIu64 " is longer than the limit of %d MiB"), name,
                offset, LARGEST_CHUNK >> 20);
        if (!read_chunk(reader, size))
            return false;
    }
    return true;
}

static bool read_jfr(struct import *import)
{
    struct reader reader = {.import = import, .best_kind = COUNT_OF(kinds)};
    const bool sound = read_chunks(&reader);

    ARRAY_FREE(&reader.pending);
    ARRAY_FREE(&reader.frames);
    buffer_free(&reader.text);
    buffer_free(&reader.signature);
    return sound;
}

static enum likeness detect_jfr(struct span head)
{
    return head.length > 4 && memcmp(head.data, "FLR", 4) == 0 ? LIKENESS_CERTAIN : LIKENESS_NONE;
}

const struct format jfr_format = {
    .name = "jfr",
    .description = N_("Java flight recordings, of the JDK or async-profiler"),
    .detect = detect_jfr,
    .read = read_jfr,
};
