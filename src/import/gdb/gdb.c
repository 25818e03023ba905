/* The thread dumps of gdb, pstack and eu-stack. Each backtrace is one sample. */
#include "base/i18n.h"
#include "import/build/symbol.h"
#include "import/gdb/gdb_frame.h"
#include "import/io/reader.h"

/* A frame goes on in lines indented by up to this much; `bt full` indents variables further. */
enum { CONTINUATION_INDENT = 4 };

struct reader {
    struct import *import;
    struct buffer plain;             /* the line being read */
    struct buffer text;              /* of the last frame, which further lines may continue */
    ARRAY(struct frame_info) frames; /* the innermost first */
    thread_id thread;                /* of the heading above them */
    int64_t pid;
    bool seen_heading, after_core, last_closed, before_last_closed, truncated;
    struct index_list lone_stacks; /* of one frame and under no heading */
};

static int64_t number_after(struct span line, const char *label)
{
    const char *found = span_find(line, label);
    struct span rest = found ? span_between(found + strlen(label), span_end(line)) : span_of("");
    uint64_t number;

    return span_take_unsigned(&rest, 10, &number) && number <= INT32_MAX ? (int64_t)number
                                                                         : NO_TASK;
}

static bool is_heading(struct span line)
{
    return (span_take_prefix(&line, "Thread ") || span_take_prefix(&line, "TID ")) &&
           line.length > 1 && is_digit(line.data[0]) && span_ends_with(line, ":");
}

/* `Thread 2 (Thread 0x7f27 (LWP 4121) "worker"):` or `TID 4121:` */
static thread_id heading_thread(const struct reader *reader, struct span line)
{
    static const char *const labels[] = {"LWP ", "TID ", "process ", "Thread "};
    struct profile *profile = reader->import->profile;
    struct thread thread = {.pid = reader->pid, .tid = NO_TASK};
    const char *open = span_find(line, "\""), *close = span_find_last(line, '"');

    if (open != close)
        thread.name = profile_string(profile, span_between(open + 1, close));
    for (size_t i = 0; i < COUNT_OF(labels) && thread.tid == NO_TASK; i++)
        thread.tid = number_after(line, labels[i]);
    return profile_thread(profile, &thread);
}

static void finish_frame(struct reader *reader)
{
    struct profile *profile = reader->import->profile;
    struct gdb_frame frame;

    if (!gdb_frame_parse(buffer_span(&reader->text), &frame))
        return;
    /* gdb leaves out an address that the frame above has too, which was then inlined here. */
    if (!frame.has_address && reader->frames.count > 0 && !span_ends_with(frame.name, "called>"))
        ARRAY_LAST(&reader->frames).kind = FRAME_INLINED;

    const struct frame_info info = {
        .name = profile_span(profile, profile_string(profile, frame.name)),
        .module = profile_module_named(profile, frame.module),
        .file = profile_string(profile, frame.file),
        .line = frame.line,
    };
    ARRAY_PUSH(&reader->frames, info);
    reader->before_last_closed = reader->last_closed;
    reader->last_closed = frame.is_closed;
    buffer_clear(&reader->text);
}

static void add_sample(struct profile *profile, stack_id stack, thread_id thread)
{
    const struct sample sample = {
        .start = NO_TIME, .stack = stack, .thread = thread, .observations = 1};

    profile_add_weight(profile, profile_add_sample(profile, &sample),
                       profile_metric(profile, span_of("samples"), span_of(UNIT_COUNT)), 1);
}

static void finish_stack(struct reader *reader)
{
    struct profile *profile = reader->import->profile;
    stack_id stack = EMPTY_STACK;

    if (reader->frames.count == 0)
        return;
    if (reader->truncated)
        stack = profile_call(profile, stack, span_of(NAME_TRUNCATED), FRAME_USER);
    for (uint32_t i = reader->frames.count; i-- > 0;)
        stack = profile_stack(profile, stack, symbol_frame(profile, reader->frames.items[i]));
    if (reader->thread != NO_THREAD || reader->frames.count > 1)
        add_sample(profile, stack, reader->thread);
    else if (!reader->after_core)
        ARRAY_PUSH(&reader->lone_stacks, stack);
    reader->frames.count = 0;
    reader->thread = NO_THREAD;
    reader->truncated = reader->after_core = false;
}

