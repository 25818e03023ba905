/*
 * heaptrack's data, once heaptrack_interpret has named its addresses. Each line is a letter and
 * numbers in hexadecimal. Strings, addresses and traces count from one, and kinds from zero:
 *
 *     s [LENGTH] TEXT                        a string
 *     i ADDRESS MODULE [NAME [FILE LINE]]... an address, with its inlined calls first
 *     t ADDRESS CALLER                       a trace
 *     a SIZE TRACE                           a kind of allocation
 *     + KIND, - KIND                         one is made, or freed
 *     c MILLISECONDS                         the clock
 */
#include "base/i18n.h"
#include "base/units.h"
#include "import/build/symbol.h"
#include "import/io/scanned_lines.h"

#include <sys/param.h>

enum { FIRST_VERSION = 1, SIZED_STRINGS_VERSION = 3, LATEST_VERSION = 3 };

enum column { ALLOCATIONS, TEMPORARY, ALLOCATED, LEAKED, PEAK, COLUMNS };

struct address {
    uint32_t first, count; /* of its frames */
    bool is_new;           /* C++'s operator, which only passes the call on */
};

struct trace {
    stack_id stack;
    uint32_t shown_as; /* itself, or the caller of an operator new */
    uint32_t depth;
    uint32_t usage_after; /* its row plus one, or zero: most traces are only callers */
};

/* What a trace allocates. */
struct usage {
    stack_id stack;
    bool is_changed;
    int64_t changes[PEAK]; /* since the clock last moved */
    int64_t in_use;
    /*
     * What it held at the peak of this number. If that is not the latest, it has not changed since.
     */
    int64_t at_peak;
    uint64_t peak_number;
};

struct kind {
    int64_t size;
    uint64_t live; /* how many are not yet freed */
    uint32_t usage;
};

/* An allocation or a release, which waits while its usage comes from memory. */
struct event {
    int64_t size;
    uint64_t peak_number; /* before it */
    uint32_t usage;
    bool is_release, is_temporary;
};

/* The numbers that a line begins with, of which there may be fewer. */
struct numbers {
    uint64_t of[2];
    uint64_t count;
};

struct reader {
    struct import *import;
    uint64_t version;
    struct index_list strings, frames, changed;
    ARRAY(struct address) addresses;
    ARRAY(struct trace) traces;
    ARRAY(struct usage) usages;
    ARRAY(struct kind) kinds;
    struct event events[64];
    uint32_t event_count;
    metric_id metrics[COLUMNS];
    uint64_t last_allocated; /* its kind plus one, until anything is freed */
    int64_t now, flushed_at, in_use, peak, peak_time;
    uint64_t peak_number;
    bool has_end;
};

static bool take_hex(struct span *line, uint64_t *value)
{
    span_take_prefix(line, " ");
    return span_take_unsigned(line, 16, value);
}

static void scan_line(struct span line, struct buffer *findings)
{
    struct numbers *numbers = buffer_extend(findings, sizeof *numbers);

    line = span_skip(line, 1);
    for (numbers->count = 0;
         numbers->count < COUNT_OF(numbers->of) && take_hex(&line, &numbers->of[numbers->count]);)
        numbers->count++;
}

/* The number at this place, as a row of a table that has `count` so far. */
static bool find_row(const struct numbers *numbers, size_t place, uint32_t count, uint32_t *row)
{
    if (place >= numbers->count || numbers->of[place] >= count)
        return false;
    *row = (uint32_t)numbers->of[place];
    return true;
}

static string_id take_string(const struct reader *reader, struct span *line)
{
    uint64_t row;

    return take_hex(line, &row) && row < reader->strings.count ? reader->strings.items[row]
                                                               : EMPTY_STRING;
}

static uint32_t usage_of(struct reader *reader, uint32_t row)
{
    struct trace *trace = &reader->traces.items[reader->traces.items[row].shown_as];

    if (trace->usage_after == 0) {
        ARRAY_PUSH(&reader->usages, (struct usage){.stack = trace->stack});
        trace->usage_after = reader->usages.count;
    }
    return trace->usage_after - 1;
}

/* Rows are known by their place, so each of the next four adds one even for a damaged line. */

static bool read_string(struct reader *reader, struct span line)
{
    uint64_t length;
    const bool whole = reader->version < SIZED_STRINGS_VERSION || take_hex(&line, &length);

    ARRAY_PUSH(&reader->strings, profile_string(reader->import->profile, span_skip(line, 1)));
    return whole;
}

