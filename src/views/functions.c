/* Each function once, with the callers and callees of the chosen one. */
#include "analysis/functions.h"

#include "base/i18n.h"
#include "views/figures.h"
#include "views/names.h"
#include "views/order.h"

#include <sys/param.h>

enum { BAR_WIDTH = 6, WIDE_SCREEN = 110, MODULE_WIDTH = 20, TALLEST_PANEL = 12 };

struct list {
    struct functions functions;
    struct call_times *times; /* for a trace */
    struct ranking rows;
    struct neighbours callers, callees;
};

static function_id row_function(const struct view *view, uint32_t row)
{
    return ((const struct list *)view->state)->rows.items[row].function;
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return row_function(view, row);
}

/* A trace also lists the functions that were called but have no weight in this metric. */
static void add_calls(struct view *view)
{
    struct list *list = view->state;

    list->times = functions_call_times(view->analysis);
    for (function_id function = 0; function < view->analysis->profile->functions.count;
         function++) {
        const struct tally *tally = &list->functions.tallies[function];
        if (list->times[function].calls && !tally->of[LAYER_NOW].total &&
            !tally->of[LAYER_BASE].total)
            ARRAY_PUSH(&list->rows, (struct ranked){0, 0, function, function});
    }
    for (uint32_t row = 0; view_sorts_by(view, "calls") && row < list->rows.count; row++)
        list->rows.items[row].first = list->times[list->rows.items[row].function].calls;
}

static void build(struct view *view)
{
    struct list *list = view->state;
    const struct profile *profile = view->analysis->profile;

    functions_init(&list->functions, view->analysis);
    order_rank_functions(view, &list->functions, &list->rows);
    if (profile->slices.count)
        add_calls(view);
    view->row_count = view_limit(view, list->rows.count);
    order_sort_first(view, &list->rows, view->row_count);
    if (view->display->height >= 10)
        view->panel_height = MIN(TALLEST_PANEL, view->display->height / 5 + 1);
}

static void release(struct view *view)
{
    struct list *list = view->state;

    functions_free(&list->functions);
    free(list->times);
    ARRAY_FREE(&list->rows);
    ARRAY_FREE(&list->callers);
    ARRAY_FREE(&list->callees);
    *list = (struct list){0};
}

/* A report has the panel only for a function that was asked for, and then all of it. */
static void moved(struct view *view, int column)
{
    struct list *list = view->state;

    (void)column;
    functions_neighbours(&list->functions, row_function(view, view->cursor), &list->callers,
                         &list->callees);
    if (view->display->medium != MEDIUM_SCREEN && view->moved)
        view->panel_height = 1 + MAX(list->callers.count, list->callees.count);
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    const struct list *list = view->state;
    const struct neighbours *neighbours = action == ACTION_LEFT ? &list->callers : &list->callees;
    const function_id chosen = row_function(view, view->cursor);

    (void)query;
    if (action == ACTION_ZOOM_IN)
        return EFFECT_SHOW_IN_TREE;
    if (action != ACTION_LEFT && action != ACTION_RIGHT)
        return EFFECT_NONE;

    const uint32_t index = neighbours->count && neighbours->items[0].function == chosen;
    if (index < neighbours->count) {
        struct position position = {0};
        position_choose(&position, neighbours->items[index].function);
        view_seek(view, &position);
        position_free(&position);
    }
    return EFFECT_DONE;
}

static bool is_wide(const struct view *view)
{
    return view->display->medium != MEDIUM_SCREEN || view->display->width >= WIDE_SCREEN;
}

static bool shows_times(const struct view *view)
{
    return ((const struct list *)view->state)->times &&
           (is_wide(view) || !view->analysis->selection.compared);
}

/* The columns of a trace; a narrow screen leaves some to the detail line. */
static void add_times(struct line *line, const struct view *view, const struct call_times *times)
{
    const struct call_times of = times ? *times : (struct call_times){0};
    const struct {
        const char *title;
        int64_t length;
        bool always;
    } columns[] = {{_("min"), of.min, false},
                   {_("median"), of.median, true},
                   {"p90", of.p90, false},
                   {"p99", of.p99, true},
                   {_("max"), of.max, true}};
    const enum ink ink = times ? INK_PLAIN : INK_DIM;

    line_add_right(line, ink, times ? units_count(of.calls).text : _("calls"), FIGURE_WIDTH - 1);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const struct figure length = figure_time(view->analysis->profile, columns[i].length);
        if (columns[i].always || is_wide(view))
            line_add_right(line, ink,
                           !times     ? columns[i].title
                           : of.calls ? length.text
                                      : "",
                           FIGURE_WIDTH + is_wide(view));
    }
    line_add(line, INK_PLAIN, "  ");
}

static void draw_heading(const struct view *view, struct line *line)
{
    figures_add_heading(line, view, true);
    if (shows_times(view))
        add_times(line, view, NULL);
}

/* A report takes every row in turn. */
static void prefetch_rows(const struct view *view, uint32_t first)
{
    const struct list *list = view->state;

    if (first % PREFETCHED_FUNCTIONS != 0)
        return;
    for (uint32_t row = first; row < view->row_count && row - first < PREFETCHED_FUNCTIONS; row++) {
        memory_prefetch(&list->functions.tallies[row_function(view, row)]);
        profile_prefetch_function(view->analysis->profile, row_function(view, row));
    }
}

