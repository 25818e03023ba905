/*
 * The text of ftrace, as tracefs, trace-cmd report and systrace give it, alone or inside
 * systrace's HTML:
 *
 *     NAME-TID (TGID) [CPU] FLAGS SECONDS: EVENT: FIELDS
 */
#include "import/ftrace.h"

#include "base/i18n.h"
#include "import/build/scheduler.h"
#include "import/build/tracepoint.h"

/* A task's name is short, so its end is looked for only this far into a line. */
enum { MOST_NAME_BYTES = 128 };

struct ftrace_line {
    struct span name;
    int64_t pid;
    bool in_ticks; /* the trace's clock counts something other than seconds */
    struct tracepoint point;
};

enum section {
    SECTION_PAGE,     /* HTML around the data */
    SECTION_PREAMBLE, /* before the first event, where anything may stand */
    SECTION_EVENTS,
    SECTION_PROCESSES, /* the two tables that atrace takes from ps */
    SECTION_THREADS,
};

struct ftrace_reader {
    struct import *import;
    struct sched_log sched;
    enum section section;
    bool in_ticks;
};

static void skip_blanks(struct span *text)
{
    *text = span_trim_start(*text);
}

/* "(  123)", or "(-----)" where the kernel no longer knows. */
static bool take_tgid(struct span *text, int64_t *pid)
{
    struct span inside;

    *pid = NO_TASK;
    if (!span_take_prefix(text, "("))
        return true;
    if (!span_take_until(text, ')', &inside))
        return false;
    skip_blanks(&inside);
    skip_blanks(text);
    return span_starts_with(inside, "-") || span_take_integer(&inside, pid);
}

/* "[003]" with or without flags after it, or "3d..2." as trace-cmd report -l has it. */
static bool take_cpu(struct span *text, uint64_t *cpu)
{
    struct span word, rest;

    if (!span_take_word(text, &word))
        return false;
    if (!span_take_prefix(&word, "["))
        return span_take_unsigned(&word, 10, cpu) && word.length >= 4 && !span_ends_with(word, ":");
    if (!span_take_unsigned(&word, 10, cpu) || !span_is(word, "]"))
        return false;
    rest = *text;
    if (span_take_word(&rest, &word) && !span_ends_with(word, ":"))
        *text = rest;
    return true;
}

static bool take_time(struct span *text, struct ftrace_line *line)
{
    struct span word;

    if (!span_take_word(text, &word) || !span_take_suffix(&word, ":"))
        return false;
    line->in_ticks = !span_find(word, ".");
    return span_take_decimal(&word, line->in_ticks ? 0 : 9, &line->point.time) && word.length == 0;
}

/* All that follows the dash after the task's name. */
static bool parse_after_name(struct span text, struct ftrace_line *line)
{
    struct tracepoint *point = &line->point;

    if (!span_take_integer(&text, &point->tid) || point->tid < 0 || !span_starts_with(text, " "))
        return false;
    skip_blanks(&text);
    if (!take_tgid(&text, &line->pid) || !take_cpu(&text, &point->cpu) || !take_time(&text, line) ||
        !span_take_word(&text, &point->event))
        return false;
    span_take_suffix(&point->event, ":");
    point->fields = span_trim_start(text);
    point->stack = EMPTY_STACK;
    return true;
}

static bool parse_line(struct span text, struct ftrace_line *line)
{
    skip_blanks(&text);
    for (size_t i = 0; i < span_head(text, MOST_NAME_BYTES).length; i++) {
        if (text.data[i] != '-' || !parse_after_name(span_skip(text, i + 1), line))
            continue;
        line->name = span_head(text, i);
        return true;
    }
    return false;
}

static bool add_event(struct ftrace_reader *reader, const struct ftrace_line *line)
{
    struct sched_log *sched = &reader->sched;
    const sched_task_id id = sched_log_find(sched, line->point.tid);
    struct sched_task *task = &sched->rows.items[id];

    if (line->pid > 0)
        task->pid = line->pid;
    /* "<...>" and "<123>" stand for a name that the kernel's cache has lost. */
    if (task->seen_name == EMPTY_STRING && !span_starts_with(line->name, "<"))
        task->seen_name = profile_string(sched->profile, line->name);
    reader->in_ticks = line->in_ticks;
    return tracepoint_add(sched, &line->point);
}

static void count_lost(struct ftrace_reader *reader, uint64_t count)
{
    if (count == 0)
        return;

    struct import *import = reader->import;
    notes_add(&import->profile->notes, NOTE_LOST_EVENTS,
              _("%s:%llu: the kernel's buffer overflowed"), input_name(import->input),
              (unsigned long long)input_line_number(import->input));
    notes_count(&import->profile->notes, NOTE_LOST_EVENTS, count - 1);
}

/* "CPU:2 [LOST 17 EVENTS]", or from trace-cmd "CPU:2 [17 EVENTS DROPPED]". */
static bool read_loss(struct ftrace_reader *reader, struct span text)
{
    struct span cpu;
    uint64_t count = 1;

    if (!span_starts_with(text, "CPU:") || !span_take_until(&text, '[', &cpu) ||
        !span_find(text, "EVENTS"))
        return false;
    span_take_prefix(&text, "LOST ");
    span_take_unsigned(&text, 10, &count);
    count_lost(reader, count);
    return true;
}

