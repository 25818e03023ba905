#include "views/figures.h"

#include "base/i18n.h"

#include <math.h>
#include <sys/param.h>

struct figure figure_share(int64_t weight, int64_t total)
{
    return units_fixed(total ? 100 * (double)weight / (double)total : 0, 1, "%");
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

/* `value` has the metric's scale. */
static struct figure amount(const struct profile *profile, metric_id metric, double value)
{
    const struct metric *column = &profile->metrics.items[metric];
    const struct span unit = profile_span(profile, column->unit);

    value /= (double)units_power_of_ten(column->scale);
    if (span_is(unit, UNIT_NANOSECONDS))
        return units_duration(value);
    if (span_is(unit, UNIT_TICKS))
        return ticks(profile, value);
    return span_is(unit, UNIT_BYTES) ? units_bytes(value) : units_count(value);
}

struct figure figure_amount(const struct profile *profile, metric_id metric, int64_t weight)
{
    return amount(profile, metric, (double)weight);
}

/* What change_value gave in the view's mode: "12.0%", "8.41s" or "980ms/s". */
static struct figure figure_value(const struct view *view, metric_id metric, double value)
{
    if (view->mode == CHANGE_SHARE)
        return units_fixed(100 * value, 1, "%");

    struct figure figure = amount(view->analysis->profile, metric, value);
    const size_t length = strlen(figure.text);
    if (view->mode == CHANGE_RATE)
        snprintf(figure.text + length, sizeof figure.text - length, "/s");
    return figure;
}

struct figure figure_weight(const struct view *view, enum side side, int64_t weight)
{
    const struct analysis *analysis = view->analysis;

    if (view->mode == CHANGE_SHARE)
        return figure_share(weight, side == SIDE_NOW ? analysis->total : analysis->base_total);
    return figure_value(view, analysis->metric, change_value(analysis, side, weight, view->mode));
}

/* A copy of the view that has wall time for its metric, in `analysis`, and shows no shares. */
static struct view wall_view(const struct view *view, struct analysis *analysis)
{
    struct view wall = *view;

    *analysis = *view->analysis;
    analysis->metric = analysis->wall;
    wall.analysis = analysis;
    wall.mode = view->mode == CHANGE_SHARE ? CHANGE_AMOUNT : view->mode;
    return wall;
}

struct figure figure_wall(const struct view *view, enum side side, int64_t time)
{
    struct analysis analysis;
    const struct view wall = wall_view(view, &analysis);

