/* speedscope's JSON: a sampled profile for each thread, in order of time. */
#include "base/i18n.h"
#include "base/json_writer.h"
#include "base/radix_sort.h"
#include "base/units.h"
#include "export/export.h"

/* Samples that follow each other with one stack. */
struct run {
    int64_t start, weight;
    thread_id thread;
    node_id node;
};

struct document {
    const struct analysis *analysis;
    struct json_writer json;
    ARRAY(struct run) runs;
    struct map frame_numbers; /* by function and kind */
    uint32_t *known_numbers;  /* by frame: its number plus one, once that is known */
    struct index_list frames, path;
};

static struct sort_key key_of(const void *item, unsigned key, const void *context)
{
    const struct run *run = item;

    (void)context;
    return sort_ascending(key == 0 ? run->thread : key == 1 ? run->start : run->node);
}

static void join_runs(struct document *document)
{
    struct run *runs = document->runs.items;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < document->runs.count; i++) {
        if (kept > 0 && runs[kept - 1].thread == runs[i].thread &&
            runs[kept - 1].node == runs[i].node)
            runs[kept - 1].weight += runs[i].weight;
        else
            runs[kept++] = runs[i];
    }
    document->runs.count = kept;
}

static void find_runs(struct document *document)
{
    const struct analysis *analysis = document->analysis;

    for (sample_id id = 0; id < analysis->profile->samples.count; id++) {
        const struct sample *sample = &analysis->profile->samples.items[id];
        const int64_t weight = analysis_weight(analysis, SIDE_NOW, id, analysis->metric);
        const node_id node =
            weight ? analysis_node(analysis, sample->thread, sample->stack) : NO_INDEX;
        if (node != NO_INDEX)
            ARRAY_PUSH(&document->runs, (struct run){sample->start, weight, sample->thread, node});
    }
    RADIX_SORT(&document->runs, &(struct sort_order){key_of, 3, NULL});
    join_runs(document);
}

/* The file has one frame for each function and kind. */
static uint32_t frame_number(struct document *document, node_id node)
{
    const frame_id id = tree_frame(&document->analysis->tree, node);

    if (document->known_numbers[id] > 0)
        return document->known_numbers[id] - 1;

    const struct frame *frame = &document->analysis->profile->frames.items[id];
    uint32_t *number = map_slot(&document->frame_numbers, hash_pair(frame->function, frame->kind));

    if (*number == NO_INDEX) {
        *number = document->frames.count;
        ARRAY_PUSH(&document->frames, id);
    }
    document->known_numbers[id] = *number + 1;
    return *number;
}

static void write_stack(struct document *document, node_id node)
{
    for (document->path.count = 0; node != TRIE_ROOT;
         node = tree_parent(&document->analysis->tree, node))
        ARRAY_PUSH(&document->path, node);
    json_open_array(&document->json, NULL);
    for (uint32_t i = document->path.count; i-- > 0;)
        json_put_integer(&document->json, NULL, frame_number(document, document->path.items[i]));
    json_close_array(&document->json);
}

static void write_thread_name(struct document *document, thread_id id)
{
    const struct profile *profile = document->analysis->profile;
    const struct thread *thread = &profile->threads.items[id];
    const int64_t number = thread->tid != NO_TASK ? thread->tid : thread->pid;
    struct buffer name = {0};

    buffer_add(&name, profile_span(profile, thread->name));
    if (number != NO_TASK)
        buffer_printf(&name, "%s%s", name.length ? "/" : "thread ", units_exact(number, 0).text);
    if (name.length == 0)
        buffer_add(&name, profile_span(profile, profile->origin.title));
    json_put_text(&document->json, "name", buffer_text(&name));
    buffer_free(&name);
}

static const char *unit_of(const struct analysis *analysis)
{
    const char *unit = profile_text(analysis->profile, analysis_metric(analysis)->unit);

    return strcmp(unit, UNIT_NANOSECONDS) == 0 || strcmp(unit, UNIT_BYTES) == 0 ? unit : "none";
}