static void read_comment(struct ftrace_reader *reader, struct span text)
{
    uint64_t kept, written;

    if (span_take_prefix(&text, "# entries-in-buffer/entries-written: ") &&
        span_take_unsigned(&text, 10, &kept) && span_take_prefix(&text, "/") &&
        span_take_unsigned(&text, 10, &written) && written > kept)
        count_lost(reader, written - kept);
}

static bool take_number(struct span *text, int64_t *number)
{
    skip_blanks(text);
    return span_take_integer(text, number);
}

/* "USER PID PPID VSZ RSS WCHAN PC S NAME COMM", or "USER PID TID CMD". */
static void read_table_row(struct ftrace_reader *reader, struct span text)
{
    enum { COLUMNS_TO_NAME = 6 };
    struct span word;
    int64_t pid, second;

    if (!span_take_word(&text, &word) || !take_number(&text, &pid) || !take_number(&text, &second))
        return;
    if (reader->section == SECTION_THREADS) {
        sched_log_describe(&reader->sched, second, pid, span_trim(text));
        return;
    }
    for (int column = 0; column < COLUMNS_TO_NAME; column++)
        if (!span_take_word(&text, &word))
            return;
    sched_log_name_process(&reader->sched, pid, word);
}

static bool opens_data(struct span text)
{
    return span_starts_with(text, "<script class=\"trace-data\"") ||
           span_starts_with(text, "var linuxPerfData = \"");
}

static bool opens_page(struct span text)
{
    return span_starts_with(text, "<!DOCTYPE") || span_starts_with(text, "<html");
}

/* Whether the line starts another part of the file. */
static bool change_section(struct ftrace_reader *reader, struct span text)
{
    if (opens_data(text))
        reader->section = SECTION_PREAMBLE;
    else if (reader->section == SECTION_PAGE || opens_page(text) ||
             span_starts_with(text, "</script>") || span_is(text, "\\n\";"))
        reader->section = SECTION_PAGE;
    else if (span_starts_with(text, "USER ") && span_find(text, " PID "))
        reader->section = span_find(text, " TID ") ? SECTION_THREADS : SECTION_PROCESSES;
    else
        return false;
    return true;
}

/* Stack traces, and what the tools say around the events. */
static bool is_commentary(struct span text)
{
    return text.length == 0 || span_starts_with(text, "=> ") || span_starts_with(text, "cpus=") ||
           span_starts_with(text, "CPU ") || reader_is_prompt(text);
}

static void read_line(struct ftrace_reader *reader, struct span text)
{
    struct ftrace_line line;

    skip_blanks(&text);
    if (change_section(reader, text))
        return;
    /* Old systrace pages hold the trace in a JavaScript string. */
    if (!span_take_suffix(&text, "\\n\\"))
        span_take_suffix(&text, "\\n\";");
    if (span_starts_with(text, "# ")) {
        read_comment(reader, text);
    } else if (parse_line(text, &line)) {
        reader->section = SECTION_EVENTS;
        if (!add_event(reader, &line))
            reader_skip_line(reader->import, N_("the event's fields are damaged"));
    } else if (reader->section == SECTION_PROCESSES || reader->section == SECTION_THREADS) {
        read_table_row(reader, text);
    } else if (!read_loss(reader, text) && reader->section == SECTION_EVENTS &&
               !span_starts_with(text, "#") && !is_commentary(text)) {
        reader_skip_line(reader->import, N_("not a trace event"));
    }
}

bool ftrace_read(struct import *import)
{
    struct ftrace_reader reader = {
        .import = import,
        .sched.profile = import->profile,
        .section = SECTION_PREAMBLE,
    };

    for (struct span line; input_line(import->input, &line);)
        read_line(&reader, line);
    if (reader.in_ticks)
        import->profile->clock_hz = 0;

    const char *unit = reader.in_ticks ? UNIT_TICKS : UNIT_NANOSECONDS;
    const bool whole =
        !input_failed(import->input) && scheduler_replay(import, &reader.sched, unit);
    sched_log_free(&reader.sched);
    return whole;
}

static enum likeness detect_ftrace(struct span head)
{
    size_t events = 0, others = 0;
    bool is_page = false;
    struct ftrace_line event;

    for (struct span line; reader_take_line(&head, &line);) {
        skip_blanks(&line);
        is_page |= opens_page(line);
        if (span_starts_with(line, "# tracer: ") || opens_data(line) ||
            (is_page && span_find(line, "<title>Android System Trace")))
            return LIKENESS_CERTAIN;
        if (parse_line(line, &event))
            events++;
        else
            others += events > 0 && !is_commentary(line);
    }
    if (events == 0)
        return LIKENESS_NONE;
    return events >= others ? LIKENESS_STRONG : LIKENESS_WEAK;
}

const struct format ftrace_format = {
    .name = "ftrace",
    .description = N_("ftrace, trace-cmd report and systrace text or HTML"),
    .detect = detect_ftrace,
    .read = ftrace_read,
    .reads_lines = true,
};
