/*
 * speedscope's own JSON. A profile's unit may follow its numbers, and the frames may follow the
 * profiles, so all is read first and given its meaning at the end.
 */
#include "base/i18n.h"
#include "base/units.h"
#include "import/build/call_stream.h"
#include "import/build/symbol.h"
#include "import/build/weights.h"
#include "import/io/json.h"

#include <inttypes.h>
#include <sys/param.h>

enum { KEPT_DECIMALS = 6 }; /* of the distance between events that is no time */

static const struct unit {
    const char *spelling, *metric, *unit;
    unsigned scale; /* that gives nanoseconds */
    bool is_time;
} units[] = {
    {"none", "samples", UNIT_COUNT, 0, false},
    {"bytes", "bytes", UNIT_BYTES, 0, false},
    {"nanoseconds", "time", UNIT_NANOSECONDS, 0, true},
    {"microseconds", "time", UNIT_NANOSECONDS, 3, true},
    {"milliseconds", "time", UNIT_NANOSECONDS, 6, true},
    {"seconds", "time", UNIT_NANOSECONDS, 9, true},
};

struct event {
    struct decimal at;
    uint32_t frame;
    bool opens;
};

/* One of the file's `profiles`. */
struct track {
    const struct unit *unit;
    string_id name;
    struct decimal start, end;
    struct index_list samples; /* paths; NO_INDEX for a bad one */
    ARRAY(struct decimal) weights;
    ARRAY(struct event) events;
};

struct reader {
    struct import *import;
    struct json *json;
    struct index_list frames;
    struct trie paths; /* keys are indexes into `frames` */
    size_t deepest;
    bool has_events;
    ARRAY(struct track) tracks;
    stack_id *stack_of_path;
    string_id metric, metric_unit; /* which tprof's own exports give */
};

/* Reading */

static bool parse_amount(const struct json *json, struct decimal *amount)
{
    struct span text;

    return json_string(json, &text) && number_parse(text, amount);
}

static void parse_frame(struct reader *reader)
{
    struct profile *profile = reader->import->profile;
    struct json *json = reader->json;
    struct frame_info info = {0};
    struct span text;

    for (struct json_loop members = json_object(json); json_next(&members);) {
        if (json_key_is(json, "name") && json_string(json, &text) && text.length)
            info.name = profile_span(profile, profile_string(profile, text));
        else if (json_key_is(json, "file") && json_string(json, &text))
            info.file = profile_string(profile, text);
        else if (json_key_is(json, "module") && json_string(json, &text))
            info.module = profile_module_named(profile, text);
        else if (json_key_is(json, "line") && json_index(json) != NO_INDEX)
            info.line = json_index(json);
    }
    ARRAY_PUSH(&reader->frames, symbol_frame(profile, info));
}

static void parse_sample(struct reader *reader, struct track *track)
{
    struct json_loop items = json_array(reader->json);
    uint32_t path = items.json ? TRIE_ROOT : NO_INDEX;
    size_t depth = 0;

    while (json_next(&items) && ++depth <= LIMIT_STACK_DEPTH)
        path = trie_child(&reader->paths, path, json_index(reader->json));
    reader->deepest = MAX(reader->deepest, depth);
    if (json_whole(reader->json))
        ARRAY_PUSH(&track->samples, path);
}

static void parse_weight(struct reader *reader, struct track *track)
{
    struct decimal weight = {0};
    struct span text = {0};

    json_string(reader->json, &text);
    if (text.length == 0 || !is_digit(text.data[0]))
        json_skip_record(reader->json, N_("a weight is negative or not a number"));
    else if (!parse_amount(reader->json, &weight))
        reader->import->profile->overflowed = true;
    ARRAY_PUSH(&track->weights, weight);
}

static void parse_event(struct json *json, struct track *track)
{
    struct event event = {.frame = NO_INDEX};
    bool has_time = false, has_type = false;
    struct span type;

    for (struct json_loop members = json_object(json); json_next(&members);) {
        if (json_key_is(json, "at")) {
            has_time = parse_amount(json, &event.at);
        } else if (json_key_is(json, "frame")) {
            event.frame = json_index(json);
        } else if (json_key_is(json, "type") && json_string(json, &type)) {
            event.opens = span_is(type, "O");
            has_type = event.opens || span_is(type, "C");
        }
    }
    if (has_time && has_type && event.frame != NO_INDEX)
        ARRAY_PUSH(&track->events, event);
    else if (json_whole(json))
        json_skip_record(json, N_("an event lacks its type, its frame or its time"));
}

static void parse_unit(struct reader *reader, struct track *track, struct span spelling)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (span_is(spelling, units[i].spelling)) {
            track->unit = &units[i];
            return;
        }
    }
    notes_add(&reader->import->profile->notes, NOTE_REMARK,
              _("the unit '%.*s' is unknown; its weights are shown as counts"),
              SPAN_ARGS(spelling));
}

