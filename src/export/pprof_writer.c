#include "export/pprof_writer.h"

#include "base/protobuf.h"
#include "base/units.h"
#include "export/gzip.h"
#include "export/pprof_sample.h"
#include "model/lock_facts.h"
#include "model/pprof.h"

#include <inttypes.h>
#include <sys/param.h>

enum { PENDING_BYTES = 256 << 10 };

struct pprof_writer {
    const struct profile *profile;
    FILE *out;
    struct gzip *gzip;
    struct buffer pending; /* whole fields, not yet compressed */
    struct pprof_code code;
    struct pprof_sample sample;

    /* What the file has said so far. */
    uint32_t type_count;         /* the first metrics, and perhaps one more for observations */
    uint32_t typed_metrics;      /* those first metrics */
    struct index_list late_keys; /* by later metric, the key of its label */
    struct origin origin;
    struct index_list thread_names; /* by thread, its name plus one, or zero */
    ARRAY(struct process_row) processes;
    ARRAY(bool) holders; /* by context */
    int64_t start, end;
};

/* Takes over the text. */
static void add_comment(struct pprof_writer *writer, char *text)
{
    protobuf_add_number(&writer->pending, PPROF_COMMENT, pprof_code_text(&writer->code, text));
    free(text);
}

static void set_text(struct pprof_writer *writer, const char *key, const char *text)
{
    add_comment(writer, memory_format(RECORDING_SETTING_COMMENT "%s=%s", key, text));
}

static void set_number(struct pprof_writer *writer, const char *key, int64_t number)
{
    set_text(writer, key, units_exact(number, 0).text);
}

static void compress_pending(struct pprof_writer *writer, enum gzip_mode mode)
{
    gzip_write(writer->gzip, buffer_span(&writer->pending), mode);
    buffer_clear(&writer->pending);
}

struct pprof_writer *pprof_writer_new(FILE *out, const struct profile *profile)
{
    struct pprof_writer *writer = memory_zeroed(1, sizeof *writer);

    writer->profile = profile;
    writer->out = out;
    writer->gzip = gzip_new(out);
    writer->sample.code = &writer->code;
    writer->start = INT64_MAX;
    pprof_code_init(&writer->code, profile, &writer->pending);
    return writer;
}

/* A reader of the first version would take a level's negative values for a comparison's base. */
static void write_version(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;
    int version = RECORDING_FIRST_VERSION;

    for (metric_id metric = 0; metric < profile->metrics.count; metric++)
        if (profile->metrics.items[metric].is_level &&
            (profile->origin.sampled || profile->metrics.items[metric].released > 0))
            version = RECORDING_VERSION_OF_LEVELS;
    add_comment(writer, memory_format(RECORDING_VERSION_COMMENT "%d", version));
}

static void write_type(struct pprof_writer *writer, uint32_t field, const char *name,
                       const char *unit)
{
    struct buffer message = {0};

    protobuf_add_number(&message, PPROF_TYPE_NAME, pprof_code_text(&writer->code, name));
    protobuf_add_number(&message, PPROF_TYPE_UNIT, pprof_code_text(&writer->code, unit));
    protobuf_add_message(&writer->pending, field, &message);
    buffer_free(&message);
}

static void write_metric(struct pprof_writer *writer, const struct metric *metric, bool is_late)
{
    const char *name = profile_text(writer->profile, metric->name);
    struct buffer unit = {0};

    if (metric->is_level)
        set_text(writer, "level", name);
    buffer_add(&unit, profile_span(writer->profile, metric->unit));
    if (metric->scale > 0)
        buffer_printf(&unit, "/%" PRId64, units_power_of_ten(metric->scale));
    if (is_late) {
        char *key = memory_format(RECORDING_LATE_LABEL "%s", name);
        ARRAY_PUSH(&writer->late_keys, pprof_code_text(&writer->code, key));
        add_comment(writer, memory_format(RECORDING_SETTING_COMMENT "metric=%s %s", name,
                                          buffer_text(&unit)));
        free(key);
    } else {
        write_type(writer, PPROF_SAMPLE_TYPE, name, buffer_text(&unit));
    }
    buffer_free(&unit);
}

/* Whether the observations are this metric's weights; for NO_INDEX, whether there are none. */
static bool observations_equal(const struct profile *profile, metric_id metric)
{
    for (sample_id id = 0; id < profile->samples.count; id++)
        if (profile->samples.items[id].observations !=
            (metric == NO_INDEX ? 0 : profile_weight(profile, id, metric)))
            return false;
    return true;
}

static void write_observations_type(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;
    const bool is_sampled = profile->origin.sampled || profile->metrics.count == 0;
    const metric_id samples = profile_find_metric(profile, "samples");
    const char *name = samples == NO_INDEX ? "samples" : "observations";

    if (!is_sampled && observations_equal(profile, NO_INDEX))
        return;
    if (samples != NO_INDEX && observations_equal(profile, samples)) {
        set_text(writer, "observations", "samples");
    } else if (profile_find_metric(profile, name) != NO_INDEX) {
        set_text(writer, "observations", name);
    } else if (writer->type_count < MAX_METRICS) {
        set_text(writer, "observations", name);
        write_type(writer, PPROF_SAMPLE_TYPE, name, UNIT_COUNT);
        writer->type_count++;
    }
}

