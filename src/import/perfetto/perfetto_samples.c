#include "import/perfetto/perfetto_samples.h"

#include "base/i18n.h"
#include "import/build/symbol.h"
#include "import/build/weights.h"

#include <inttypes.h>
#include <limits.h>

enum {
    INTERNED_FUNCTION_NAME = 5,
    INTERNED_FRAME = 6,
    INTERNED_CALLSTACK = 7,
    INTERNED_PATH_PART = 17,
    INTERNED_SOURCE_PATH = 18,
    INTERNED_MAPPING = 19,
};
enum { ENTRY_ID = 1, ENTRY_TEXT = 2, MAPPING_PATH_PART = 7, CALLSTACK_FRAME = 2 };
enum { FRAME_NAME = 2, FRAME_MAPPING, FRAME_ADDRESS, FRAME_SOURCE_PATH, FRAME_LINE };
enum {
    SAMPLE_PID = 2,
    SAMPLE_TID = 3,
    SAMPLE_CALLSTACK = 4,
    SAMPLE_LOST = 17,
    SAMPLE_SKIPPED = 18,
    SAMPLE_PRODUCER_EVENT = 19,
};
enum { MODULE_PATH = 1, MODULE_ADDRESS = 3, ADDRESS_VALUE = 1, ADDRESS_LINE = 2 };
enum { LINE_FUNCTION = 1, LINE_FILE, LINE_NUMBER };

static string_id string_of(const struct map *strings, uint64_t id)
{
    const string_id string = map_get(strings, id);

    return string == NO_INDEX ? EMPTY_STRING : string;
}

static string_id read_path(struct perfetto *trace, const struct perfetto_callstacks *interned,
                           struct span mapping)
{
    struct profile *profile = trace->sched.profile;
    struct protobuf_reader reader = protobuf_reader(mapping);
    struct buffer path = {0};

    for (struct protobuf_field field; perfetto_next(trace, &reader, &field);)
        for (uint64_t id; field.number == MAPPING_PATH_PART && path.length < PATH_MAX &&
                          protobuf_next_repeated(&reader, &field, &id);)
            buffer_printf(&path, "/%s",
                          profile_text(profile, string_of(&interned->path_parts, id)));

    /* "[vdso]" is no path. */
    const struct span text = buffer_span(&path);
    const string_id id = profile_string(profile, span_skip(text, span_starts_with(text, "/[")));
    buffer_free(&path);
    return id;
}

static uint32_t read_frame(struct perfetto *trace, const struct perfetto_callstacks *interned,
                           const struct perfetto_fields *fields)
{
    const struct perfetto_frame frame = {
        .address = perfetto_number(fields, FRAME_ADDRESS),
        .path = string_of(&interned->mappings, perfetto_number(fields, FRAME_MAPPING)),
        .name = string_of(&interned->function_names, perfetto_number(fields, FRAME_NAME)),
        .file = string_of(&interned->source_paths, perfetto_number(fields, FRAME_SOURCE_PATH)),
        .line = (uint32_t)perfetto_number(fields, FRAME_LINE),
    };

    ARRAY_PUSH(&trace->samples.frames, frame);
    return trace->samples.frames.count - 1;
}

static uint32_t read_callstack(struct perfetto *trace, const struct perfetto_callstacks *interned,
                               struct span message)
{
    struct protobuf_reader reader = protobuf_reader(message);
    uint32_t node = TRIE_ROOT;

    for (struct protobuf_field field; perfetto_next(trace, &reader, &field);)
        for (uint64_t id;
             field.number == CALLSTACK_FRAME && protobuf_next_repeated(&reader, &field, &id);)
            node = trie_child(&trace->samples.callstacks, node, map_get(&interned->frames, id));
    return node;
}

/* Entries refer to those of the kinds before them here, in whatever order they were written. */
void perfetto_intern_callstacks(struct perfetto *trace, struct perfetto_callstacks *interned,
                                struct span message)
{
    const struct {
        uint32_t number;
        struct map *table;
    } kinds[] = {
        {INTERNED_FUNCTION_NAME, &interned->function_names},
        {INTERNED_PATH_PART, &interned->path_parts},
        {INTERNED_SOURCE_PATH, &interned->source_paths},
        {INTERNED_MAPPING, &interned->mappings},
        {INTERNED_FRAME, &interned->frames},
        {INTERNED_CALLSTACK, &interned->callstacks},
    };
    struct perfetto_fields entry;

