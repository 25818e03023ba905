/* The stacks that bcc's tools and DTrace print: indented frames, innermost first, then a count. */
#include "base/i18n.h"
#include "import/build/symbol.h"
#include "import/build/weights.h"
#include "import/io/number.h"
#include "import/io/reader.h"

/* What a tool's banner says of the counts. */
struct tool {
    const char *banner, *metric;
    unsigned exponent; /* 3 for microseconds, 0 for no unit */
    bool ends_in_task; /* the last line before the count is a thread's name, even if it is bare */
};

static const struct tool tools[] = {
    {"Tracing off-CPU time (us)", METRIC_OFFCPU, 3, true},
    {"Tracing blocked time (us)", "blocked", 3, false},
    {"Tracing blocked time + waker", "blocked", 3, false},
    {"Sampling at ", "samples", 0, false},
    {"Sampling every ", "samples", 0, false},
    {"", "weight", 0, false},
};

struct block_line {
    string_id text; /* in the reader's pool */
    size_t indent;
};

struct reader {
    struct import *import;
    const struct tool *tool;
    bool kernel_only, seen_count;
    struct string_pool texts;
    ARRAY(struct block_line) block;
    struct buffer scratch;
    struct weights_index samples;
};

static struct span text_at(const struct reader *reader, uint32_t index)
{
    return reader->texts.strings.items[reader->block.items[index].text];
}

/* Under Python 3 some tools print b'name'. */
static struct span unquoted(struct span text)
{
    if (text.length >= 3 && span_starts_with(text, "b'") && span_ends_with(text, "'"))
        return (struct span){text.data + 2, text.length - 3};
    return text;
}

static bool take_id(struct span *text, const char *open, const char *close, int64_t *id)
{
    const char *blank = span_find_last(*text, ' ');
    struct span last = blank ? span_between(blank + 1, span_end(*text)) : *text;
    uint64_t number;

    if (!span_take_prefix(&last, open) || !span_take_unsigned(&last, 10, &number) ||
        !span_is(last, close) || !blank || number > INT32_MAX)
        return false;
    *id = (int64_t)number;
    *text = span_trim_end(span_between(text->data, blank));
    return true;
}

/* "-  NAME (ID)", "NAME [ID]", "waker: NAME" or "target: NAME ID". */
static bool parse_task(struct span text, struct span *name, int64_t *id)
{
    *id = NO_TASK;
    if (span_take_prefix(&text, "- ") || span_take_prefix(&text, "-\t"))
        take_id(&text, "(", ")", id);
    else if (span_take_prefix(&text, "waker: ") || span_take_prefix(&text, "target: "))
        take_id(&text, "", "", id);
    else if (!take_id(&text, "[", "]", id))
        return false;
    *name = unquoted(span_trim(text));
    return true;
}

/* Takes the line that names the thread off the block: bcc's last, or DTrace's key at the top. */
static thread_id take_thread(struct reader *reader, uint32_t *first, uint32_t *end)
{
    struct profile *profile = reader->import->profile;
    struct thread thread = {.pid = NO_TASK, .tid = NO_TASK};
    const struct block_line *lines = reader->block.items;

    if (*end == 0)
        return NO_THREAD;
    struct span name = text_at(reader, *end - 1);
    if (parse_task(name, &name, &thread.tid) || reader->tool->ends_in_task) {
        --*end;
    } else if (lines[0].indent < lines[*end - 1].indent && !span_find(text_at(reader, 0), "`") &&
               (span_find(name, "`") || span_starts_with(name, "0x"))) {
        name = text_at(reader, (*first)++);
    } else {
        return NO_THREAD;
    }
    thread.name = profile_string(profile, name);
    return profile_thread(profile, &thread);
}

