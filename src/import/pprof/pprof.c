/*
 * pprof's profile.proto. Its fields may come in any order, so samples wait for the end of the file.
 * tprof's own files define everything before its use, and are taken as they arrive.
 */
#include "model/pprof.h"

#include "base/i18n.h"
#include "import/io/protobuf_stream.h"
#include "import/pprof/heading.h"
#include "import/pprof/labels.h"

#include <inttypes.h>
#include <sys/param.h>

enum { EXPANSION_LIMIT = 1000, EXPANSION_FOR_FREE = 1 << 30 };

struct reader {
    struct import *import;
    struct protobuf_stream stream;
    struct pprof_tables tables;
    struct pprof_heading heading;
    struct pprof_labels labels;
    struct buffer waiting; /* for each sample, its offset and then its field */
    bool is_cut;

    /* Of the present sample. */
    ARRAY(uint64_t) locations;
    ARRAY(uint64_t) values;
    struct index_list frames;
};

static bool parse_sample(struct reader *reader, struct span message)
{
    struct protobuf_reader fields = protobuf_reader(message);
    uint64_t number;

    reader->locations.count = reader->values.count = 0;
    pprof_labels_clear(&reader->labels);
    for (struct protobuf_field field; protobuf_next(&fields, &field);) {
        if (field.number == PPROF_SAMPLE_LOCATIONS) {
            while (reader->locations.count <= LIMIT_STACK_DEPTH &&
                   protobuf_next_repeated(&fields, &field, &number))
                ARRAY_PUSH(&reader->locations, number);
        } else if (field.number == PPROF_SAMPLE_VALUES) {
            while (reader->values.count <= MAX_METRICS &&
                   protobuf_next_repeated(&fields, &field, &number))
                ARRAY_PUSH(&reader->values, number);
        } else if (field.number == PPROF_SAMPLE_LABEL &&
                   !pprof_labels_add(&reader->labels, field.bytes)) {
            return false;
        }
    }
    return !fields.damaged && reader->values.count == reader->heading.types.count;
}

static bool check_expansion(const struct reader *reader)
{
    return reader->tables.expanded <= reader->tables.allowed ||
           FAIL(reader->import->error,
                _("%s repeats long names or inlined calls until it expands past the limit of %d "
                  "times its size"),
                input_name(reader->import->input), EXPANSION_LIMIT);
}

static bool find_frames(struct reader *reader)
{
    reader->frames.count = 0;
    for (uint32_t i = reader->locations.count; i > 0 && reader->frames.count <= LIMIT_STACK_DEPTH;)
        pprof_tables_add_frames(&reader->tables, reader->locations.items[--i], &reader->frames);
    return check_expansion(reader) && import_check_depth(reader->import, reader->frames.count);
}

/* A negative value is of a comparison's base. A level may also fall, so there the label decides. */
static bool is_of_base(const struct reader *reader, metric_id metric)
{
    if (reader->import->profile->metrics.items[metric].is_level)
        return pprof_labels_have(&reader->labels, LABEL_BASE);
    return reader->values.items[metric] > INT64_MAX;
}

/* Adds a sample of the values that are of this side. */
static void add_side(struct reader *reader, stack_id stack, bool of_base)
{
    struct profile *profile = reader->import->profile;
    const struct pprof_heading *heading = &reader->heading;
    struct sample sample = {.stack = stack};

    pprof_labels_describe(&reader->labels, of_base, &sample);

    const sample_id id = profile_add_sample(profile, &sample);
    for (metric_id metric = 0; metric < reader->values.count; metric++) {
        const uint64_t value = reader->values.items[metric];
        const uint64_t size = of_base ? -value : value;
        int64_t weight;
        if (is_of_base(reader, metric) != of_base)
            continue;
        if (__builtin_mul_overflow((int64_t)size, heading->factors[metric], &weight))
            profile->overflowed = true;
        else
            profile_add_weight(profile, id, metric, weight);
        if (metric == heading->observations)
            profile->samples.items[id].observations = (uint32_t)MIN(size, UINT32_MAX);
    }
}

