/* The text of `perf script`: a header for each sample, and under it the call chain, if any. */
#include "base/i18n.h"
#include "import/io/reader.h"
#include "import/perf_script/frames.h"
#include "import/perf_script/sched.h"

/* Further events share one metric. A few are left for scheduling states. */
enum { MAX_EVENTS = MAX_METRICS - 4 };

/* The sample being read. */
struct pending {
    enum { PENDING_NONE, PENDING_SAMPLE, PENDING_IF_FRAMES_FOLLOW } state;
    struct perf_header header; /* its spans are in the reader's copy */
    uint64_t line_number;
    size_t depth;      /* of the call chain */
    bool has_location; /* the header has a frame of its own */
    bool has_modules;
};

struct reader {
    struct import *import;
    struct perf_frames *frames;
    struct tasks tasks;
    struct buffer header_line;
    struct pending pending;
    struct pending previous; /* shows what a whole sample looks like */
    bool headerless;         /* as with -F ip,sym */
};

static bool is_clock(struct span event)
{
    return span_starts_with(event, "cpu-clock") || span_starts_with(event, "task-clock");
}

static metric_id metric_of(struct reader *reader, const struct perf_header *header)
{
    struct profile *profile = reader->import->profile;
    const bool timed = header->has_period && is_clock(header->event);
    struct span name = header->event;

    if (name.length == 0)
        name = span_of(header->has_period ? "period" : "samples");
    if (profile->metrics.count >= MAX_EVENTS) {
        const metric_id known =
            profile_find_metric(profile, profile_text(profile, profile_string(profile, name)));
        if (known != NO_INDEX)
            return known;
        notes_add(&profile->notes, NOTE_REMARK,
                  _("events after the first %d are added up as the metric 'other'"), MAX_EVENTS);
        name = span_of("other");
    }
    return profile_metric(profile, name, span_of(timed ? UNIT_NANOSECONDS : UNIT_COUNT));
}

static thread_id thread_of(struct profile *profile, const struct perf_header *header)
{
    const string_id name = profile_string(profile, header->comm);
    const bool leads = header->pid == header->tid && header->pid != NO_TASK;

    return profile_thread(profile, &(struct thread){.pid = header->pid,
                                                    .tid = header->tid,
                                                    .name = name,
                                                    .process_name = leads ? name : EMPTY_STRING});
}

static void add_sample(struct reader *reader, const struct perf_header *header)
{
    struct profile *profile = reader->import->profile;
    const metric_id metric = metric_of(reader, header);
    const uint64_t weight = header->has_period ? header->period : 1;
    const struct sample sample = {
        .start = header->time,
        .stack = perf_frames_stack(reader->frames),
        .thread = thread_of(profile, header),
        .observations = 1,
    };

    perf_sched_sample(reader->import, &reader->tasks, header, sample.stack);
    if (weight > INT64_MAX)
        profile->overflowed = true;
    else
        profile_add_weight(profile, profile_add_sample(profile, &sample), metric, (int64_t)weight);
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
        add_sample(reader, &pending->header);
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
    perf_sched_record(&reader->tasks, span_between(line.data, record), rest);
    if (span_take_prefix(&rest, "PERF_RECORD_LOST lost ") && span_take_unsigned(&rest, 10, &lost))
        notes_count(&reader->import->profile->notes, NOTE_LOST_SAMPLES, lost);
    return true;
}

static bool read_frame(struct reader *reader, const struct perf_frame *frame)
{
    struct pending *pending = &reader->pending;

    if (pending->state == PENDING_NONE) {
        if (!reader->headerless) {
            import_skip_line(reader->import, N_("a frame outside any sample"));
            return true;
        }
        perf_line_bare_header(span_of(""), &pending->header);
    }
    if (pending->depth == 0)
        perf_frames_clear(reader->frames);
    pending->state = PENDING_SAMPLE;
    pending->has_modules = frame->has_module;
    pending->depth = perf_frames_add(reader->frames, frame);
    return import_check_depth(reader->import, pending->depth);
}

