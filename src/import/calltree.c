/*
 * The call trees of Oracle Studio's Analyzer and of gprofng or er_print:
 *
 *     |  +-  0.420   (98%)    main          0.420  98.00   |  +-main
 */
#include "base/i18n.h"
#include "base/units.h"
#include "import/build/inclusive_tree.h"
#include "import/build/symbol.h"
#include "import/build/weights.h"
#include "import/io/number.h"

enum { MAX_COLUMNS = 32 };

#include <sys/param.h>

enum { NS_DECIMALS = 9 }; /* of a second */

struct column {
    size_t start; /* on the line */
    struct buffer title, unit;
    bool in_seconds;
    unsigned decimals;
    struct inclusive_tree tree; /* of values in units of 10^-9 for seconds, or of 10^-decimals */
};

struct row {
    struct span figures, name;
    size_t indent; /* where its "+-" is */
    bool studio;
};

struct open_row {
    size_t indent;
    uint32_t node;
};

struct reader {
    struct import *import;
    struct buffer chosen; /* the metric that the heading names */
    struct column columns[MAX_COLUMNS];
    size_t column_count;
    ARRAY(struct open_row) open; /* from the root to the last row */
    bool in_titles;
};

static bool parse_heading(struct span line, struct span *metric)
{
    const char *named = span_find(line, "Metric: ");

    if (!named || !span_find(span_between(line.data, named), "Call Tree"))
        return false;
    *metric = span_between(named + strlen("Metric: "), span_end(line));
    span_take_prefix(metric, "Attributed ");
    return true;
}

static bool consists_of(struct span text, const char *bytes)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == '\0' || !strchr(bytes, text.data[i]))
            return false;
    return true;
}

static bool parse_row(struct span line, struct row *row)
{
    const char *mark = span_find(line, "+-");
    struct span share;

    if (!mark)
        return false;
    const struct span before = span_between(line.data, mark);
    *row = (struct row){
        .figures = before,
        .name = span_between(mark + 2, span_end(line)),
        .indent = before.length,
        .studio = consists_of(before, " \t|"),
    };
    if (!row->studio)
        return consists_of(before, " \t|0123456789.,");
    if (!span_take_word(&row->name, &row->figures) || !is_digit(row->figures.data[0]) ||
        !consists_of(row->figures, "0123456789.,") || !span_take_word(&row->name, &share) ||
        !span_starts_with(share, "(") || !span_ends_with(share, "%)"))
        return false;
    row->name = span_trim_start(row->name);
    return true;
}

static struct column *column_at(struct reader *reader, size_t position)
{
    size_t index = 0;

    while (index + 1 < reader->column_count && reader->columns[index + 1].start <= position)
        index++;
    return &reader->columns[index];
}

/* Each column of gprofng begins under an "Attr.", and its title runs down a few lines. */
static void read_titles(struct reader *reader, struct span line)
{
    struct span rest = line;

    for (struct span word; span_take_word(&rest, &word);) {
        const size_t position = (size_t)(word.data - line.data);
        struct column *column = column_at(reader, position);
        if (span_is(word, "Attr.") && reader->column_count < MAX_COLUMNS)
            reader->columns[reader->column_count++].start = position;
        else if (span_is(word, "sec."))
            column->in_seconds = true;
        else if (reader->column_count > 0 && !span_is(word, "%") && !span_is(word, "Name"))
            buffer_printf(&column->title, "%s%.*s", column->title.length ? " " : "",
                          SPAN_ARGS(word));
    }
}

/* Studio has one column, of which only the heading tells. tprof writes "NAME (UNIT)" there. */
static void title_only_column(struct reader *reader, const struct row *first)
{
    struct column *column = &reader->columns[reader->column_count++];
    struct span title = buffer_span(&reader->chosen);
    const char *unit = symbol_last_group(title);

    if (unit) {
        buffer_add(&column->unit, span_between(unit + 1, span_end(title) - 1));
        column->in_seconds = span_is(buffer_span(&column->unit), "seconds");
        title = span_trim_end(span_between(title.data, unit));
    } else if (title.length > 0) {
        column->in_seconds = span_find(title, "Time");
    } else {
        column->in_seconds = span_find(first->figures, ".");
        title = span_of(column->in_seconds ? "time" : "");
    }
    buffer_add(&column->title, title);
}

