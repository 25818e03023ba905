/* The text of `perf script`: a header for each sample, and under it the call chain, if any. */
#include "import/perf_script/perf_script.h"

#include "base/i18n.h"
#include "import/build/perf_metrics.h"
#include "import/io/reader.h"
#include "import/io/scanned_lines.h"
#include "import/perf_script/perf_deferred.h"
#include "import/perf_script/perf_frames.h"
#include "import/perf_script/perf_sched.h"

/* The sample being read. */
struct pending {
    enum { PENDING_NONE, PENDING_SAMPLE, PENDING_IF_FRAMES_FOLLOW } state;
    struct perf_header header; /* its spans are in the reader's copy */
    uint64_t line_number;
    size_t depth;      /* of the call chain */
    bool has_location; /* the header has a frame of its own */
    bool has_modules;
    bool has_cookie; /* in place of the user call chain */
    uint64_t cookie;
};

/* What is needed of every line of a call chain. The rest is parsed again for a frame that is new.
 */
struct chain_line {
    uint64_t hash;
    bool has_module, is_cookie;
};

struct reader {
    struct import *import;
    struct perf_frames *frames;
    struct sched_log sched;
    struct perf_metrics metrics;
    struct perf_deferred deferred;
    struct buffer header_line;
    struct pending pending;
    struct pending previous; /* shows what a whole sample looks like */
    bool headerless;         /* as with -F ip,sym */
};

static thread_id thread_of(struct profile *profile, const struct perf_header *header)
{
    const string_id name = profile_string(profile, header->comm);
    const bool leads = header->pid == header->tid && header->pid != NO_TASK;
    const thread_id thread =
        profile_thread(profile, &(struct thread){.pid = header->pid,
                                                 .tid = header->tid,
                                                 .name = name,
                                                 .process_name = leads ? name : EMPTY_STRING});
    const process_id process = profile->threads.items[thread].process;

    /* The main thread may never be sampled, so until it is, another lends its name. */
    if (process != NO_PROCESS && (leads || profile->processes.items[process].name == EMPTY_STRING))
        profile_process(
            profile,
            &(struct process_row){.pid = header->pid, .name = name, .named_after_thread = !leads});
    return thread;
}

/* "DEFERRED CALLCHAIN [cookie: b00000006]" stands where an event would. */
static bool is_deferred_chain(const struct perf_header *header, uint64_t *cookie)
{
    struct span rest = span_trim_start(header->payload);

    if (header->event.length > 0 || !span_take_prefix(&rest, "DEFERRED CALLCHAIN"))
        return false;
    *cookie = 0;
    if (span_take_prefix(&rest, " [cookie: "))
        span_take_unsigned(&rest, 16, cookie);
    return true;
}

static void add_sample(struct reader *reader, const struct pending *pending)
{
    struct profile *profile = reader->import->profile;
    const struct perf_header *header = &pending->header;
    const stack_id stack = perf_frames_stack(reader->frames);
    uint64_t cookie;

    if (is_deferred_chain(header, &cookie)) {
        perf_deferred_release(&reader->deferred, profile, header->tid, cookie, stack);
        return;
    }
    if (header->has_period && header->period > INT64_MAX) {
        profile->overflowed = true;
        return;
    }

    const struct perf_sample sample = {
        .sample = {.start = header->time,
                   .stack = stack,
                   .thread = thread_of(profile, header),
                   .observations = 1},
        .metric = perf_metrics_count(&reader->metrics, profile, header->event, header->has_period),
        .weight = header->has_period ? (int64_t)header->period : 1,
    };
    perf_sched_sample(reader->import, &reader->sched, header, stack);
    if (pending->has_cookie)
        perf_deferred_hold(&reader->deferred, header->tid, pending->cookie, &sample);
    else
        perf_sample_add(profile, &sample);
}

static void drop_sample(struct reader *reader)
{
    reader->pending = (struct pending){0};
    perf_frames_clear(reader->frames);
}

static void finish_sample(struct reader *reader)
{
    const struct pending *pending = &reader->pending;
    struct import *import = reader->import;

    if (pending->state == PENDING_SAMPLE) {
        add_sample(reader, pending);
        reader->previous = *pending;
    } else if (pending->state == PENDING_IF_FRAMES_FOLLOW) {
        notes_add(&import->profile->notes, NOTE_SKIPPED_LINES, "%s:%llu: %s",
                  input_name(import->input), (unsigned long long)pending->line_number,
                  _("neither a sample nor a frame"));
    }
    drop_sample(reader);
}

static struct span moved(struct span part, struct span from, struct span to)
{
    return part.length ? (struct span){to.data + (part.data - from.data), part.length} : part;
}

