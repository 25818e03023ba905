/*
 * LLVM writes each row on one line, as `- { key: value, ... }`. Such lines are split here, many
 * times faster than libyaml does it, and each stretch of other lines goes to libyaml.
 */
#include "import/io/yaml_rows.h"

#include "base/i18n.h"
#include "base/text.h"

#include <inttypes.h>
#include <yaml.h>

/* libyaml spends time on every open level for each token; LLVM's files have four. */
enum { MAX_DEPTH = 32 };

struct reader {
    struct import *import;
    const struct yaml_table *table;
    struct span columns[YAML_ROWS_MAX_COLUMNS];
    struct span line; /* the next to be read, if has_line */
    bool has_line;

    /* Of the stretch that libyaml is reading. */
    struct buffer feed;
    size_t fed, token_bytes;
    uint64_t line_before;
    bool in_list; /* it may go on with a list that earlier lines began */
    struct buffer cells[YAML_ROWS_MAX_COLUMNS];
    struct yaml_row row;
    bool has_cells;
    size_t column; /* of the value that comes next */
    size_t depth;
    bool is_mapping[MAX_DEPTH + 1], wants_value[MAX_DEPTH + 1];
};

bool yaml_rows_number(struct span cell, uint64_t *value)
{
    const unsigned base = span_take_prefix(&cell, "0x") ? 16 : 10;

    return span_take_unsigned(&cell, base, value) && cell.length == 0;
}

static void next_line(struct reader *reader)
{
    reader->has_line = input_line(reader->import->input, &reader->line);
}

/* The column of this key, or the count of columns. */
static size_t find_column(const struct reader *reader, struct span key)
{
    size_t column = 0;

    while (column < reader->table->column_count && !span_equal(reader->columns[column], key))
        column++;
    return column;
}

/* Rows on one line */

static bool is_word(char c)
{
    return (c >= 'a' && c <= 'z') || is_digit(c) || c == '-' || c == '_' || (c >= 'A' && c <= 'Z');
}

static bool take_word(struct span *text, struct span *word)
{
    size_t length = 0;

    while (length < text->length && is_word(text->data[length]))
        length++;
    *word = span_head(*text, length);
    *text = span_skip(*text, length);
    return length > 0;
}

/* A word, a text in single quotes that has none inside, or a list of words, which is no cell. */
static bool take_value(struct span *text, struct span *value)
{
    if (span_take_prefix(text, "'"))
        return span_take_until(text, '\'', value);
    if (!span_take_prefix(text, "[ "))
        return take_word(text, value);
    while (take_word(text, value) && span_take_prefix(text, ", "))
        continue;
    *value = (struct span){0};
    return span_take_prefix(text, " ]");
}

static bool split_line(const struct reader *reader, struct yaml_row *row)
{
    struct span text = span_trim_start(reader->line), key, value;

    if (!span_take_prefix(&text, "- { "))
        return false;
    *row = (struct yaml_row){.line = input_line_number(reader->import->input)};
    do {
        if (!take_word(&text, &key) || !span_take_prefix(&text, ": ") || !take_value(&text, &value))
            return false;
        const size_t column = find_column(reader, key);
        if (column < reader->table->column_count)
            row->cells[column] = value;
    } while (span_take_prefix(&text, ", "));
    return span_is(text, " }");
}

/* All the rest */

static bool ends_stretch(const struct reader *reader)
{
    return !reader->has_line || span_is(reader->line, "...") ||
           split_line(reader, &(struct yaml_row){0});
}

/* libyaml refuses the bytes that LLVM copies from a program's custom events. */
static void add_line(struct buffer *feed, struct span line)
{
    for (struct span part; span_take_until(&line, '\t', &part); buffer_add_byte(feed, '\t'))
        text_add_printable(feed, part, false);
    text_add_printable(feed, line, false);
    buffer_add_byte(feed, '\n');
}

static int feed_parser(void *context, unsigned char *out, size_t room, size_t *count)
{
    struct reader *reader = context;

    if (reader->fed == reader->feed.length && !ends_stretch(reader)) {
        buffer_clear(&reader->feed);
        add_line(&reader->feed, reader->line);
        reader->fed = 0;
        next_line(reader);
    }

    const struct span part = span_head(span_skip(buffer_span(&reader->feed), reader->fed), room);
    memcpy(out, part.data, part.length);
    *count = part.length;
    reader->fed += part.length;
    reader->token_bytes += part.length;
    return reader->token_bytes <= LIMIT_LINE_BYTES;
}

static void flush_row(struct reader *reader)
{
    if (reader->has_cells)
        reader->table->take_row(reader->table->context, &reader->row);
    reader->row = (struct yaml_row){0};
    reader->has_cells = false;
}

static void take_scalar(struct reader *reader, const yaml_event_t *event)
{
    const struct span text = {(const char *)event->data.scalar.value, event->data.scalar.length};
    const size_t column = reader->column;

    if (!reader->wants_value[reader->depth]) {
        reader->column = find_column(reader, text);
    } else if (column < reader->table->column_count) {
        buffer_clear(&reader->cells[column]);
        buffer_add(&reader->cells[column], text);
        reader->row.cells[column] = buffer_span(&reader->cells[column]);
        reader->row.line = reader->line_before + event->start_mark.line + 1;
        reader->has_cells = true;
    }
}

