/*
 * perf's recordings. The records are replayed in the order of time: mappings and forks build up
 * the processes, in which each sample is unwound and named as a live one would be.
 */
#include "base/i18n.h"
#include "import/build/perf_metrics.h"
#include "import/io/spool.h"
#include "import/perf_data/machine.h"
#include "import/perf_data/order.h"
#include "import/perf_data/perf_tool.h"
#include "import/perf_script/perf_deferred.h"
#include "import/perf_script/perf_sched.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum { MAX_STREAM_HEADER = 64 << 20, MISC_SWITCH_PREEMPT = 1 << 14 };

/* A file's first samples get their names late, so that the symbols are read meanwhile. */
enum { MOST_HELD = 50000 };

struct held_sample {
    struct record record; /* its chain and its counts are in `held_bytes` */
    struct sample sample;
};

struct reader {
    struct import *import;
    struct data_header header;
    struct machine *machine;
    struct sched_log sched;
    struct perf_metrics metrics;
    struct perf_deferred deferred;

    struct map counter_of_id; /* for events that are read along with a sample */
    ARRAY(uint64_t) counters;
    uint64_t lost_by_rings, lost_by_events;

    bool is_holding;
    ARRAY(struct held_sample) held;
    struct buffer held_bytes;
};

/* Samples */

/* A chain whose user frames come in a later record ends with a mark and a cookie. */
static void add_weight(struct reader *reader, const struct record *record,
                       const struct sample *sample, uint32_t event, uint64_t weight)
{
    struct profile *profile = reader->import->profile;
    struct fields end = {.rest =
                             span_skip(record->chain, record->chain.length - 2 * sizeof(uint64_t))};

    profile->overflowed |= weight > INT64_MAX;
    if (event == NO_INDEX || weight > INT64_MAX)
        return;

    const struct span name = span_of(reader->header.events.items[event].name);
    const struct perf_sample whole = {
        *sample, perf_metrics_count(&reader->metrics, profile, name, !record->lacks_period),
        (int64_t)weight};

    if (fields_64(&end) == CONTEXT_USER_DEFERRED)
        perf_deferred_hold(&reader->deferred, record->tid, fields_64(&end), &whole);
    else
        perf_sample_add(profile, &whole);
}

/* Each event of the group weighs what it has counted since the last sample. */
static void add_counts(struct reader *reader, const struct record *record,
                       const struct sample *sample)
{
    const struct perf_event_attr *attr = &reader->header.events.items[record->event].attr;
    struct span counts = record->counts;

    for (uint64_t id, value; record_take_count(attr, &counts, &id, &value);) {
        uint32_t *counter = map_slot(&reader->counter_of_id,
                                     attr->inherit ? id ^ hash_pair((uint32_t)record->tid, 0) : id);

        if (*counter == NO_INDEX) {
            *counter = reader->counters.count;
            ARRAY_PUSH(&reader->counters, 0);
        }

        uint64_t *last = &reader->counters.items[*counter];
        if (value != *last)
            add_weight(reader, record, sample, map_get(&reader->header.event_of_id, id),
                       value >= *last ? value - *last : value);
        *last = value;
    }
}

/* --off-cpu gives its totals a time that is later than any other. */
static int64_t time_of(const struct record *record)
{
    return record->time == 0 || record->time > INT64_MAX ? NO_TIME : (int64_t)record->time;
}

/* The sample comes with its unwound stack. */
static void finish_sample(struct reader *reader, const struct record *record, struct sample sample)
{
    sample.stack = machine_name(reader->machine, record, sample.stack);
    if (record->counts.length > 0 &&
        (reader->header.events.items[record->event].attr.read_format & PERF_FORMAT_ID))
        add_counts(reader, record, &sample);
    else
        add_weight(reader, record, &sample, record->event, record->period);
}

static void stop_holding(struct reader *reader)
{
    struct span bytes = buffer_span(&reader->held_bytes);

    for (uint32_t i = 0; i < reader->held.count; i++) {
        struct held_sample *held = &reader->held.items[i];
        held->record.chain = span_take_head(&bytes, held->record.chain.length);
        held->record.counts = span_take_head(&bytes, held->record.counts.length);
        finish_sample(reader, &held->record, held->sample);
    }
    ARRAY_FREE(&reader->held);
    buffer_free(&reader->held_bytes);
    reader->is_holding = false;
}

static void add_sample(struct reader *reader, const struct record *record)
{
    const struct sample sample = {
        .start = time_of(record),
        .stack = machine_unwind(reader->machine, record),
        .thread = machine_thread(reader->machine, record->pid, record->tid),
        .observations = 1,
    };

    if (!reader->is_holding) {
        finish_sample(reader, record, sample);
        return;
    }
    ARRAY_PUSH(&reader->held, (struct held_sample){*record, sample});
    buffer_add(&reader->held_bytes, record->chain);
    buffer_add(&reader->held_bytes, record->counts);
    if (reader->held.count == MOST_HELD)
        stop_holding(reader);
}

