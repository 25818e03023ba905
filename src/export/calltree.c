/* The call tree as Oracle Studio's analyzer exports it. */
#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"
#include "export/export.h"
#include "export/preorder.h"

#include <inttypes.h>

/* Each row is indented in full, so the size of a chain is the square of its depth. */
enum { MAX_DEPTH = 10000 };

/* How weights are written: in units of 10^scale, with this many decimals. */
struct notation {
    unsigned scale, decimals;
};

static bool is_time(const struct analysis *analysis)
{
    return span_is(profile_span(analysis->profile, analysis_metric(analysis)->unit),
                   UNIT_NANOSECONDS);
}

/* The threshold keeps rows closed and hides none: an open row lists all its children. */
static bool list_rows(const struct analysis *analysis, struct preorder_rows *rows)
{
    const struct tally whole = tree_tally(&analysis->tree, TRIE_ROOT);
    const uint32_t top = analysis->query->top;
    struct preorder walk = preorder_begin(analysis, PREORDER_BY_WEIGHT);
    struct preorder_row row = {0};

    while ((top == 0 || rows->count <= top) && preorder_next(&walk, &row) &&
           row.depth <= MAX_DEPTH) {
        const struct tally tally = {.of[LAYER_NOW].total = row.weight};
        ARRAY_PUSH(rows, row);
        if (analysis_is_large(analysis, &tally, &whole))
            preorder_open(&walk, &row);
    }
    preorder_free(&walk);
    return row.depth <= MAX_DEPTH;
}

/* Studio gives seconds three decimals. Finer times get more, so that nothing is rounded. */
static struct notation choose_notation(const struct analysis *analysis,
                                       const struct preorder_rows *rows)
{
    const unsigned scale = analysis_metric(analysis)->scale;
    struct notation notation = {scale + 9, 3};

    if (!is_time(analysis))
        return (struct notation){scale, scale};
    for (uint32_t i = 0; i < rows->count; i++)
        while (rows->items[i].weight % units_power_of_ten(notation.scale - notation.decimals) != 0)
            notation.decimals += notation.decimals < 9 ? 3 : 1;
    return notation;
}

static void add_header(struct buffer *line, const struct analysis *analysis)
{
    const struct metric *metric = analysis_metric(analysis);
    const char *name = profile_text(analysis->profile, metric->name);

    buffer_printf(line,
                  "Call Tree: FUNCTIONS.   Complete view.   Threshold: %g%%   Sort by: metric.   "
                  "Metric: Attributed ",
                  analysis->query->threshold);
    if (is_time(analysis) && strcmp(name, METRIC_CPU) == 0)
        buffer_add_text(line, "Total CPU Time");
    else if (is_time(analysis) && span_ends_with(span_of(name), " Time"))
        buffer_add_text(line, name);
    else
        buffer_printf(line, "%s (%s)", name,
                      is_time(analysis) ? "seconds"
                                        : profile_text(analysis->profile, metric->unit));
    /* A row's mark in the header would pass for a tree that lost its line breaks. */
    for (char *mark = line->data; (mark = strstr(mark, " +-"));)
        *mark = '_';
}

static void add_row(struct buffer *line, const struct analysis *analysis,
                    const struct preorder_row *row, struct notation notation)
{
    const int64_t one = units_power_of_ten(notation.scale);
    const double percent = row->weight ? 100 * (double)row->weight / (double)analysis->total : 0;

    buffer_add_text(line, "+-  ");
    buffer_add_text(line, units_exact(row->weight / one, 0).text);
    if (notation.decimals > 0)
        buffer_printf(line, ".%0*" PRId64, (int)notation.decimals,
                      row->weight % one / units_power_of_ten(notation.scale - notation.decimals));
    /* Studio's own rounding. */
    buffer_add_text(line, "   (");
    buffer_add_text(line, units_exact((int)(percent + 0.49), 0).text);
    buffer_add_text(line, "%)    ");
    if (row->node == TRIE_ROOT)
        buffer_add_text(line, "<Total>");
    else
        export_add_name(line, analysis->profile, preorder_frame(analysis, row->node));
}

/* Leaves the line empty. */
static void write_line(FILE *out, struct buffer *line)
{
    struct buffer printable = {0};

    text_add_printable(&printable, buffer_span(line), false);
    buffer_add_byte(&printable, '\n');
    fputs(buffer_text(&printable), out);
    buffer_free(&printable);
    buffer_clear(line);
}

static void prefetch_rows(const struct analysis *analysis, const struct preorder_rows *rows,
                          uint32_t first)
{
    for (uint32_t i = first; i < rows->count && i - first < PREFETCHED_FUNCTIONS; i++)
        if (rows->items[i].node != TRIE_ROOT)
            profile_prefetch_function(analysis->profile,
                                      tree_function(&analysis->tree, rows->items[i].node));
}

static void write_rows(FILE *out, const struct analysis *analysis, const struct preorder_rows *rows)
{
    const struct notation notation = choose_notation(analysis, rows);
    size_t *indents = memory_zeroed(MAX_DEPTH + 2, sizeof *indents); /* by depth */
    struct buffer guides = {0}, line = {0};

    add_header(&line, analysis);
    write_line(out, &line);
    for (uint32_t i = 0; i < rows->count && !ferror(out); i++) {
        const struct preorder_row *row = &rows->items[i];
        if (i % PREFETCHED_FUNCTIONS == 0)
            prefetch_rows(analysis, rows, i);
        buffer_resize(&guides, indents[row->depth]);
        fputs(buffer_text(&guides), out);
        add_row(&line, analysis, row, notation);
        write_line(out, &line);
        buffer_add_text(&guides, row->is_last ? "  " : "|  ");
        indents[row->depth + 1] = guides.length;
    }
    buffer_free(&guides);
    buffer_free(&line);
    free(indents);
}

static bool write_calltree(FILE *out, const struct analysis *analysis, struct error *error)
{
    struct preorder_rows rows = {0};
    const bool fits = list_rows(analysis, &rows);

    if (fits)
        write_rows(out, analysis, &rows);
    ARRAY_FREE(&rows);
    return fits || FAIL(error,
                        _("the tree is deeper than a call tree's limit of %d rows of indentation; "
                          "try --fold-recursion, --top or another format"),
                        MAX_DEPTH);
}

const struct exporter calltree_exporter = {
    .name = "calltree",
    .description = N_("a call tree in the text layout of Oracle Studio"),
    .extension = ".calltree",
    .write = write_calltree,
};