/* The line will be gone by the end of the sample, so the header is moved into a copy. */
static void begin_sample(struct reader *reader, struct span line, struct perf_header header)
{
    struct pending *pending = &reader->pending;
    struct perf_frame frame;

    finish_sample(reader);
    buffer_clear(&reader->header_line);
    buffer_add(&reader->header_line, line);
    header.comm = moved(header.comm, line, buffer_span(&reader->header_line));
    header.event = moved(header.event, line, buffer_span(&reader->header_line));
    header.payload = header.payload.length
                         ? moved(header.payload, line, buffer_span(&reader->header_line))
                         : span_of("");
    pending->header = header;
    pending->line_number = input_line_number(reader->import->input);
    pending->has_location = perf_line_payload_frame(&header, &frame);
    if (pending->has_location) {
        perf_frames_add(reader->frames, &frame);
        pending->has_modules = frame.has_module;
    }
    pending->state = header.time != NO_TIME || pending->has_location ||
                             (header.tid != NO_TASK && header.event.length > 0)
                         ? PENDING_SAMPLE
                         : PENDING_IF_FRAMES_FOLLOW;
}

/* The lines of --show-mmap-events and its kin are no samples. */
static bool read_record(struct reader *reader, struct span line)
{
    const char *record = span_find(line, "PERF_RECORD_");
    uint64_t lost;

    if (!record)
        return false;
    finish_sample(reader);
    struct span rest = span_between(record, span_end(line));
    perf_sched_record(&reader->sched, span_between(line.data, record), rest);
    if (span_take_prefix(&rest, "PERF_RECORD_LOST lost ") && span_take_unsigned(&rest, 10, &lost))
        notes_count(&reader->import->profile->notes, NOTE_LOST_SAMPLES, lost);
    return true;
}

static void describe_frame(const struct perf_frame *frame, struct chain_line *line)
{
    line->hash = perf_frames_hash(frame);
    line->has_module = frame->has_module;
    line->is_cookie = span_is(frame->symbol, "(cookie)");
}

static bool read_frame(struct reader *reader, struct span text, const struct chain_line *line)
{
    struct perf_frame frame;
    struct pending *pending = &reader->pending;

    if (pending->state == PENDING_NONE) {
        if (!reader->headerless) {
            reader_skip_line(reader->import, N_("a frame outside any sample"));
            return true;
        }
        perf_line_bare_header(span_of(""), &pending->header);
    }
    if (pending->depth == 0)
        perf_frames_clear(reader->frames);
    pending->state = PENDING_SAMPLE;
    pending->has_modules = line->has_module;
    if (line->is_cookie) {
        perf_line_frame(text, &frame);
        pending->has_cookie = span_take_unsigned(&frame.address, 16, &pending->cookie);
        return true;
    }
    if (!perf_frames_add_known(reader->frames, line->hash)) {
        perf_line_frame(text, &frame);
        perf_frames_add(reader->frames, &frame);
    }
    return ++pending->depth <= LIMIT_STACK_DEPTH ||
           reader_check_depth(reader->import, pending->depth);
}

/* Comments, source code, registers, instructions, perf's own messages and the fields that
 * simpleperf lists. */
static bool is_commentary(struct span line)
{
    return span_starts_with(line, "#") || span_starts_with(line, "|") ||
           span_starts_with(line, " ABI:") || span_starts_with(line, " ilen: ") ||
           span_starts_with(line, " insn: ") || span_starts_with(line, "[ perf ") ||
           span_is(line, "\ttracing data:") ||
           (span_starts_with(line, "\t\t") && span_find(line, " :"));
}

/* A header that can be told without the lines after it. */
static bool parse_header(struct span line, struct perf_header *header)
{
    struct perf_frame frame;

    return perf_line_header(line, header) ||
           (perf_line_bare_header(line, header) && perf_line_payload_frame(header, &frame) &&
            frame.symbol.length > 0);
}

static bool read_other_line(struct reader *reader, struct span line)
{
    const struct pending *pending = &reader->pending;
    struct perf_header header;
    struct perf_frame frame;
    struct chain_line chain_line;
    struct perf_source source;

    const bool is_header = parse_header(line, &header);
    if (((!is_header || header.time == NO_TIME) && is_commentary(line)) ||
        read_record(reader, line))
        return true;
    if (is_header) {
        begin_sample(reader, line, header);
        return true;
    }
    if (perf_line_frame(line, &frame) && (is_blank(line.data[0]) || frame.has_module)) {
        describe_frame(&frame, &chain_line);
        return read_frame(reader, line, &chain_line);
    }
    if ((pending->depth > 0 || pending->has_location) && perf_line_source(line, &source)) {
        perf_frames_locate(reader->frames, &source);
    } else if (reader_is_prompt(line)) {
        finish_sample(reader);
    } else if (pending->state != PENDING_SAMPLE && perf_line_bare_header(line, &header)) {
        begin_sample(reader, line, header);
    } else {
        reader_skip_line(reader->import, N_("neither a sample nor a frame"));
    }
    return true;
}