/* Comments, source code, registers, instructions, perf's own messages and the fields that
 * simpleperf lists. */
static bool is_aside(struct span line)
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
    struct perf_source source;

    const bool is_header = parse_header(line, &header);
    if (((!is_header || header.time == NO_TIME) && is_aside(line)) || read_record(reader, line))
        return true;
    if (is_header) {
        begin_sample(reader, line, header);
        return true;
    }
    if (perf_line_frame(line, &frame) && (is_blank(line.data[0]) || frame.has_module))
        return read_frame(reader, &frame);
    if ((pending->depth > 0 || pending->has_location) && perf_line_source(line, &source)) {
        perf_frames_locate(reader->frames, &source);
    } else if (format_is_prompt(line)) {
        finish_sample(reader);
    } else if (pending->state != PENDING_SAMPLE && perf_line_bare_header(line, &header)) {
        begin_sample(reader, line, header);
    } else {
        import_skip_line(reader->import, N_("neither a sample nor a frame"));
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
        import_note_cut_stack(reader->import);
    drop_sample(reader);
}

static bool read_line(struct reader *reader, struct span line)
{
    struct perf_frame frame;
    const bool tabbed = line.data[0] == '\t';

    if (line.length > 0)
        return tabbed && perf_line_frame(line, &frame) && !span_starts_with(frame.symbol, ": ")
                   ? read_frame(reader, &frame)
                   : read_other_line(reader, line);
    if (tabbed && input_line_is_open(reader->import->input))
        drop_cut_sample(reader);
    finish_sample(reader);
    return true;
}

struct census {
    size_t lines, headers, frames;
    size_t proofs; /* samples that nothing else would print */
};

static struct census take_census(struct span head)
{
    struct census census = {0};
    bool after_header = false;
    struct perf_header header;
    struct perf_frame frame;
    struct perf_source source;

    for (struct span line; format_take_line(&head, &line);) {
        if (line.length == 0 || is_aside(line) || format_is_prompt(line))
            continue;
        if (parse_header(line, &header)) {
            census.headers++;
            census.proofs += (header.time != NO_TIME && header.tid != NO_TASK) ||
                             perf_line_payload_frame(&header, &frame);
            after_header = true;
        } else if (perf_line_frame(line, &frame) && (line.data[0] == '\t' || frame.has_module)) {
            census.frames++;
            census.proofs += after_header;
        } else if (census.lines > 0 && perf_line_source(line, &source)) {
            continue;
        } else {
            after_header = perf_line_bare_header(line, &header) && span_starts_with(head, "\t");
            census.headers += after_header;
        }
        census.lines++;
    }
    return census;
}

static bool read_perf_script(struct import *import)
{
    const struct census census = take_census(span_head(input_peek(import->input, 1), DETECT_BYTES));
    struct reader reader = {
        .import = import,
        .frames = perf_frames_new(import->profile),
        .tasks.profile = import->profile,
        .headerless = census.headers == 0 && census.frames > 0,
    };
    bool sound = true;

    for (struct span line; sound && input_line(import->input, &line);)
        sound = read_line(&reader, line);
    if (is_unfinished(&reader))
        drop_cut_sample(&reader);
    finish_sample(&reader);
    sound = sound && perf_sched_finish(import, &reader.tasks);
    tasks_free(&reader.tasks);
    perf_frames_free(reader.frames);
    buffer_free(&reader.header_line);
    return sound;
}

static enum likeness detect_perf_script(struct span head)
{
    const struct census census = take_census(head);

    if (census.proofs > 0 && 2 * (census.headers + census.frames) >= census.lines)
        return LIKENESS_STRONG;
    return 20 * census.proofs > census.lines || 2 * census.frames > census.lines ? LIKENESS_WEAK
                                                                                 : LIKENESS_NONE;
}

const struct format perf_script_format = {
    .name = "perf-script",
    .description = N_("the text of perf script or simpleperf"),
    .detect = detect_perf_script,
    .read = read_perf_script,
};
