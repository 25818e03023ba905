/*
 * pprof's profile.proto. Its fields may come in any order, so samples wait for the end of the file.
 * tprof's own files define everything before its use, and are taken as they arrive. Several
 * profiles in a row, as `cat` leaves them, are read one by one and merged.
 */
#include "model/pprof.h"

#include "base/i18n.h"
#include "import/io/protobuf_stream.h"
#include "import/pprof/heading.h"
#include "import/pprof/labels.h"
#include "import/pprof/stacks.h"
#include "model/merge.h"

#include <inttypes.h>
#include <sys/param.h>

enum { EXPANSION_LIMIT = 1000, EXPANSION_FOR_FREE = 1 << 30 };

struct waiting_sample {
    uint64_t offset; /* in the input */
    size_t start, length;
};

struct reader {
    struct import *import;
    struct protobuf_stream *stream;
    struct pprof_tables tables;
    struct pprof_heading heading;
    struct pprof_labels labels;
    struct pprof_stacks stacks;
    ARRAY(struct waiting_sample) waiting;
    struct buffer waiting_bytes;
    const char *whole_input; /* in place of those, where it is all in memory */
    bool is_cut;
    uint32_t fields_seen; /* as bits, by number */
    uint32_t last_field;

    /* Of the present sample. */
    struct span locations; /* packed */
    struct buffer joined;  /* holds them if they came in several fields */
    ARRAY(uint64_t) values;
};

static void add_locations(struct reader *reader, const struct protobuf_field *field)
{
    if (field->wire == PROTOBUF_BYTES && reader->locations.length == 0) {
        reader->locations = field->bytes;
        return;
    }
    if (reader->joined.length == 0)
        buffer_add(&reader->joined, reader->locations);
    if (field->wire == PROTOBUF_VARINT)
        protobuf_add_varint(&reader->joined, field->value);
    else
        buffer_add(&reader->joined, field->bytes);
    reader->locations = buffer_span(&reader->joined);
}

