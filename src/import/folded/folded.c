/* Folded stacks: "a;b;c WEIGHT", or "a;b;c BASE WEIGHT" on every line of a comparison. */
#include "base/i18n.h"
#include "base/map.h"
#include "import/build/symbol.h"
#include "import/build/text_index.h"
#include "import/build/weights.h"
#include "import/folded/prefix_cache.h"
#include "import/io/number.h"
#include "import/io/reader.h"
#include "import/io/scanned_lines.h"
#include "import/io/separators.h"

#include <sys/param.h>

/* Which side of bcc's separators a frame is on: "user;-;kernel;--;waker's kernel;-;user". */
enum side { SIDE_USER, SIDE_KERNEL, SIDE_WAKER };

/* The stack is remembered after every so many callers. */
enum { PREFIX_STEP = 4 };

/* So many lines are fetched from memory together, and of each so many frames after its prefix. */
enum { LINES_AHEAD = 16, FRAMES_AHEAD = PREFIX_STEP + 1 };

/* One of a line's frames. The last is a guess, of which only the hash is set. */
struct caller {
    uint64_t hash;
    uint32_t end;         /* within the line */
    uint32_t prefix_half; /* the last two of each step hold the hash of the callers up to its end */
};

/* A stack as far as it has been read. */
struct path {
    stack_id stack;
    enum side side;
};

/* A line ends in one weight, or in a base's and the profile's. */
enum columns { COLUMNS_UNKNOWN, ONE_COLUMN, TWO_COLUMNS };

/* A line with two numbers. Only the other lines tell whether the first is part of a name. */
struct held_line {
    struct path callers;
    string_id rest; /* the last frame and both numbers */
};

struct reader {
    struct import *import;
    metric_id metric;
    struct scanned_lines lines;
    struct text_index frames;      /* by spelling and side */
    uint64_t border, waker_border; /* the hashes of bcc's separators */
    struct prefix_cache prefixes;
    uint32_t lines_fetched; /* and not yet followed */
    struct weights_index samples;
    bool seen_stack;
    bool seen_frame, seen_frame_without_number; /* as evidence, while the columns are unknown */
    enum columns columns;
    struct string_pool rests;
    ARRAY(struct held_line) held;
};

static bool is_comment(struct span line)
{
    if (line.data[0] != '#' && line.data[0] != '/')
        return false;
    if (!span_take_prefix(&line, "#") && !span_take_prefix(&line, "//"))
        return false;
    /* "#12" and "#secret;get" are functions. */
    return line.length == 0 || is_blank(line.data[0]) ||
           (!is_digit(line.data[0]) && !span_find(line, ";"));
}

/* Removes the number that ends the text, and the blanks before it. */
static bool take_weight(struct span *text, struct span *weight)
{
    size_t start = text->length;

    while (start > 0 && !is_blank(text->data[start - 1]))
        start--;
    *weight = span_skip(*text, start);
    if (start == 0 || !number_is_decimal(*weight))
        return false;
    *text = span_trim_end(span_head(*text, start));
    return true;
}

/* How many brackets are open after the text, if so many were before it. */
static size_t count_open_brackets(struct span text, size_t open)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '[')
            open++;
        else if (text.data[i] == ']' && open > 0)
            open--;
    }
    return open;
}

/* Where the frame at `start` ends. The semicolon of Rust's "[T; N]" does not end one. */
static inline __attribute__((always_inline)) size_t frame_end(struct separators *search,
                                                              size_t start)
{
    const struct span text = search->text;

    for (size_t open = 0;;) {
        const size_t at = separators_next(search, ';');
        if (__builtin_expect(at + 1 >= text.length || text.data[at + 1] != ' ', true))
            return at;
        open = count_open_brackets((struct span){text.data + start, at - start}, open);
        if (open == 0)
            return at;
        start = at;
    }
}

/* Where the line's first frame starts. */
static size_t stack_start(struct span line)
{
    struct span text = span_trim_start(line);

    span_take_prefix(&text, ";");
    return line.length - text.length;
}

