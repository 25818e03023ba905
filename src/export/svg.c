/* An interactive flame graph in one file, laid out as flamegraph.pl's so that its readers cope. */
#include "base/i18n.h"
#include "base/text.h"
#include "base/units.h"
#include "export/export.h"
#include "export/preorder.h"
#include "export/svg_colors.h"
#include "views/draw/shorten.h"

/* The build makes this of svg_script.js. */
extern const char svg_script[];

/* In pixels. The script takes its measures from what is drawn here. */
enum { PAGE_WIDTH = 1200, MARGIN = 10, ROW_HEIGHT = 16, HEAD_HEIGHT = 56, FOOT_HEIGHT = 34 };
enum { GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN, LABEL_INSET = 3, BASELINE = 11 };
#define CELL_WIDTH 7.25
#define NARROWEST_FRAME 0.1

static const char style[] =
    "text{font:12px monospace;fill:#000}\n"
    "#title{font:17px sans-serif}\n"
    "#title,#subtitle{text-anchor:middle}\n"
    "#subtitle{fill:#555}\n"
    "#search,#ignorecase,#matched{text-anchor:end}\n"
    "#unzoom,#search,#ignorecase,#frames g{cursor:pointer}\n"
    "#unzoom:hover,#search:hover,#ignorecase:hover{text-decoration:underline}\n"
    "#frames g:hover rect{stroke:#000;stroke-width:.5}\n"
    ".match rect{fill:rgb(230,0,230)}\n"
    ".parent{opacity:.5}\n"
    ".hide{display:none}\n";

struct graph {
    FILE *out;
    const struct analysis *analysis;
    struct svg_colors colors;
    struct preorder_rows rows;
    uint32_t depth; /* of the deepest row */
    bool in_microseconds;
    struct buffer printable, label;
};

/* The one way by which text from a profile gets into the file. */
static void write_text(struct graph *graph, struct span text)
{
    static const char specials[] = "&<>\"";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;"};

    buffer_clear(&graph->printable);
    text_add_printable(&graph->printable, text, false);
    for (const char *rest = buffer_text(&graph->printable); *rest;) {
        const size_t plain = strcspn(rest, specials);
        fwrite(rest, 1, plain, graph->out);
        rest += plain;
        if (*rest)
            fputs(entities[strchr(specials, *rest++) - specials], graph->out);
    }
}

static struct span string_of(const struct graph *graph, string_id string)
{
    return profile_span(graph->analysis->profile, string);
}

static double share_of(const struct graph *graph, int64_t weight)
{
    return graph->analysis->total ? (double)weight / (double)graph->analysis->total : 0;
}

static void list_rows(struct graph *graph)
{
    const bool keeps_all = graph->analysis->query->threshold == 0;
    struct preorder walk = preorder_begin(graph->analysis, PREORDER_BY_NAME);

    for (struct preorder_row row; preorder_next(&walk, &row);) {
        if (!keeps_all && row.depth > 0 &&
            share_of(graph, row.weight) * GRAPH_WIDTH < NARROWEST_FRAME)
            continue;
        ARRAY_PUSH(&graph->rows, row);
        if (row.depth > graph->depth)
            graph->depth = row.depth;
        svg_colors_note(&graph->colors, row.node);
        preorder_open(&walk, &row);
    }
    preorder_free(&walk);
}

/* Times are in microseconds, unless rounding to them would show. */
static bool suits_microseconds(const struct graph *graph)
{
    const struct metric *metric = analysis_metric(graph->analysis);

    if (!span_is(string_of(graph, metric->unit), UNIT_NANOSECONDS) || metric->scale > 0)
        return false;
    for (uint32_t i = 0; i < graph->rows.count && graph->analysis->total < NS_PER_MS; i++)
        if (graph->rows.items[i].weight % NS_PER_US != 0)
            return false;
    return true;
}

/* Readers cut a title at commas and brackets, which "cpu/event=0x3c,umask=0/" must not mislead. */
static struct span unit_word(const struct graph *graph, const struct metric *metric)
{
    const struct span unit = string_of(graph, metric->unit);
    const struct span word = span_is(unit, UNIT_COUNT) ? string_of(graph, metric->name) : unit;

    if (span_is(unit, UNIT_NANOSECONDS))
        return span_of("ns");
    return strpbrk(word.data, ",()") ? span_of("units") : word;
}

/* "4,106 us", "1,024.5 samples" */
static void write_amount(struct graph *graph, int64_t weight)
{
    const struct metric *metric = analysis_metric(graph->analysis);
    const int64_t one = units_power_of_ten(metric->scale);

    if (graph->in_microseconds) {
        const bool rounds_up = weight % NS_PER_US >= NS_PER_US / 2;
        fprintf(graph->out, "%s us", units_grouped(weight / NS_PER_US + rounds_up).text);
        return;
    }

    const struct figure fraction = units_exact(weight % one, metric->scale);
    fprintf(graph->out, "%s%s ", units_grouped(weight / one).text, fraction.text + 1);
    write_text(graph, unit_word(graph, metric));
}