static void add_sample(struct reader *reader, stack_id stack)
{
    bool any_now = false, any_base = false;

    for (metric_id metric = 0; metric < reader->values.count; metric++)
        if (reader->values.items[metric] != 0)
            *(is_of_base(reader, metric) ? &any_base : &any_now) = true;
    if (any_now || !any_base)
        add_side(reader, stack, false);
    if (any_base)
        add_side(reader, stack, true);
}

static bool take_sample(struct reader *reader, struct span message)
{
    struct import *import = reader->import;
    stack_id stack = EMPTY_STACK;

    reader->tables.missed = false;
    if (!parse_sample(reader, message))
        return protobuf_stream_damaged(&reader->stream);
    if (!find_frames(reader))
        return false;
    if (reader->tables.missed && !reader->is_cut)
        return FAIL(import->error,
                    _("%s is cut short or damaged: the sample at offset %" PRIu64
                      " needs a location, a function or a string that is not there"),
                    input_name(import->input), reader->stream.offset);

    for (uint32_t i = 0; i < reader->frames.count; i++)
        stack = profile_stack(import->profile, stack, reader->frames.items[i]);
    if (!pprof_labels_have(&reader->labels, LABEL_FACT))
        add_sample(reader, stack);
    else if (!pprof_labels_take_fact(&reader->labels, stack))
        notes_add(&import->profile->notes, NOTE_SKIPPED_RECORDS,
                  _("%s: the record at offset %" PRIu64 " is for a newer tprof"),
                  input_name(import->input), reader->stream.offset);
    return true;
}

static bool take_field(struct reader *reader, const struct protobuf_field *field)
{
    reader->tables.allowed =
        EXPANSION_FOR_FREE + EXPANSION_LIMIT * input_offset(reader->import->input);
    if (field->number == PPROF_SAMPLE) {
        if (reader->heading.has_metrics)
            return take_sample(reader, field->bytes);
        protobuf_add_varint(&reader->waiting, reader->stream.offset);
        protobuf_add_bytes(&reader->waiting, PPROF_SAMPLE, field->bytes);
        return true;
    }
    if (!pprof_tables_add(&reader->tables, field) || !pprof_heading_add(&reader->heading, field))
        return protobuf_stream_damaged(&reader->stream);
    if (!pprof_heading_read_comments(&reader->heading) || !check_expansion(reader))
        return false;
    if (field->number == PPROF_DEFAULT_SAMPLE_TYPE && reader->heading.is_in_order)
        return pprof_heading_make_metrics(&reader->heading);
    return true;
}

static bool take_waiting_samples(struct reader *reader)
{
    struct protobuf_reader waiting = protobuf_reader(buffer_span(&reader->waiting));
    struct protobuf_field field;

    while (protobuf_take_varint(&waiting.rest, &reader->stream.offset) == PROTOBUF_WHOLE &&
           protobuf_next(&waiting, &field))
        if (!take_sample(reader, field.bytes))
            return false;
    return true;
}

static bool read_fields(struct reader *reader)
{
    struct import *import = reader->import;
    struct notes *notes = &import->profile->notes;

    for (struct protobuf_field field; protobuf_stream_next(&reader->stream, &field);)
        if (!take_field(reader, &field))
            return false;
    if (reader->stream.failed || input_failed(import->input))
        return false;

    reader->is_cut = notes->of[NOTE_CUT_SHORT].count > 0;
    if (!pprof_heading_make_metrics(&reader->heading) || !take_waiting_samples(reader))
        return false;
    if (reader->tables.is_recording && !reader->heading.is_finished && !reader->is_cut)
        notes_add(notes, NOTE_CUT_SHORT, _("%s: the recording was not finished"),
                  input_name(import->input));
    pprof_heading_finish(&reader->heading);
    return true;
}

