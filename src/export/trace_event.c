/*
 * The Trace Event format, for Perfetto and Chrome: each thread's stacks in the order of time, as
 * events that begin and end calls. A sample lasts as long as it weighs, so totals stay exact; where
 * samples overlap, as merged ones do, each follows the last.
 */
#include "base/i18n.h"
#include "base/json_writer.h"
#include "base/radix_sort.h"
#include "base/trie_order.h"
#include "base/units.h"
#include "export/export.h"

#include <sys/param.h>

enum { MICROSECOND_DIGITS = 3 };

/* Made-up ids begin here, above those of any kernel. */
enum { FIRST_SPARE_ID = 1 << 24 };

#define LATEST_TIME (INT64_MAX - 1) /* that a profile can hold */

/* A stretch of one stack. With `is_call`, only the moment at which a trace called it anew. */
struct step {
    int64_t start, length; /* in nanoseconds from the profile's start */
    thread_id thread;
    node_id node;
    bool is_call;
};

struct timeline {
    const struct analysis *analysis;
    struct json_writer json;
    ARRAY(struct step) steps;
    struct buffer name;

    /* Of the thread that is being written. */
    int64_t pid, tid, now;
    node_id open;
    struct index_list entered;
};

/* A weight that is no time takes the sample's length, or where there are no times a microsecond. */
static int64_t length_of(const struct analysis *analysis, const struct sample *sample,
                         int64_t weight)
{
    const struct profile *profile = analysis->profile;
    const struct metric *metric = analysis_metric(analysis);
    const struct span unit = profile_span(profile, metric->unit);
    const int64_t one = units_power_of_ten(metric->scale);

    if (span_is(unit, UNIT_NANOSECONDS))
        return weight / one;
    if (span_is(unit, UNIT_TICKS))
        return selection_nanoseconds(profile, weight / one);
    return sample->start == NO_TIME ? units_scale(weight, NS_PER_US, one)
                                    : selection_nanoseconds(profile, sample->length);
}

/* Stacks without an order in time go depth first, so that the calls they share are not repeated. */
static struct sort_key key_of(const void *item, unsigned key, const void *context)
{
    const struct step *step = item;
    const uint32_t *places = context;

    switch (key) {
    case 0:
        return sort_ascending(step->thread);
    case 1:
        return sort_ascending(step->start);
    case 2:
        return sort_descending(step->is_call);
    default:
        return sort_ascending(places[step->node]);
    }
}

static void sort_steps(struct timeline *timeline)
{
    const struct tree *tree = &timeline->analysis->tree;
    uint32_t *places = memory_zeroed(tree_size(tree), sizeof *places), place = 0;

    for (struct trie_order order = trie_order_begin(tree->shape); trie_order_next(&order);)
        places[order.node] = ++place;
    RADIX_SORT(&timeline->steps, &(struct sort_order){key_of, 4, places});
    free(places);
}

static int64_t offset_of(const struct analysis *analysis, int64_t time)
{
    return time == NO_TIME ? 0
                           : selection_offset(analysis->profile,
                                              MAX(time, analysis->selection.window[SIDE_NOW].from));
}

static void find_steps(struct timeline *timeline)
{
    const struct analysis *analysis = timeline->analysis;
    const struct profile *profile = analysis->profile;

    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        const int64_t weight = analysis_weight(analysis, SIDE_NOW, id, analysis->metric);
        const node_id node =
            weight ? analysis_node(analysis, sample->thread, sample->stack) : NO_INDEX;
        if (node != NO_INDEX)
            ARRAY_PUSH(&timeline->steps, (struct step){offset_of(analysis, sample->start),
                                                       length_of(analysis, sample, weight),
                                                       sample->thread, node, false});
    }
    for (slice_id id = 0; id < profile->slices.count; id++) {
        const struct slice *slice = &profile->slices.items[id];
        const node_id node = analysis_slice_node(analysis, slice);
        if (node != NO_INDEX)
            ARRAY_PUSH(&timeline->steps, (struct step){offset_of(analysis, slice->start), 0,
                                                       slice->thread, node, true});
    }
}