static bool parse_sample(struct reader *reader, struct span message)
{
    struct protobuf_reader fields = protobuf_reader(message);
    uint64_t number;

    reader->locations = span_head(message, 0);
    reader->values.count = 0;
    buffer_clear(&reader->joined);
    pprof_labels_clear(&reader->labels);
    for (struct protobuf_field field; protobuf_next(&fields, &field);) {
        if (field.number == PPROF_SAMPLE_LOCATIONS) {
            add_locations(reader, &field);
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
    for (uint32_t i = 0; !of_base && i < reader->labels.late_weights.count; i++) {
        const struct label *label = &reader->labels.late_weights.items[i];
        profile_add_weight(profile, id, map_get(&reader->tables.late_metrics, label->key),
                           label->number);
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
    struct pprof_callers found;

    reader->tables.missed = false;
    if (!parse_sample(reader, message) ||
        !pprof_stacks_find(&reader->stacks, reader->locations, LIMIT_STACK_DEPTH, &found))
        return protobuf_stream_damaged(reader->stream);
    if (!check_expansion(reader) || !reader_check_depth(import, found.depth))
        return false;
    if (reader->tables.missed && !reader->is_cut)
        return FAIL(import->error,
                    _("%s is cut short or damaged: the sample at offset %" PRIu64
                      " needs a location, a function or a string that is not there"),
                    input_name(import->input), reader->stream->offset);

    if (!pprof_labels_have(&reader->labels, LABEL_FACT))
        add_sample(reader, found.stack);
    else if (!pprof_labels_take_fact(&reader->labels, found.stack))
        notes_add(&import->profile->notes, NOTE_SKIPPED_RECORDS,
                  _("%s: the record at offset %" PRIu64 " is for a newer tprof"),
                  input_name(import->input), reader->stream->offset);
    return true;
}

static void hold_sample(struct reader *reader, struct span message)
{
    struct waiting_sample sample = {reader->stream->offset, reader->waiting_bytes.length,
                                    message.length};

    if (reader->waiting.count == 0 && input_is_whole(reader->import->input))
        reader->whole_input = message.data;
    if (reader->whole_input)
        sample.start = (size_t)(message.data - reader->whole_input);
    else
        buffer_add(&reader->waiting_bytes, message);
    ARRAY_PUSH(&reader->waiting, sample);
}

static bool take_field(struct reader *reader, const struct protobuf_field *field)
{
    reader->tables.allowed =
        EXPANSION_FOR_FREE + EXPANSION_LIMIT * input_offset(reader->import->input);
    if (field->number == PPROF_SAMPLE) {
        if (reader->heading.has_metrics)
            return take_sample(reader, field->bytes);
        hold_sample(reader, field->bytes);
        return true;
    }
    if (!pprof_tables_add(&reader->tables, field) || !pprof_heading_add(&reader->heading, field))
        return protobuf_stream_damaged(reader->stream);
    if (!pprof_heading_read_comments(&reader->heading) || !check_expansion(reader))
        return false;
    if (field->number == PPROF_DEFAULT_SAMPLE_TYPE && reader->heading.is_in_order)
        return pprof_heading_make_metrics(&reader->heading);
    return true;
}

static struct span waiting_message(const struct reader *reader, uint32_t index)
{
    if (index >= reader->waiting.count)
        return (struct span){0};

    const char *bytes =
        reader->whole_input ? reader->whole_input : buffer_text(&reader->waiting_bytes);
    return (struct span){bytes + reader->waiting.items[index].start,
                         reader->waiting.items[index].length};
}

/* Nearly every sample begins with its packed locations. */
static struct span likely_locations(struct span message)
{
    struct protobuf_reader fields = protobuf_reader(message);
    struct protobuf_field field;

    return protobuf_next(&fields, &field) && field.number == PPROF_SAMPLE_LOCATIONS
               ? field.bytes
               : (struct span){0};
}

static void look_ahead(struct reader *reader, uint32_t first)
{
    struct span lists[PPROF_LISTS_AHEAD];

    for (uint32_t i = 0; i < PPROF_LISTS_AHEAD; i++)
        lists[i] = likely_locations(waiting_message(reader, first + i));
    pprof_stacks_look_ahead(&reader->stacks, lists);
}

static bool take_waiting_samples(struct reader *reader)
{
    if (reader->waiting.count > 0)
        pprof_tables_make_frames(&reader->tables);
    for (uint32_t i = 0; i < reader->waiting.count; i++) {
        if (i % PPROF_LISTS_AHEAD == 0)
            look_ahead(reader, i);
        reader->stream->offset = reader->waiting.items[i].offset;
        if (!take_sample(reader, waiting_message(reader, i)))
            return false;
    }
    return true;
}

static bool has_seen(const struct reader *reader, uint32_t number)
{
    return number <= PPROF_DOC_URL && (reader->fields_seen >> number & 1);
}

/* Nothing parts two profiles, so the next begins with the first field that this one cannot have. */
static bool begins_next_profile(const struct reader *reader, const struct protobuf_field *field)
{
    if (!has_seen(reader, PPROF_SAMPLE_TYPE) || reader->tables.strings.count < 2)
        return false;
    switch (field->number) {
    case PPROF_SAMPLE_TYPE:
        return reader->last_field != PPROF_SAMPLE_TYPE &&
               (has_seen(reader, PPROF_SAMPLE) || reader->heading.has_metrics ||
                pprof_heading_repeats_first_type(&reader->heading, field));
    case PPROF_MAPPING:
    case PPROF_LOCATION:
    case PPROF_FUNCTION:
        return has_seen(reader, PPROF_SAMPLE) && pprof_tables_have(&reader->tables, field);
    case PPROF_STRING:
        return field->bytes.length == 0 && reader->last_field != PPROF_STRING &&
               (has_seen(reader, PPROF_SAMPLE) || reader->heading.has_metrics);
    case PPROF_TIME_NANOS:
    case PPROF_DURATION_NANOS:
    case PPROF_PERIOD_TYPE:
    case PPROF_PERIOD:
        return reader->tables.is_recording
                   ? reader->heading.is_finished && has_seen(reader, field->number)
                   : has_seen(reader, field->number);
    default:
        return false;
    }
}

/* Between two profiles, one field has been read that belongs to the second. */
struct sequence {
    struct protobuf_stream stream;
    struct protobuf_field field;
    bool has_field;
    uint64_t expanded; /* by the profiles so far, which share one limit */
};

/* A recording's first, empty string may follow the strings that end another producer's file. */
static bool begins_recording(const struct reader *reader, const struct protobuf_field *field)
{
    const size_t length = strlen(RECORDING_VERSION_COMMENT);

    return field->number == PPROF_STRING && field->bytes.length == 0 &&
           reader->tables.strings.count > 0 &&
           span_starts_with(span_skip(input_peek(reader->import->input, length + 2), 2),
                            RECORDING_VERSION_COMMENT);
}

static bool read_fields(struct reader *reader, struct sequence *sequence)
{
    const struct protobuf_field *field = &sequence->field;

    for (; sequence->has_field && !begins_next_profile(reader, field) &&
           !begins_recording(reader, field);
         sequence->has_field = protobuf_stream_next(&sequence->stream, &sequence->field)) {
        if (!take_field(reader, field))
            return false;
        reader->fields_seen |= field->number <= PPROF_DOC_URL ? 1U << field->number : 0;
        reader->last_field = field->number;
    }
    return !sequence->stream.failed && !input_failed(reader->import->input);
}

/* `notes` are those of the whole input. */
static bool finish_profile(struct reader *reader, struct notes *notes, bool is_last)
{
    const uint64_t offset = reader->stream->offset;

    reader->is_cut = is_last && notes->of[NOTE_CUT_SHORT].count > 0;
    if (!pprof_heading_make_metrics(&reader->heading) || !take_waiting_samples(reader))
        return false;
    if (reader->tables.is_recording && !reader->heading.is_finished && !reader->is_cut)
        notes_add(notes, NOTE_CUT_SHORT, _("%s: the recording was not finished"),
                  input_name(reader->import->input));
    pprof_heading_finish(&reader->heading);
    reader->stream->offset = offset;
    return true;
}

static bool read_profile(struct import *import, struct sequence *sequence)
{
    struct reader reader = {
        .import = import,
        .stream = &sequence->stream,
        .tables = {.profile = import->profile, .expanded = sequence->expanded},
        .heading = {.import = import, .tables = &reader.tables},
        .labels = {.tables = &reader.tables},
        .stacks = {.tables = &reader.tables},
    };
    const bool whole =
        read_fields(&reader, sequence) &&
        finish_profile(&reader, &sequence->stream.import->profile->notes, !sequence->has_field);

    sequence->expanded = reader.tables.expanded;
    pprof_tables_free(&reader.tables);
    pprof_heading_free(&reader.heading);
    pprof_labels_free(&reader.labels);
    pprof_stacks_free(&reader.stacks);
    ARRAY_FREE(&reader.waiting);
    buffer_free(&reader.waiting_bytes);
    buffer_free(&reader.joined);
    ARRAY_FREE(&reader.values);
    return whole;
}

/* What is not a profile of its own was damage, unless the input is cut short within it. */
static bool read_later_profile(struct import *import, struct sequence *sequence)
{
    const uint64_t offset = sequence->stream.offset;
    char *title = memory_format(_("the profile at offset %" PRIu64), offset);
    struct error error = {0};
    struct import later = {.input = import->input,
                           .profile = profile_new(),
                           .options = import->options,
                           .error = &error};
    bool whole = read_profile(&later, sequence);

    later.profile->origin.title = profile_string(later.profile, span_of(title));
    if (whole) {
        whole = merge_profiles(import->profile, later.profile, false, import->error);
    } else if (!sequence->stream.failed && !input_failed(import->input)) {
        whole = !sequence->has_field && import->profile->notes.of[NOTE_CUT_SHORT].count > 0;
        sequence->stream.offset = offset;
        if (!whole && later.profile->metrics.count == 0)
            protobuf_stream_damaged(&sequence->stream);
        else if (!whole)
            *import->error = error;
    }
    profile_free(later.profile);
    free(title);
    return whole;
}

enum { RECORDING_HEAD = 32 };

static bool is_recording(struct span head)
{
    return span_find(span_head(head, RECORDING_HEAD), RECORDING_VERSION_COMMENT) &&
           head.data[1] == '\0';
}

static bool read_pprof(struct import *import)
{
    struct sequence sequence = {.stream = {.import = import}};

    /* A recording of deep recursion is nearly all repeats. */
    if (is_recording(input_peek(import->input, RECORDING_HEAD)))
        input_allow_any_gzip(import->input);
    sequence.has_field = protobuf_stream_next(&sequence.stream, &sequence.field);

    bool whole = read_profile(import, &sequence);
    while (whole && sequence.has_field)
        whole = read_later_profile(import, &sequence);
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

static bool holds_all(struct span head)
{
    return !is_recording(head);
}

static enum likeness detect_pprof(struct span head)
{
    enum { ENOUGH_FIELDS = 4 };
    bool any_telling = false;
    struct protobuf_field field;
    uint64_t missing;

    if (is_recording(head))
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
    .holds_all = holds_all,
};