/* False past the limit of nesting. */
static bool take_event(struct reader *reader, const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_MAPPING_START_EVENT:
    case YAML_SEQUENCE_START_EVENT:
        if (reader->depth == MAX_DEPTH)
            return false;
        reader->depth++;
        reader->is_mapping[reader->depth] = event->type == YAML_MAPPING_START_EVENT;
        reader->wants_value[reader->depth] = false;
        return true;
    case YAML_MAPPING_END_EVENT:
        flush_row(reader);
        reader->depth--;
        break;
    case YAML_SEQUENCE_END_EVENT:
        reader->depth--;
        break;
    case YAML_SCALAR_EVENT:
        take_scalar(reader, event);
        break;
    case YAML_ALIAS_EVENT:
        break;
    default:
        return true;
    }
    reader->wants_value[reader->depth] ^= reader->is_mapping[reader->depth];
    return true;
}

static bool refuse(const struct reader *reader, size_t line, const char *reason)
{
    return FAIL(reader->import->error, _("%s:%" PRIu64 ": bad YAML: %s"),
                input_name(reader->import->input), reader->line_before + line + 1, reason);
}

/* Trouble in the last line is a cut, and elsewhere damage. */
static bool judge_trouble(const struct reader *reader, const yaml_parser_t *parser)
{
    const struct input *input = reader->import->input;
    const size_t line =
        parser->error == YAML_READER_ERROR ? parser->mark.line : parser->problem_mark.line;

    if (parser->error == YAML_MEMORY_ERROR)
        memory_exhausted();
    if (reader->token_bytes > LIMIT_LINE_BYTES)
        return refuse(reader, line, _("a token is longer than the limit of 64 MiB"));
    if (reader->has_line || reader->line_before + line + 1 < input_line_number(input))
        return refuse(reader, parser->context ? parser->context_mark.line : line, parser->problem);
    notes_add(&reader->import->profile->notes, NOTE_CUT_SHORT,
              _("%s:%" PRIu64 ": the YAML is cut short"), input_name(input),
              input_line_number(input));
    return true;
}

static bool parse_events(struct reader *reader, yaml_parser_t *parser)
{
    for (yaml_event_t event; yaml_parser_parse(parser, &event); reader->token_bytes = 0) {
        const bool is_last = event.type == YAML_STREAM_END_EVENT;
        const bool within_limit = take_event(reader, &event);
        const size_t line = event.start_mark.line;

        yaml_event_delete(&event);
        if (!within_limit)
            return refuse(reader, line, _("its nesting is deeper than the limit of 32 levels"));
        if (is_last)
            return true;
    }
    return judge_trouble(reader, parser);
}

static bool parse_stretch(struct reader *reader)
{
    yaml_parser_t parser;

    buffer_clear(&reader->feed);
    reader->fed = reader->depth = reader->token_bytes = 0;
    reader->row = (struct yaml_row){0};
    reader->has_cells = false;
    reader->line_before = input_line_number(reader->import->input) - 1;
    if (reader->in_list) {
        buffer_add_text(&reader->feed, "list:\n");
        reader->line_before--;
    }
    if (!yaml_parser_initialize(&parser))
        memory_exhausted();
    yaml_parser_set_input(&parser, feed_parser, reader);

    const bool usable = parse_events(reader, &parser);
    yaml_parser_delete(&parser);
    return usable;
}

static bool starts_document(struct span line)
{
    struct span key;

    return span_starts_with(line, "---") || span_starts_with(line, "- ") ||
           span_starts_with(line, "{") || (take_word(&line, &key) && span_is(line, ":")) ||
           span_starts_with(line, ": {");
}

/* Passes over a banner, and counts what stands after a document. */
static void find_document(struct reader *reader, bool is_first)
{
    for (; reader->has_line && !starts_document(reader->line); next_line(reader))
        if (!is_first && reader->line.length && !span_starts_with(reader->line, "#"))
            notes_add(&reader->import->profile->notes, NOTE_SKIPPED_LINES,
                      _("%s:%" PRIu64 ": text after the end of the YAML"),
                      input_name(reader->import->input), input_line_number(reader->import->input));
    reader->in_list = false;
}

static bool read_lines(struct reader *reader)
{
    struct yaml_row row;

    next_line(reader);
    find_document(reader, true);
    while (reader->has_line) {
        if (split_line(reader, &row)) {
            reader->table->take_row(reader->table->context, &row);
            reader->in_list = true;
            next_line(reader);
        } else if (span_is(reader->line, "...")) {
            next_line(reader);
            find_document(reader, false);
        } else if (reader->line.length == 0) {
            next_line(reader);
        } else if (!parse_stretch(reader)) {
            return false;
        }
    }
    return !input_failed(reader->import->input);
}

bool yaml_rows_read(struct import *import, const struct yaml_table *table)
{
    struct reader reader = {.import = import, .table = table};

    for (size_t column = 0; column < table->column_count; column++)
        reader.columns[column] = span_of(table->columns[column]);

    const bool usable = read_lines(&reader);
    for (size_t column = 0; column < table->column_count; column++)
        buffer_free(&reader.cells[column]);
    buffer_free(&reader.feed);
    return usable;
}
