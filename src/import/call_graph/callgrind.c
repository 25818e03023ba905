/*
 * The format of Callgrind, Cachegrind and Xdebug; see "Callgrind Format Specification" in
 * Valgrind's manual. Lines set the current object, file and function, or give costs there.
 */
#include "base/command_line.h"
#include "base/i18n.h"
#include "base/map.h"
#include "import/build/symbol.h"
#include "import/call_graph/call_graph.h"

enum { MOST_POSITIONS = 3, MOST_EVENTS = MAX_METRICS - 1 };

/* Valgrind's own default. Threads with higher numbers are added up. */
enum { MOST_THREADS = 500 };

/* Names may be given a number at first use. Each kind has its own numbers. */
enum name_kind { NAME_OBJECT, NAME_FILE, NAME_FUNCTION, NAME_KINDS };

struct function_key {
    string_id object, file, name;
};

struct function_row {
    string_id name; /* demangled, and without its context */
    bool has_costs;
};

struct reader {
    struct import *import;
    ARRAY(struct call_graph)
    graphs;                   /* by the number of a thread, which is zero where there is none */
    struct call_graph *graph; /* the present one */
    struct index_list frames; /* by function */
    struct map names[NAME_KINDS];
    ARRAY(struct function_key) keys;
    struct hash_index key_index;
    ARRAY(struct function_row) functions;
    struct index_list metrics; /* by column */
    struct thread thread;

    unsigned position_count, line_position; /* the latter is past the count where there is none */
    uint64_t positions[MOST_POSITIONS];
    struct function_key current, callee; /* of the callee, NO_INDEX is "as the caller's" */
    string_id file;                      /* of the lines, which differs within inlined code */
    uint32_t function;                   /* of `current`, or NO_INDEX */
    int64_t calls;                       /* for the next line of costs, or -1 */
    bool is_of_callgrind, has_totals;
};

static void forget_callee(struct reader *reader)
{
    reader->callee.object = reader->callee.file = NO_INDEX;
    reader->calls = -1;
}

/* "(12) name" defines a number, and "(12)" uses it. */
static string_id read_name(struct reader *reader, enum name_kind kind, struct span text)
{
    struct profile *profile = reader->import->profile;
    struct span rest = text = span_trim_start(text);
    uint64_t number;

    const bool numbered = span_take_prefix(&rest, "(") && span_take_unsigned(&rest, 10, &number) &&
                          span_take_prefix(&rest, ")");
    if (numbered && rest.length == 0) {
        const string_id known = map_get(&reader->names[kind], number);
        if (known == NO_INDEX)
            reader_skip_line(reader->import, N_("no name has this number"));
        return known == NO_INDEX ? EMPTY_STRING : known;
    }
    text = numbered ? span_trim_start(rest) : text;

    const string_id name = span_is(text, "???") ? EMPTY_STRING : profile_string(profile, text);
    if (numbered)
        *map_slot(&reader->names[kind], number) = name;
    return name;
}

/*
 * Callgrind calls a function "f'2" while it is within itself, and "f'caller" with
 * --separate-callers. The quote of a Rust lifetime follows no name. With --compress-mangled, f is
 * given by its number.
 */
static struct span without_context(const struct reader *reader, struct span name)
{
    const struct profile *profile = reader->import->profile;
    struct span rest = name, before;
    uint64_t number;

    while (span_take_until(&rest, '\'', &before)) {
        if (before.length == 0 || strchr("<& ", span_end(before)[-1]) || rest.length == 0 ||
            !(reader->is_of_callgrind || is_digit(rest.data[0])))
            continue;
        name = rest = span_between(name.data, span_end(before));
        if (span_take_prefix(&rest, "(") && span_take_unsigned(&rest, 10, &number) &&
            span_is(rest, ")") && map_get(&reader->names[NAME_FUNCTION], number) != NO_INDEX)
            name = profile_span(profile, map_get(&reader->names[NAME_FUNCTION], number));
        break;
    }
    return name;
}

static struct frame_info frame_info_of(struct profile *profile, const struct function_key *key,
                                       struct span name)
{
    return (struct frame_info){
        .name = name,
        .module = profile_module(profile, &(struct module){.path = key->object}),
        .file = key->file,
        .defined_in = key->file,
    };
}