static void open_event(struct timeline *timeline, const char *phase, const char *name)
{
    json_open_object(&timeline->json, NULL);
    json_put_text(&timeline->json, "ph", phase);
    json_put_text(&timeline->json, "name", name);
    json_put_integer(&timeline->json, "pid", timeline->pid);
    json_put_integer(&timeline->json, "tid", timeline->tid);
}

static void write_call_event(struct timeline *timeline, const char *phase, node_id node)
{
    const struct analysis *analysis = timeline->analysis;

    buffer_clear(&timeline->name);
    export_add_name(&timeline->name, analysis->profile,
                    &analysis->profile->frames.items[tree_frame(&analysis->tree, node)]);
    open_event(timeline, phase, buffer_text(&timeline->name));
    json_put_decimal(&timeline->json, "ts", timeline->now, MICROSECOND_DIGITS);
    json_close_object(&timeline->json);
}

static void write_name(struct timeline *timeline, const char *kind, string_id name)
{
    if (name == EMPTY_STRING)
        return;
    open_event(timeline, "M", kind);
    json_open_object(&timeline->json, "args");
    json_put_text(&timeline->json, "name", profile_text(timeline->analysis->profile, name));
    json_close_object(&timeline->json);
    json_close_object(&timeline->json);
}

/* Ends and begins calls until this node's are the open ones. A parent's index is the lower. */
static void move_to(struct timeline *timeline, node_id node)
{
    const struct tree *tree = &timeline->analysis->tree;

    for (node_id wanted = node; timeline->open != wanted;) {
        if (timeline->open > wanted) {
            write_call_event(timeline, "E", timeline->open);
            timeline->open = tree_parent(tree, timeline->open);
        } else {
            ARRAY_PUSH(&timeline->entered, wanted);
            wanted = tree_parent(tree, wanted);
        }
    }
    for (uint32_t i = 0; i < timeline->entered.count; i++)
        profile_prefetch_function(timeline->analysis->profile,
                                  tree_function(tree, timeline->entered.items[i]));
    while (timeline->entered.count)
        write_call_event(timeline, "B", timeline->entered.items[--timeline->entered.count]);
    timeline->open = node;
}

static void end_call(struct timeline *timeline, node_id call)
{
    const struct tree *tree = &timeline->analysis->tree;
    node_id open = timeline->open;

    while (open > call)
        open = tree_parent(tree, open);
    if (open == call)
        move_to(timeline, tree_parent(tree, call));
}

static void begin_thread(struct timeline *timeline, thread_id id)
{
    const struct profile *profile = timeline->analysis->profile;
    const struct thread *thread = &profile->threads.items[id];

    timeline->pid =
        thread->pid != NO_TASK ? thread->pid : (int64_t)FIRST_SPARE_ID + thread->process;
    timeline->tid = thread->tid != NO_TASK && thread->generation == 0
                        ? thread->tid
                        : (int64_t)FIRST_SPARE_ID + id;
    timeline->now = 0;
    write_name(timeline, "process_name", profile_process_name(profile, id));
    write_name(timeline, "thread_name", thread->name);
}

/* A sample without a length lasts until the next, but no longer than the gap before it. */
static int64_t guess_length(const struct step *steps, uint32_t at, uint32_t first, uint32_t end)
{
    const int64_t before = at > first ? steps[at].start - steps[at - 1].start : INT64_MAX;
    const int64_t after = at + 1 < end ? steps[at + 1].start - steps[at].start : INT64_MAX;

    return MIN(before, after) < INT64_MAX ? MAX(MIN(before, after), 1) : NS_PER_US;
}

