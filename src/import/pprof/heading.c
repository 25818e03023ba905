#include "import/pprof/heading.h"

#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"
#include "model/pprof.h"
#include "model/recording.h"

#include <inttypes.h>
#include <strings.h>

struct unit {
    const char *name, *abbreviation;
    const char *model_name;
    int64_t factor;
};

static const struct unit units[] = {
    {"nanosecond", "ns", UNIT_NANOSECONDS, 1},
    {"microsecond", "us", UNIT_NANOSECONDS, NS_PER_US},
    {"millisecond", "ms", UNIT_NANOSECONDS, NS_PER_MS},
    {"second", "s", UNIT_NANOSECONDS, NS_PER_SECOND},
    {"sec", "s", UNIT_NANOSECONDS, NS_PER_SECOND},
    {"minute", "min", UNIT_NANOSECONDS, 60 * NS_PER_SECOND},
    {"hour", "hr", UNIT_NANOSECONDS, 3600 * NS_PER_SECOND},
    {"byte", "b", UNIT_BYTES, 1},
    {"kilobyte", "kb", UNIT_BYTES, 1 << 10},
    {"megabyte", "mb", UNIT_BYTES, 1 << 20},
    {"gigabyte", "gb", UNIT_BYTES, 1 << 30},
    {"count", "", UNIT_COUNT, 1},
};

static bool is_word(struct span text, const char *word)
{
    return text.length == strlen(word) && strncasecmp(text.data, word, text.length) == 0;
}

/* Turns a unit into the model's, and returns the factor for its values. */
static int64_t convert_unit(struct span *unit)
{
    struct span singular = *unit;

    span_take_suffix(&singular, "s");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (is_word(singular, units[i].name) || is_word(*unit, units[i].abbreviation)) {
            *unit = span_of(units[i].model_name);
            return units[i].factor;
        }
    }
    return 1;
}

/* A metric with fractions is written in a unit such as "count/1000". */
static unsigned take_scale(struct span *unit)
{
    struct span rest = *unit;
    unsigned scale = 0;

    while (span_take_suffix(&rest, "0"))
        scale++;
    if (scale == 0 || scale > MAX_SCALE || !span_take_suffix(&rest, "/1"))
        return 0;
    *unit = rest;
    return scale;
}

static void make_metric(struct pprof_heading *heading, struct span type_name, struct span unit)
{
    struct profile *profile = heading->import->profile;
    const metric_id metric = profile->metrics.count;
    const unsigned scale = take_scale(&unit);
    struct buffer name = {0};

    heading->factors[metric] = convert_unit(&unit);
    buffer_add(&name, type_name.length ? type_name : unit);
    /* Types may share a name, and metrics may not. */
    while (profile_find_metric(profile, buffer_text(&name)) != NO_INDEX)
        buffer_printf(&name, "_%.*s", SPAN_ARGS(text_head(unit, 16)));
    profile_rescale(profile, profile_metric(profile, buffer_span(&name), unit), scale);
    profile->metrics.items[metric].is_level =
        map_get(&heading->levels, profile->metrics.items[metric].name) != NO_INDEX;
    buffer_free(&name);
}

static metric_id find_observations(const struct pprof_heading *heading)
{
    const struct profile *profile = heading->import->profile;
    const char *name = heading->tables->is_recording
                           ? profile_text(profile, heading->observations_name)
                           : "samples";
    const metric_id metric = profile_find_metric(profile, name);

    if (metric == NO_INDEX ||
        !span_is(profile_span(profile, profile->metrics.items[metric].unit), UNIT_COUNT))
        return NO_INDEX;
    return metric;
}

/* The type that the file asks for, or else the last that has any weight. */
static metric_id find_default(const struct pprof_heading *heading)
{
    const struct profile *profile = heading->import->profile;
    const string_id wanted = pprof_tables_string(heading->tables, heading->default_type);

    for (metric_id metric = 0; wanted != EMPTY_STRING && metric < profile->metrics.count; metric++)
        if (profile->metrics.items[metric].name == wanted)
            return metric;
    for (metric_id metric = profile->metrics.count; metric-- > 0;)
        if (profile->metrics.items[metric].total > 0)
            return metric;
    return profile->metrics.count - 1;
}

