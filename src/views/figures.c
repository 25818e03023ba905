#include "views/figures.h"

#include "base/i18n.h"

#include <math.h>
#include <sys/param.h>

struct figure figure_share(int64_t weight, int64_t total)
{
    struct figure figure;

    snprintf(figure.text, sizeof figure.text, "%.1f%%",
             total ? 100 * (double)weight / (double)total : 0);
    return figure;
}

static struct figure ticks(const struct profile *profile, double count)
{
    return profile->clock_hz > 0 ? units_duration(count * 1e9 / (double)profile->clock_hz)
                                 : units_count(count);
}

struct figure figure_time(const struct profile *profile, int64_t length)
{
    return ticks(profile, (double)length);
}

struct figure figure_amount(const struct profile *profile, metric_id metric, int64_t weight)
{
    const struct metric *column = &profile->metrics.items[metric];
    const struct span unit = profile_span(profile, column->unit);
    const double value = (double)weight / (double)units_power_of_ten(column->scale);

    if (span_is(unit, UNIT_NANOSECONDS))
        return units_duration(value);
    if (span_is(unit, UNIT_TICKS))
        return ticks(profile, value);
    return span_is(unit, UNIT_BYTES) ? units_bytes(value) : units_count(value);
}

struct figure figure_weight(const struct view *view, enum side side, int64_t weight)
{
    const struct analysis *analysis = view->analysis;

    if (view->shares)
        return figure_share(weight, side == SIDE_NOW ? analysis->total : analysis->base_total);
    return figure_amount(analysis->profile, analysis->metric, weight);
}

/* "+12.0%", or "~+0.3%" within noise; *ink says which way. */
static struct figure figure_change(const struct view *view, struct change change, enum ink *ink)
{
    const struct analysis *analysis = view->analysis;
    const double size = change_size(analysis, change, view->shares);
    const bool noise = change_noise(analysis, change, view->shares) == NOISE_WITHIN;
    struct figure magnitude =
        figure_amount(analysis->profile, analysis->metric, llabs(change.now - change.base));
    struct figure figure;

    if (view->shares)
        snprintf(magnitude.text, sizeof magnitude.text, "%.1f%%", 100 * fabs(size));
    snprintf(figure.text, sizeof figure.text, "%s%s%.20s", noise && size != 0 ? "~" : "",
             size > 0   ? "+"
             : size < 0 ? "-"
                        : "",
             magnitude.text);
    *ink = noise || size == 0 ? INK_DIM : size > 0 ? INK_MORE : INK_LESS;
    return figure;
}

void figures_add_bar(struct line *line, const struct display *display, int64_t weight,
                     int64_t total, size_t width)
{
    const size_t end = line->width + width;
    const size_t eighths =
        total ? (size_t)lround((double)MIN(weight, total) / (double)total * (double)width * 8) : 0;

    line_repeat(line, INK_BAR, display_bar_cell(display, 8), eighths / 8);
    if (eighths % 8)
        line_add(line, INK_BAR, display_bar_cell(display, eighths % 8));
    line_pad(line, end);
}

static size_t column_width(const struct view *view)
{
    return view->shares ? FIGURE_WIDTH - 1 : FIGURE_WIDTH;
}

static void add_column(struct line *line, enum ink ink, const char *text, size_t width)
{
    line_add_right(line, ink, text, width);
    line_add(line, INK_PLAIN, " ");
}

void figures_add_heading(struct line *line, const struct view *view, bool with_self)
{
    const size_t width = column_width(view);

    if (view->analysis->selection.compared) {
        add_column(line, INK_DIM, _("before"), width);
        add_column(line, INK_DIM, _("after"), width);
        add_column(line, INK_DIM, _("change"), width + 2);
        if (with_self)
            add_column(line, INK_DIM, _("in self"), width + 2);
        return;
    }
    add_column(line, INK_DIM, _("total"), width);
    if (with_self)
        add_column(line, INK_DIM, _("self"), width);
}

static void add_change(struct line *line, const struct view *view, struct change change)
{
    enum ink ink;
    const struct figure figure = figure_change(view, change, &ink);

    add_column(line, ink, change.now || change.base ? figure.text : "", column_width(view) + 2);
}

void figures_add_columns(struct line *line, const struct view *view, const struct tally *tally,
                         bool with_self)
{
    const struct weights now = tally->of[LAYER_NOW];
    const size_t width = column_width(view);

    if (view->analysis->selection.compared) {
        add_column(line, INK_PLAIN,
                   figure_weight(view, SIDE_BASE, tally->of[LAYER_BASE].total).text, width);
        add_column(line, INK_PLAIN, figure_weight(view, SIDE_NOW, now.total).text, width);
        add_change(line, view, change_of_total(tally));
        if (with_self)
            add_change(line, view, change_of_self(tally));
        return;
    }
    add_column(line, INK_PLAIN, figure_weight(view, SIDE_NOW, now.total).text, width);
    if (with_self)
        add_column(line, now.self ? INK_PLAIN : INK_DIM,
                   figure_weight(view, SIDE_NOW, now.self).text, width);
}

void figures_add_sentence(struct line *line, const struct view *view, const struct tally *tally)
{
    const struct analysis *analysis = view->analysis;
    const struct change change = change_of_total(tally);

    if (!analysis->selection.compared) {
        line_printf(line, INK_PLAIN, _("%s, %s of all"),
                    figure_amount(analysis->profile, analysis->metric, change.now).text,
                    figure_share(change.now, analysis->total).text);
        return;
    }
    enum ink ink;
    const struct figure size = figure_change(view, change, &ink);
    line_printf(line, INK_PLAIN, _("before %s, after %s"),
                figure_weight(view, SIDE_BASE, change.base).text,
                figure_weight(view, SIDE_NOW, change.now).text);
    line_printf(line, ink, ", %s", size.text[0] == '~' ? _("within noise") : size.text);
}

void figures_write(struct json_writer *json, const struct view *view, const struct tally *tally)
{
    const unsigned scale = analysis_metric(view->analysis)->scale;
    const struct weights now = tally->of[LAYER_NOW], base = tally->of[LAYER_BASE];

    json_put_decimal(json, "total", now.total, scale);
    json_put_decimal(json, "self", now.self, scale);
    if (!view->analysis->selection.compared)
        return;
    json_put_decimal(json, "base", base.total, scale);
    json_put_decimal(json, "delta", now.total - base.total, scale);
    json_put_decimal(json, "base_self", base.self, scale);

    const enum noise noise = change_noise(view->analysis, change_of_total(tally), view->shares);
    if (noise == NOISE_UNKNOWN)
        json_put_null(json, "within_noise");
    else
        json_put_boolean(json, "within_noise", noise == NOISE_WITHIN);
}