/* The default type comes last, and tells a reader that the types are all there. */
static void write_types(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;

    if (profile->clock_hz != NS_PER_SECOND)
        set_number(writer, "clock_hz", profile->clock_hz);
    for (; writer->type_count < profile->metrics.count; writer->type_count++)
        write_metric(writer, &profile->metrics.items[writer->type_count], false);
    writer->typed_metrics = writer->type_count;
    write_observations_type(writer);
    if (profile->metrics.count > 0)
        protobuf_add_number(
            &writer->pending, PPROF_DEFAULT_SAMPLE_TYPE,
            pprof_code_string(&writer->code, profile->metrics.items[profile->default_metric].name));
}

static void write_origin(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct origin before = writer->origin;
    struct origin now = profile->origin;

    /* Any other title is the name of a file, and this file has its own. */
    if (now.title != before.title && now.sampled)
        set_text(writer, "title", profile_text(profile, now.title));
    if (now.engine != before.engine)
        set_text(writer, "engine", profile_text(profile, now.engine));
    if (now.sampled != before.sampled || now.engine != before.engine)
        set_text(writer, "sampled", now.sampled ? "true" : "false");
    now.is_window |= profile->merged_window;
    if (now.is_window != before.is_window)
        set_text(writer, "window", now.is_window ? "true" : "false");
    if (now.event != before.event) {
        set_text(writer, "event", profile_text(profile, now.event));
        set_number(writer, "event_start", now.event_start);
        set_number(writer, "event_end", now.event_end);
    }
    if (now.pid != before.pid)
        set_number(writer, "pid", now.pid);
    if (now.rate != before.rate && now.rate > 0) {
        set_number(writer, "rate", now.rate);
        write_type(writer, PPROF_PERIOD_TYPE, METRIC_WALL, UNIT_NANOSECONDS);
        protobuf_add_number(&writer->pending, PPROF_PERIOD, (uint64_t)NS_PER_SECOND / now.rate);
    }
    writer->origin = now;
    /* pprof takes a second time for a sign that two files were joined. */
    if (before.began_at == 0)
        protobuf_add_number(&writer->pending, PPROF_TIME_NANOS, (uint64_t)now.began_at);
    else
        writer->origin.began_at = before.began_at;
}

static void write_notes(struct pprof_writer *writer)
{
    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++) {
        const struct note *note = &writer->profile->notes.of[kind];
        for (unsigned i = 0; i < note->detail_count; i++)
            add_comment(writer, memory_format(RECORDING_SETTING_COMMENT "detail.%s=%s",
                                              notes_code(kind), note->details[i]));
        if (note->count > note->detail_count)
            add_comment(writer, memory_format(RECORDING_SETTING_COMMENT "note.%s=%" PRIu64,
                                              notes_code(kind), note->count - note->detail_count));
    }
}

static void remember_name(struct pprof_writer *writer, thread_id thread)
{
    ARRAY_EXTEND(&writer->thread_names, (size_t)thread + 1);
    writer->thread_names.items[thread] = writer->profile->threads.items[thread].name + 1;
}

static void end_sample(struct pprof_writer *writer, stack_id stack)
{
    pprof_sample_write(&writer->sample, stack);
    if (writer->pending.length >= PENDING_BYTES)
        compress_pending(writer, GZIP_MORE);
}

static void write_fact(struct pprof_writer *writer, const struct fact *fact)
{
    remember_name(writer, fact->thread);
    pprof_sample_add_fact(&writer->sample, fact);
    for (uint32_t i = 0; i < writer->type_count; i++)
        pprof_sample_add_value(&writer->sample, 0);
    end_sample(writer, fact->stack);
}

static void write_renames(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;

    for (thread_id thread = 0; thread < writer->thread_names.count; thread++) {
        const string_id written = writer->thread_names.items[thread] - 1;
        if (written == NO_INDEX || written == profile->threads.items[thread].name)
            continue;

        const struct fact_value from = {.key = "from", .text = profile_text(profile, written)};
        write_fact(writer,
                   &(struct fact){
                       .kind = FACT_RENAME, .thread = thread, .values = &from, .value_count = 1});
    }
}

static bool is_same_description(const struct process_row *a, const struct process_row *b)
{
    return a->ppid == b->ppid && a->instances == b->instances && a->name == b->name &&
           a->command == b->command && a->uid == b->uid;
}