static void parse_track_member(struct reader *reader, struct track *track)
{
    struct json *json = reader->json;
    struct json_loop items = json_array(json);
    struct span text;

    if (json_key_is(json, "name") && json_string(json, &text)) {
        track->name = profile_string(reader->import->profile, text);
    } else if (json_key_is(json, "unit") && json_string(json, &text)) {
        parse_unit(reader, track, text);
    } else if (json_key_is(json, "startValue")) {
        parse_amount(json, &track->start);
    } else if (json_key_is(json, "endValue")) {
        parse_amount(json, &track->end);
    } else if (json_key_is(json, "samples")) {
        while (json_next(&items))
            parse_sample(reader, track);
    } else if (json_key_is(json, "weights")) {
        while (json_next(&items))
            parse_weight(reader, track);
    } else if (json_key_is(json, "events")) {
        while (json_next(&items))
            parse_event(json, track);
    }
}

static void parse_track(struct reader *reader)
{
    struct track track = {.unit = &units[0]};

    for (struct json_loop members = json_object(reader->json); json_next(&members);)
        parse_track_member(reader, &track);
    if (!json_whole(reader->json))
        track.end = (struct decimal){0};
    /* Samples whose weights are lost can still be counted. */
    if (track.samples.count > 0 && track.weights.count == 0)
        track.unit = &units[0];
    reader->has_events |= track.events.count > 0;
    ARRAY_PUSH(&reader->tracks, track);
}

static void parse_file(struct reader *reader)
{
    struct profile *profile = reader->import->profile;
    struct json *json = reader->json;
    struct span name;

    for (struct json_loop members = json_object(json); json_next(&members);) {
        if (json_key_is(json, "name") && json_string(json, &name) && name.length) {
            profile->origin.title = profile_string(profile, name);
        } else if (json_key_is(json, "metric") && json_string(json, &name)) {
            reader->metric = profile_string(profile, name);
        } else if (json_key_is(json, "metricUnit") && json_string(json, &name)) {
            reader->metric_unit = profile_string(profile, name);
        } else if (json_key_is(json, "profiles")) {
            for (struct json_loop items = json_array(json); json_next(&items);)
                parse_track(reader);
        } else if (json_key_is(json, "shared")) {
            for (struct json_loop shared = json_object(json); json_next(&shared);)
                if (json_key_is(json, "frames"))
                    for (struct json_loop items = json_array(json); json_next(&items);)
                        parse_frame(reader);
        }
    }
}

/* Giving it meaning */

/* The amount times 10^scale, rounded. */
static int64_t convert(struct profile *profile, struct decimal amount, unsigned scale)
{
    int64_t value;

    if (number_scale(amount, scale, &value))
        return value;
    profile->overflowed = true;
    return 0;
}

static frame_id frame_at(const struct reader *reader, uint32_t index)
{
    struct profile *profile = reader->import->profile;

    if (index < reader->frames.count)
        return reader->frames.items[index];
    notes_add(&profile->notes, NOTE_REMARK, _("frames that the file does not list are shown as %s"),
              NAME_UNKNOWN);
    return profile_frame(profile, &(struct frame_info){.name = span_of(NAME_UNKNOWN)});
}

static void name_paths(struct reader *reader)
{
    reader->stack_of_path = memory_zeroed(reader->paths.nodes.count, sizeof(stack_id));
    for (uint32_t path = 1; path < reader->paths.nodes.count; path++) {
        const struct trie_node *node = &reader->paths.nodes.items[path];
        reader->stack_of_path[path] =
            profile_stack(reader->import->profile, reader->stack_of_path[node->parent],
                          frame_at(reader, node->key));
    }
}

/* Profiles of one name stay apart, as their times may overlap. */
static thread_id make_thread(struct profile *profile, const struct track *track, uint32_t number)
{
    struct thread thread = {.pid = NO_TASK, .tid = NO_TASK, .name = track->name};
    const uint32_t known = profile->threads.count;
    const thread_id id = profile_thread(profile, &thread);

    if (id == known || number == 1)
        return id;
    char *name = memory_format("%s #%" PRIu32, profile_text(profile, track->name), number);
    thread.name = profile_string(profile, span_trim(span_of(name)));
    free(name);
    return profile_thread(profile, &thread);
}

/* Where a track's weights go. */
struct column {
    metric_id metric;
    unsigned scale;
    thread_id thread;
};

/* Only calls that open and close are known to be measured by the wall clock. */
static metric_id metric_of(const struct reader *reader, const struct track *track)
{
    struct profile *profile = reader->import->profile;
    const struct unit *unit = track->unit;
    const bool is_wall = unit->is_time && reader->has_events;
    const bool is_named = reader->metric != EMPTY_STRING && unit == reader->tracks.items[0].unit;

    return weights_metric(profile,
                          is_named ? profile_span(profile, reader->metric)
                                   : span_of(is_wall ? METRIC_WALL : unit->metric),
                          is_named && unit == &units[0] && reader->metric_unit != EMPTY_STRING
                              ? profile_span(profile, reader->metric_unit)
                              : span_of(unit->unit));
}

