/*
 * What Python's cProfile and profile write, marshalled:
 *
 *     {(FILE, LINE, NAME): (OUTERMOST CALLS, CALLS, OWN SECONDS, ALL SECONDS, CALLERS)}
 *
 * CALLERS maps such keys to (CALLS, OUTERMOST CALLS, OWN SECONDS, ALL SECONDS), or to CALLS alone.
 *
 * The sampler of Python 3.15 adds the key ("__sampled__",). It has an entry for each line of a
 * function, and samples in place of calls.
 */
#include "base/i18n.h"
#include "base/map.h"
#include "base/units.h"
#include "import/build/symbol.h"
#include "import/call_graph/call_graph.h"
#include "import/call_graph/marshal.h"

#include <inttypes.h>
#include <sys/param.h>

enum { KEY_FILE, KEY_LINE, KEY_NAME, KEY_ITEMS };
enum { ENTRY_CALLS = 1, ENTRY_OWN, ENTRY_ALL, ENTRY_CALLERS, ENTRY_ITEMS };
enum { CALLER_CALLS, CALLER_OUTERMOST, CALLER_ALL = 3, CALLER_ITEMS };

struct function_key {
    string_id file, name;
    uint32_t line;
};

struct reader {
    struct import *import;
    struct marshal marshal;
    struct call_graph graph;
    ARRAY(struct function_key) keys;
    struct hash_index key_index;
    struct index_list nested_arcs; /* calls that were also made within themselves */
    metric_id metric;
    bool is_sampled;
};

static bool is_tuple(const struct marshal_value *value, uint32_t count)
{
    return value->kind == MARSHAL_TUPLE && value->count == count;
}

static bool marks_sampling(const struct reader *reader, const struct marshal_value *key)
{
    return is_tuple(key, 1) && span_is(profile_span(reader->import->profile,
                                                    marshal_item(&reader->marshal, key, 0)->string),
                                       "__sampled__");
}

/* profile's correction for its own cost can take a time below zero. */
static int64_t whole_amount(const struct reader *reader, double amount)
{
    reader->import->profile->overflowed |= amount >= 0x1p62;
    return amount > 0 && amount < 0x1p62 ? (int64_t)(amount + 0.5) : 0;
}

static int64_t amount_at(const struct reader *reader, const struct marshal_value *tuple,
                         uint32_t index, double factor)
{
    return whole_amount(reader, marshal_item(&reader->marshal, tuple, index)->number * factor);
}

/* The function's number, or NO_INDEX for what is no key. */
static uint32_t find_function(struct reader *reader, const struct marshal_value *tuple)
{
    if (!is_tuple(tuple, KEY_ITEMS))
        return NO_INDEX;

    const struct function_key key = {
        .file = marshal_item(&reader->marshal, tuple, KEY_FILE)->string,
        .name = marshal_item(&reader->marshal, tuple, KEY_NAME)->string,
        .line = (uint32_t)amount_at(reader, tuple, KEY_LINE, 1),
    };
    return HASH_INTERN(&reader->key_index, &reader->keys, &key);
}

/* Functions in C have the file "~", and pstats prints their names in braces. */
static frame_id make_frame(struct profile *profile, const struct function_key *key,
                           bool has_namesake)
{
    const char *file = profile_text(profile, key->file);
    struct span name = profile_span(profile, key->name), inner = name;
    struct frame_info info = {.name = name};
    struct buffer text = {0};

    if (strcmp(file, "~") != 0) {
        info = (struct frame_info){name, FRAME_SCRIPT, .file = key->file, .line = key->line};
        buffer_printf(&text, "%s:%" PRIu32, file, key->line);
        info.defined_in = has_namesake ? profile_string(profile, buffer_span(&text)) : key->file;
    } else if (span_take_prefix(&inner, "<") && span_take_suffix(&inner, ">")) {
        buffer_printf(&text, "{%.*s}", SPAN_ARGS(inner));
        info.name = buffer_span(&text);
    }

    const frame_id frame = symbol_frame(profile, info);
    buffer_free(&text);
    return frame;
}

/* Methods have no class in their names, so only the line tells a file's two __init__ apart. */
static void make_frames(struct reader *reader)
{
    const struct marshal_value *root = &reader->marshal.root;
    struct map uses = {0};

    for (uint32_t i = 0; i + 1 < root->count; i += 2) {
        const struct marshal_value *key = marshal_item(&reader->marshal, root, i);

        reader->is_sampled |= marks_sampling(reader, key);
        find_function(reader, key);
    }
    for (uint32_t i = 0; i < reader->keys.count; i++)
        ++*map_slot(&uses, hash_pair(reader->keys.items[i].file, reader->keys.items[i].name));
    for (uint32_t i = 0; i < reader->keys.count; i++) {
        const struct function_key *key = &reader->keys.items[i];
        const bool has_namesake =
            !reader->is_sampled && map_get(&uses, hash_pair(key->file, key->name)) > 0;
        ARRAY_PUSH(&reader->graph.frames, make_frame(reader->import->profile, key, has_namesake));
    }
    map_free(&uses);
}

static uint32_t add_arc(struct reader *reader, uint32_t caller, uint32_t callee, int64_t time,
                        int64_t calls)
{
    struct call_graph *graph = &reader->graph;
    const frame_id frame = graph->frames.items[caller == NO_INDEX ? callee : caller];
    const uint32_t arc = call_graph_arc(graph, (struct call_arc){caller, callee, frame});

    reader->import->profile->overflowed |=
        !call_graph_add_cost(graph, arc, reader->metric, time) ||
        (!reader->is_sampled && !call_graph_add_calls(graph, arc, calls));
    return arc;
}