static void write_label(struct graph *graph, struct span name, double width)
{
    enum { FEWEST_CELLS = 3 };
    const double cells = (width - LABEL_INSET) / CELL_WIDTH;

    if (cells < FEWEST_CELLS)
        return;
    shorten(&graph->label, name, (size_t)cells, "..");
    write_text(graph, buffer_span(&graph->label));
}

/* What the script falls back on where a zoom leaves no room for the whole name. */
static void write_brief_name(struct graph *graph, struct span name)
{
    shorten(&graph->label, name, shorten_brief_width(name), "..");
    if (span_equal(buffer_span(&graph->label), name))
        return;
    fputs(" data-brief=\"", graph->out);
    write_text(graph, buffer_span(&graph->label));
    fputs("\"", graph->out);
}

static void write_tooltip(struct graph *graph, const struct preorder_row *row, struct span name)
{
    fputs("<title>", graph->out);
    write_text(graph, name);
    fputs(" (", graph->out);
    write_amount(graph, row->weight);
    if (row->node == TRIE_ROOT)
        fputs(", 100%", graph->out);
    else
        fprintf(graph->out, ", %.2f%%", 100 * share_of(graph, row->weight));
    if (graph->analysis->selection.compared && row->node != TRIE_ROOT)
        fprintf(graph->out, "; %+.2f%%", 100 * svg_colors_change(&graph->colors, row->node));
    fputs(")</title>", graph->out);
}

static void write_frame(struct graph *graph, const struct preorder_row *row)
{
    const struct analysis *analysis = graph->analysis;
    const bool is_root = row->node == TRIE_ROOT;
    const struct span name = span_of(is_root ? "all" : preorder_name(analysis, row->node));
    const bool matches =
        !is_root && analysis_matches(analysis, tree_function(&analysis->tree, row->node));
    const unsigned scale = analysis_metric(analysis)->scale;
    const struct rgb fill = svg_colors_fill(&graph->colors, row->node);
    const double x = MARGIN + share_of(graph, row->start) * GRAPH_WIDTH;
    const double width = is_root ? GRAPH_WIDTH : share_of(graph, row->weight) * GRAPH_WIDTH;
    const uint32_t y = HEAD_HEIGHT + (graph->depth - row->depth) * ROW_HEIGHT;

    fprintf(graph->out, "<g%s data-start=\"%s\" data-weight=\"%s\"",
            matches ? " class=\"match\"" : "", units_exact(row->start, scale).text,
            units_exact(row->weight, scale).text);
    if (!is_root && *export_mark(preorder_frame(analysis, row->node)))
        fprintf(graph->out, " data-mark=\"%s\"", export_mark(preorder_frame(analysis, row->node)));
    write_brief_name(graph, name);
    fputs(">", graph->out);
    write_tooltip(graph, row, name);
    fprintf(graph->out,
            "<rect x=\"%.3f\" y=\"%u\" width=\"%.3f\" height=\"%d\" fill=\"rgb(%d,%d,%d)\" "
            "rx=\"2\"/><text x=\"%.1f\" y=\"%u\">",
            x, y, width, ROW_HEIGHT - 1, fill.red, fill.green, fill.blue, x + LABEL_INSET,
            y + BASELINE);
    write_label(graph, name, width);
    fputs("</text></g>\n", graph->out);
}

static void open_text(struct graph *graph, const char *id, int x, uint32_t y)
{
    fprintf(graph->out, "<text id=\"%s\" x=\"%d\" y=\"%u\">", id, x, y);
}

static const char *title_of(const struct graph *graph)
{
    const struct span metric = string_of(graph, analysis_metric(graph->analysis)->name);

    if (graph->colors.is_off_cpu)
        return "Off-CPU Time Flame Graph";
    if (span_is(metric, METRIC_CPU))
        return "CPU Time Flame Graph";
    return span_is(metric, METRIC_WALL) ? "Wall Time Flame Graph" : "Flame Graph";
}

/* Frames are as wide as they are now, so what only the base has is told in words. */
static void write_vanished(struct graph *graph)
{
    enum { NAME_CELLS = 40 };
    const struct analysis *analysis = graph->analysis;
    const struct tree *tree = &analysis->tree;
    node_id heaviest = TRIE_ROOT;
    int64_t sum = 0, most = 0;

    for (node_id node = 1; node < tree_size(tree); node++) {
        const int64_t base = tree_weights(tree, LAYER_BASE, node).total;
        const node_id parent = tree_parent(tree, node);
        if (tree_weights(tree, LAYER_NOW, node).total > 0 ||
            (parent != TRIE_ROOT && tree_weights(tree, LAYER_NOW, parent).total == 0))
            continue;
        sum += base;
        heaviest = base > most ? node : heaviest;
        most = base > most ? base : most;
    }
    if (sum == 0)
        return;
    open_text(graph, "vanished", MARGIN, HEAD_HEIGHT + BASELINE);
    fprintf(graph->out, "Not drawn: stacks that are gone, %.1f%% of the base; the largest is in ",
            100 * (double)sum / (double)analysis->base_total);
    write_text(graph, text_head(span_of(preorder_name(analysis, heaviest)), NAME_CELLS));
    fputs("</text>\n", graph->out);
}