static void settle_titles(struct reader *reader, const struct row *first)
{
    for (size_t i = 0; i < reader->column_count; i++) {
        struct column *column = &reader->columns[i];
        if (column->in_seconds && !span_find(buffer_span(&column->title), "Time"))
            buffer_add_text(&column->title, " Time");
    }
    if (reader->column_count == 0)
        title_only_column(reader, first);
    reader->in_titles = false;
}

static struct span unit_of(const struct column *column)
{
    if (column->in_seconds)
        return span_of(UNIT_NANOSECONDS);
    if (column->unit.length > 0)
        return buffer_span(&column->unit);
    return span_of(span_find(buffer_span(&column->title), "Bytes") ? UNIT_BYTES : UNIT_COUNT);
}

static void raise_decimals(struct profile *profile, struct column *column, unsigned decimals)
{
    const int64_t factor = column->in_seconds ? 1 : units_power_of_ten(decimals - column->decimals);

    for (uint32_t node = 0; node < column->tree.count; node++)
        if (__builtin_mul_overflow(column->tree.items[node].value, factor,
                                   &column->tree.items[node].value))
            profile->overflowed = true;
    column->decimals = decimals;
}

static int64_t parse_value(struct profile *profile, struct column *column, struct span figure)
{
    const struct figure plain = number_without_grouping(figure, column->in_seconds);
    struct span text = span_of(plain.text);
    const unsigned decimals = number_decimals(text);
    int64_t value = 0;

    if (decimals > column->decimals)
        raise_decimals(profile, column, decimals);
    if (!span_take_decimal(&text, column->in_seconds ? NS_DECIMALS : column->decimals, &value))
        profile->overflowed = true;
    return value;
}

/* A column's value is its first figure; a percentage may follow. */
static void add_values(struct reader *reader, const struct row *row, struct inclusive_node node)
{
    struct span rest = row->figures;
    const struct column *filled = NULL;

    for (size_t i = 0; i < reader->column_count; i++)
        ARRAY_PUSH(&reader->columns[i].tree, node);
    for (struct span word; span_take_word(&rest, &word) && is_digit(word.data[0]);) {
        struct column *column = column_at(reader, (size_t)(word.data - row->figures.data));
        if (column != filled) {
            const int64_t value = parse_value(reader->import->profile, column, word);
            ARRAY_LAST(&column->tree).value = value;
        }
        filled = column;
    }
}

static void add_metric(struct reader *reader, struct column *column)
{
    struct profile *profile = reader->import->profile;
    const struct span title = buffer_span(&column->title);
    const metric_id metric = weights_metric(profile, title, unit_of(column));

    if (metric == NO_INDEX) {
        notes_add(&profile->notes, NOTE_SKIPPED_RECORDS, _("%s: more than %d metrics"),
                  input_name(reader->import->input), MAX_METRICS);
        return;
    }
    if (!column->in_seconds) {
        profile_rescale(profile, metric, column->decimals);
        if (profile->overflowed)
            return;
        raise_decimals(profile, column, profile->metrics.items[metric].scale);
    }
    inclusive_tree_add_samples(
        reader->import, &column->tree, metric,
        column->in_seconds ? units_power_of_ten(NS_DECIMALS - MIN(column->decimals, NS_DECIMALS))
                           : 1);
    if (profile->metrics.items[metric].total > 0 &&
        (span_equal(title, buffer_span(&reader->chosen)) ||
         profile->metrics.items[profile->default_metric].total == 0))
        profile->default_metric = metric;
}