static uint32_t find_function(struct reader *reader, struct function_key key)
{
    const uint32_t function = HASH_INTERN(&reader->key_index, &reader->keys, &key);

    ARRAY_EXTEND(&reader->functions, reader->keys.count);
    ARRAY_EXTEND(&reader->frames, reader->keys.count);
    return function;
}

/* Puts the function into the profile. A callee waits for that, as it may turn out to be another. */
static string_id name_function(struct reader *reader, uint32_t function)
{
    struct profile *profile = reader->import->profile;
    const struct function_key *key = &reader->keys.items[function];
    string_id *name = &reader->functions.items[function].name;

    if (*name == EMPTY_STRING) {
        const frame_id frame = symbol_frame(
            profile,
            frame_info_of(profile, key, without_context(reader, profile_span(profile, key->name))));
        *name = profile->functions.items[profile->frames.items[frame].definition].name;
        reader->frames.items[function] = frame;
    }
    return *name;
}

static bool take_number(struct span *text, uint64_t *number)
{
    return span_take_unsigned(text, span_take_prefix(text, "0x") ? 16 : 10, number);
}

/* Each is a number, a difference from the last, or "*" for the same. */
static bool take_positions(struct reader *reader, struct span *line)
{
    struct span word;
    uint64_t number;

    for (unsigned i = 0; i < reader->position_count; i++) {
        if (!span_take_word(line, &word))
            return false;
        if (span_is(word, "*"))
            continue;
        const bool more = span_take_prefix(&word, "+"),
                   less = !more && span_take_prefix(&word, "-");
        if (!take_number(&word, &number) || word.length > 0)
            return false;
        reader->positions[i] = more   ? reader->positions[i] + number
                               : less ? reader->positions[i] - number
                                      : number;
    }
    return true;
}

static uint32_t current_arc(struct reader *reader)
{
    struct profile *profile = reader->import->profile;
    struct call_arc arc = {.callee = NO_INDEX};

    if (reader->function == NO_INDEX)
        reader->function = find_function(reader, reader->current);
    if (reader->calls >= 0) {
        struct function_key key = reader->callee;
        key.object = key.object == NO_INDEX ? reader->current.object : key.object;
        key.file = key.file == NO_INDEX ? reader->file : key.file;
        arc.callee = find_function(reader, key);
    }
    arc.caller = reader->function;
    reader->functions.items[arc.caller].has_costs = true;

    struct frame_info info =
        frame_info_of(profile, &reader->keys.items[arc.caller],
                      profile_span(profile, name_function(reader, arc.caller)));
    info.file = reader->file;
    if (reader->line_position < reader->position_count)
        info.line = (uint32_t)reader->positions[reader->line_position];
    arc.frame = profile_frame(profile, &info);
    return call_graph_arc(reader->graph, arc);
}

/* Missing costs are zero, and so are those below zero, which Xdebug gives for freed memory. */
static bool parse_costs(const struct reader *reader, struct span line, uint64_t *costs,
                        uint32_t *count)
{
    struct span word;

    for (*count = 0; *count < reader->metrics.count && span_take_word(&line, &word); ++*count) {
        costs[*count] = 0;
        if (!span_is(word, ".") && !span_starts_with(word, "-") &&
            (!take_number(&word, &costs[*count]) || word.length > 0))
            return false;
    }
    return true;
}

static void read_costs(struct reader *reader, struct span line)
{
    struct profile *profile = reader->import->profile;
    uint64_t costs[MOST_EVENTS];
    uint32_t count;

    if (!take_positions(reader, &line) || !parse_costs(reader, line, costs, &count)) {
        reader_skip_line(reader->import, N_("the costs are not numbers"));
    } else if (count > 0 || reader->calls >= 0) {
        const uint32_t arc = current_arc(reader);
        for (uint32_t i = 0; i < count; i++)
            profile->overflowed |=
                costs[i] > INT64_MAX ||
                !call_graph_add_cost(reader->graph, arc, reader->metrics.items[i],
                                     (int64_t)costs[i]);
        if (reader->calls > 0)
            profile->overflowed |= !call_graph_add_calls(reader->graph, arc, reader->calls);
    }
    if (reader->calls >= 0)
        forget_callee(reader);
}