/*
 * Finds a `struct caller` for each frame that a semicolon ends, up to the limit of depth, and one
 * for the leaf that the line has if it ends in one weight.
 */
static void scan_callers(struct span line, struct buffer *findings)
{
    const size_t lead = stack_start(line);
    struct separators search = {.text = span_skip(line, lead)};
    const struct span stack = search.text;
    uint64_t prefix_hash = 0;
    size_t start = 0;

    for (size_t end, depth = 0;
         depth < LIMIT_STACK_DEPTH && (end = frame_end(&search, start)) < stack.length; depth++) {
        const uint64_t hash = text_index_hash((struct span){stack.data + start, end - start}, 0);

        prefix_hash = (prefix_hash ^ prefix_hash >> 29) * 0xbf58476d1ce4e5b9U + hash;

        struct caller *caller = buffer_extend(findings, sizeof *caller);
        *caller = (struct caller){hash, (uint32_t)(lead + end), (uint32_t)prefix_hash};
        if ((depth + 1) % PREFIX_STEP == 0)
            caller[-1].prefix_half = (uint32_t)(prefix_hash >> 32);
        start = end + 1;
    }

    struct span text = span_skip(stack, start), weight;
    take_weight(&text, &weight);
    *(struct caller *)buffer_extend(findings, sizeof(struct caller)) =
        (struct caller){.hash = text_index_hash(text, 0)};
}

static frame_id make_frame(struct reader *reader, struct span text, bool is_kernel)
{
    struct span name = text, number;

    reader->seen_frame = true;
    reader->seen_frame_without_number =
        reader->seen_frame_without_number || !take_weight(&name, &number);
    return symbol_frame(
        reader->import->profile,
        (struct frame_info){.name = text, .kind = is_kernel ? FRAME_KERNEL : FRAME_USER});
}

static inline void add_frame(struct reader *reader, struct path *path, struct span text,
                             uint64_t hash)
{
    bool is_kernel = false;

    if (hash == reader->border)
        path->side = path->side == SIDE_USER ? SIDE_KERNEL : SIDE_WAKER;
    else if (hash == reader->waker_border)
        path->side = path->side == SIDE_KERNEL ? SIDE_KERNEL : SIDE_WAKER;
    else
        is_kernel = path->side == SIDE_KERNEL;
    hash = is_kernel ? ~hash : hash;

    frame_id frame = text_index_get(&reader->frames, hash);
    if (frame == NO_INDEX)
        frame = text_index_add(&reader->frames, hash, make_frame(reader, text, is_kernel));
    path->stack = profile_stack(reader->import->profile, path->stack, frame);
}

/* For a whole number of steps. */
static uint64_t prefix_hash_of(const struct caller *callers, size_t depth)
{
    return hash_pair(callers[depth - 2].prefix_half, callers[depth - 1].prefix_half);
}

static size_t count_callers(const struct scanned_line *line)
{
    return line->size / sizeof(struct caller) - 1;
}

/* The number of callers in the longest prefix that is remembered, and its stack. */
static size_t find_prefix(const struct reader *reader, const struct scanned_line *line,
                          stack_id *stack)
{
    const struct caller *callers = scanned_lines_findings(line);
    size_t depth = count_callers(line) - count_callers(line) % PREFIX_STEP;

    *stack = EMPTY_STACK;
    while (depth > 0 && (*stack = prefix_cache_get(&reader->prefixes,
                                                   prefix_hash_of(callers, depth))) == EMPTY_STACK)
        depth -= PREFIX_STEP;
    return depth;
}

static void prefetch_prefixes(const struct reader *reader, const struct scanned_line *line)
{
    const struct caller *callers = scanned_lines_findings(line);

    for (size_t depth = PREFIX_STEP; depth <= count_callers(line); depth += PREFIX_STEP)
        prefix_cache_prefetch(&reader->prefixes, prefix_hash_of(callers, depth));
    memory_prefetch(span_end(line->text));
    if (count_callers(line) > 0)
        memory_prefetch(line->text.data + callers[count_callers(line) - 1].end);
}

