/*
 * The maps that bpftrace prints. A key may be a stack, with a line for each frame:
 *
 *     @name[
 *         leaf+12
 *         caller+40
 *     , comm]: 7
 */
#include "base/i18n.h"
#include "import/build/symbol.h"
#include "import/build/weights.h"
#include "import/io/number.h"
#include "import/io/reader.h"

struct reader {
    struct import *import;
    struct weights_index samples;
    struct weights_counts stacks_of_map;
    bool in_entry, in_histogram, seen_entry;
    struct buffer map;        /* the entry's map, without the @ */
    struct buffer keys;       /* those that are no stack, which name the thread */
    struct index_list frames; /* the innermost first */
    uint32_t last_stack;      /* where the frames of the entry's last stack begin */
    stack_id stack;           /* of the last whole entry */
    thread_id thread;
};

static bool parse_start(struct span line, struct span *map, struct span *keys)
{
    span_take_prefix(&line, "^C");
    *keys = line;
    return span_take_prefix(keys, "@") && span_take_until(keys, '[', map) &&
           !span_find(*map, " ") && !span_find(*map, ";");
}

/* Splits "KEYS]: VALUE". */
static bool take_value(struct span *keys, struct span *value)
{
    const char *colon = span_find_last(*keys, ':');

    if (!colon || colon == keys->data || colon[-1] != ']')
        return false;
    *value = span_trim(span_between(colon + 1, span_end(*keys)));
    *keys = span_between(keys->data, colon - 1);
    return true;
}

static void add_keys(struct reader *reader, struct span keys)
{
    for (struct span key; keys.length > 0;) {
        if (!span_take_until(&keys, ',', &key)) {
            key = keys;
            keys.length = 0;
        }
        key = span_trim(key);
        if (key.length > 0)
            buffer_printf(&reader->keys, "%s%.*s", reader->keys.length ? ", " : "", SPAN_ARGS(key));
    }
}

/* "NAME+12", or with an address before it and "(MODULE)" or "@FILE:LINE" after it. */
static frame_id parse_frame(struct profile *profile, struct span text)
{
    struct frame_info info = {.name = symbol_without_address(text)};
    const char *module = info.name.length < text.length ? symbol_last_group(info.name) : NULL;
    const char *at = span_find_last(info.name, '@');
    struct span file;
    uint64_t offset;

    if (module && module > info.name.data && module[-1] == ' ') {
        info.module = profile_module_named(profile, span_between(module + 1, span_end(text) - 1));
        info.name = span_between(info.name.data, module - 1);
    } else if (at && symbol_split_place(span_between(at + 1, span_end(text)), &file, &info.line)) {
        info.file = profile_string(profile, file);
        info.name = span_between(info.name.data, at);
    }
    if (span_take_prefix(&info.name, "[inlined] "))
        info.kind = FRAME_INLINED;

    const char *plus = span_find_last(info.name, '+');
    struct span digits = span_between(plus ? plus + 1 : span_end(info.name), span_end(info.name));
    if (span_take_unsigned(&digits, 10, &offset) && digits.length == 0)
        info.name = span_between(info.name.data, plus);
    info.name = symbol_without_offset(info.name);
    return symbol_frame(profile, info);
}

static bool enters_kernel(const struct profile *profile, frame_id frame)
{
    static const char *const entries[] = {
        "entry_SYSCALL", "entry_SYSENTER", "asm_",       "el0t_",
        "el0_",          "ret_from_fork",  "page_fault", "apic_timer_interrupt"};
    const char *name = profile_function_name(profile, profile->frames.items[frame].function);

    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (span_starts_with(span_of(name), entries[i]))
            return true;
    return false;
}

/* The later of two stacks is the outer one, as in [kstack, ustack], unless it is the kernel's. */
static stack_id join_stacks(const struct reader *reader)
{
    struct profile *profile = reader->import->profile;
    const struct index_list *frames = &reader->frames;
    const bool swapped = frames->count > 0 && enters_kernel(profile, ARRAY_LAST(frames));
    const uint32_t turn = swapped ? reader->last_stack : 0;
    stack_id stack = EMPTY_STACK;

    for (uint32_t i = frames->count; i-- > 0;)
        stack = profile_stack(profile, stack, frames->items[(i + turn) % frames->count]);
    return stack;
}

/* The total of stats(): "count 3, average 2, total 6", or "{ .count = 3, ..., .total = 6 }". */
static struct span total_of(struct span value)
{
    const char *label = span_find(value, "total ");
    struct span rest = label ? span_between(label + strlen("total "), span_end(value)) : value;

