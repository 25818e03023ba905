#include "report/markdown.h"

#include "analysis/functions.h"
#include "base/i18n.h"
#include "base/text.h"
#include "views/draw/shorten.h"
#include "views/figures.h"
#include "views/heading.h"
#include "views/order.h"

#include <ctype.h>
#include <sys/param.h>

enum { DEFAULT_ROWS = 10, LONGEST_NAME = 100 };

/*
 * In code, a forge makes no link, mention or emoji of a name. Backticks are enough for a name that
 * can neither end them nor the table's cell; any other has its punctuation as entities.
 */
static void put_code(FILE *out, struct span text)
{
    struct buffer printable = {0};

    text_add_printable(&printable, text, false);
    if (printable.length && !strpbrk(buffer_text(&printable), "`|\\<>&[]")) {
        fprintf(out, "`%s`", buffer_text(&printable));
    } else {
        fputs("<code>", out);
        for (const char *c = buffer_text(&printable); *c; c++) {
            if ((unsigned char)*c < 0x80 && ispunct(*c))
                fprintf(out, "&#%d;", *c);
            else
                putc(*c, out);
        }
        fputs("</code>", out);
    }
    buffer_free(&printable);
}

static void put_function(FILE *out, const struct view *view, function_id function)
{
    const struct profile *profile = view->analysis->profile;
    const struct function *row = &profile->functions.items[function];
    struct buffer name = {0};

    shorten(&name, profile_span(profile, row->name), LONGEST_NAME, "...");
    if (row->owner_label != EMPTY_STRING)
        buffer_printf(&name, " (%s)", profile_text(profile, row->owner_label));
    put_code(out, buffer_span(&name));
    buffer_free(&name);
}

/* A line of the text report's heading, which may hold names, as a paragraph of its own. */
static void put_line(FILE *out, struct line *line)
{
    if (line->width) {
        put_code(out, span_trim(buffer_span(&line->text)));
        fputs("\n\n", out);
    }
    line_clear(line);
}

static void put_heading(FILE *out, const struct view *view)
{
    const struct analysis *analysis = view->analysis;
    const struct incomplete_stacks incomplete = warnings_count_incomplete(analysis);
    struct line line = {.limit = LINE_UNLIMITED};

    fputs("### tprof: ", out);
    put_code(out, profile_span(analysis->profile, analysis->profile->origin.title));
    fputs("\n\n", out);
    if (analysis->selection.compared)
        figures_add_totals(&line, view);
    else
        line_printf(&line, INK_PLAIN, "%s %s",
                    profile_text(analysis->profile, analysis_metric(analysis)->name),
                    figure_amount(analysis->profile, analysis->metric, analysis->total).text);
    put_line(out, &line);
    heading_add_trail(&line, view);
    put_line(out, &line);
    heading_add_trust(&line, view, &incomplete);
    put_line(out, &line);
    line_free(&line);
}

/* Two tildes on a line would strike out what is between them. */
static void put_change(FILE *out, const struct view *view, struct change change)
{
    enum ink ink;
    const struct figure figure = figure_change(view, change, &ink);

    fprintf(out, ink == INK_DIM ? "%s%s" : "**%s%s**", figure.text[0] == '~' ? "\\" : "",
            figure.text);
}

static void put_regression(FILE *out, const struct view *view, const struct regression *regression)
{
    fputs("- ", out);
    if (regression->function == NO_INDEX)
        fputs(_("the total"), out);
    else
        put_function(out, view, regression->function);
    fputs(": ", out);
    fprintf(out, regression->of_self ? _("its own weight went from %s to %s") : _("from %s to %s"),
            figure_weight(view, SIDE_BASE, regression->change.base).text,
            figure_weight(view, SIDE_NOW, regression->change.now).text);
    putc('\n', out);
}

/* The likeliest cause of a failure has not failed itself, so it stands apart from the list. */
static void put_likeliest(FILE *out, const struct view *view, const struct regression *regression)
{
    char *name = NULL;
    size_t length;
    FILE *stream = open_memstream(&name, &length);

    if (!stream)
        return;
    put_function(stream, view, regression->function);
    if (fclose(stream) == 0) {
        fprintf(out, _("%s grew most, by %.1f%% of the base's total, but that is within noise"),
                name, regression->growth);
        fputs(".\n\n", out);
    }
    free(name);
}

static void put_verdict(FILE *out, const struct view *view, const struct gate *gate, uint32_t most)
{
    const bool has_likeliest =
        gate->functions.count > 0 && ARRAY_LAST(&gate->functions).noise == NOISE_WITHIN;
    const uint32_t failed = gate->functions.count - has_likeliest;

    fprintf(out, "**%s**\n\n",
            gate->failed ? _("Failed: these grew past the limit.")
                         : _("Passed: nothing grew past the limit."));
    if (gate->total_failed)
        put_regression(out, view, &gate->total);
    for (uint32_t i = 0; i < MIN(most, failed); i++)
        put_regression(out, view, &gate->functions.items[i]);
    if (failed > most) {
        fputs("- ", out);
        fprintf(out, ngettext("%u more", "%u more", failed - most), failed - most);
        putc('\n', out);
    }
    if (gate->failed)
        putc('\n', out);
    if (has_likeliest)
        put_likeliest(out, view, &ARRAY_LAST(&gate->functions));
}

static void put_row(FILE *out, const struct view *view, function_id function,
                    const struct tally *tally)
{
    const struct weights now = tally->of[LAYER_NOW];

    fputs("| ", out);
    put_function(out, view, function);
    if (!view->analysis->selection.compared) {
        fprintf(out, " | %s | %s |\n", figure_weight(view, SIDE_NOW, now.self).text,
                figure_weight(view, SIDE_NOW, now.total).text);
        return;
    }
    fprintf(out, " | %s | %s | ", figure_weight(view, SIDE_BASE, tally->of[LAYER_BASE].total).text,
            figure_weight(view, SIDE_NOW, now.total).text);
    put_change(out, view, change_of_total(tally));
    fputs(" | ", out);
    put_change(out, view, change_of_self(tally));
    fputs(" |\n", out);
}

static void put_table(FILE *out, const struct view *view, uint32_t most)
{
    const struct analysis *analysis = view->analysis;
    const bool compared = analysis->selection.compared;
    struct functions functions;
    struct ranking ranking = {0};

    functions_init(&functions, analysis);
    order_rank_functions(view, &functions, &ranking);
    order_sort_first(view, &ranking, most);
    if (compared)
        fprintf(out, "| %s | %s | %s | %s | %s |\n| --- | ---: | ---: | ---: | ---: |\n",
                _("function"), _("before"), _("after"), _("change"), _("in self"));
    else
        fprintf(out, "| %s | %s | %s |\n| --- | ---: | ---: |\n", _("function"), _("self"),
                _("total"));
    for (uint32_t i = 0; i < MIN(most, ranking.count); i++)
        put_row(out, view, ranking.items[i].function,
                &functions.tallies[ranking.items[i].function]);
    if (compared && tree_weights(&analysis->tree, LAYER_SEEN, TRIE_ROOT).total)
        fprintf(out, "\n%s\n", _("A change marked \\~ is within noise."));
    ARRAY_FREE(&ranking);
    functions_free(&functions);
}

void report_write_markdown(FILE *out, const struct view *view, const struct gate *gate)
{
    const uint32_t most = view->analysis->query->top ? view->analysis->query->top : DEFAULT_ROWS;

    put_heading(out, view);
    if (gate)
        put_verdict(out, view, gate, most);
    put_table(out, view, most);
}