/* Calls that no listed caller made came from outside, as does the first. */
static void add_entry(struct reader *reader, uint32_t function, const struct marshal_value *entry)
{
    const struct marshal_value *callers = marshal_item(&reader->marshal, entry, ENTRY_CALLERS);
    const int64_t all_calls = amount_at(reader, entry, ENTRY_CALLS, 1);
    const int64_t all_time = amount_at(reader, entry, ENTRY_ALL, 1e9);
    int64_t calls_left = all_calls, time_left = all_time;

    ARRAY_EXTEND(&reader->graph.totals, (size_t)function + 1);
    reader->graph.totals.items[function] = all_time;
    add_arc(reader, function, NO_INDEX, amount_at(reader, entry, ENTRY_OWN, 1e9), 0);
    for (uint32_t i = 0; i + 1 < callers->count; i += 2) {
        const uint32_t caller = find_function(reader, marshal_item(&reader->marshal, callers, i));
        const struct marshal_value *call = marshal_item(&reader->marshal, callers, i + 1);
        const bool is_timed = is_tuple(call, CALLER_ITEMS);
        const int64_t calls = is_timed ? amount_at(reader, call, CALLER_CALLS, 1)
                                       : whole_amount(reader, call->number);
        const int64_t time = is_timed ? amount_at(reader, call, CALLER_ALL, 1e9)
                                      : units_scale(all_time, calls, MAX(all_calls, 1));

        if (caller >= reader->graph.frames.count)
            continue;

        const uint32_t arc = add_arc(reader, caller, function, time, calls);
        if (is_timed && caller != function && amount_at(reader, call, CALLER_OUTERMOST, 1) < calls)
            ARRAY_PUSH(&reader->nested_arcs, arc);
        calls_left -= MIN(calls, calls_left);
        time_left -= caller == function ? 0 : MIN(time, time_left);
    }
    add_arc(reader, NO_INDEX, function, calls_left ? time_left : 0, calls_left);
}

/*
 * Of a call within itself, as of one import within another, the file counts only the outermost.
 * More time then goes into its caller than comes out, and the difference is the inner ones'.
 */
static void count_nested_calls(struct reader *reader)
{
    enum { LONGEST_CHAIN = 20 };
    const struct call_graph *graph = &reader->graph;
    int64_t *times = graph->costs[reader->metric].items;
    struct {
        double excess, nested;
    } *functions = memory_zeroed(graph->frames.count, sizeof *functions);

    for (int round = 0; round < LONGEST_CHAIN && reader->nested_arcs.count > 0; round++) {
        memset(functions, 0, graph->frames.count * sizeof *functions);
        for (uint32_t i = 0; i < graph->arcs.count; i++) {
            if (graph->arcs.items[i].caller != NO_INDEX)
                functions[graph->arcs.items[i].caller].excess -= (double)times[i];
            if (graph->arcs.items[i].callee != NO_INDEX)
                functions[graph->arcs.items[i].callee].excess += (double)times[i];
        }
        for (uint32_t i = 0; i < reader->nested_arcs.count; i++)
            functions[graph->arcs.items[reader->nested_arcs.items[i]].caller].nested +=
                (double)times[reader->nested_arcs.items[i]];
        for (uint32_t i = 0; i < reader->nested_arcs.count; i++) {
            const uint32_t arc = reader->nested_arcs.items[i],
                           caller = graph->arcs.items[arc].caller;
            if (functions[caller].excess > 0 && times[arc] > 0)
                times[arc] =
                    whole_amount(reader, (double)times[arc] * (1 + functions[caller].excess /
                                                                       functions[caller].nested));
        }
    }
    free(functions);
}

static bool add_entries(struct reader *reader)
{
    const struct marshal_value *root = &reader->marshal.root;
    struct import *import = reader->import;

    if (root->kind != MARSHAL_DICT)
        return reader_decline(import);
    make_frames(reader);
    for (uint32_t i = 0; i + 1 < root->count; i += 2) {
        const struct marshal_value *key = marshal_item(&reader->marshal, root, i);
        const uint32_t function = find_function(reader, key);
        const struct marshal_value *entry = marshal_item(&reader->marshal, root, i + 1);

        if (function != NO_INDEX && is_tuple(entry, ENTRY_ITEMS))
            add_entry(reader, function, entry);
        else if (!marks_sampling(reader, key))
            notes_add(&import->profile->notes, NOTE_SKIPPED_RECORDS,
                      _("%s: an entry is not that of a function"), input_name(import->input));
    }
    count_nested_calls(reader);
    return !import->profile->overflowed && call_graph_finish(&reader->graph, 1, import);
}

static bool read_pstats(struct import *import)
{
    struct reader reader = {
        .import = import,
        .metric = profile_metric(import->profile, span_of(METRIC_WALL), span_of(UNIT_NANOSECONDS)),
    };
    const bool sound = marshal_read(&reader.marshal, import) && add_entries(&reader);

    ARRAY_FREE(&reader.marshal.items);
    ARRAY_FREE(&reader.nested_arcs);
    call_graph_free(&reader.graph);
    ARRAY_FREE(&reader.keys);
    hash_free(&reader.key_index);
    return sound;
}

/* A dict whose first key is a tuple of three. The top bit of a type only marks it for reuse. */
static enum likeness detect_pstats(struct span head)
{
    if (head.length < 3 || (head.data[0] & 0x7f) != '{' || head.data[2] != KEY_ITEMS)
        return LIKENESS_NONE;
    return (head.data[1] & 0x7e) == '(' ? LIKENESS_CERTAIN : LIKENESS_NONE;
}

const struct format pstats_format = {
    .name = "pstats",
    .description = N_("what Python's cProfile writes"),
    .detect = detect_pstats,
    .read = read_pstats,
};