/* Gives the depth of its prefix. */
static size_t prefetch_frames(const struct reader *reader, const struct scanned_line *line,
                              stack_id *prefix)
{
    const struct caller *callers = scanned_lines_findings(line);
    const size_t known = find_prefix(reader, line, prefix);

    for (size_t depth = known; depth <= count_callers(line); depth++)
        text_index_prefetch(&reader->frames, callers[depth].hash);
    trie_prefetch(&reader->import->profile->stacks, *prefix);
    return known;
}

/* A text that is new will be interned, and probably become the next frame. */
static frame_id likely_frame(const struct reader *reader, uint64_t hash, frame_id *next_new)
{
    const frame_id known = text_index_get(&reader->frames, hash);

    if (known != NO_INDEX)
        return known;
    hash_prefetch(&reader->import->profile->strings.index, (uint32_t)hash);
    return (*next_new)++;
}

/* A line waits for memory several times, so a few take each step together. Gives their count. */
static uint32_t look_ahead(const struct reader *reader, const struct scanned_line *line)
{
    const struct scanned_line *lines[LINES_AHEAD];
    struct trie_lookahead paths[LINES_AHEAD];
    frame_id frames[LINES_AHEAD][FRAMES_AHEAD];
    size_t depths[LINES_AHEAD];
    frame_id next_new = reader->import->profile->frames.count;
    uint32_t count = 0;

    for (; line && count < LINES_AHEAD; line = scanned_lines_after(&reader->lines, line)) {
        prefetch_prefixes(reader, line);
        lines[count++] = line;
    }
    for (uint32_t i = 0; i < count; i++)
        depths[i] = prefetch_frames(reader, lines[i], &paths[i].node);
    for (uint32_t i = 0; i < count; i++) {
        const struct caller *callers = scanned_lines_findings(lines[i]);
        const size_t length = MIN(count_callers(lines[i]) + 1 - depths[i], FRAMES_AHEAD);

        for (size_t k = 0; k < length; k++)
            frames[i][k] = likely_frame(reader, callers[depths[i] + k].hash, &next_new);
        paths[i].keys = frames[i];
        paths[i].end = frames[i] + length;
    }
    trie_prefetch_paths(&reader->import->profile->stacks, paths, count);
    return count;
}

/* Follows every frame but the last, and gives where that starts. */
static size_t follow_callers(struct reader *reader, const struct scanned_line *line,
                             struct path *path)
{
    const struct caller *callers = scanned_lines_findings(line);
    const size_t count = count_callers(line);

    if (reader->lines_fetched == 0)
        reader->lines_fetched = look_ahead(reader, line);
    reader->lines_fetched--;
    path->side = SIDE_USER;

    size_t depth = find_prefix(reader, line, &path->stack);
    size_t start = depth > 0 ? callers[depth - 1].end + 1 : stack_start(line->text);
    for (; depth < count; start = callers[depth++].end + 1) {
        add_frame(reader, path, (struct span){line->text.data + start, callers[depth].end - start},
                  callers[depth].hash);
        if ((depth + 1) % PREFIX_STEP == 0 && path->side == SIDE_USER)
            prefix_cache_put(&reader->prefixes, prefix_hash_of(callers, depth + 1), path->stack);
    }
    return start;
}

/* A stack that ends in a semicolon ends in a frame without a name. */
static stack_id end_stack(struct reader *reader, struct path path, struct span last_frame)
{
    if (last_frame.length > 0 || path.stack != EMPTY_STACK)
        add_frame(reader, &path, last_frame, text_index_hash(last_frame, 0));
    return path.stack;
}

static void add_weight(struct reader *reader, stack_id stack, thread_id thread, struct span weight)
{
    struct profile *profile = reader->import->profile;

    weights_add(profile, weights_sample(&reader->samples, profile, stack, thread), reader->metric,
                weight);
}