static bool read_pprof(struct import *import)
{
    struct reader reader = {
        .import = import,
        .stream = {.import = import},
        .tables = {.profile = import->profile},
        .heading = {.import = import, .tables = &reader.tables},
        .labels = {.tables = &reader.tables},
    };
    const bool whole = read_fields(&reader);

    pprof_tables_free(&reader.tables);
    pprof_heading_free(&reader.heading);
    pprof_labels_free(&reader.labels);
    buffer_free(&reader.waiting);
    ARRAY_FREE(&reader.locations);
    ARRAY_FREE(&reader.values);
    ARRAY_FREE(&reader.frames);
    return whole;
}

/* By field of the profile that is a message: its last field, and as bits those that hold bytes. */
static const struct {
    uint32_t last, nested;
} shapes[PPROF_DOC_URL + 1] = {
    [PPROF_SAMPLE_TYPE] = {PPROF_TYPE_UNIT, 0},
    [PPROF_PERIOD_TYPE] = {PPROF_TYPE_UNIT, 0},
    [PPROF_SAMPLE] = {PPROF_SAMPLE_LABEL, 1U << PPROF_SAMPLE_LOCATIONS | 1U << PPROF_SAMPLE_VALUES |
                                              1U << PPROF_SAMPLE_LABEL},
    [PPROF_MAPPING] = {PPROF_MAPPING_HAS_INLINES, 0},
    [PPROF_LOCATION] = {PPROF_LOCATION_IS_FOLDED, 1U << PPROF_LOCATION_LINE},
    [PPROF_FUNCTION] = {PPROF_FUNCTION_START_LINE, 0},
};

static bool fits_schema(const struct protobuf_field *field)
{
    if (field->number >= COUNT_OF(shapes))
        return false;
    if (shapes[field->number].last == 0)
        return field->wire == PROTOBUF_BYTES
                   ? field->number == PPROF_STRING || field->number == PPROF_COMMENT
                   : field->wire == PROTOBUF_VARINT && field->number != PPROF_STRING;

    struct protobuf_reader reader = protobuf_reader(field->bytes);
    for (struct protobuf_field inner; protobuf_next(&reader, &inner);)
        if (inner.number > shapes[field->number].last ||
            (inner.wire != PROTOBUF_VARINT && !(shapes[field->number].nested >> inner.number & 1)))
            return false;
    return field->wire == PROTOBUF_BYTES && !reader.damaged;
}

/* There is no magic number. Text can pass for numbers and strings, but not for these. */
static bool is_telling(const struct protobuf_field *field)
{
    if (field->number == PPROF_STRING)
        return field->bytes.length == 0;
    return shapes[field->number].last != 0 && field->bytes.length > 0;
}

static enum likeness detect_pprof(struct span head)
{
    enum { ENOUGH_FIELDS = 4 };
    bool any_telling = false;
    struct protobuf_field field;
    uint64_t missing;

    if (span_find(span_head(head, 32), RECORDING_VERSION_COMMENT) && head.data[1] == '\0')
        return LIKENESS_CERTAIN;
    for (unsigned count = 0; count < ENOUGH_FIELDS || !any_telling; count++) {
        const enum protobuf_status status = protobuf_take_field(&head, &field, &missing);
        if (status == PROTOBUF_CUT_SHORT)
            break;
        if (status == PROTOBUF_DAMAGED || !fits_schema(&field))
            return any_telling ? LIKENESS_WEAK : LIKENESS_NONE;
        any_telling |= is_telling(&field);
    }
    return any_telling ? LIKENESS_STRONG : LIKENESS_NONE;
}

const struct format pprof_format = {
    .name = "pprof",
    .description = N_("pprof profiles, and tprof's recordings"),
    .detect = detect_pprof,
    .read = read_pprof,
};