static bool add_deferred_chain(struct reader *reader, struct record *record)
{
    struct fields fields = {.rest = record->body};
    const uint64_t cookie = fields_64(&fields);

    record->chain = fields_words(&fields, fields_64(&fields));
    record->misc = PERF_RECORD_MISC_USER;
    if (!fields.is_short && record->chain.length > 0)
        perf_deferred_release(
            &reader->deferred, reader->import->profile, record->tid, cookie,
            machine_name(reader->machine, record, machine_unwind(reader->machine, record)));
    return !fields.is_short;
}

/* Records */

static void add_switch(struct reader *reader, const struct record *record)
{
    struct profile *profile = reader->import->profile;
    const thread_id thread = machine_thread(reader->machine, record->pid, record->tid);
    const struct perf_header task = {profile_span(profile, profile->threads.items[thread].name),
                                     record->pid, record->tid, .time = time_of(record)};

    if (task.time != NO_TIME && task.tid > 0)
        perf_sched_switch(&reader->sched, &task, !(record->misc & PERF_RECORD_MISC_SWITCH_OUT),
                          record->misc & MISC_SWITCH_PREEMPT);
}

/* Whether it changes the kernel's code, or completes earlier samples. */
static bool bears_on_held(const struct record *record)
{
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    return record->type == RECORD_KSYMBOL || record->type == RECORD_CALLCHAIN_DEFERRED;
}