    for (size_t kind = 0; message.length > 0 && kind < COUNT_OF(kinds); kind++) {
        struct protobuf_reader reader = protobuf_reader(message);
        for (struct protobuf_field field; perfetto_next(trace, &reader, &field);) {
            if (field.number != kinds[kind].number)
                continue;
            perfetto_fields(trace, field.bytes, &entry);

            uint32_t row;
            if (field.number == INTERNED_MAPPING)
                row = read_path(trace, interned, field.bytes);
            else if (field.number == INTERNED_FRAME)
                row = read_frame(trace, interned, &entry);
            else if (field.number == INTERNED_CALLSTACK)
                row = read_callstack(trace, interned, field.bytes);
            else
                row = profile_string(trace->sched.profile, perfetto_bytes(&entry, ENTRY_TEXT));
            *map_slot(kinds[kind].table, perfetto_number(&entry, ENTRY_ID)) = row;
        }
    }
}

void perfetto_forget_callstacks(struct perfetto_callstacks *interned)
{
    map_free(&interned->function_names);
    map_free(&interned->path_parts);
    map_free(&interned->source_paths);
    map_free(&interned->mappings);
    map_free(&interned->frames);
    map_free(&interned->callstacks);
}

void perfetto_read_sample(struct perfetto *trace, const struct perfetto_packet *packet,
                          struct span message)
{
    struct notes *notes = &trace->sched.profile->notes;
    struct perfetto_fields fields;

    perfetto_fields(trace, message, &fields);
    if (perfetto_has(&fields, SAMPLE_LOST) || perfetto_has(&fields, SAMPLE_SKIPPED)) {
        notes_count(notes, NOTE_LOST_SAMPLES,
                    perfetto_has(&fields, SAMPLE_LOST) ? perfetto_number(&fields, SAMPLE_LOST) : 1);
        return;
    }
    if (perfetto_has(&fields, SAMPLE_PRODUCER_EVENT) || trace->damaged)
        return;

    const struct perfetto_sample sample = {
        .time = packet->time,
        .task = sched_log_find_in_process(&trace->sched, perfetto_task(&fields, SAMPLE_PID),
                                          perfetto_task(&fields, SAMPLE_TID)),
        .callstack = perfetto_has(&fields, SAMPLE_CALLSTACK)
                         ? map_get(&packet->sequence->callstacks.callstacks,
                                   perfetto_number(&fields, SAMPLE_CALLSTACK))
                         : TRIE_ROOT,
        .timebase = packet->sequence->timebase,
    };
    if (sample.callstack == NO_INDEX)
        notes_add(notes, NOTE_SKIPPED_RECORDS, _("%s: a sample is of a stack that the trace lacks"),
                  input_name(trace->import->input));
    else
        ARRAY_PUSH(&trace->samples.rows, sample);
}

static struct perfetto_symbol *symbol_at(struct perfetto_samples *samples, string_id path,
                                         uint64_t address)
{
    const struct perfetto_frame key = {.address = address, .path = path};
    const uint32_t row = HASH_INTERN(&samples->address_index, &samples->addresses, &key);

    ARRAY_EXTEND(&samples->symbols, samples->addresses.count);
    return &samples->symbols.items[row];
}

static void read_address(struct perfetto *trace, string_id path, struct span message)
{
    struct perfetto_samples *samples = &trace->samples;
    struct profile *profile = trace->sched.profile;
    struct protobuf_reader reader = protobuf_reader(message);
    const uint32_t first = samples->lines.count;
    struct perfetto_fields fields;
    uint64_t address = 0;

    for (struct protobuf_field field; perfetto_next(trace, &reader, &field);) {
        if (field.number == ADDRESS_VALUE)
            address = field.value;
        if (field.number != ADDRESS_LINE || samples->lines.count - first == LIMIT_INLINED_CALLS)
            continue;
        perfetto_fields(trace, field.bytes, &fields);
        const struct perfetto_frame line = {
            .path = path,
            .name = profile_string(profile, perfetto_bytes(&fields, LINE_FUNCTION)),
            .file = profile_string(profile, perfetto_bytes(&fields, LINE_FILE)),
            .line = (uint32_t)perfetto_number(&fields, LINE_NUMBER),
        };
        ARRAY_PUSH(&samples->lines, line);
    }
    *symbol_at(samples, path, address) =
        (struct perfetto_symbol){first, samples->lines.count - first};
}

void perfetto_read_symbols(struct perfetto *trace, const struct perfetto_packet *packet,
                           struct span message)
{
    const string_id path =
        profile_string(trace->sched.profile, perfetto_first(message, MODULE_PATH));
    struct protobuf_reader reader = protobuf_reader(message);

