/* Folded stacks: "a;b;c WEIGHT", or "a;b;c BASE WEIGHT" on every line of a comparison. */
#include "base/i18n.h"
#include "base/map.h"
#include "import/build/batch_pool.h"
#include "import/build/symbol.h"
#include "import/build/weights.h"
#include "import/folded/prefix_cache.h"
#include "import/io/number.h"
#include "import/io/reader.h"

/* Which side of bcc's separators a frame is on: "user;-;kernel;--;waker's kernel;-;user". */
enum side { SIDE_USER, SIDE_KERNEL, SIDE_WAKER };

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
    struct batch_pool spellings;
    string_id border, waker_border;
    struct index_list frame_of_spelling; /* the frame plus one, or zero */
    ARRAY(struct span) words;            /* the frames of the line being read */
    struct index_list word_ids;
    struct prefix_cache prefixes;
    struct weights_index samples;
    bool seen_stack;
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

/* The length of the first frame. The semicolon of Rust's "[T; N]" does not end one. */
static size_t frame_length(struct span text)
{
    size_t counted = 0, open = 0;

    for (size_t at = 0;; at++) {
        const char *found = memchr(text.data + at, ';', text.length - at);
        if (!found)
            return text.length;
        at = (size_t)(found - text.data);
        if (at + 1 == text.length || found[1] != ' ')
            return at;
        for (; counted < at; counted++) {
            if (text.data[counted] == '[')
                open++;
            else if (text.data[counted] == ']' && open > 0)
                open--;
        }
        if (open == 0)
            return at;
    }
}

static frame_id spelled_frame(struct reader *reader, string_id spelling)
{
    struct index_list *known = &reader->frame_of_spelling;

    if (spelling >= known->count)
        ARRAY_EXTEND(known, (size_t)spelling + 1);
    if (known->items[spelling] == 0) {
        const struct frame_info info = {.name = reader->spellings.pool.strings.items[spelling]};
        known->items[spelling] = symbol_frame(reader->import->profile, info) + 1;
    }
    return known->items[spelling] - 1;
}

static void add_frame(struct reader *reader, struct path *path, string_id spelling)
{
    struct profile *profile = reader->import->profile;

    if (spelling == reader->border) {
        path->side = path->side == SIDE_USER ? SIDE_KERNEL : SIDE_WAKER;
    } else if (spelling == reader->waker_border) {
        path->side = path->side == SIDE_KERNEL ? SIDE_KERNEL : SIDE_WAKER;
    } else if (path->side == SIDE_KERNEL) {
        const struct span text = reader->spellings.pool.strings.items[spelling];
        path->stack = profile_stack(
            profile, path->stack,
            symbol_frame(profile, (struct frame_info){.name = text, .kind = FRAME_KERNEL}));
        return;
    }
    path->stack = profile_stack(profile, path->stack, spelled_frame(reader, spelling));
}

/* Removes every frame but the last. */
static bool take_callers(struct reader *reader, struct span *text, struct path *path)
{
    span_take_prefix(text, ";");
    const struct prefix known = prefix_cache_take(&reader->prefixes, text);

    __builtin_prefetch(&reader->import->profile->stacks.nodes.items[known.stack]);
    reader->words.count = 0;
    for (size_t length; (length = frame_length(*text)) < text->length;) {
        ARRAY_PUSH(&reader->words, span_head(*text, length));
        *text = span_skip(*text, length + 1);
        if (known.depth + reader->words.count == LIMIT_STACK_DEPTH)
            return reader_check_depth(reader->import, (size_t)LIMIT_STACK_DEPTH + 1);
    }
    ARRAY_RESERVE(&reader->word_ids, reader->words.count);
    batch_pool_add_all(&reader->spellings, reader->words.items, reader->words.count,
                       reader->word_ids.items);
    *path = (struct path){known.stack, SIDE_USER};
    for (uint32_t i = 0; i < reader->words.count; i++) {
        add_frame(reader, path, reader->word_ids.items[i]);
        if (path->side == SIDE_USER)
            prefix_cache_offer(&reader->prefixes, span_end(reader->words.items[i]), path->stack,
                               known.depth + i + 1);
    }
    return true;
}

/* A stack that ends in a semicolon ends in a frame without a name. */
static stack_id end_stack(struct reader *reader, struct path path, struct span last_frame)
{
    string_id spelling;

    if (last_frame.length == 0 && path.stack == EMPTY_STACK)
        return EMPTY_STACK;
    batch_pool_add_all(&reader->spellings, &last_frame, 1, &spelling);
    add_frame(reader, &path, spelling);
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
    const string_id spelling = string_pool_find(&reader->spellings.pool, span_trim_start(text));
    const struct index_list *frames = &reader->frame_of_spelling;

    return spelling < frames->count && frames->items[spelling] != 0 &&
           trie_find(&reader->import->profile->stacks, callers, frames->items[spelling] - 1) !=
               NO_INDEX;
}

static bool every_caller_ends_in_number(const struct reader *reader)
{
    uint32_t callers = 0;

    for (string_id id = 1; id < reader->frame_of_spelling.count; id++) {
        struct span text = reader->spellings.pool.strings.items[id], number;
        if (reader->frame_of_spelling.items[id] == 0)
            continue;
        if (!take_weight(&text, &number))
            return false;
        callers++;
    }
    return callers > 0;
}

/*
 * A comparison has each stack once, and parts its columns alike. A plain profile has no stack that
 * weighs nothing, and no fraction in a name. Either may have a leaf that is a caller elsewhere.
 */
static enum columns weigh_evidence(struct reader *reader)
{
    struct map stacks = {0};
    bool one = every_caller_ends_in_number(reader), two = false;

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

static bool read_line(struct reader *reader, struct span line)
{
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
    text = has_two ? shorter : text;
    if (text.length > 0)
        text = span_trim_start(text);
    if (!take_callers(reader, &text, &callers))
        return false;
    reader->seen_stack = true;
    if (has_two) {
        hold_back(reader, callers, span_between(text.data, span_end(line)));
        return true;
    }
    if (reader->columns == COLUMNS_UNKNOWN) {
        reader->columns = ONE_COLUMN;
        add_held_lines(reader);
    }
    add_weight(reader, end_stack(reader, callers, text), NO_THREAD, weight);
    return true;
}

static bool read_columns(struct import *import, enum columns columns)
{
    struct reader reader = {
        .import = import,
        .columns = columns,
        .metric = profile_metric(import->profile, span_of("weight"), span_of(UNIT_COUNT)),
    };
    bool sound = true;

    batch_pool_init(&reader.spellings);
    string_pool_init(&reader.rests);
    reader.border = string_pool_add(&reader.spellings.pool, span_of("-"));
    reader.waker_border = string_pool_add(&reader.spellings.pool, span_of("--"));
    for (struct span line; sound && input_line(import->input, &line);) {
        prefix_cache_look_ahead(&reader.prefixes, input_peek(import->input, 0));
        sound = read_line(&reader, line);
    }
    if (sound && !input_failed(import->input))
        finish_held_lines(&reader);

    batch_pool_free(&reader.spellings);
    string_pool_free(&reader.rests);
    ARRAY_FREE(&reader.frame_of_spelling);
    ARRAY_FREE(&reader.held);
    ARRAY_FREE(&reader.words);
    ARRAY_FREE(&reader.word_ids);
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
    const size_t length = frame_length(text);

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