bool pprof_heading_make_metrics(struct pprof_heading *heading)
{
    struct import *import = heading->import;

    if (heading->has_metrics)
        return true;
    if (heading->types.count > MAX_METRICS)
        return FAIL(import->error, _("%s has more than the limit of %d sample types"),
                    input_name(import->input), MAX_METRICS);

    heading->tables->missed = false;
    for (uint32_t i = 0; i < heading->types.count; i++)
        make_metric(heading, pprof_tables_span(heading->tables, heading->types.items[i].name),
                    pprof_tables_span(heading->tables, heading->types.items[i].unit));
    if (heading->types.count == 0 || heading->tables->missed)
        return FAIL(import->error,
                    _("%s is cut short or damaged: it ends at offset %" PRIu64
                      " without saying what it measures"),
                    input_name(import->input), input_offset(import->input));
    heading->observations = find_observations(heading);
    import->profile->default_metric = find_default(heading);
    heading->has_metrics = true;
    return true;
}

static bool read_type(struct span message, struct pprof_type *type)
{
    uint64_t of[PPROF_TYPE_UNIT + 1];
    const bool whole = protobuf_read_numbers(message, of, COUNT_OF(of));

    *type = (struct pprof_type){of[PPROF_TYPE_NAME], of[PPROF_TYPE_UNIT]};
    return whole;
}

bool pprof_heading_repeats_first_type(const struct pprof_heading *heading,
                                      const struct protobuf_field *field)
{
    struct pprof_type type;

    return heading->types.count > 0 && read_type(field->bytes, &type) &&
           type.name == heading->types.items[0].name && type.unit == heading->types.items[0].unit;
}

static bool add_comments(struct pprof_heading *heading, struct protobuf_field field)
{
    struct protobuf_reader reader = {0};

    for (uint64_t index; protobuf_next_repeated(&reader, &field, &index);)
        ARRAY_PUSH(&heading->comments, index);
    return !reader.damaged;
}

bool pprof_heading_add(struct pprof_heading *heading, const struct protobuf_field *field)
{
    switch (field->number) {
    case PPROF_SAMPLE_TYPE:
        ARRAY_PUSH(&heading->types, (struct pprof_type){0});
        return !heading->has_metrics && read_type(field->bytes, &ARRAY_LAST(&heading->types));
    case PPROF_PERIOD_TYPE:
        return read_type(field->bytes, &heading->period_type);
    case PPROF_COMMENT:
        return add_comments(heading, *field);
    case PPROF_PERIOD:
        heading->period = field->value;
        return true;
    case PPROF_DEFAULT_SAMPLE_TYPE:
        heading->default_type = field->value;
        return true;
    case PPROF_TIME_NANOS:
        heading->import->profile->origin.began_at =
            field->value <= INT64_MAX ? (int64_t)field->value : 0;
        return true;
    default:
        return true;
    }
}

/* The number that the text starts with, or zero if that is not from 0 to `most`. */
static int64_t read_amount(struct span text, int64_t most)
{
    int64_t amount;

    return span_take_integer(&text, &amount) && amount >= 0 && amount <= most ? amount : 0;
}

/* "note.KIND" adds to a count, and "detail.KIND" counts one with its sentence. */
static void read_note(struct notes *notes, struct span key, struct span value)
{
    const bool is_detail = span_take_prefix(&key, "detail.");
    enum note_kind kind = 0;

    if (!is_detail && !span_take_prefix(&key, "note."))
        return;
    while (kind < NOTE_KIND_COUNT && !span_is(key, notes_code(kind)))
        kind++;
    if (is_detail)
        notes_add(notes, kind < NOTE_KIND_COUNT ? kind : NOTE_REMARK, "%.*s", SPAN_ARGS(value));
    else if (kind < NOTE_KIND_COUNT)
        notes_count(notes, kind, (uint64_t)read_amount(value, INT64_MAX));
}