static struct column make_column(const struct reader *reader, const struct track *track,
                                 thread_id thread)
{
    struct profile *profile = reader->import->profile;
    const struct unit *unit = track->unit;
    const metric_id metric = metric_of(reader, track);
    unsigned scale = 0;

    if (unit->is_time)
        return (struct column){metric, unit->scale, thread};
    for (uint32_t i = 0; i < track->events.count; i++)
        scale = MAX(scale, track->events.items[i].at.scale);
    profile_rescale(profile, metric, MIN(scale, KEPT_DECIMALS));
    return (struct column){metric, profile->metrics.items[metric].scale, thread};
}

static void add_samples(struct reader *reader, const struct track *track,
                        const struct column *column)
{
    struct profile *profile = reader->import->profile;
    const bool timed = track->unit->is_time;
    int64_t time = timed ? MAX(convert(profile, track->start, column->scale), 0) : NO_TIME;

    for (uint32_t i = 0; i < track->samples.count; i++) {
        const uint32_t path = track->samples.items[i];
        if (path == NO_INDEX || (track->weights.count > 0 && i >= track->weights.count)) {
            notes_add(&profile->notes, NOTE_SKIPPED_RECORDS,
                      _("%s: a sample lacks its stack or its weight"),
                      input_name(reader->import->input));
            continue;
        }
        const struct decimal amount =
            track->weights.count ? track->weights.items[i] : (struct decimal){.digits = 1};
        const int64_t length = timed ? convert(profile, amount, column->scale) : 0;
        const struct sample sample = {.start = time,
                                      .length = length,
                                      .stack = reader->stack_of_path[path],
                                      .thread = column->thread};
        weights_add_decimal(profile, profile_add_sample(profile, &sample), column->metric,
                            timed ? (struct decimal){length, 0} : amount);
        if (__builtin_add_overflow(time, length, &time))
            profile->overflowed = true;
    }
}

static bool add_events(struct reader *reader, const struct track *track,
                       const struct column *column)
{
    struct profile *profile = reader->import->profile;
    struct call_stream *calls = call_stream_new(
        reader->import, column->metric, track->unit->is_time ? CALLS_SLICES : CALLS_WEIGHTS);
    const uint32_t thread = call_stream_add_thread(calls, column->thread);
    int64_t origin = 0, time;

    for (uint32_t i = 0; i < track->events.count; i++)
        origin = MIN(origin, convert(profile, track->events.items[i].at, column->scale));
    for (uint32_t i = 0; i < track->events.count; i++) {
        const struct event *event = &track->events.items[i];
        const frame_id frame = frame_at(reader, event->frame);

        if (__builtin_sub_overflow(convert(profile, event->at, column->scale), origin, &time))
            profile->overflowed = true;
        else if (event->opens)
            call_stream_enter(calls, thread, time, frame);
        else
            call_stream_exit(calls, thread, time, frame);
    }
    if (track->end.digits &&
        !__builtin_sub_overflow(convert(profile, track->end, column->scale), origin, &time))
        call_stream_extend(calls, thread, time);

    const bool within_limits = call_stream_finish(calls);
    call_stream_free(calls);
    return within_limits;
}

static bool add_tracks(struct reader *reader)
{
    struct profile *profile = reader->import->profile;

    name_paths(reader);
    for (uint32_t i = 0; i < reader->tracks.count; i++) {
        const struct track *track = &reader->tracks.items[i];
        if (track->samples.count == 0 && track->events.count == 0)
            continue;
        const struct column column = make_column(reader, track, make_thread(profile, track, i + 1));
        if (track->samples.count > 0)
            add_samples(reader, track, &column);
        else if (!add_events(reader, track, &column))
            return false;
    }
    return reader_check_depth(reader->import, reader->deepest);
}

static bool read_file(struct import *import)
{
    struct reader reader = {.import = import, .json = json_open(import)};

    trie_init(&reader.paths);
    parse_file(&reader);
    const bool usable = json_close(reader.json) && add_tracks(&reader);

    for (uint32_t i = 0; i < reader.tracks.count; i++) {
        ARRAY_FREE(&reader.tracks.items[i].samples);
        ARRAY_FREE(&reader.tracks.items[i].weights);
        ARRAY_FREE(&reader.tracks.items[i].events);
    }
    ARRAY_FREE(&reader.tracks);
    ARRAY_FREE(&reader.frames);
    trie_free(&reader.paths);
    free(reader.stack_of_path);
    return usable;
}

static enum likeness detect(struct span head)
{
    if (json_has_key(head, "$schema") && span_find(head, "speedscope"))
        return LIKENESS_CERTAIN;
    return json_has_key(head, "profiles") ||
                   (json_has_key(head, "shared") && span_find(head, "\"frames\""))
               ? LIKENESS_STRONG
               : LIKENESS_NONE;
}

const struct format speedscope_format = {
    .name = "speedscope",
    .description = N_("speedscope's JSON, sampled or evented"),
    .detect = detect,
    .read = read_file,
};