static void write_thread(struct timeline *timeline, uint32_t first, uint32_t end)
{
    const struct step *steps = timeline->steps.items;
    const bool is_trace = timeline->analysis->profile->slices.count > 0;
    int64_t last_length = 0;

    begin_thread(timeline, steps[first].thread);
    for (uint32_t at = first; at < end && !ferror(timeline->json.out); at++) {
        if (steps[at].is_call) {
            end_call(timeline, steps[at].node);
            continue;
        }
        const int64_t length =
            steps[at].length ? steps[at].length : guess_length(steps, at, first, end);
        /* The jitter between samples is no reason to end their calls. */
        if (steps[at].start - timeline->now > (is_trace ? 0 : MIN(length, last_length) / 2)) {
            move_to(timeline, TRIE_ROOT);
            timeline->now = steps[at].start;
        }
        move_to(timeline, steps[at].node);
        timeline->now += MIN(length, LATEST_TIME - timeline->now);
        last_length = length;
    }
    move_to(timeline, TRIE_ROOT);
}

/* Resident memory, as a counter of each process that has a thread in the file. */
static void write_readings(struct timeline *timeline)
{
    const struct analysis *analysis = timeline->analysis;
    const struct profile *profile = analysis->profile;
    bool *is_shown = memory_zeroed(profile->processes.count, sizeof *is_shown);

    for (uint32_t at = 0; at < timeline->steps.count; at++)
        is_shown[profile->threads.items[timeline->steps.items[at].thread].process] = true;
    for (uint32_t row = 0; row < profile->readings.count; row++) {
        const struct resident_reading *reading = &profile->readings.items[row];
        timeline->pid = timeline->tid = profile->processes.items[reading->process].pid;
        if (!is_shown[reading->process] || timeline->pid == NO_TASK ||
            reading->time >= analysis->selection.window[SIDE_NOW].to)
            continue;
        open_event(timeline, "C", "resident");
        json_put_decimal(&timeline->json, "ts", MAX(offset_of(analysis, reading->time), 0),
                         MICROSECOND_DIGITS);
        json_open_object(&timeline->json, "args");
        json_put_integer(&timeline->json, "bytes", reading->bytes);
        json_close_object(&timeline->json);
        json_close_object(&timeline->json);
    }
    free(is_shown);
}

/*
 * What the calls' lengths measure. Those of a weight that is no time must not pass for wall time.
 */
static const char *metric_name(const struct analysis *analysis)
{
    const struct metric *metric = analysis_metric(analysis);
    const struct span unit = profile_span(analysis->profile, metric->unit);

    return span_is(unit, UNIT_NANOSECONDS) || span_is(unit, UNIT_TICKS)
               ? profile_text(analysis->profile, metric->name)
               : "nominal";
}

static bool write_trace_event(FILE *out, const struct analysis *analysis, struct error *error)
{
    struct timeline timeline = {.analysis = analysis, .json = {.out = out}};

    if (!export_check_size(analysis, SPELLS_SAMPLES, error))
        return false;
    find_steps(&timeline);
    sort_steps(&timeline);
    json_open_object(&timeline.json, NULL);
    json_open_array(&timeline.json, "traceEvents");
    for (uint32_t first = 0, end = 0; first < timeline.steps.count; first = end) {
        while (end < timeline.steps.count &&
               timeline.steps.items[end].thread == timeline.steps.items[first].thread)
            end++;
        write_thread(&timeline, first, end);
    }
    write_readings(&timeline);
    json_close_array(&timeline.json);
    json_put_text(&timeline.json, "displayTimeUnit", "ms");
    json_put_text(&timeline.json, "tprofMetric", metric_name(analysis));
    json_close_object(&timeline.json);

    ARRAY_FREE(&timeline.steps);
    ARRAY_FREE(&timeline.entered);
    buffer_free(&timeline.name);
    return true;
}

const struct exporter trace_event_exporter = {
    .name = "trace-event",
    .description = N_("a timeline of each thread, for Perfetto and Chrome"),
    .extension = ".trace.json",
    .write = write_trace_event,
};