/* "NAME UNIT". A file that another tool has rewritten no longer has its samples as they were. */
static void add_late_metric(struct pprof_heading *heading, struct span text)
{
    struct profile *profile = heading->import->profile;
    const char *blank = span_find_last(text, ' ');

    if (!blank || !heading->has_metrics || profile->metrics.count == MAX_METRICS)
        return;

    const struct span name = span_between(text.data, blank);
    char *key = memory_format(RECORDING_LATE_LABEL "%.*s", SPAN_ARGS(name));
    *map_slot(&heading->tables->late_metrics, profile_string(profile, span_of(key))) =
        profile->metrics.count;
    make_metric(heading, name, span_between(blank + 1, span_end(text)));
    free(key);
}

static void read_setting(struct pprof_heading *heading, struct span key, struct span value)
{
    struct profile *profile = heading->import->profile;

    profile->origin.sampled |= span_is(key, "engine"); /* unless a later setting denies it */
    if (span_is(key, "title"))
        profile->origin.title = profile_string(profile, value);
    else if (span_is(key, "engine"))
        profile->origin.engine = profile_string(profile, value);
    else if (span_is(key, "sampled"))
        profile->origin.sampled = span_is(value, "true");
    else if (span_is(key, "window"))
        profile->origin.is_window = span_is(value, "true");
    else if (span_is(key, "event"))
        profile->origin.event = profile_string(profile, value);
    else if (span_is(key, "event_start"))
        profile->origin.event_start = read_amount(value, INT64_MAX);
    else if (span_is(key, "event_end"))
        profile->origin.event_end = read_amount(value, INT64_MAX);
    else if (span_is(key, "metric"))
        add_late_metric(heading, value);
    else if (span_is(key, "level"))
        *map_slot(&heading->levels, profile_string(profile, value)) = true;
    else if (span_is(key, "pid"))
        profile->origin.pid = read_amount(value, INT64_MAX);
    else if (span_is(key, "rate"))
        profile->origin.rate = (uint32_t)read_amount(value, UINT32_MAX);
    else if (span_is(key, "clock_hz"))
        profile->clock_hz = read_amount(value, INT64_MAX);
    else if (span_is(key, "observations"))
        heading->observations_name = profile_string(profile, value);
    else if (span_is(key, "finished"))
        heading->is_finished = true;
    else
        read_note(&profile->notes, key, value);
}

static bool read_comment(struct pprof_heading *heading, struct span comment)
{
    struct span key;
    int64_t version;

    if (span_take_prefix(&comment, RECORDING_VERSION_COMMENT) &&
        span_take_integer(&comment, &version)) {
        if (version > RECORDING_VERSION)
            return FAIL(heading->import->error,
                        _("%s uses version %" PRId64 " of tprof's labels, and this tprof reads up "
                          "to version %d; open it with a newer tprof"),
                        input_name(heading->import->input), version, RECORDING_VERSION);
        heading->tables->is_recording = true;
        heading->is_in_order = heading->types.count == 0 && heading->tables->strings.count == 2;
    } else if (heading->tables->is_recording &&
               span_take_prefix(&comment, RECORDING_SETTING_COMMENT) &&
               span_take_until(&comment, '=', &key)) {
        read_setting(heading, key, comment);
    }
    return true;
}

bool pprof_heading_read_comments(struct pprof_heading *heading)
{
    for (; heading->comments_read < heading->comments.count; heading->comments_read++) {
        const uint64_t index = heading->comments.items[heading->comments_read];
        if (index >= heading->tables->strings.count)
            break;
        if (!read_comment(heading, pprof_tables_span(heading->tables, index)))
            return false;
    }
    return true;
}

void pprof_heading_finish(struct pprof_heading *heading)
{
    struct profile *profile = heading->import->profile;
    struct span unit = pprof_tables_span(heading->tables, heading->period_type.unit);
    const uint64_t per_second = (uint64_t)(NS_PER_SECOND / convert_unit(&unit));

    profile->default_metric = find_default(heading);
    if (profile->origin.rate == 0 && span_is(unit, UNIT_NANOSECONDS) && heading->period > 0)
        profile->origin.rate = (uint32_t)((per_second + heading->period / 2) / heading->period);
}

void pprof_heading_free(struct pprof_heading *heading)
{
    map_free(&heading->levels);
    ARRAY_FREE(&heading->types);
    ARRAY_FREE(&heading->comments);
}
