/* Folded stacks: "a;b;c WEIGHT", or "a;b;c BASE WEIGHT" on every line of a comparison. */
#include "base/i18n.h"
#include "import/build/lexicon.h"
#include "import/build/prefixes.h"
#include "import/build/stacks.h"
#include "import/io/reader.h"

/* Which side of bcc's separators a frame is on: "user;-;kernel;--;waker's kernel;-;user". */
enum side { SIDE_USER, SIDE_KERNEL, SIDE_WAKER };

/* A stack as far as it has been read. */
struct path {
    stack_id stack;
    enum side side;
};

/* A line with two numbers. Only the other lines tell whether the first is part of a name. */
struct doubtful_line {
    struct path callers;
    string_id rest; /* the last frame and both numbers */
};

struct reader {
    struct import *import;
    metric_id metric;
    struct lexicon spellings;
    string_id border, waker_border;
    struct index_list frame_of_spelling; /* the frame plus one, or zero */
    ARRAY(struct span) words;            /* the frames of the line being read */
    struct index_list word_ids;
    struct prefixes prefixes;
    struct stacks_tally tally;
    bool seen_stack, one_weight;
    struct string_pool rests;
    ARRAY(struct doubtful_line) doubtful;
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
    if (start == 0 || !stacks_is_number(*weight))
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
        const struct frame_info info =
            stacks_annotated_frame(reader->spellings.pool.strings.items[spelling]);
        known->items[spelling] = profile_frame(reader->import->profile, &info) + 1;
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
        path->stack =
            profile_call(profile, path->stack, stacks_annotated_frame(text).name, FRAME_KERNEL);
        return;
    }
    path->stack = profile_stack(profile, path->stack, spelled_frame(reader, spelling));
}

/* Removes every frame but the last. */
static bool take_callers(struct reader *reader, struct span *text, struct path *path)
{
    span_take_prefix(text, ";");
    const struct prefix known = prefixes_take(&reader->prefixes, text);

    __builtin_prefetch(&reader->import->profile->stacks.nodes.items[known.stack]);
    reader->words.count = 0;
    for (size_t length; (length = frame_length(*text)) < text->length;) {
        ARRAY_PUSH(&reader->words, span_head(*text, length));
        *text = span_skip(*text, length + 1);
        if (known.depth + reader->words.count == LIMIT_STACK_DEPTH)
            return import_check_depth(reader->import, (size_t)LIMIT_STACK_DEPTH + 1);
    }
    ARRAY_RESERVE(&reader->word_ids, reader->words.count);
    lexicon_add_all(&reader->spellings, reader->words.items, reader->words.count,
                    reader->word_ids.items);
    *path = (struct path){known.stack, SIDE_USER};
    for (uint32_t i = 0; i < reader->words.count; i++) {
        add_frame(reader, path, reader->word_ids.items[i]);
        if (path->side == SIDE_USER)
            prefixes_offer(&reader->prefixes, span_end(reader->words.items[i]), path->stack,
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
    lexicon_add_all(&reader->spellings, &last_frame, 1, &spelling);
    add_frame(reader, &path, spelling);
    return path.stack;
}

static void add_weight(struct reader *reader, stack_id stack, thread_id thread, struct span weight)
{
    struct profile *profile = reader->import->profile;

    stacks_add_number(profile, stacks_tally_sample(&reader->tally, profile, stack, thread),
                      reader->metric, weight);
}

static void settle_doubts(struct reader *reader)
{
    const struct thread base = {.pid = NO_TASK, .tid = NO_TASK, .in_base = true};
    struct span weight, base_weight;

    for (uint32_t i = 0; i < reader->doubtful.count; i++) {
        const struct doubtful_line *line = &reader->doubtful.items[i];
        struct span rest = reader->rests.strings.items[line->rest];
        take_weight(&rest, &weight);
        const bool compared = !reader->one_weight && take_weight(&rest, &base_weight);
        const stack_id stack = end_stack(reader, line->callers, span_trim_start(rest));
        if (compared)
            add_weight(reader, stack, profile_thread(reader->import->profile, &base), base_weight);
        add_weight(reader, stack, NO_THREAD, weight);
    }
    ARRAY_FREE(&reader->doubtful);
}

static void hold_back(struct reader *reader, struct path callers, struct span rest)
{
    const struct doubtful_line line = {callers, string_pool_add(&reader->rests, rest)};

    ARRAY_PUSH(&reader->doubtful, line);
}

static bool read_line(struct reader *reader, struct span line)
{
    struct span text = line, weight, base_weight;
    struct path callers = {0};

    if (line.length == 0 || is_comment(line) || (!reader->seen_stack && format_is_prompt(line)))
        return true;
    if (!take_weight(&text, &weight)) {
        import_skip_line(reader->import, N_("the line does not end in a weight"));
        return true;
    }
    struct span shorter = text;
    const bool doubtful = !reader->one_weight && take_weight(&shorter, &base_weight);
    text = doubtful ? shorter : text;
    if (text.length > 0)
        text = span_trim_start(text);
    if (!take_callers(reader, &text, &callers))
        return false;
    reader->seen_stack = true;
    if (doubtful) {
        hold_back(reader, callers, span_between(text.data, span_end(line)));
        return true;
    }
    if (!reader->one_weight) {
        reader->one_weight = true;
        settle_doubts(reader);
    }
    add_weight(reader, end_stack(reader, callers, text), NO_THREAD, weight);
    return true;
}

static bool read_folded(struct import *import)
{
    struct reader reader = {
        .import = import,
        .metric = profile_metric(import->profile, span_of("weight"), span_of(UNIT_COUNT)),
    };
    bool sound = true;

    lexicon_init(&reader.spellings);
    string_pool_init(&reader.rests);
    reader.border = string_pool_add(&reader.spellings.pool, span_of("-"));
    reader.waker_border = string_pool_add(&reader.spellings.pool, span_of("--"));
    for (struct span line; sound && input_line(import->input, &line);) {
        prefixes_look_ahead(&reader.prefixes, input_peek(import->input, 0));
        sound = read_line(&reader, line);
    }
    if (sound && !input_failed(import->input))
        settle_doubts(&reader);

    lexicon_free(&reader.spellings);
    string_pool_free(&reader.rests);
    ARRAY_FREE(&reader.frame_of_spelling);
    ARRAY_FREE(&reader.doubtful);
    ARRAY_FREE(&reader.words);
    ARRAY_FREE(&reader.word_ids);
    prefixes_free(&reader.prefixes);
    stacks_tally_free(&reader.tally);
    return sound;
}

/* Prose and code put a blank after a semicolon. */
static bool has_callers(struct span text)
{
    const size_t length = frame_length(text);

    return length + 1 < text.length && !is_blank(text.data[length + 1]);
}

static enum likeness detect_folded(struct span head)
{
    size_t lines = 0, weighted = 0, stacks = 0;
    struct span line = {0}, weight;

    for (struct span rest = head; format_take_line(&rest, &line);) {
        if (line.length == 0 || is_comment(line) || format_is_prompt(line))
            continue;
        lines++;
        struct span text = line;
        if (take_weight(&text, &weight) && !memchr(line.data, '\0', line.length)) {
            weighted++;
            stacks += has_callers(text);
        }
    }
    if (stacks > 0 ? 2 * weighted >= lines : weighted > 0 && weighted == lines)
        return LIKENESS_STRONG;
    if (20 * stacks > lines || (weighted > 0 && 2 * weighted >= lines))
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
};
