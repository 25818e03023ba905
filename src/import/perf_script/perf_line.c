#include "import/perf_script/perf_line.h"

#include "import/build/symbol.h"
#include "import/io/number.h"

enum {
    MAX_LEADING_WORDS = 16,
    COMM_BYTES = 15,
    /* perf pads these fields, which tells them from other numbers. Both include one blank. */
    PERIOD_COLUMNS = 11,
    ADDRESS_COLUMNS = 17,
};

/* The words before the time or the event, which are read from the right. */
struct leading {
    struct span words[MAX_LEADING_WORDS];
    size_t count;
};

static bool is_digits(struct span word)
{
    for (size_t i = 0; i < word.length; i++)
        if (!is_digit(word.data[i]))
            return false;
    return word.length > 0;
}

/* `perf record --off-cpu` dates its totals at the very end of time, which is no time. */
static bool parse_time(struct span word, int64_t *time)
{
    if (!is_digit(word.data[0]) || !span_take_suffix(&word, ":") ||
        !memchr(word.data, '.', word.length))
        return false;
    *time = NO_TIME;
    return span_take_decimal(&word, 9, time) ? word.length == 0 : number_is_decimal(word);
}

static bool parse_cpu(struct span word, int64_t *cpu)
{
    return span_take_prefix(&word, "[") && span_take_integer(&word, cpu) && span_is(word, "]");
}

static bool parse_task(struct span word, struct perf_header *header)
{
    int64_t pid = NO_TASK, tid;

    if (!span_take_integer(&word, &tid))
        return false;
    if (span_take_prefix(&word, "/")) {
        pid = tid;
        if (!span_take_integer(&word, &tid))
            return false;
    }
    if (word.length > 0)
        return false;
    header->pid = pid < 0 ? NO_TASK : pid;
    header->tid = tid < 0 ? NO_TASK : tid;
    return true;
}

static void set_period(struct perf_header *header, struct span digits)
{
    header->has_period = true;
    if (!span_take_unsigned(&digits, 10, &header->period))
        header->period = UINT64_MAX;
}

static bool is_task_or_cpu(struct span word)
{
    return parse_task(word, &(struct perf_header){0}) || parse_cpu(word, &(int64_t){0});
}

/* The letters of -F +misc. */
static bool is_mode(struct span word)
{
    for (size_t i = 0; i < word.length; i++)
        if (!strchr("KUHGgMESp", word.data[i]))
            return false;
    return true;
}

/* Without a time between them, only its padding tells a period from a tid. */
static bool ends_in_period(const struct leading *leading)
{
    if (leading->count < 2 || !is_digits(leading->words[leading->count - 1]))
        return false;
    const struct span before = leading->words[leading->count - 2];
    return span_end(leading->words[leading->count - 1]) - span_end(before) >= PERIOD_COLUMNS ||
           (is_task_or_cpu(before) && !is_digits(before));
}

static void parse_leading(struct leading *leading, bool before_time, struct perf_header *header)
{
    const struct span *words = leading->words;
    size_t count = leading->count;

    if (!before_time && ends_in_period(leading))
        set_period(header, words[--count]);
    if (count > 1 && is_mode(words[count - 1]) && is_task_or_cpu(words[count - 2]))
        count--;
    if (count > 0 && parse_cpu(words[count - 1], &header->cpu))
        count--;
    if (count > 0 && parse_task(words[count - 1], header))
        count--;
    if (count > 0)
        header->comm = span_between(words[0].data, span_end(words[count - 1]));
}

static bool take_event(struct span *rest, struct span *event)
{
    struct span after = *rest, word;

    if (!span_take_word(&after, &word) || !span_take_suffix(&word, ":"))
        return false;
    *rest = after;
    *event = word;
    return true;
}

static void parse_after_time(struct span rest, struct perf_header *header)
{
    struct span after = rest, word;

    if (span_take_word(&after, &word) && is_digits(word) &&
        (take_event(&after, &header->event) || span_end(word) - rest.data == PERIOD_COLUMNS)) {
        set_period(header, word);
        rest = after;
    } else {
        take_event(&rest, &header->event);
    }
    header->payload = rest;
}

static struct perf_header blank_header(void)
{
    const struct span none = span_of("");

    return (struct perf_header){.comm = none,
                                .pid = NO_TASK,
                                .tid = NO_TASK,
                                .cpu = -1,
                                .time = NO_TIME,
                                .event = none,
                                .payload = none};
}

static bool begins_with_address(struct span rest)
{
    const char *gap = rest.data;
    struct span word;

    return span_take_word(&rest, &word) && rest.data - gap >= ADDRESS_COLUMNS &&
           perf_line_frame(word, &(struct perf_frame){0});
}