static bool read_record(struct reader *reader, struct span bytes)
{
    struct record record;

    if (!record_parse(&reader->header, bytes, &record))
        return false;
    if (reader->held.count > 0 && bears_on_held(&record))
        stop_holding(reader);
    switch (record.type) {
    case PERF_RECORD_SAMPLE:
        add_sample(reader, &record);
        return true;
    case RECORD_CALLCHAIN_DEFERRED:
        return add_deferred_chain(reader, &record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        add_switch(reader, &record);
        return true;
    case PERF_RECORD_LOST:
        reader->lost_by_rings +=
            fields_64(&(struct fields){.rest = span_skip(record.body, sizeof(uint64_t))});
        return true;
    case PERF_RECORD_LOST_SAMPLES:
        reader->lost_by_events += fields_64(&(struct fields){.rest = record.body});
        return true;
    default:
        return machine_follow(reader->machine, &record);
    }
}

/* Since 6.1 perf reports each loss twice: as it happens, and by event at the end. */
static bool replay(struct reader *reader, struct order *order, const struct arch *arch)
{
    struct import *import = reader->import;
    struct notes *notes = &import->profile->notes;
    struct stat recording = {0};

    fstat(input_descriptor(import->input), &recording);
    reader->machine = machine_new(import, &reader->header, arch, &recording);
    for (struct span bytes; order_next(order, &bytes);)
        if (!read_record(reader, bytes))
            notes_add(notes, NOTE_SKIPPED_RECORDS, _("%s: a record does not fit its event"),
                      input_name(import->input));
    stop_holding(reader);
    perf_deferred_finish(&reader->deferred, import->profile);
    notes_count(notes, NOTE_LOST_SAMPLES,
                reader->lost_by_rings > reader->lost_by_events ? reader->lost_by_rings
                                                               : reader->lost_by_events);
    machine_free(reader->machine);
    return perf_sched_finish(import, &reader->sched);
}

/* Headers */

/* A recording that does not name its machine is taken for one of this. */
static const struct arch *arch_of(const struct data_header *header)
{
    return header->arch ? arch_named(span_of(header->arch)) : arch_host();
}

/* What the recording has that only perf can decode, or NULL. */
static const char *foreign_content(const struct data_header *header)
{
    for (uint32_t i = 0; i < header->events.count; i++) {
        const struct data_event *event = &header->events.items[i];

        if (event->attr.type == PERF_TYPE_TRACEPOINT &&
            span_starts_with(span_of(event->name), "sched:"))
            return _("scheduler tracepoints");
        if ((event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK) &&
            (event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
            return _("call stacks from branch records");
    }
    if (header->has_auxtrace)
        return _("a hardware trace");
    return arch_of(header) ? NULL : _("the code of another kind of processor");
}

static bool read_with_perf(struct import *import, bool is_stream, const char *content)
{
    const int recording = spool_open(import);
    const bool whole = recording >= 0 && perf_tool_read(import, recording, is_stream, content);

    if (recording >= 0)
        close(recording);
    return whole;
}

static bool refuse_header(struct import *import)
{
    return FAIL(import->error, _("%s: the header of this perf recording is damaged or cut short"),
                input_name(import->input));
}

/* Reads perf's own records at the start of a stream, but leaves them in the input. */
static void peek_stream_header(struct data_header *header, struct input *input)
{
    struct perf_event_header head;

    for (size_t at = STREAM_HEADER_BYTES; at < MAX_STREAM_HEADER; at += head.size) {
        struct span rest = span_skip(input_peek(input, at + sizeof head), at);

        if (rest.length < sizeof head)
            return;
        memcpy(&head, rest.data, sizeof head);
        if (head.type < RECORD_ATTR || head.type == RECORD_COMPRESSED ||
            head.type == RECORD_COMPRESSED2 || head.size < sizeof head)
            return;
        rest = span_skip(span_head(span_skip(input_peek(input, at + head.size), at), head.size),
                         sizeof head);
        data_header_add(header, head.type, head.misc, rest);
        if (head.type == RECORD_TRACING_DATA)
            at += fields_32(&(struct fields){.rest = rest});
    }
}

static bool read_stream(struct reader *reader, struct order *order)
{
    struct import *import = reader->import;

    peek_stream_header(&reader->header, import->input);
    data_header_finish(&reader->header);
    if (reader->header.events.count == 0)
        return refuse_header(import);
    if (foreign_content(&reader->header))
        return read_with_perf(import, true, foreign_content(&reader->header));
    order_add_input(order, import->input, STREAM_HEADER_BYTES, 0);
    return replay(reader, order, arch_of(&reader->header));
}

struct part {
    char *path;
    int descriptor;
    struct input *input;
};

struct parts {
    struct part *items;
    uint32_t count, capacity;
};

/* The first part is FOLDER/data. Its samples are in data.0, data.1 and so on. */
static bool open_parts(struct import *import, struct parts *parts)
{
    for (;;) {
        struct part part = {
            .path = memory_format("%s.%u", input_name(import->input), parts->count - 1)};

        part.descriptor = open(part.path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        if (part.descriptor < 0) {
            const bool is_end = errno == ENOENT && parts->count > 1;

            if (!is_end)
                error_format(import->error, _("cannot open %s: %s"), part.path, strerror(errno));
            free(part.path);
            return is_end;
        }
        part.input = input_new(part.descriptor, span_of(""), part.path, import->options,
                               &import->profile->notes);
        ARRAY_PUSH(parts, part);
    }
}

/* False if one of them failed. */
static bool close_parts(struct import *import, struct parts *parts)
{
    bool whole = true;

    for (uint32_t i = 0; i < parts->count; i++) {
        if (input_failed(parts->items[i].input)) {
            *import->error = *input_error(parts->items[i].input);
            whole = false;
        }
        input_free(parts->items[i].input);
        if (parts->items[i].descriptor >= 0)
            close(parts->items[i].descriptor);
        free(parts->items[i].path);
    }
    ARRAY_FREE(parts);
    return whole;
}

static bool read_file(struct reader *reader, struct order *order, int file)
{
    struct import *import = reader->import;
    struct data_header *header = &reader->header;
    struct parts parts = {0};

    if (!data_header_read(header, file))
        return refuse_header(import);
    data_header_finish(header);
    if (foreign_content(header))
        return perf_tool_read(import, file, false, foreign_content(header));
    if (header->lacks_features)
        notes_add(&import->profile->notes, NOTE_CUT_SHORT,
                  _("%s: perf did not finish this recording"), input_name(import->input));
    ARRAY_PUSH(&parts, (struct part){NULL, -1,
                                     input_new(file, span_of(""), input_name(import->input),
                                               import->options, &import->profile->notes)});

    bool whole = !header->is_folder || open_parts(import, &parts);
    for (uint32_t i = 0; i < parts.count; i++)
        order_add_input(order, parts.items[i].input, i == 0 ? header->data_offset : 0,
                        i == 0 ? header->data_size : 0);
    reader->is_holding = true;
    whole = whole && replay(reader, order, arch_of(header));
    return close_parts(import, &parts) && whole;
}

static bool read_perf_data(struct import *import)
{
    const struct span head =
        span_head(input_peek(import->input, STREAM_HEADER_BYTES), STREAM_HEADER_BYTES);
    const bool is_stream =
        head.length == STREAM_HEADER_BYTES && head.data[8] + head.data[15] == STREAM_HEADER_BYTES;

    if (span_starts_with(head, "2ELIFREP") || span_starts_with(head, "PERFFILE"))
        return read_with_perf(import, is_stream, _("another byte order or an old layout"));

    struct reader reader = {.import = import, .sched.profile = import->profile};
    struct order *order = order_new(import, &reader.header);
    const int file = is_stream ? -1 : spool_open(import);
    const bool whole =
        is_stream ? read_stream(&reader, order) : file >= 0 && read_file(&reader, order, file);

    if (file >= 0)
        close(file);
    order_free(order);
    data_header_free(&reader.header);
    sched_log_free(&reader.sched);
    perf_metrics_free(&reader.metrics);
    map_free(&reader.counter_of_id);
    ARRAY_FREE(&reader.counters);
    return whole;
}

static enum likeness detect_perf_data(struct span head)
{
    return span_starts_with(head, "PERFILE2") || span_starts_with(head, "2ELIFREP") ||
                   span_starts_with(head, "PERFFILE")
               ? LIKENESS_CERTAIN
               : LIKENESS_NONE;
}

const struct format perf_data_format = {
    .name = "perf-data",
    .description = N_("perf.data, from perf record"),
    .detect = detect_perf_data,
    .read = read_perf_data,
};