static void write_titles(struct graph *graph)
{
    const struct analysis *analysis = graph->analysis;
    enum { SOURCE_CELLS = 60 };

    open_text(graph, "title", PAGE_WIDTH / 2, 24);
    fprintf(graph->out, "%s</text>\n", title_of(graph));
    open_text(graph, "subtitle", PAGE_WIDTH / 2, 43);
    write_text(graph, text_head(string_of(graph, analysis->profile->origin.title), SOURCE_CELLS));
    fputs(": ", graph->out);
    write_text(graph, string_of(graph, analysis_metric(analysis)->name));
    if (analysis->selection.compared) {
        fputs(", against a base of ", graph->out);
        write_amount(graph, analysis->base_total);
        fprintf(graph->out, "; red grew and blue shrank, in %s",
                analysis->comparison.mode == CHANGE_RATE ? "amount per second" : "amount");
    }
    fputs("</text>\n", graph->out);
}

static void write_controls(struct graph *graph, uint32_t height)
{
    const struct analysis *analysis = graph->analysis;
    const bool is_searched = analysis->search.functions != NULL;

    fprintf(graph->out, "<text id=\"unzoom\" x=\"%d\" y=\"24\" class=\"hide\">Reset Zoom</text>\n",
            MARGIN);
    open_text(graph, "search", PAGE_WIDTH - MARGIN - 130, 24);
    fputs(is_searched ? "Reset Search</text>\n" : "Search</text>\n", graph->out);
    open_text(graph, "ignorecase", PAGE_WIDTH - MARGIN, 24);
    fputs("[ ] Ignore case</text>\n", graph->out);
    open_text(graph, "details", MARGIN, height - 13);
    fputs("</text>\n", graph->out);
    open_text(graph, "matched", PAGE_WIDTH - MARGIN, 43);
    if (is_searched)
        fprintf(graph->out, "Matched: %.1f%%",
                100 * share_of(graph, analysis->search.matched.of[LAYER_NOW].total));
    fputs("</text>\n", graph->out);
}

static void write_head(struct graph *graph, uint32_t height)
{
    const struct metric *metric = analysis_metric(graph->analysis);

    fprintf(graph->out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" version=\"1.1\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\" data-metric=\"",
            PAGE_WIDTH, height, PAGE_WIDTH, height);
    write_text(graph, string_of(graph, metric->name));
    fputs("\" data-unit=\"", graph->out);
    write_text(graph, string_of(graph, metric->unit));
    fprintf(graph->out,
            "\">\n<!-- Flame graph by " PACKAGE_STRING " -->\n<style>\n%s</style>\n"
            "<rect width=\"%d\" height=\"%u\" fill=\"%s\"/>\n",
            style, PAGE_WIDTH, height,
            graph->analysis->selection.compared ? "#ffffff"
            : graph->colors.is_off_cpu          ? "#eeeeff"
                                                : "#f8f6e8");
}

static bool write_svg(FILE *out, const struct analysis *analysis, struct error *error)
{
    struct graph graph = {.out = out, .analysis = analysis, .colors = svg_colors_for(analysis)};

    (void)error;
    list_rows(&graph);
    graph.depth += analysis->selection.compared; /* a free row at the top, for write_vanished */
    graph.in_microseconds = suits_microseconds(&graph);

    const uint32_t height = HEAD_HEIGHT + (graph.depth + 1) * ROW_HEIGHT + FOOT_HEIGHT;
    write_head(&graph, height);
    write_titles(&graph);
    write_vanished(&graph);
    write_controls(&graph, height);
    fprintf(out, "<g id=\"frames\" data-inset=\"%d\" data-cell=\"%g\">\n", LABEL_INSET, CELL_WIDTH);
    for (uint32_t i = 0; i < graph.rows.count && !ferror(out); i++)
        write_frame(&graph, &graph.rows.items[i]);
    fprintf(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", svg_script);

    ARRAY_FREE(&graph.rows);
    buffer_free(&graph.printable);
    buffer_free(&graph.label);
    return true;
}

const struct exporter svg_exporter = {
    .name = "svg",
    .description = N_("an interactive flame graph for a browser"),
    .extension = ".svg",
    .compares = true,
    .write = write_svg,
};