static void add_held_lines(struct reader *reader)
{
    const struct thread base = {.pid = NO_TASK, .tid = NO_TASK, .in_base = true};
    struct span weight, base_weight;

    for (uint32_t i = 0; i < reader->held.count; i++) {
        const struct held_line *line = &reader->held.items[i];
        struct span rest = reader->rests.strings.items[line->rest];
        take_weight(&rest, &weight);
        const bool compared = reader->columns != ONE_COLUMN && take_weight(&rest, &base_weight);
        const stack_id stack = end_stack(reader, line->callers, span_trim_start(rest));
        if (compared)
            add_weight(reader, stack, profile_thread(reader->import->profile, &base), base_weight);
        add_weight(reader, stack, NO_THREAD, weight);
    }
    ARRAY_FREE(&reader->held);
}

/* Whether some line has this frame as a caller, below the same callers. */
static bool is_caller(const struct reader *reader, stack_id callers, struct span text)
{
    const frame_id frame =
        text_index_get(&reader->frames, text_index_hash(span_trim_start(text), 0));

    return frame != NO_INDEX &&
           trie_find(&reader->import->profile->stacks, callers, frame) != NO_INDEX;
}

/*
 * A comparison has each stack once, and parts its columns alike. A plain profile has no stack that
 * weighs nothing, and no fraction in a name. Either may have a leaf that is a caller elsewhere.
 */
static enum columns weigh_evidence(struct reader *reader)
{
    struct map stacks = {0};
    bool one = reader->seen_frame && !reader->seen_frame_without_number, two = false;

    for (uint32_t i = 0; i < reader->held.count && !one; i++) {
        const struct held_line *line = &reader->held.items[i];
        struct span numbered = reader->rests.strings.items[line->rest], first, second;
        take_weight(&numbered, &second);
        struct span name = numbered;
        take_weight(&name, &first);

        uint32_t *seen = map_slot(
            &stacks, hash_pair(line->callers.stack, string_pool_add(&reader->rests, name)));
        one = *seen != NO_INDEX || is_caller(reader, line->callers.stack, numbered) ||
              !span_equal(span_between(span_end(name), first.data),
                          span_between(span_end(first), second.data));
        two |= span_is(second, "0") || span_find(first, ".") ||
               is_caller(reader, line->callers.stack, name);
        *seen = i;
    }
    map_free(&stacks);
    return one ? ONE_COLUMN : two ? TWO_COLUMNS : COLUMNS_UNKNOWN;
}

static void finish_held_lines(struct reader *reader)
{
    if (reader->held.count > 0 && reader->columns == COLUMNS_UNKNOWN &&
        (reader->columns = weigh_evidence(reader)) == COLUMNS_UNKNOWN)
        notes_add(&reader->import->profile->notes, NOTE_REMARK,
                  _("%s: every line ends in two numbers, which are taken for a base and a profile; "
                    "if the first belongs to the name, use --input-format folded"),
                  input_name(reader->import->input));
    add_held_lines(reader);
}

/* A comparison that is cut short within its last line leaves that with one number. */
static bool lacks_second_weight(struct reader *reader)
{
    return reader->columns == TWO_COLUMNS ||
           (reader->held.count > 0 && input_line_is_open(reader->import->input) &&
            weigh_evidence(reader) == TWO_COLUMNS);
}

static void hold_back(struct reader *reader, struct path callers, struct span rest)
{
    const struct held_line line = {callers, string_pool_add(&reader->rests, rest)};

    ARRAY_PUSH(&reader->held, line);
}

static bool read_line(struct reader *reader, const struct scanned_line *scanned)
{
    const struct span line = scanned->text;
    struct span text = line, weight, base_weight;
    struct path callers = {0};

    if (line.length == 0 || is_comment(line) || (!reader->seen_stack && reader_is_prompt(line)))
        return true;
    if (!take_weight(&text, &weight)) {
        reader_skip_line(reader->import, N_("the line does not end in a weight"));
        return true;
    }
    struct span shorter = text;
    const bool has_two = reader->columns != ONE_COLUMN && take_weight(&shorter, &base_weight);
    if (!has_two && lacks_second_weight(reader)) {
        reader_skip_line(reader->import, N_("the line does not end in two weights"));
        return true;
    }
    if (!reader_check_depth(reader->import, count_callers(scanned) + 1))
        return false;

    const size_t last_frame = follow_callers(reader, scanned, &callers);
    reader->seen_stack = true;
    if (has_two) {
        /* Without callers, the blanks that stand for an empty stack are part of the rest. */
        hold_back(reader, callers, shorter.length ? span_skip(line, last_frame) : line);
        return true;
    }
    if (reader->columns == COLUMNS_UNKNOWN) {
        reader->columns = ONE_COLUMN;
        add_held_lines(reader);
    }
    add_weight(reader, end_stack(reader, callers, span_skip(text, last_frame)), NO_THREAD, weight);
    return true;
}