static void draw_row(const struct view *view, uint32_t row, struct line *line)
{
    prefetch_rows(view, row);

    const struct list *list = view->state;
    const struct profile *profile = view->analysis->profile;
    const function_id function = row_function(view, row);
    const struct tally *tally = &list->functions.tallies[function];
    const struct span module = span_basename(profile_span(
        profile, profile->modules.items[profile_function_frame(profile, function)->module].path));
    const bool with_module =
        view->display->medium == MEDIUM_SCREEN && is_wide(view) && module.length;

    figures_add_columns(line, view, tally, true);
    if (shows_times(view)) {
        add_times(line, view, &list->times[function]);
    } else if (!view->analysis->selection.compared) {
        const struct weights now = tally->of[LAYER_NOW];
        figures_add_bar(line, view->display, view_sorts_by(view, "total") ? now.total : now.self,
                        view->analysis->total, BAR_WIDTH);
        line_add(line, INK_PLAIN, " ");
    }
    line->marking = true;
    names_add_function(line, view, function,
                       line_room(line) - (with_module ? MODULE_WIDTH + 1 : 0));
    line->marking = false;
    if (with_module) {
        line_pad(line, line->limit - MODULE_WIDTH);
        line_add_span(line, INK_DIM, module);
    }
}

static void add_neighbour(struct line *line, const struct view *view,
                          const struct neighbours *neighbours, unsigned index, size_t end)
{
    if (index >= neighbours->count)
        return;
    line_add_right(line, INK_PLAIN,
                   figure_weight(view, SIDE_NOW, neighbours->items[index].now).text,
                   figures_width(view));
    line_add(line, INK_PLAIN, " ");
    names_add_function(line, view, neighbours->items[index].function, end - MIN(end, line->width));
}

static void add_rule(struct line *line, const struct view *view, const char *title, uint32_t count,
                     size_t end)
{
    const char *rule = display_glyph(view->display, GLYPH_RULE);

    line_repeat(line, INK_DIM, rule, 2);
    line_printf(line, INK_DIM, " %s %-3u ", title, count);
    line_repeat(line, INK_DIM, rule, end - MIN(end, line->width));
}

static void draw_panel(const struct view *view, unsigned index, struct line *line)
{
    const struct list *list = view->state;
    const size_t middle = view->display->width / 2;

    if (index == 0) {
        add_rule(line, view, _("callers:"), list->callers.count, middle);
        add_rule(line, view, _("callees:"), list->callees.count, view->display->width);
        return;
    }
    add_neighbour(line, view, &list->callers, index - 1, middle - 1);
    line_pad(line, middle);
    add_neighbour(line, view, &list->callees, index - 1, view->display->width);
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct list *list = view->state;
    const struct profile *profile = view->analysis->profile;
    const function_id function = row_function(view, view->cursor);
    struct line figures = {.limit = line->limit, .ascii = line->ascii};

    figures_add_sentence(&figures, view, &list->functions.tallies[function]);
    if (shows_times(view) && !is_wide(view) && list->times[function].calls)
        line_printf(&figures, INK_PLAIN, _(", min %s, p90 %s"),
                    figure_time(profile, list->times[function].min).text,
                    figure_time(profile, list->times[function].p90).text);
    names_add_detail(line, view, profile->functions.items[function].first_frame, &figures);
    line_free(&figures);
}

static void write_neighbours(struct json_writer *json, const struct view *view, const char *key,
                             const struct neighbours *neighbours)
{
    json_open_array(json, key);
    for (uint32_t i = 0; i < neighbours->count; i++) {
        json_open_object(json, NULL);
        json_put_text(
            json, "name",
            profile_function_name(view->analysis->profile, neighbours->items[i].function));
        figures_write_weight(json, view, "total", SIDE_NOW, neighbours->items[i].now);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_members(const struct view *view, struct json_writer *json)
{
    const struct list *list = view->state;

    if (view->panel_height == 0)
        return;
    json_put_text(json, "function",
                  profile_function_name(view->analysis->profile, row_function(view, view->cursor)));
    write_neighbours(json, view, "callers", &list->callers);
    write_neighbours(json, view, "callees", &list->callees);
}

static void write_row(const struct view *view, uint32_t row, struct json_writer *json)
{
    prefetch_rows(view, row);

    const struct list *list = view->state;
    const struct profile *profile = view->analysis->profile;
    const function_id function = row_function(view, row);
    const char *module = profile_text(
        profile, profile->modules.items[profile_function_frame(profile, function)->module].path);

    json_open_object(json, NULL);
    json_put_text(json, "name", profile_function_name(profile, function));
    figures_write(json, view, &list->functions.tallies[function]);
    if (list->times) {
        const struct call_times *times = &list->times[function];
        json_put_integer(json, "calls", times->calls);
        json_put_optional(json, "min", times->min, times->calls);
        json_put_optional(json, "median", times->median, times->calls);
        json_put_optional(json, "p90", times->p90, times->calls);
        json_put_optional(json, "p99", times->p99, times->calls);
        json_put_optional(json, "max", times->max, times->calls);
    }
    json_put_name(json, "module", module);
    names_write_kind(json, view, profile->functions.items[function].first_frame);
    json_close_object(json);
}

const struct view_type functions_view = {
    .name = "functions",
    .description = N_("each function once, with its callers and callees"),
    .hints = N_("Enter in tree  s sort  a source"),
    .sorts = (const char *const[]){"self", "total", "name", "calls", "change", "self-change", NULL},
    .state_size = sizeof(struct list),
    .builds_without_search = true,
    .timeless = true,
    .counts_calls = true,
    .build = build,
    .release = release,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
    .draw_panel = draw_panel,
    .draw_detail = draw_detail,
    .write_members = write_members,
    .write_row = write_row,
    .row_key = row_key,
    .row_function = row_function,
    .moved = moved,
    .act = act,
};