/* "KEY=VALUE". False for a key that the format does not have. */
static bool read_specification(struct reader *reader, struct span key, struct span value)
{
    uint64_t count;

    if (span_is(key, "fn")) {
        reader->current.name = read_name(reader, NAME_FUNCTION, value);
        reader->file = reader->current.file;
        reader->function = NO_INDEX;
    } else if (span_is(key, "fl")) {
        reader->file = reader->current.file = read_name(reader, NAME_FILE, value);
    } else if (span_is(key, "fi") || span_is(key, "fe")) {
        reader->file = read_name(reader, NAME_FILE, value);
    } else if (span_is(key, "ob")) {
        reader->current.object = read_name(reader, NAME_OBJECT, value);
    } else if (span_is(key, "cfn")) {
        reader->callee.name = read_name(reader, NAME_FUNCTION, value);
    } else if (span_is(key, "cfi") || span_is(key, "cfl")) {
        reader->callee.file = read_name(reader, NAME_FILE, value);
    } else if (span_is(key, "cob")) {
        reader->callee.object = read_name(reader, NAME_OBJECT, value);
    } else if (span_is(key, "calls")) {
        value = span_trim_start(value);
        reader->calls = take_number(&value, &count) && count <= INT64_MAX ? (int64_t)count : 0;
    } else if (span_is(key, "jfi") || span_is(key, "jfn")) {
        read_name(reader, span_is(key, "jfi") ? NAME_FILE : NAME_FUNCTION, value);
    } else {
        return span_is(key, "jump") || span_is(key, "jcnd");
    }
    return true;
}

static bool read_events(struct reader *reader, struct span names)
{
    struct profile *profile = reader->import->profile;

    reader->metrics.count = 0;
    for (struct span name; span_take_word(&names, &name);) {
        const metric_id metric = profile_metric(
            profile, name, span_of(span_ends_with(name, "(bytes)") ? UNIT_BYTES : UNIT_COUNT));
        if (metric >= MOST_EVENTS || reader->metrics.count == MOST_EVENTS)
            return FAIL(reader->import->error, _("%s has more than the limit of %d events"),
                        input_name(reader->import->input), MOST_EVENTS);
        ARRAY_PUSH(&reader->metrics, metric);
    }
    return true;
}

static void read_positions(struct reader *reader, struct span names)
{
    reader->position_count = 0;
    reader->line_position = MOST_POSITIONS;
    for (struct span name; reader->position_count < MOST_POSITIONS && span_take_word(&names, &name);
         reader->position_count++)
        if (span_is(name, "line"))
            reader->line_position = reader->position_count;
}

static void choose_thread(struct reader *reader, uint64_t number)
{
    number = number <= MOST_THREADS ? number : 0;
    ARRAY_EXTEND(&reader->graphs, number + 1);
    reader->graph = &reader->graphs.items[number];
}

/* "KEY: VALUE". False past a limit. */
static bool read_header(struct reader *reader, struct span key, struct span value)
{
    struct profile *profile = reader->import->profile;
    uint64_t number;

    if (span_is(key, "events"))
        return read_events(reader, value);
    if (span_is(key, "positions")) {
        read_positions(reader, value);
    } else if (span_is(key, "pid")) {
        span_take_integer(&value, &reader->thread.pid);
    } else if (span_is(key, "thread") && span_take_unsigned(&value, 10, &number)) {
        choose_thread(reader, number);
    } else if (span_is(key, "cmd")) {
        struct buffer command = {0};
        command_line_add(&command, value, COMMAND_LINE_MASKED);
        reader->thread.process_name = profile_string(profile, buffer_span(&command));
        buffer_free(&command);
    } else if (span_is(key, "creator")) {
        reader->is_of_callgrind = span_starts_with(value, "callgrind-");
    } else if (span_is(key, "totals") || span_is(key, "part")) {
        reader->has_totals = span_is(key, "totals");
    }
    return true;
}

/* The word before "=" or ":" at the start of a line. */
static bool take_key(struct span *line, struct span *key, char *separator)
{
    size_t length = 0;

    while (length < line->length && line->data[length] >= 'a' && line->data[length] <= 'z')
        length++;
    if (length == 0 || length == line->length)
        return false;
    *key = span_head(*line, length);
    *separator = line->data[length];
    *line = span_skip(*line, length + 1);
    return *separator == '=' || *separator == ':';
}