static bool read_address(struct reader *reader, struct span line)
{
    struct profile *profile = reader->import->profile;
    struct address address = {.first = reader->frames.count};
    uint64_t number = 0;
    const bool whole = take_hex(&line, &number);
    const module_id module =
        profile_module(profile, &(struct module){.path = take_string(reader, &line)});

    do {
        struct frame_info info = {.name = profile_span(profile, take_string(reader, &line)),
                                  .module = module};
        info.file = take_string(reader, &line);
        info.line = take_hex(&line, &number) ? (uint32_t)number : 0;
        info.kind = line.length > 0 ? FRAME_INLINED : FRAME_USER;
        address.is_new |=
            address.count == 0 && line.length == 0 && span_starts_with(info.name, "operator new");
        ARRAY_PUSH(&reader->frames, symbol_frame(profile, info));
    } while (++address.count < LIMIT_INLINED_CALLS && span_starts_with(line, " "));
    ARRAY_PUSH(&reader->addresses, address);
    return whole && line.length == 0;
}

static bool read_trace(struct reader *reader, const struct numbers *numbers)
{
    uint32_t row = 0, caller = 0;
    const bool whole = find_row(numbers, 0, reader->addresses.count, &row) &&
                       find_row(numbers, 1, reader->traces.count, &caller);
    const struct address *address = &reader->addresses.items[row];
    const struct trace *above = &reader->traces.items[caller];
    struct trace trace = {.stack = above->stack,
                          .shown_as = address->is_new ? above->shown_as : reader->traces.count,
                          .depth = above->depth + address->count};

    for (uint32_t i = address->count; i-- > 0;)
        trace.stack = profile_stack(reader->import->profile, trace.stack,
                                    reader->frames.items[address->first + i]);
    ARRAY_PUSH(&reader->traces, trace);
    return whole;
}

static bool read_kind(struct reader *reader, const struct numbers *numbers)
{
    uint32_t trace = 0;
    const bool whole = numbers->count > 0 && numbers->of[0] <= INT64_MAX &&
                       find_row(numbers, 1, reader->traces.count, &trace);

    ARRAY_PUSH(&reader->kinds, (struct kind){.size = whole ? (int64_t)numbers->of[0] : 0,
                                             .usage = usage_of(reader, trace)});
    return whole;
}

static void apply_event(struct reader *reader, const struct event *event)
{
    struct usage *usage = &reader->usages.items[event->usage];
    const int64_t growth = event->is_release ? -event->size : event->size;

    if (!usage->is_changed)
        ARRAY_PUSH(&reader->changed, event->usage);
    if (usage->peak_number != event->peak_number)
        usage->at_peak = usage->in_use;
    usage->peak_number = event->peak_number;
    usage->is_changed = true;
    usage->in_use += growth;
    usage->changes[LEAKED] += growth;
    usage->changes[TEMPORARY] += event->is_temporary;
    usage->changes[ALLOCATIONS] += !event->is_release;
    reader->import->profile->overflowed |= __builtin_add_overflow(
        usage->changes[ALLOCATED], MAX(growth, 0), &usage->changes[ALLOCATED]);
}

static void apply_events(struct reader *reader)
{
    for (uint32_t i = 0; i < reader->event_count; i++)
        apply_event(reader, &reader->events[i]);
    reader->event_count = 0;
}

static void add_event(struct reader *reader, uint32_t row, bool is_release)
{
    const struct kind *kind = &reader->kinds.items[row];

    if (reader->event_count == COUNT_OF(reader->events))
        apply_events(reader);
    memory_prefetch(&reader->usages.items[kind->usage]);
    memory_prefetch(&reader->usages.items[kind->usage].peak_number);
    reader->events[reader->event_count++] =
        (struct event){kind->size, reader->peak_number, kind->usage, is_release,
                       is_release && reader->last_allocated == row + 1};
}

static bool allocate(struct reader *reader, const struct numbers *numbers)
{
    uint32_t row;

    if (!find_row(numbers, 0, reader->kinds.count, &row))
        return false;

    struct kind *kind = &reader->kinds.items[row];
    if (kind->size > INT64_MAX - reader->in_use) {
        reader->import->profile->overflowed = true;
        return true;
    }
    kind->live++;
    add_event(reader, row, false);
    reader->in_use += kind->size;
    reader->last_allocated = row + 1;
    if (reader->in_use > reader->peak) {
        reader->peak = reader->in_use;
        reader->peak_time = reader->now;
        reader->peak_number++;
    }
    return true;
}