/* Whether the last sample, which the end of the file closed, lacks what the one before had. */
static bool is_unfinished(const struct reader *reader)
{
    const struct pending *last = &reader->pending, *whole = &reader->previous;

    if (reader->import->profile->notes.of[NOTE_CUT_SHORT].count > 0)
        return last->depth > 0 || whole->depth > 0;
    if (!input_line_is_open(reader->import->input))
        return false;
    return (whole->header.event.length > 0 && last->header.event.length == 0) ||
           (whole->depth > 0 && last->depth == 0) ||
           (whole->has_modules && !last->has_modules && (last->depth > 0 || last->has_location));
}

static void drop_cut_sample(struct reader *reader)
{
    if (reader->pending.state != PENDING_NONE)
        reader_note_cut_stack(reader->import);
    drop_sample(reader);
}

/* Finds a `struct chain_line` where the line is plainly one, as nearly all are. */
static void scan_line(struct span line, struct buffer *findings)
{
    struct perf_frame frame;

    if (span_starts_with(line, "\t") && perf_line_frame(line, &frame) &&
        !span_starts_with(frame.symbol, ": "))
        describe_frame(&frame, buffer_extend(findings, sizeof(struct chain_line)));
}

/* The slots of a whole call chain come from memory together. */
static void prefetch_chain(const struct reader *reader, const struct scanned_lines *lines)
{
    for (const struct scanned_line *line = scanned_lines_peek(lines); line && line->size > 0;
         line = scanned_lines_after(lines, line))
        perf_frames_prefetch(reader->frames,
                             ((const struct chain_line *)scanned_lines_findings(line))->hash);
}

static bool read_line(struct reader *reader, const struct scanned_lines *lines,
                      const struct scanned_line *line)
{
    if (line->size > 0)
        return read_frame(reader, line->text, scanned_lines_findings(line));
    prefetch_chain(reader, lines);
    if (line->text.length > 0)
        return read_other_line(reader, line->text);
    if (input_line_is_open(reader->import->input) && line->text.data[0] == '\t')
        drop_cut_sample(reader);
    finish_sample(reader);
    return true;
}

struct line_counts {
    size_t lines, headers, frames;
    size_t proofs; /* samples that nothing else would print */
};

static struct line_counts count_lines(struct span head)
{
    struct line_counts counts = {0};
    bool after_header = false;
    struct perf_header header;
    struct perf_frame frame;
    struct perf_source source;

    for (struct span line; reader_take_line(&head, &line);) {
        if (line.length == 0 || is_commentary(line) || reader_is_prompt(line))
            continue;
        if (parse_header(line, &header)) {
            counts.headers++;
            counts.proofs += (header.time != NO_TIME && header.tid != NO_TASK) ||
                             perf_line_payload_frame(&header, &frame);
            after_header = true;
        } else if (perf_line_frame(line, &frame) && (line.data[0] == '\t' || frame.has_module)) {
            counts.frames++;
            counts.proofs += after_header;
        } else if (counts.lines > 0 && perf_line_source(line, &source)) {
            continue;
        } else {
            after_header = perf_line_bare_header(line, &header) && span_starts_with(head, "\t");
            counts.headers += after_header;
        }
        counts.lines++;
    }
    return counts;
}

bool perf_script_read(struct import *import)
{
    const struct line_counts counts =
        count_lines(span_head(input_peek(import->input, 1), DETECT_BYTES));
    struct reader reader = {
        .import = import,
        .frames = perf_frames_new(import->profile),
        .sched.profile = import->profile,
        .headerless = counts.headers == 0 && counts.frames > 0,
    };
    struct scanned_lines lines = {.input = import->input, .scan = scan_line};
    bool sound = true;

    for (const struct scanned_line *line; sound && (line = scanned_lines_next(&lines));)
        sound = read_line(&reader, &lines, line);
    scanned_lines_free(&lines);
    if (is_unfinished(&reader))
        drop_cut_sample(&reader);
    finish_sample(&reader);
    perf_deferred_finish(&reader.deferred, import->profile);
    perf_metrics_free(&reader.metrics);
    sound = sound && perf_sched_finish(import, &reader.sched);
    sched_log_free(&reader.sched);
    perf_frames_free(reader.frames);
    buffer_free(&reader.header_line);
    return sound;
}

static enum likeness detect_perf_script(struct span head)
{
    const struct line_counts counts = count_lines(head);

    if (counts.proofs > 0 && 2 * (counts.headers + counts.frames) >= counts.lines)
        return LIKENESS_STRONG;
    return 20 * counts.proofs > counts.lines || 2 * counts.frames > counts.lines ? LIKENESS_WEAK
                                                                                 : LIKENESS_NONE;
}

const struct format perf_script_format = {
    .name = "perf-script",
    .description = N_("the text of perf script or simpleperf"),
    .detect = detect_perf_script,
    .read = perf_script_read,
    .reads_lines = true,
};