    span_take_prefix(&rest, "= ");
    span_take_suffix(&rest, "}");
    return span_trim(rest);
}

/* A histogram's "[4, 8)   12 |@@@   |". */
static bool parse_bucket(struct span line, struct span *count)
{
    struct span before;

    if ((line.data[0] != '[' && line.data[0] != '(') || !span_take_until(&line, '|', &before))
        return false;
    before = span_trim_end(before);

    const char *blank = span_find_last(before, ' ');
    *count = span_between(blank ? blank + 1 : before.data, span_end(before));
    return number_is_decimal(*count);
}

/* Adds to the weight of the entry that was last read. */
static void add_value(struct reader *reader, struct span value)
{
    struct profile *profile = reader->import->profile;
    const struct span map = reader->map.length ? buffer_span(&reader->map) : span_of("weight");

    if (!number_is_decimal(value)) {
        reader_skip_line(reader->import, N_("the map's value is not a count"));
        return;
    }
    const metric_id metric = profile_metric(profile, map, span_of(UNIT_COUNT));
    if (metric == NO_INDEX) {
        reader_skip_line(reader->import, N_("there are too many maps"));
        return;
    }
    if (reader->stack != EMPTY_STACK)
        weights_count_sample(&reader->stacks_of_map, profile, metric);
    weights_add(profile, weights_sample(&reader->samples, profile, reader->stack, reader->thread),
                metric, value);
}

static void finish_entry(struct reader *reader, struct span value)
{
    struct profile *profile = reader->import->profile;
    const struct thread thread = {.pid = NO_TASK,
                                  .tid = NO_TASK,
                                  .name = profile_string(profile, buffer_span(&reader->keys))};

    reader->in_entry = false;
    reader->in_histogram = value.length == 0;
    reader->stack = join_stacks(reader);
    reader->thread = profile_thread(profile, &thread);
    if (!reader->in_histogram)
        add_value(reader, total_of(value));
}

static void read_keys(struct reader *reader, struct span keys)
{
    struct span value;
    const bool ends = take_value(&keys, &value);

    add_keys(reader, keys);
    if (ends)
        finish_entry(reader, value);
    else
        reader->last_stack = reader->frames.count;
}

static void begin_entry(struct reader *reader, struct span map)
{
    if (reader->in_entry)
        reader_skip_line(reader->import, N_("the entry above has no end"));
    reader->in_entry = reader->seen_entry = true;
    reader->in_histogram = false;
    reader->frames.count = reader->last_stack = 0;
    buffer_clear(&reader->keys);
    buffer_clear(&reader->map);
    buffer_add(&reader->map, map);
}

static bool read_line(struct reader *reader, struct span line)
{
    const struct span text = span_trim_start(line);
    struct span map, keys, count;

    if (text.length == 0) {
        reader->in_histogram = false;
        return true;
    }
    if (parse_start(line, &map, &keys)) {
        begin_entry(reader, map);
        read_keys(reader, keys);
    } else if (reader->in_histogram && parse_bucket(line, &count)) {
        add_value(reader, count);
    } else if (!reader->in_entry) {
        if (reader->seen_entry && !span_is(line, "^C") && !reader_is_prompt(line))
            reader_skip_line(reader->import, N_("not an entry of a map"));
    } else if (text.data[0] == ',' || text.data[0] == ']') {
        read_keys(reader, text);
    } else {
        const frame_id frame = parse_frame(reader->import->profile, text);
        ARRAY_PUSH(&reader->frames, frame);
    }
    return reader_check_depth(reader->import, reader->frames.count);
}

static bool read_bpftrace(struct import *import)
{
    struct reader reader = {.import = import};
    bool sound = true;

    for (struct span line; sound && input_line(import->input, &line);)
        sound = read_line(&reader, line);
    if (reader.in_entry)
        reader_note_cut_stack(import);
    weights_index_free(&reader.samples);
    buffer_free(&reader.map);
    buffer_free(&reader.keys);
    ARRAY_FREE(&reader.frames);
    return sound;
}

static enum likeness detect_bpftrace(struct span head)
{
    struct span map, keys, value;

    for (struct span line; reader_take_line(&head, &line);) {
        if (parse_start(line, &map, &keys) &&
            (keys.length == 0 || span_ends_with(keys, ",") || take_value(&keys, &value)))
            return LIKENESS_STRONG;
    }
    return LIKENESS_NONE;
}

const struct format bpftrace_format = {
    .name = "bpftrace",
    .description = N_("maps of stacks from bpftrace"),
    .detect = detect_bpftrace,
    .read = read_bpftrace,
    .reads_lines = true,
};