/* Describes the processes that are new or have changed, and gives their readings. */
static void write_processes(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;

    ARRAY_EXTEND(&writer->processes, profile->processes.count);
    for (process_id id = NO_PROCESS + 1; id < profile->processes.count; id++) {
        const struct process_row *row = &profile->processes.items[id];
        const struct fact_value values[] = {
            {"ppid", .number = row->ppid},
            {"command", .text = profile_text(profile, row->command)},
            {"uid", .number = row->uid},
            {"instances", .number = row->instances},
        };
        if (!row->named_after_thread && !is_same_description(row, &writer->processes.items[id]))
            write_fact(writer, &(struct fact){FACT_PROCESS, .process = id, .values = values,
                                              .value_count = COUNT_OF(values)});
        writer->processes.items[id] = *row;
    }
    for (uint32_t row = 0; row < profile->readings.count; row++) {
        const struct resident_reading *reading = &profile->readings.items[row];
        const struct fact_value values[] = {{"since", .number = reading->time},
                                            {"bytes", .number = reading->bytes}};
        write_fact(writer, &(struct fact){FACT_RESIDENT, .process = reading->process,
                                          .values = values, .value_count = COUNT_OF(values)});
    }
}

static void write_holder(struct pprof_writer *writer, context_id id)
{
    const struct context *context = &writer->profile->contexts.items[id];
    const struct fact_value value = {.key = "id", .number = id};

    ARRAY_EXTEND(&writer->holders, (size_t)id + 1);
    if (writer->holders.items[id] || !pprof_sample_names_holder(context))
        return;
    writer->holders.items[id] = true;
    write_fact(writer, &(struct fact){.kind = FACT_HOLDER,
                                      .thread = context->holder,
                                      .stack = context->holder_stack,
                                      .values = &value,
                                      .value_count = 1});
}

/* A comparison's base is negative, as `pprof -diff_base` has it. */
static void write_sample(struct pprof_writer *writer, sample_id id)
{
    const struct profile *profile = writer->profile;
    const struct sample *sample = &profile->samples.items[id];
    const int64_t sign = profile->threads.items[sample->thread].in_base ? -1 : 1;

    write_holder(writer, sample->context);
    remember_name(writer, sample->thread);
    pprof_sample_add_thread(&writer->sample, sample->thread);
    pprof_sample_add_context(&writer->sample, sample->context);
    pprof_sample_add_time(&writer->sample, sample->start, sample->length);
    for (uint32_t late = 0; late < writer->late_keys.count; late++)
        pprof_sample_add_number(&writer->sample, writer->late_keys.items[late],
                                profile_weight(profile, id, writer->typed_metrics + late));
    for (metric_id metric = 0; metric < writer->type_count; metric++)
        pprof_sample_add_value(&writer->sample, sign * (metric < writer->typed_metrics
                                                            ? profile_weight(profile, id, metric)
                                                            : sample->observations));
    end_sample(writer, sample->stack);
}

static void write_slice(struct pprof_writer *writer, const struct slice *slice)
{
    const struct fact_value values[] = {{"since", .number = slice->start},
                                        {"elapsed", .number = slice->length},
                                        {"depth", .number = slice->depth},
                                        {"terminal", .number = slice->terminal}};

    write_fact(writer, &(struct fact){FACT_SLICE, slice->thread, slice->stack, .values = values,
                                      .value_count = COUNT_OF(values)});
}

static void hear_fact(void *writer, const struct fact *fact)
{
    write_fact(writer, fact);
}

void pprof_writer_flush(struct pprof_writer *writer)
{
    const struct profile *profile = writer->profile;

    if (writer->type_count == 0)
        write_version(writer);
    write_origin(writer);
    if (writer->type_count == 0)
        write_types(writer);
    while (writer->typed_metrics + writer->late_keys.count < profile->metrics.count)
        write_metric(
            writer, &profile->metrics.items[writer->typed_metrics + writer->late_keys.count], true);
    write_notes(writer);
    write_processes(writer);
    write_renames(writer);
    for (sample_id id = 0; id < profile->samples.count && !ferror(writer->out); id++)
        write_sample(writer, id);
    for (slice_id id = 0; id < profile->slices.count && !ferror(writer->out); id++)
        write_slice(writer, &profile->slices.items[id]);
    lock_facts_tell(profile, hear_fact, writer);
    if (profile->start != NO_TIME) {
        writer->start = MIN(writer->start, profile->start);
        writer->end = MAX(writer->end, profile->end);
    }
    compress_pending(writer, GZIP_FLUSH);
}

void pprof_writer_finish(struct pprof_writer *writer)
{
    const int64_t clock_hz = writer->profile->clock_hz;

    if (writer->start < writer->end && clock_hz > 0)
        protobuf_add_number(
            &writer->pending, PPROF_DURATION_NANOS,
            (uint64_t)units_scale(writer->end - writer->start, NS_PER_SECOND, clock_hz));
    set_text(writer, "finished", "true");
    compress_pending(writer, GZIP_END);

    gzip_free(writer->gzip);
    buffer_free(&writer->pending);
    pprof_code_free(&writer->code);
    pprof_sample_free(&writer->sample);
    ARRAY_FREE(&writer->thread_names);
    ARRAY_FREE(&writer->processes);
    ARRAY_FREE(&writer->late_keys);
    ARRAY_FREE(&writer->holders);
    free(writer);
}