    (void)packet;
    for (struct protobuf_field field; perfetto_next(trace, &reader, &field);)
        if (field.number == MODULE_ADDRESS)
            read_address(trace, path, field.bytes);
}

static stack_id add_frame(struct profile *profile, stack_id caller,
                          const struct perfetto_frame *frame, bool inlined)
{
    const struct span path = profile_span(profile, frame->path);
    const struct frame_info info = {
        .name = profile_span(profile, frame->name),
        .kind = inlined                    ? FRAME_INLINED
                : span_is(path, "/kernel") ? FRAME_KERNEL
                                           : FRAME_USER,
        .module = profile_module_named(profile, path),
        .file = frame->file,
        .line = frame->line,
    };

    return profile_stack(profile, caller, symbol_frame(profile, info));
}

/* The profile's stack for each callstack; NULL past the limit of depth. */
static stack_id *name_callstacks(struct perfetto *trace)
{
    struct perfetto_samples *samples = &trace->samples;
    const uint32_t count = samples->callstacks.nodes.count;
    stack_id *stacks = memory_zeroed(count, sizeof *stacks);
    uint32_t *depths = memory_zeroed(count, sizeof *depths);
    bool within_limits = true;

    for (uint32_t id = 1; id < count && within_limits; id++) {
        const struct trie_node *node = &samples->callstacks.nodes.items[id];
        const struct perfetto_frame frame =
            node->key == NO_INDEX ? (struct perfetto_frame){0} : samples->frames.items[node->key];
        const struct perfetto_symbol symbol = *symbol_at(samples, frame.path, frame.address);

        stacks[id] = stacks[node->parent];
        for (uint32_t i = symbol.count; i-- > 0;)
            stacks[id] = add_frame(trace->sched.profile, stacks[id],
                                   &samples->lines.items[symbol.first + i], i + 1 < symbol.count);
        if (symbol.count == 0)
            stacks[id] = add_frame(trace->sched.profile, stacks[id], &frame, false);
        depths[id] = depths[node->parent] + (symbol.count ? symbol.count : 1);
        within_limits = reader_check_depth(trace->import, depths[id]);
    }
    free(depths);
    if (!within_limits)
        free(stacks);
    return within_limits ? stacks : NULL;
}

/* Samples that were taken on different counters do not add up. */
static metric_id metric_of(struct profile *profile, struct map *metrics, string_id timebase)
{
    metric_id *metric = map_slot(metrics, timebase);

    if (*metric == NO_INDEX) {
        const uint32_t number = metrics->entries.count;
        char *name =
            number == 1 ? memory_string("samples") : memory_format("samples #%" PRIu32, number);
        *metric = profile_metric(profile, span_of(name), span_of(UNIT_COUNT));
        free(name);
    }
    return *metric;
}

bool perfetto_add_samples(struct perfetto *trace)
{
    struct profile *profile = trace->sched.profile;
    struct weights_counts counts = {0};
    struct map metrics = {0};

    if (trace->samples.rows.count == 0)
        return true;
    if (profile->samples.count > 0)
        notes_add(
            &profile->notes, NOTE_REMARK, "%s",
            _("the trace has call stacks in the metric samples, and time in the metric wall"));

    stack_id *stacks = name_callstacks(trace);
    if (!stacks)
        return false;
    for (uint32_t i = 0; i < trace->samples.rows.count; i++) {
        const struct perfetto_sample *row = &trace->samples.rows.items[i];
        struct sched_task *task = &trace->sched.rows.items[row->task];
        const metric_id metric = metric_of(profile, &metrics, row->timebase);

        if (metric == NO_INDEX) {
            notes_count(&profile->notes, NOTE_SKIPPED_RECORDS, 1);
            continue;
        }
        if (task->thread == NO_THREAD)
            task->thread = sched_log_thread(&trace->sched, row->task, task->seen_name);
        const struct sample sample = {.start = row->time,
                                      .stack = stacks[row->callstack],
                                      .thread = task->thread,
                                      .observations = 1};
        profile_add_weight(profile, profile_add_sample(profile, &sample), metric, 1);
        weights_count_sample(&counts, profile, metric);
    }
    map_free(&metrics);
    free(stacks);
    return true;
}

void perfetto_free_samples(struct perfetto_samples *samples)
{
    ARRAY_FREE(&samples->frames);
    ARRAY_FREE(&samples->lines);
    ARRAY_FREE(&samples->symbols);
    ARRAY_FREE(&samples->addresses);
    hash_free(&samples->address_index);
    trie_free(&samples->callstacks);
    ARRAY_FREE(&samples->rows);
}