/* Writes the runs from `first` that are of one thread, and returns their end. */
static uint32_t write_thread(struct document *document, uint32_t first, int64_t *total)
{
    struct json_writer *json = &document->json;
    const struct run *runs = document->runs.items;
    const unsigned scale = analysis_metric(document->analysis)->scale;
    const thread_id thread = first < document->runs.count ? runs[first].thread : NO_THREAD;
    uint32_t end = first;

    for (*total = 0; end < document->runs.count && runs[end].thread == thread; end++)
        *total += runs[end].weight;
    json_open_object(json, NULL);
    json_put_text(json, "type", "sampled");
    write_thread_name(document, thread);
    json_put_text(json, "unit", unit_of(document->analysis));
    json_put_integer(json, "startValue", 0);
    json_put_decimal(json, "endValue", *total, scale);
    json_open_array(json, "samples");
    for (uint32_t i = first; i < end && !ferror(json->out); i++)
        write_stack(document, runs[i].node);
    json_close_array(json);
    json_open_array(json, "weights");
    for (uint32_t i = first; i < end; i++)
        json_put_decimal(json, NULL, runs[i].weight, scale);
    json_close_array(json);
    json_close_object(json);
    return end;
}

/* speedscope needs at least one profile, and opens on the heaviest. */
static void write_threads(struct document *document)
{
    int64_t total, heaviest_total = 0, heaviest = 0, count = 0;

    json_open_array(&document->json, "profiles");
    for (uint32_t first = 0; count == 0 || first < document->runs.count; count++) {
        first = write_thread(document, first, &total);
        if (total > heaviest_total) {
            heaviest_total = total;
            heaviest = count;
        }
    }
    json_close_array(&document->json);
    json_put_integer(&document->json, "activeProfileIndex", heaviest);
}

static void write_frames(struct document *document)
{
    const struct profile *profile = document->analysis->profile;
    struct json_writer *json = &document->json;
    struct buffer name = {0};

    json_open_object(json, "shared");
    json_open_array(json, "frames");
    for (uint32_t i = 0; i < document->frames.count; i++) {
        const struct frame *frame = &profile->frames.items[document->frames.items[i]];
        const struct function *function = &profile->functions.items[frame->function];
        const string_id file = function->file != EMPTY_STRING
                                   ? function->file
                                   : profile_function_frame(profile, frame->function)->file;
        /* speedscope tells namesakes apart by their files alone. */
        buffer_clear(&name);
        buffer_add(&name, profile_span(profile, function->module_path != EMPTY_STRING
                                                    ? function->display_name
                                                    : function->name));
        buffer_add_text(&name, export_mark(frame));
        json_open_object(json, NULL);
        json_put_text(json, "name", buffer_text(&name));
        if (file != EMPTY_STRING)
            json_put_text(json, "file", profile_text(profile, file));
        if (function->module_path != EMPTY_STRING)
            json_put_text(json, "module", profile_text(profile, function->module_path));
        json_close_object(json);
    }
    buffer_free(&name);
    json_close_array(json);
    json_close_object(json);
}

static bool write_speedscope(FILE *out, const struct analysis *analysis, struct error *error)
{
    if (!export_check_size(analysis, SPELLS_SAMPLES, error))
        return false;

    const struct profile *profile = analysis->profile;
    struct document document = {
        .analysis = analysis,
        .json = {.out = out},
        .known_numbers = memory_zeroed(profile->frames.count, sizeof(uint32_t)),
    };

    find_runs(&document);
    json_open_object(&document.json, NULL);
    json_put_text(&document.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_put_text(&document.json, "exporter", PACKAGE_NAME "@" PACKAGE_VERSION);
    json_put_text(&document.json, "name", profile_text(profile, profile->origin.title));
    /* speedscope passes over these two, and tprof reads them back. */
    json_put_text(&document.json, "metric", profile_text(profile, analysis_metric(analysis)->name));
    json_put_text(&document.json, "metricUnit",
                  profile_text(profile, analysis_metric(analysis)->unit));
    write_threads(&document);
    write_frames(&document);
    json_close_object(&document.json);

    ARRAY_FREE(&document.runs);
    ARRAY_FREE(&document.frames);
    ARRAY_FREE(&document.path);
    map_free(&document.frame_numbers);
    free(document.known_numbers);
    return true;
}

const struct exporter speedscope_exporter = {
    .name = "speedscope",
    .description = N_("JSON for speedscope, with a profile for each thread"),
    .extension = ".speedscope.json",
    .write = write_speedscope,
};