/* Leaves "ADDRESS NAME" of libbpf-tools' "#3 ADDRESS NAME (MODULE+0x1f)". True with a module. */
static bool take_verbose_parts(struct span *text, struct span *module)
{
    struct span rest = *text;
    uint64_t level;

    if (span_take_prefix(&rest, "#") && span_take_unsigned(&rest, 10, &level) &&
        span_starts_with(span_trim_start(rest), "0x"))
        *text = span_trim_start(rest);

    const char *open = span_starts_with(*text, "0x") ? symbol_last_group(*text) : NULL;
    if (!open || open[-1] != ' ')
        return false;
    *module = symbol_without_offset(span_between(open + 1, span_end(*text) - 1));
    *text = span_between(text->data, open);
    if (symbol_without_address(*text).length > 0) /* or else its blank marks it as no name */
        *text = span_trim_end(*text);
    return true;
}

static stack_id add_frame(struct reader *reader, stack_id caller, struct span text, bool kernel)
{
    struct profile *profile = reader->import->profile;
    struct frame_info info = {.kind = kernel ? FRAME_KERNEL : FRAME_USER};
    struct span rest = text, module, name;
    int64_t id;

    if (span_starts_with(text, "-- "))
        return profile_call(profile, caller, span_of("--"), FRAME_USER);
    if ((span_starts_with(text, "waker: ") || span_starts_with(text, "target: ")) &&
        parse_task(text, &name, &id)) {
        buffer_clear(&reader->scratch);
        buffer_printf(&reader->scratch, "%s %.*s",
                      text.data[0] == 'w' ? "waker:" : "target:", SPAN_ARGS(name));
        return profile_call(profile, caller, buffer_span(&reader->scratch), FRAME_USER);
    }
    if (span_take_until(&rest, '`', &module) || take_verbose_parts(&text, &module))
        info.module = profile_module_named(profile, module);
    if (symbol_is_kernel_address(text))
        info.kind = FRAME_KERNEL;
    info.name = symbol_without_offset(unquoted(symbol_without_address(text)));
    if (span_is(info.name, NAME_UNKNOWN))
        info.name.length = 0;
    return symbol_add_calls(profile, caller, &info);
}

static void add_count(struct reader *reader, stack_id stack, thread_id thread, struct span count)
{
    struct profile *profile = reader->import->profile;
    const struct tool *tool = reader->tool;
    const metric_id metric = profile_metric(
        profile, span_of(tool->metric), span_of(tool->exponent ? UNIT_NANOSECONDS : UNIT_COUNT));
    const sample_id sample = weights_sample(&reader->samples, profile, stack, thread);
    int64_t weight;

    if (span_take_decimal(&count, tool->exponent, &weight))
        profile_add_weight(profile, sample, metric, weight);
    else
        profile->overflowed = true;
}

/* The kernel's frames are those above a line of "--"; "-" only marks a border. */
static void finish_block(struct reader *reader, struct span count)
{
    uint32_t first = 0, end = reader->block.count;
    const thread_id thread = take_thread(reader, &first, &end);
    stack_id stack = EMPTY_STACK;
    bool kernel = reader->kernel_only;

    while (end-- > first) {
        const struct span text = text_at(reader, end);
        if (span_is(text, "--"))
            kernel = true;
        else if (!span_is(text, "-"))
            stack = add_frame(reader, stack, text, kernel);
    }
    add_count(reader, stack, thread, count);
    reader->block.count = 0;
    reader->seen_count = true;
}

static bool is_count(struct span text)
{
    return is_digit(text.data[0]) && number_is_decimal(text) && !span_find(text, "e");
}

/* DTrace's "CPU ID FUNCTION:NAME" and the line under it. */
static bool is_probe(struct span text)
{
    struct span cpu, id, probe;

    return span_take_word(&text, &cpu) && span_take_word(&text, &id) &&
           span_take_word(&text, &probe) && span_find(probe, ":") &&
           ((is_count(cpu) && is_count(id)) || span_is(cpu, "CPU"));
}