static bool read_line(struct reader *reader, struct span line)
{
    struct span value = line, key;
    char separator = 0;

    if (line.length == 0 || line.data[0] == '#' || span_starts_with(line, "===="))
        return true;
    if (is_digit(line.data[0]) || line.data[0] == '+' || line.data[0] == '-' || line.data[0] == '*')
        read_costs(reader, line);
    else if (take_key(&value, &key, &separator) && separator == ':')
        return read_header(reader, key, span_trim(value));
    else if ((separator != '=' || !read_specification(reader, key, value)) &&
             reader->metrics.count > 0 && !reader_is_prompt(line))
        reader_skip_line(reader->import, N_("neither a cost nor a name"));
    return true;
}

/* Some writers leave out a callee's file. The only function of its name with costs is meant. */
static void redirect_calls(struct reader *reader)
{
    const uint32_t several = NO_INDEX - 1;
    struct map function_of_name = {0};

    for (uint32_t function = 0; function < reader->functions.count; function++) {
        if (!reader->functions.items[function].has_costs)
            continue;
        uint32_t *known = map_slot(&function_of_name, reader->keys.items[function].name);
        *known = *known == NO_INDEX ? function : several;
    }
    for (uint32_t number = 0; number < reader->graphs.count; number++) {
        for (uint32_t i = 0; i < reader->graphs.items[number].arcs.count; i++) {
            uint32_t *callee = &reader->graphs.items[number].arcs.items[i].callee;
            if (*callee == NO_INDEX || reader->functions.items[*callee].has_costs)
                continue;
            const uint32_t meant = map_get(&function_of_name, reader->keys.items[*callee].name);
            *callee = meant < several ? meant : *callee;
            name_function(reader, *callee);
        }
    }
    map_free(&function_of_name);
}

/* Valgrind numbers the threads itself, so they have no tid. */
static thread_id make_thread(const struct reader *reader, uint32_t number)
{
    struct profile *profile = reader->import->profile;
    struct thread thread = reader->thread;

    if (number > 0) {
        char *name = memory_format("thread %u", number);
        thread.name = profile_string(profile, span_of(name));
        free(name);
    }
    return thread.pid > 0 || number > 0 ? profile_thread(profile, &thread) : NO_THREAD;
}

static bool finish(struct reader *reader)
{
    struct import *import = reader->import;

    if (reader->is_of_callgrind && !reader->has_totals)
        notes_add(&import->profile->notes, NOTE_CUT_SHORT, _("%s ends before its totals"),
                  input_name(import->input));
    redirect_calls(reader);
    for (uint32_t number = 0; number < reader->graphs.count; number++) {
        struct call_graph *graph = &reader->graphs.items[number];

        if (graph->arcs.count == 0)
            continue;
        graph->thread = make_thread(reader, number);
        ARRAY_EXTEND(&graph->frames, reader->frames.count);
        memcpy(graph->frames.items, reader->frames.items, reader->frames.count * sizeof(frame_id));
    }
    return !import->profile->overflowed &&
           call_graph_finish(reader->graphs.items, reader->graphs.count, import);
}

static bool read_callgrind(struct import *import)
{
    struct reader reader = {.import = import,
                            .thread = {.pid = NO_TASK, .tid = NO_TASK},
                            .position_count = 1,
                            .function = NO_INDEX};
    bool sound = true;

    choose_thread(&reader, 0);
    forget_callee(&reader);
    for (struct span line; sound && input_line(import->input, &line);)
        sound = read_line(&reader, line);
    sound = sound && !input_failed(import->input) && finish(&reader);

    for (enum name_kind kind = 0; kind < NAME_KINDS; kind++)
        map_free(&reader.names[kind]);
    for (uint32_t number = 0; number < reader.graphs.count; number++)
        call_graph_free(&reader.graphs.items[number]);
    ARRAY_FREE(&reader.graphs);
    ARRAY_FREE(&reader.frames);
    ARRAY_FREE(&reader.keys);
    hash_free(&reader.key_index);
    ARRAY_FREE(&reader.functions);
    ARRAY_FREE(&reader.metrics);
    return sound;
}

static enum likeness detect_callgrind(struct span head)
{
    bool has_events = false;

    for (struct span line; reader_take_line(&head, &line);) {
        has_events |= span_starts_with(line, "events:");
        if (span_is(line, "# callgrind format") || (has_events && span_starts_with(line, "fn=")))
            return LIKENESS_CERTAIN;
    }
    return LIKENESS_NONE;
}

const struct format callgrind_format = {
    .name = "callgrind",
    .description = N_("costs by function and call: Callgrind, Cachegrind, Xdebug"),
    .detect = detect_callgrind,
    .read = read_callgrind,
    .reads_lines = true,
};
