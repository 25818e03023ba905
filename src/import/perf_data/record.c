#include "import/perf_data/record.h"

enum {
    FORMAT_LOST = 1 << 4,
    BRANCH_HW_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
    BRANCH_WORDS = 3
};

/* What the other records end with, if their event has sample_id_all. */
#define TRAILER \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t words(uint64_t flags)
{
    return (size_t)__builtin_popcountll(flags) * sizeof(uint64_t);
}

static uint64_t take_if(struct fields *fields, uint64_t present)
{
    return present ? fields_64(fields) : 0;
}

/* perf sees to it that all events have their id in one place. Records of its own making have 0. */
static uint32_t find_event(const struct data_header *header, bool is_sample, struct span body)
{
    if (header->events.count <= 1)
        return header->events.count - 1;

    const struct perf_event_attr *attr = &header->events.items[0].attr;
    const uint64_t type = attr->sample_type;
    size_t at;

    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || (!is_sample && !attr->sample_id_all))
        return 0;
    if (type & PERF_SAMPLE_IDENTIFIER)
        at = is_sample ? 0 : body.length - sizeof(uint64_t);
    else if (is_sample)
        at = words(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
    else
        at = body.length - words(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));

    const uint64_t id = fields_64(&(struct fields){.rest = span_skip(body, at)});
    const uint32_t event = map_get(&header->event_of_id, id);
    return event == NO_INDEX && (id == 0 || !is_sample) ? 0 : event;
}

static void take_task(struct fields *fields, struct record *record)
{
    record->pid = (int32_t)fields_32(fields);
    record->tid = (int32_t)fields_32(fields);
}

/* Reads up to the time, and leaves `fields` behind it. */
static bool parse_start(const struct data_header *header, struct span bytes, struct record *record,
                        struct fields *fields)
{
    struct perf_event_header head;

    memcpy(&head, bytes.data, sizeof head);
    *record = (struct record){head.type, head.misc, .pid = -1, .tid = -1,
                              .body = span_skip(bytes, sizeof head)};
    record->event = find_event(header, head.type == PERF_RECORD_SAMPLE, record->body);
    if (record->event == NO_INDEX)
        return false;

    const struct perf_event_attr *attr = &header->events.items[record->event].attr;
    const uint64_t type = attr->sample_type;

    *fields = (struct fields){.rest = record->body};
    if (head.type == PERF_RECORD_SAMPLE) {
        take_if(fields, type & PERF_SAMPLE_IDENTIFIER);
        record->ip = take_if(fields, type & PERF_SAMPLE_IP);
    } else if (attr->sample_id_all) {
        record->body = fields_take(fields, record->body.length - words(type & TRAILER));
    } else {
        return true;
    }
    if (type & PERF_SAMPLE_TID)
        take_task(fields, record);
    record->time = take_if(fields, type & PERF_SAMPLE_TIME);
    return !fields->is_short;
}

uint64_t record_time(const struct data_header *header, struct span bytes)
{
    struct record record;
    struct fields fields;

    return parse_start(header, bytes, &record, &fields) ? record.time : 0;
}

/* A group's times come once, before its members; a lone event's come after its value. */
static struct span take_counts(struct fields *fields, uint64_t format)
{
    const size_t times =
        words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    const size_t each = sizeof(uint64_t) + words(format & (PERF_FORMAT_ID | FORMAT_LOST));

    if (!(format & PERF_FORMAT_GROUP))
        return fields_take(fields, each + times);

    const uint32_t count = (uint32_t)fields_64(fields);
    fields_take(fields, times);
    return fields_take(fields, count * each);
}

bool record_take_count(const struct perf_event_attr *attr, struct span *counts, uint64_t *id,
                       uint64_t *value)
{
    const uint64_t format = attr->read_format;
    struct fields fields = {.rest = *counts};

    *value = fields_64(&fields);
    if (!(format & PERF_FORMAT_GROUP))
        fields_take(&fields, words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
                                             PERF_FORMAT_TOTAL_TIME_RUNNING)));
    *id = take_if(&fields, format & PERF_FORMAT_ID);
    take_if(&fields, format & FORMAT_LOST);
    *counts = fields.rest;
    return !fields.is_short;
}

static void skip_branches(struct fields *fields, uint64_t type)
{
    const uint32_t count = (uint32_t)fields_64(fields);

    take_if(fields, type & BRANCH_HW_INDEX);
    fields_words(fields,
                 (uint64_t)count * (type & BRANCH_COUNTERS ? BRANCH_WORDS + 1U : BRANCH_WORDS));
}

/* Since Linux 6.16 a long sleep is reported at once, by BPF, with its own fields as raw data. */
static bool unpack_off_cpu(struct span raw, struct record *record)
{
    struct fields fields = {.rest = raw};

    take_task(&fields, record);
    record->period = fields_64(&fields);
    record->chain = fields_words(&fields, fields_64(&fields));
    return !fields.is_short;
}

static bool parse_sample(const struct data_event *event, struct fields *fields,
                         struct record *record)
{
    const struct perf_event_attr *attr = &event->attr;
    const uint64_t type = attr->sample_type;

    fields_take(fields, words(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                      PERF_SAMPLE_CPU)));
    record->lacks_period = attr->freq && !(type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ));
    record->period = type & PERF_SAMPLE_PERIOD ? fields_64(fields)
                     : attr->freq              ? 1
                                               : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        record->counts = take_counts(fields, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        record->chain = fields_words(fields, fields_64(fields));
    if (type & PERF_SAMPLE_RAW) {
        const struct span raw = fields_take(fields, fields_32(fields));

        if (strcmp(event->name, OFF_CPU_EVENT) == 0)
            return unpack_off_cpu(raw, record);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(fields, attr->branch_sample_type);
    record->abi = take_if(fields, type & PERF_SAMPLE_REGS_USER);
    if (record->abi != PERF_SAMPLE_REGS_ABI_NONE)
        record->registers = fields_take(fields, words(attr->sample_regs_user));
    record->stack = fields_take(fields, take_if(fields, type & PERF_SAMPLE_STACK_USER));
    if (record->stack.length > 0)
        record->stack = span_head(record->stack, fields_64(fields));
    return !fields->is_short;
}

bool record_parse(const struct data_header *header, struct span bytes, struct record *record)
{
    struct fields fields;

    return parse_start(header, bytes, record, &fields) &&
           (record->type != PERF_RECORD_SAMPLE ||
            parse_sample(&header->events.items[record->event], &fields, record));
}