static void read_message(struct reader *reader, struct span line)
{
    struct span rest = line;
    uint64_t lost;

    if (span_take_prefix(&rest, "WARNING: ") && span_take_unsigned(&rest, 10, &lost) &&
        span_starts_with(rest, " stack traces")) {
        notes_count(&reader->import->profile->notes, NOTE_LOST_SAMPLES, lost);
        return;
    }
    for (const struct tool *tool = tools; tool->banner[0]; tool++) {
        if (span_starts_with(line, tool->banner)) {
            reader->tool = tool;
            reader->kernel_only = span_find(line, " by kernel ");
            return;
        }
    }
    if (reader->seen_count && !span_starts_with(line, "Detaching") && !span_is(line, "^C") &&
        !reader_is_prompt(line))
        reader_skip_line(reader->import, N_("not part of a stack"));
}

static bool read_line(struct reader *reader, struct span line)
{
    const struct span text = span_trim_start(line);

    if (text.length == 0 || is_probe(text))
        return true;
    if (text.length == line.length) {
        read_message(reader, line);
    } else if (is_count(text)) {
        finish_block(reader, text);
    } else {
        const struct block_line frame = {string_pool_add(&reader->texts, text),
                                         line.length - text.length};
        ARRAY_PUSH(&reader->block, frame);
    }
    return reader_check_depth(reader->import, reader->block.count);
}

static bool read_blocks(struct import *import)
{
    struct reader reader = {.import = import, .tool = &tools[COUNT_OF(tools) - 1]};
    bool sound = true;

    string_pool_init(&reader.texts);
    for (struct span line; sound && input_line(import->input, &line);)
        sound = read_line(&reader, line);
    if (reader.block.count > 0)
        reader_note_cut_stack(import);
    string_pool_free(&reader.texts);
    ARRAY_FREE(&reader.block);
    buffer_free(&reader.scratch);
    weights_index_free(&reader.samples);
    return sound;
}

/* JSON, XML and code are indented too. */
static bool could_be_frame(struct span text)
{
    return !strchr("\"{}]", text.data[0]) && !strchr(",;{[", span_end(text)[-1]) &&
           !span_find(text, "</");
}

/* DTrace puts a backquote between module and function. */
static enum likeness detect_blocks(struct span head, bool backquoted)
{
    size_t lines = 0, frames = 0, counts = 0, run = 0;
    bool announced = false, after_task = false;
    struct span name;
    int64_t id;

    if ((span_find(head, "`") != NULL) != backquoted)
        return LIKENESS_NONE;
    for (struct span rest = head, line; reader_take_line(&rest, &line);) {
        const struct span text = span_trim_start(line);
        if (text.length == 0)
            continue;
        const bool indented = is_blank(line.data[0]);
        const bool is_frame = indented && !is_count(text) && could_be_frame(text);
        lines++;
        announced |= is_probe(text) || span_find(line, "Hit Ctrl-C to end");
        if (indented && after_task && is_count(text))
            return LIKENESS_CERTAIN;
        after_task = indented && parse_task(text, &name, &id) &&
                     (id != NO_TASK || !span_starts_with(text, "-")) && !span_ends_with(text, "]");
        counts += indented && run > 0 && is_count(text);
        frames += is_frame;
        run = is_frame ? run + 1 : 0;
    }
    if (counts > 0 && (announced || 3 * (frames + counts) >= lines))
        return LIKENESS_STRONG;
    /* A very deep stack has its count beyond the head. */
    const bool deep = head.length >= DETECT_BYTES && 10 * run > 9 * lines;
    return deep || (announced && frames > 0) ? LIKENESS_WEAK : LIKENESS_NONE;
}

static enum likeness detect_bcc(struct span head)
{
    return detect_blocks(head, false);
}

static enum likeness detect_dtrace(struct span head)
{
    return detect_blocks(head, true);
}

const struct format bcc_format = {
    .name = "bcc",
    .description = N_("stacks from bcc's profile, offcputime, stackcount and their kin"),
    .detect = detect_bcc,
    .read = read_blocks,
    .reads_lines = true,
};

const struct format dtrace_format = {
    .name = "dtrace",
    .description = N_("stacks from a DTrace aggregation"),
    .detect = detect_dtrace,
    .read = read_blocks,
    .reads_lines = true,
};