/* A thread's name may hold a word that ends in a colon, but not after a number. */
static bool event_may_follow(const struct leading *leading, struct span rest)
{
    struct span next;
    struct perf_header ignored;

    if (rest.length == 0 || begins_with_address(rest))
        return true;
    if (leading->count < 2 || !is_task_or_cpu(leading->words[leading->count - 1]))
        return false;
    for (int i = 0; i < 4 && span_take_word(&rest, &next); i++)
        if (parse_time(next, &ignored.time))
            return false;
    return true;
}

bool perf_line_header(struct span line, struct perf_header *header)
{
    struct leading leading;
    int64_t time;

    *header = blank_header();
    leading.count = 0;
    for (struct span word; leading.count < MAX_LEADING_WORDS && span_take_word(&line, &word);) {
        const bool is_time = parse_time(word, &time);
        if (is_time) {
            header->time = time;
            parse_after_time(line, header);
        } else if (span_ends_with(word, ":") && event_may_follow(&leading, line)) {
            header->event = span_head(word, word.length - 1);
            header->payload = line;
        } else {
            leading.words[leading.count++] = word;
            continue;
        }
        parse_leading(&leading, is_time, header);
        return true;
    }
    return false;
}

bool perf_line_bare_header(struct span line, struct perf_header *header)
{
    struct leading leading = {0};

    *header = blank_header();
    do {
        if (leading.count == MAX_LEADING_WORDS ||
            !span_take_word(&line, &leading.words[leading.count]))
            return false;
        leading.count++;
    } while (line.length > 0 && !begins_with_address(line));
    header->payload = line;
    parse_leading(&leading, false, header);
    return header->comm.length <= COMM_BYTES || header->tid != NO_TASK;
}

/* The parenthesis that the text's last one closes, or NULL. */
static const char *opening_parenthesis(struct span text)
{
    for (size_t end = text.length - 1; end >= VECTOR_BYTES; end -= VECTOR_BYTES) {
        const char *start = text.data + end - VECTOR_BYTES;
        const byte_vector bytes = vector_load(start);
        const uint32_t found =
            vector_bits((byte_vector)(bytes == '(') | (byte_vector)(bytes == ')'));

        if (found) {
            const char *last = start + 31 - __builtin_clz(found);
            return *last == '(' ? last : symbol_last_group(text);
        }
    }
    return symbol_last_group(text);
}

bool perf_line_frame(struct span line, struct perf_frame *frame)
{
    const char *at = line.data, *const end = span_end(line);

    while (at < end && is_blank(*at))
        at++;
    const char *const address = at;
    if (end - at >= VECTOR_BYTES)
        at += __builtin_ctz(~vector_hex_digits(vector_load(at)));
    while (at < end && is_hex_digit(*at))
        at++;
    if (at == address || at - address > 16 || (at < end && !is_blank(*at)))
        return false;

    struct span rest = span_between(at, end);
    const char *open = at < end && end[-1] == ')' ? opening_parenthesis(rest) : NULL;
    frame->address = span_between(address, at);
    frame->has_module = open && is_blank(open[-1]);
    frame->module = span_of("");
    if (frame->has_module) {
        frame->module = symbol_without_offset(span_between(open + 1, end - 1));
        rest = span_between(at, open);
    }
    frame->symbol = symbol_without_offset(span_trim(rest));
    return true;
}

bool perf_line_payload_frame(const struct perf_header *header, struct perf_frame *frame)
{
    static const char *const later_fields[] = {" => ", " ABI:", " ilen: ", " insn: "};
    struct span rest = header->payload, word;

    for (size_t i = 0; i < COUNT_OF(later_fields); i++) {
        const char *field = span_find(rest, later_fields[i]);
        if (field)
            rest = span_trim_end(span_between(rest.data, field));
    }

    /* A data address or a tracepoint's fields may come first. */
    const struct span whole = rest;
    struct span last = {0};
    do {
        if (begins_with_address(rest))
            last = rest;
    } while (span_take_word(&rest, &word));
    const bool found = perf_line_frame(last.data ? last : whole, frame);

    /* Of a tracepoint's fields, many could pass for an address and a symbol. */
    const char *colon = span_find(header->event, ":");
    const bool traced = colon && span_end(header->event) - colon > 6;
    return found && (traced ? frame->has_module && last.data : frame->has_module || last.data);
}

bool perf_line_source(struct span line, struct perf_source *source)
{
    if (!span_take_prefix(&line, " "))
        return false;
    line = span_trim_start(line);
    *source = (struct perf_source){.inlined = span_take_suffix(&line, " (inlined)")};
    if (!symbol_split_place(line, &source->file, &source->line))
        return span_ends_with(line, "]") || span_starts_with(line, "??") ||
               span_find(line, "+"); /* "MODULE[ADDRESS]", "SYMBOL+OFFSET" */
    if (span_is(source->file, "??"))
        source->file.length = 0;
    return true;
}