    return figure_weight(&wall, side, time);
}

struct figure figure_change(const struct view *view, struct change change, enum ink *ink)
{
    const struct analysis *analysis = view->analysis;
    const double size = change_size(analysis, change, view->mode);
    const bool noise = change_noise(analysis, change, view->mode) == NOISE_WITHIN;
    const struct figure magnitude = figure_value(view, analysis->metric, fabs(size));
    struct figure figure;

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

size_t figures_width(const struct view *view)
{
    static const size_t widths[] = {[CHANGE_AMOUNT] = FIGURE_WIDTH,
                                    [CHANGE_SHARE] = FIGURE_WIDTH - 1,
                                    [CHANGE_RATE] = FIGURE_WIDTH + 2};

    return widths[view->mode];
}

static void add_column(struct line *line, enum ink ink, const char *text, size_t width)
{
    line_add_right(line, ink, text, width);
    line_add(line, INK_PLAIN, " ");
}

void figures_add_heading(struct line *line, const struct view *view, bool with_self)
{
    const size_t width = figures_width(view);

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

    add_column(line, ink, change.now || change.base ? figure.text : "", figures_width(view) + 2);
}

void figures_add_columns(struct line *line, const struct view *view, const struct tally *tally,
                         bool with_self)
{
    const struct weights now = tally->of[LAYER_NOW];
    const size_t width = figures_width(view);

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

void figures_add_columns_or_blank(struct line *line, const struct view *view,
                                  const struct tally *tally)
{
    struct line columns = {.limit = LINE_UNLIMITED};
    const size_t begin = line->width;

    figures_add_columns(&columns, view, tally ? tally : &(struct tally){0},
                        !view->analysis->selection.compared);
    if (tally)
        line_append(line, &columns);
    line_pad(line, begin + columns.width);
    line_free(&columns);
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

void figures_add_totals(struct line *line, const struct view *view)
{
    const struct analysis *analysis = view->analysis;
    const struct comparison_side *sides = analysis->comparison.sides;
    struct view totals = *view;

    totals.mode = view->mode == CHANGE_SHARE ? CHANGE_AMOUNT : view->mode;
    line_printf(line, INK_PLAIN, "%s %s %s %s ",
                profile_text(analysis->profile, analysis_metric(analysis)->name),
                figure_weight(&totals, SIDE_BASE, analysis->base_total).text,
                display_glyph(view->display, GLYPH_BECOMES),
                figure_weight(&totals, SIDE_NOW, analysis->total).text);
    if (view->mode == CHANGE_RATE)
        line_printf(line, INK_BOLD, _("per second, over %s and %s"),
                    units_duration(sides[SIDE_BASE].seconds * 1e9).text,
                    units_duration(sides[SIDE_NOW].seconds * 1e9).text);
    else
        line_add(line, INK_BOLD, view->mode == CHANGE_SHARE ? _("by share") : _("by amount"));
    if (view->mode != CHANGE_RATE &&
        MAX(sides[SIDE_BASE].runs.count, sides[SIDE_NOW].runs.count) > 1)
        line_printf(line, INK_PLAIN, _(", means of %u and %u runs"), sides[SIDE_BASE].runs.count,
                    sides[SIDE_NOW].runs.count);
}

/* A whole amount stays exact, which a double might not keep it. */
static bool is_exact(const struct view *view)
{
    const struct comparison_side *sides = view->analysis->comparison.sides;

    return !view->analysis->selection.compared ||
           (view->mode == CHANGE_AMOUNT && sides[SIDE_NOW].runs.count <= 1 &&
            sides[SIDE_BASE].runs.count <= 1);
}

static void write_value(struct json_writer *json, const struct view *view, const char *key,
                        unsigned scale, double value)
{
    enum { DECIMALS = 4 };

    if (view->mode == CHANGE_SHARE) {
        value *= 100;
        scale = 0;
    }

    const unsigned decimals = fabs(value) < 1e14 ? DECIMALS : 0;
    json_put_decimal(json, key,
                     llround(fmax(-9e18, fmin(9e18, value * (double)units_power_of_ten(decimals)))),
                     scale + decimals);
}

void figures_write_weight(struct json_writer *json, const struct view *view, const char *key,
                          enum side side, int64_t weight)
{
    const unsigned scale = analysis_metric(view->analysis)->scale;

    if (is_exact(view))
        json_put_decimal(json, key, weight, scale);
    else
        write_value(json, view, key, scale, change_value(view->analysis, side, weight, view->mode));
}

void figures_write_change(struct json_writer *json, const struct view *view, struct change change)
{
    const unsigned scale = analysis_metric(view->analysis)->scale;

    if (!view->analysis->selection.compared)
        return;
    figures_write_weight(json, view, "base", SIDE_BASE, change.base);
    if (is_exact(view))
        json_put_decimal(json, "delta", change.now - change.base, scale);
    else
        write_value(json, view, "delta", scale, change_size(view->analysis, change, view->mode));
}

void figures_write(struct json_writer *json, const struct view *view, const struct tally *tally)
{
    figures_write_weight(json, view, "total", SIDE_NOW, tally->of[LAYER_NOW].total);
    figures_write_weight(json, view, "self", SIDE_NOW, tally->of[LAYER_NOW].self);
    if (!view->analysis->selection.compared)
        return;
    figures_write_change(json, view, change_of_total(tally));
    figures_write_weight(json, view, "base_self", SIDE_BASE, tally->of[LAYER_BASE].self);

    const enum noise noise = change_noise(view->analysis, change_of_total(tally), view->mode);
    if (noise == NOISE_UNKNOWN)
        json_put_null(json, "within_noise");
    else
        json_put_boolean(json, "within_noise", noise == NOISE_WITHIN);
}

void figures_write_totals(struct json_writer *json, const struct view *view)
{
    static const char *const keys[][2] = {
        [SIDE_NOW] = {"runs", "seconds"}, [SIDE_BASE] = {"base_runs", "base_seconds"}};
    const struct analysis *analysis = view->analysis;

    figures_write_weight(json, view, "total", SIDE_NOW, analysis->total);
    if (!analysis->selection.compared)
        return;
    figures_write_weight(json, view, "base_total", SIDE_BASE, analysis->base_total);
    json_put_text(json, "comparison", change_mode_code(view->mode));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct comparison_side *of = &analysis->comparison.sides[side];
        json_put_integer(json, keys[side][0], of->runs.count);
        if (of->seconds > 0)
            json_put_decimal(json, keys[side][1], llround(of->seconds * 1e6), 6);
        else
            json_put_null(json, keys[side][1]);
    }
}

void figures_write_wall(struct json_writer *json, const struct view *view, const char *key,
                        enum side side, int64_t time)
{
    struct analysis analysis;
    const struct view wall = wall_view(view, &analysis);

    figures_write_weight(json, &wall, key, side, time);
}

void figures_write_wall_change(struct json_writer *json, const struct view *view,
                               struct change change)
{
    struct analysis analysis;
    const struct view wall = wall_view(view, &analysis);

    figures_write_change(json, &wall, change);
}