static bool read_columns(struct import *import, enum columns columns)
{
    struct reader reader = {
        .import = import,
        .columns = columns,
        .lines = {.input = import->input, .scan = scan_callers},
        .border = text_index_hash(span_of("-"), 0),
        .waker_border = text_index_hash(span_of("--"), 0),
        .metric = profile_metric(import->profile, span_of("weight"), span_of(UNIT_COUNT)),
    };
    bool sound = true;

    string_pool_init(&reader.rests);
    for (const struct scanned_line *line; sound && (line = scanned_lines_next(&reader.lines));)
        sound = read_line(&reader, line);
    scanned_lines_free(&reader.lines);
    if (sound && !input_failed(import->input))
        finish_held_lines(&reader);

    text_index_free(&reader.frames);
    string_pool_free(&reader.rests);
    ARRAY_FREE(&reader.held);
    prefix_cache_free(&reader.prefixes);
    weights_index_free(&reader.samples);
    return sound;
}

static bool read_folded(struct import *import)
{
    return read_columns(import, import->options->format ? ONE_COLUMN : COLUMNS_UNKNOWN);
}

static bool read_folded_diff(struct import *import)
{
    return read_columns(import, TWO_COLUMNS);
}

/* Prose and code put a blank after a semicolon. */
static bool has_callers(struct span text)
{
    const size_t length = frame_end(&(struct separators){.text = text}, 0);

    return length + 1 < text.length && !is_blank(text.data[length + 1]);
}

/* Rows of a table and lines of a log end in numbers too. */
static bool resembles_function(struct span text)
{
    enum { MOST_WORDS = 3 };
    const char *open = memchr(text.data, '(', text.length);
    struct span rest = open ? span_between(text.data, open) : text, word;
    size_t words = 0;

    if (text.length == 0)
        return true;
    if (is_blank(text.data[0]) || span_find(rest, "  ") || span_find(rest, "\t"))
        return false;
    while (span_take_word(&rest, &word))
        if (words++ == 0 && number_is_decimal(word))
            return false;
    return words <= MOST_WORDS;
}

static enum likeness detect_folded(struct span head)
{
    size_t lines = 0, weighted = 0, stacks = 0;
    struct span line = {0}, weight;

    for (struct span rest = head; reader_take_line(&rest, &line);) {
        if (line.length == 0 || is_comment(line) || reader_is_prompt(line))
            continue;
        lines++;
        struct span text = line;
        if (take_weight(&text, &weight) && !memchr(line.data, '\0', line.length)) {
            weighted += has_callers(text) || resembles_function(text);
            stacks += has_callers(text);
        }
    }
    if (stacks > 0 ? 2 * weighted >= lines : weighted > 0 && weighted == lines)
        return LIKENESS_STRONG;
    if (20 * stacks > lines || (weighted > 0 && 4 * weighted >= 3 * lines))
        return LIKENESS_WEAK;
    /* A very deep stack has its weight beyond the head. */
    return line.length > DETECT_BYTES / 2 && !memchr(line.data, '\0', line.length) ? LIKENESS_WEAK
                                                                                   : LIKENESS_NONE;
}

const struct format folded_format = {
    .name = "folded",
    .description = N_("folded stacks, as for flamegraph.pl"),
    .detect = detect_folded,
    .read = read_folded,
    .reads_lines = true,
};

const struct format folded_diff_format = {
    .name = "folded-diff",
    .description = N_("folded stacks with two weights, as from difffolded.pl"),
    .read = read_folded_diff,
};