/* An allocation is temporary if it is freed before any other is made or freed. */
static bool release(struct reader *reader, const struct numbers *numbers)
{
    uint32_t row;

    if (!find_row(numbers, 0, reader->kinds.count, &row) || reader->kinds.items[row].live == 0)
        return false;

    struct kind *kind = &reader->kinds.items[row];
    kind->live--;
    add_event(reader, row, true);
    reader->in_use -= kind->size;
    reader->last_allocated = 0;
    return true;
}

/* Adds a sample for each trace that has changed, which lasts until `time`. */
static void flush_changes(struct reader *reader, int64_t time)
{
    struct profile *profile = reader->import->profile;

    apply_events(reader);
    for (uint32_t i = 0; i < reader->changed.count; i++) {
        struct usage *usage = &reader->usages.items[reader->changed.items[i]];
        const sample_id sample =
            profile_add_sample(profile, &(struct sample){.start = reader->flushed_at,
                                                         .length = time - reader->flushed_at,
                                                         .stack = usage->stack});

        for (enum column column = 0; column < PEAK; column++) {
            profile_add_weight(profile, sample, reader->metrics[column], usage->changes[column]);
            usage->changes[column] = 0;
        }
        usage->is_changed = false;
    }
    reader->changed.count = 0;
    reader->flushed_at = time;
}

static bool read_clock(struct reader *reader, struct span line)
{
    uint64_t milliseconds;

    if (!take_hex(&line, &milliseconds) || milliseconds >= INT64_MAX / NS_PER_MS)
        return false;
    if ((int64_t)milliseconds * NS_PER_MS > reader->now)
        reader->now = (int64_t)milliseconds * NS_PER_MS;
    if (!reader->import->options->totals_only)
        flush_changes(reader, reader->now);
    return true;
}

static bool parse_version(struct span line, uint64_t *version)
{
    uint64_t program;

    *version = 0;
    return span_take_prefix(&line, "v ") && take_hex(&line, &program) &&
           (line.length == 0 || (take_hex(&line, version) && line.length == 0));
}

/* False for a damaged line. */
static bool read_record(struct reader *reader, struct span line, const struct numbers *numbers)
{
    const struct span fields = span_skip(line, 1);

    switch (line.data[0]) {
    case '+':
        return allocate(reader, numbers);
    case '-':
        return release(reader, numbers);
    case 'a':
        return read_kind(reader, numbers);
    case 't':
        return read_trace(reader, numbers);
    case 'i':
        return read_address(reader, fields);
    case 's':
        return read_string(reader, fields);
    case 'c':
        return read_clock(reader, fields);
    case '#':
        reader->has_end |= span_starts_with(line, "# strings: ");
        return true;
    default: /* the command, the machine, resident memory, an attach, a suppression */
        return (line.data[0] && strchr("XIRAS", line.data[0]));
    }
}

/* Starts to fetch the rows that a line refers to, or once they have come, what they refer to. */
static void prefetch_rows(const struct reader *reader, const struct scanned_line *line,
                          bool have_come)
{
    const struct numbers *numbers = scanned_lines_findings(line);
    const bool is_trace = span_starts_with(line->text, "t");
    uint32_t row;

    if (!is_trace && !have_come && find_row(numbers, 0, reader->kinds.count, &row))
        memory_prefetch(&reader->kinds.items[row]);
    if (is_trace && find_row(numbers, 0, reader->addresses.count, &row))
        memory_prefetch(have_come
                            ? (void *)(reader->frames.items + reader->addresses.items[row].first)
                            : &reader->addresses.items[row]);
    if (find_row(numbers, 1, reader->traces.count, &row))
        memory_prefetch(have_come ? (void *)&reader->import->profile->stacks.nodes
                                        .items[reader->traces.items[row].stack]
                                  : &reader->traces.items[row]);
}