static void finish_tree(struct reader *reader)
{
    for (struct column *column = reader->columns; column < reader->columns + reader->column_count;
         column++) {
        if (column->tree.count > 0 && !reader->import->profile->overflowed)
            add_metric(reader, column);
        buffer_free(&column->title);
        buffer_free(&column->unit);
        ARRAY_FREE(&column->tree);
    }
    buffer_free(&reader->chosen);
    ARRAY_FREE(&reader->open);
    *reader = (struct reader){.import = reader->import};
}

static bool refuse_collapsed(const struct reader *reader)
{
    const struct input *input = reader->import->input;

    return FAIL(reader->import->error,
                _("%s:%llu: the call tree's indentation is gone, so callers cannot be told; copy "
                  "it again with its white space"),
                input_name(input), (unsigned long long)input_line_number(input));
}

static bool is_total(const struct row *row)
{
    return row->name.length == 0 || span_is(row->name, "<Total>");
}

static void open_row(struct reader *reader, const struct row *row, struct inclusive_node node)
{
    ARRAY_PUSH(&reader->open, (struct open_row){row->indent, reader->columns[0].tree.count});
    add_values(reader, row, node);
}

static bool read_row(struct reader *reader, struct span line, const struct row *row)
{
    const struct span guides = span_head(line, row->indent + 1);

    if (span_find(guides, "| |") || span_find(guides, "| +"))
        return refuse_collapsed(reader);
    if (reader->open.count == 0) {
        settle_titles(reader, row);
        open_row(reader, row, (struct inclusive_node){.stack = EMPTY_STACK});
        if (is_total(row))
            return true;
    } else if (row->indent <= reader->open.items[0].indent) {
        return refuse_collapsed(reader);
    }
    while (reader->open.count > 1 && ARRAY_LAST(&reader->open).indent >= row->indent)
        reader->open.count--;

    const uint32_t parent = ARRAY_LAST(&reader->open).node;
    struct profile *profile = reader->import->profile;
    const stack_id stack =
        profile_stack(profile, reader->columns[0].tree.items[parent].stack,
                      symbol_frame(profile, (struct frame_info){.name = row->name}));
    open_row(reader, row, (struct inclusive_node){.parent = parent, .stack = stack});
    return reader_check_depth(reader->import, reader->open.count - 1);
}

static bool read_line(struct reader *reader, struct span line)
{
    struct span metric;
    struct row row;

    if (parse_row(line, &row))
        return read_row(reader, line, &row);
    if (parse_heading(line, &metric)) {
        if (span_find(metric, " +-"))
            return refuse_collapsed(reader);
        finish_tree(reader);
        buffer_add(&reader->chosen, metric);
        return true;
    }
    if (reader->open.count > 0) {
        if (line.length > 0 && !span_starts_with(line, "Current ") && !reader_is_prompt(line))
            reader_skip_line(reader->import, N_("not a row of the call tree"));
        return true;
    }
    reader->in_titles |= span_starts_with(span_trim_start(line), "Attr.");
    if (reader->in_titles)
        read_titles(reader, line);
    return true;
}

static bool read_calltree(struct import *import)
{
    struct reader reader = {.import = import};
    bool sound = true;

    for (struct span line; sound && input_line(import->input, &line);)
        sound = read_line(&reader, line);
    finish_tree(&reader);
    return sound;
}

static enum likeness detect_calltree(struct span head)
{
    size_t lines = 0, rows = 0;
    struct span metric;
    struct row row;

    for (struct span line; reader_take_line(&head, &line);) {
        if (parse_heading(line, &metric) && (span_starts_with(line, "Call Tree:") ||
                                             span_starts_with(line, "Functions Call Tree.")))
            return LIKENESS_CERTAIN;
        lines += line.length > 0;
        rows += parse_row(line, &row);
    }
    return 2 * rows > lines ? LIKENESS_STRONG : LIKENESS_NONE;
}

const struct format calltree_format = {
    .name = "calltree",
    .description = N_("a call tree of Oracle Studio or gprofng"),
    .detect = detect_calltree,
    .read = read_calltree,
    .reads_lines = true,
};