/* On attaching, gdb prints the current frame. Only without headings can that be a backtrace. */
static void settle_lone_stacks(struct reader *reader)
{
    struct profile *profile = reader->import->profile;

    for (uint32_t i = 0; i < reader->lone_stacks.count; i++) {
        if (reader->seen_heading)
            notes_add(&profile->notes, NOTE_SKIPPED_LINES, _("%s: a frame outside any thread"),
                      input_name(reader->import->input));
        else
            add_sample(profile, reader->lone_stacks.items[i], NO_THREAD);
    }
}

/* Debuggers say much else, which is passed over; only a frame that is damaged is a loss. */
static void read_message(struct reader *reader, struct span line)
{
    if (is_heading(line)) {
        finish_stack(reader);
        reader->thread = heading_thread(reader, line);
        reader->seen_heading = true;
    } else if (span_starts_with(line, "PID ")) {
        reader->pid = number_after(line, "PID ");
    } else if (span_starts_with(line, "Core was generated")) {
        finish_stack(reader);
        reader->after_core = true;
    } else if (span_starts_with(line, "(More stack frames follow")) {
        reader->truncated = reader->frames.count > 0;
    } else if (span_starts_with(line, "#") && !span_starts_with(line, "# ")) {
        reader_skip_line(reader->import, N_("not a frame"));
    }
}

static bool read_line(struct reader *reader, struct span line)
{
    const size_t indent = line.length - span_trim_start(line).length;
    struct gdb_frame frame;

    if (gdb_frame_parse(line, &frame)) {
        finish_frame(reader);
        if (frame.level == 0)
            finish_stack(reader);
        buffer_add(&reader->text, line);
    } else if (reader->text.length > 0 && indent > 0 && indent <= CONTINUATION_INDENT) {
        buffer_add(&reader->text, line);
    } else if (line.length > 0) {
        finish_frame(reader);
        read_message(reader, line);
    }
    return reader_check_depth(reader->import, reader->frames.count);
}

static bool read_dump(struct import *import)
{
    struct reader reader = {.import = import, .pid = NO_TASK};
    bool sound = true;

    for (struct span line; sound && input_line(import->input, &line);)
        sound = read_line(&reader, reader_without_colour(line, &reader.plain));
    const bool ends_in_frame = reader.text.length > 0;
    finish_frame(&reader);
    if (ends_in_frame &&
        (import->profile->notes.of[NOTE_CUT_SHORT].count > 0 ||
         (input_line_is_open(import->input) && reader.before_last_closed && !reader.last_closed)))
        reader_note_cut_stack(import);
    else
        finish_stack(&reader);
    settle_lone_stacks(&reader);
    buffer_free(&reader.plain);
    buffer_free(&reader.text);
    ARRAY_FREE(&reader.frames);
    ARRAY_FREE(&reader.lone_stacks);
    return sound;
}

static enum likeness detect_dump(struct span head)
{
    enum likeness likeness = LIKENESS_NONE;
    struct gdb_frame frame;

    for (struct span line; reader_take_line(&head, &line);) {
        if (gdb_frame_parse(line, &frame) && (frame.has_address || frame.is_closed))
            return LIKENESS_STRONG;
        if (span_starts_with(line, "[New LWP ") || span_starts_with(line, "[New Thread "))
            likeness = LIKENESS_WEAK;
    }
    return likeness;
}

const struct format gdb_format = {
    .name = "gdb",
    .description = N_("thread dumps of gdb, pstack or eu-stack"),
    .detect = detect_dump,
    .read = read_dump,
    .reads_lines = true,
};