/* Every line's findings are of one size, so the lines ahead can be found without a walk. */
static void look_ahead(const struct reader *reader, const struct scanned_lines *lines)
{
    enum { NEAR = 8, FAR = 16, SIZE = sizeof(struct scanned_line) + sizeof(struct numbers) };

    if (lines->rest.length <= (size_t)FAR * SIZE || reader->frames.count == 0)
        return;
    prefetch_rows(reader, (const void *)(lines->rest.data + (size_t)FAR * SIZE), false);
    prefetch_rows(reader, (const void *)(lines->rest.data + (size_t)NEAR * SIZE), true);
}

static bool read_line(struct reader *reader, const struct scanned_line *scanned)
{
    const struct span line = scanned->text;
    struct import *import = reader->import;

    if (line.length == 0)
        return true;
    if (line.data[0] == 'x' || line.data[0] == 'm')
        return FAIL(
            import->error,
            _("%s is heaptrack's raw data; name its addresses with: heaptrack --interpret FILE"),
            input_name(import->input));
    if (line.data[0] == 'v' && parse_version(line, &reader->version)) {
        if (reader->version >= FIRST_VERSION && reader->version <= LATEST_VERSION)
            return true;
        return FAIL(import->error,
                    _("%s: tprof reads only versions %d to %d of heaptrack's format"),
                    input_name(import->input), FIRST_VERSION, LATEST_VERSION);
    }
    if (input_line_is_open(import->input) && line.data[0] != '#')
        reader_skip_line(import, N_("the record may be incomplete"));
    else if (!read_record(reader, line, scanned_lines_findings(scanned)))
        reader_skip_line(import, N_("the record is damaged"));
    return line.data[0] != 't' || reader_check_depth(import, ARRAY_LAST(&reader->traces).depth);
}

static void finish(struct reader *reader)
{
    struct profile *profile = reader->import->profile;

    flush_changes(reader, reader->now);
    for (uint32_t i = 0; i < reader->usages.count; i++) {
        const struct usage *usage = &reader->usages.items[i];
        const int64_t held =
            usage->peak_number == reader->peak_number ? usage->at_peak : usage->in_use;
        const struct sample sample = {.start = reader->peak_time, .stack = usage->stack};

        if (held > 0)
            profile_add_weight(profile, profile_add_sample(profile, &sample), reader->metrics[PEAK],
                               held);
    }
    if (!reader->has_end)
        notes_add(&profile->notes, NOTE_CUT_SHORT, _("%s ends before its totals"),
                  input_name(reader->import->input));
}

static bool read_heaptrack(struct import *import)
{
    static const char *const names[COLUMNS] = {"allocations", "temporary", "allocated", "leaked",
                                               "peak"};
    struct reader reader = {.import = import};
    struct scanned_lines lines = {.input = import->input, .scan = scan_line};
    bool sound = true;

    for (enum column column = 0; column < COLUMNS; column++) {
        reader.metrics[column] =
            profile_metric(import->profile, span_of(names[column]),
                           span_of(column < ALLOCATED ? UNIT_COUNT : UNIT_BYTES));
        import->profile->metrics.items[reader.metrics[column]].is_level = column >= LEAKED;
    }
    ARRAY_EXTEND(&reader.strings, 1);
    ARRAY_EXTEND(&reader.addresses, 1);
    ARRAY_EXTEND(&reader.traces, 1);
    for (const struct scanned_line *line; sound && (line = scanned_lines_next(&lines));) {
        look_ahead(&reader, &lines);
        sound = read_line(&reader, line);
    }
    scanned_lines_free(&lines);
    if (sound)
        finish(&reader);
    ARRAY_FREE(&reader.strings);
    ARRAY_FREE(&reader.frames);
    ARRAY_FREE(&reader.changed);
    ARRAY_FREE(&reader.addresses);
    ARRAY_FREE(&reader.traces);
    ARRAY_FREE(&reader.usages);
    ARRAY_FREE(&reader.kinds);
    return sound;
}

static enum likeness detect_heaptrack(struct span head)
{
    struct span first, second;
    uint64_t version;

    return reader_take_line(&head, &first) && parse_version(first, &version) &&
                   reader_take_line(&head, &second) && second.length > 1 && second.data[1] == ' ' &&
                   (second.data[0] && strchr("XxIs", second.data[0]))
               ? LIKENESS_CERTAIN
               : LIKENESS_NONE;
}

const struct format heaptrack_format = {
    .name = "heaptrack",
    .description = N_("allocations that heaptrack recorded"),
    .detect = detect_heaptrack,
    .read = read_heaptrack,
    .reads_lines = true,
};
