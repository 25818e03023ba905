/* The states view: whether each function ran, waited for a CPU, slept or waited for the disk. */
#include "analysis/states.h"
#include "base/i18n.h"
#include "views/draw/shorten.h"
#include "views/names.h"
#include "views/order.h"
#include "views/states/breakdown.h"

#include <sys/param.h>

enum { COUNT_WIDTH = 7 };

struct states_state {
    struct states states;
    struct ranking ranking;
    /* Breaking a row down takes a pass over its slices, so what the screen needs is kept. */
    struct breakdown breakdown;
    const struct function_states *broken_down;
    string_id *blocked_in; /* by row, the main kernel function plus one; NULL if none has any */
};

static struct states_state *state_of(const struct view *view)
{
    return view->state;
}

static const struct function_states *row_at(const struct view *view, uint32_t row)
{
    const struct states_state *state = state_of(view);

    return &state->states.rows.items[state->ranking.items[row].item];
}

static bool has_slices(const struct view *view)
{
    return view->analysis->profile->slices.count > 0;
}

static const struct breakdown *break_down(const struct view *view, uint32_t row)
{
    struct states_state *state = state_of(view);
    const struct function_states *wanted = row_at(view, row);

    if (state->broken_down != wanted)
        state_index_break_down(state->states.index, wanted->stretches.items,
                               wanted->stretches.count, &state->breakdown);
    state->broken_down = wanted;
    return &state->breakdown;
}

static const char *lacks(const struct analysis *analysis)
{
    return analysis->has_states || analysis->profile->slices.count > 0
               ? NULL
               : _("This profile has no scheduling states. Sample a process, or open a trace.");
}

static bool has_blocked_functions(const struct profile *profile)
{
    for (context_id id = 0; id < profile->contexts.count; id++)
        if (profile->contexts.items[id].blocked_function != EMPTY_STRING)
            return true;
    return false;
}

static struct ranked rank(const struct view *view, const struct function_states *row, uint32_t item)
{
    const enum state_group group = breakdown_sorted_group(view);
    const double total = (double)state_times_sum(&row->times);

    if (view_sorts_by(view, "name"))
        return (struct ranked){0, 0, row->function, item};
    if (view_sorts_by(view, "count"))
        return (struct ranked){row->stretches.count, total, row->function, item};
    return (struct ranked){group < STATE_GROUP_COUNT ? (double)row->times.of[group] : total, total,
                           row->function, item};
}

static void build(struct view *view)
{
    struct states_state *state = state_of(view);

    states_init(&state->states, view->analysis);
    for (uint32_t item = 0; item < state->states.rows.count; item++)
        ARRAY_PUSH(&state->ranking, rank(view, &state->states.rows.items[item], item));
    order_sort(view, &state->ranking);
    view->row_count = view_limit(view, state->ranking.count);
    view->panel_height = view->row_count ? breakdown_panel_height(view) : 0;
    if (view->display->medium == MEDIUM_SCREEN && has_blocked_functions(view->analysis->profile))
        state->blocked_in = memory_zeroed(view->row_count, sizeof *state->blocked_in);
}

static void release(struct view *view)
{
    struct states_state *state = state_of(view);

    states_free(&state->states);
    ARRAY_FREE(&state->ranking);
    ARRAY_FREE(&state->breakdown);
    free(state->blocked_in);
    *state = (struct states_state){0};
}

/* Where the column of kernel functions starts, which is the end of a line that has none. */
static size_t blocked_column(const struct view *view, const struct line *line)
{
    enum { LEAST_WIDTH = 76 };

    return state_of(view)->blocked_in && line->limit >= LEAST_WIDTH ? line->limit - line->limit / 4
                                                                    : line->limit;
}

/* The kernel function in which the row waited longest, if that is a visible part of its time. */
static const char *blocked_in(const struct view *view, uint32_t row)
{
    enum { LEAST_PART = 100 };
    string_id *known = &state_of(view)->blocked_in[row];

    if (*known == 0) {
        const struct breakdown *breakdown = break_down(view, row);
        const int64_t least = state_times_sum(&row_at(view, row)->times) / LEAST_PART;
        string_id function = EMPTY_STRING;
        for (uint32_t i = 0; i < breakdown->count && function == EMPTY_STRING; i++)
            if (breakdown->items[i].time >= least)
                function = breakdown->items[i].blocked_function;
        *known = function + 1;
    }
    return profile_text(view->analysis->profile, *known - 1);
}

/* The offset, as in "down_read+0x4c/0x64", is left to the panel. */
static void add_kernel_function(struct line *line, const struct view *view, const char *function)
{
    struct buffer name = {0};

    shorten(&name, (struct span){function, strcspn(function, "+")}, line_room(line),
            display_glyph(view->display, GLYPH_ELLIPSIS));
    line_add_span(line, INK_KERNEL, buffer_span(&name));
    buffer_free(&name);
}

static void draw_heading(const struct view *view, struct line *line)
{
    const struct profile *profile = view->analysis->profile;

    /* The metric is named, since it is not always the one that the other views show. */
    line_add_right(line, INK_DIM,
                   profile_text(profile, profile->metrics.items[view->analysis->wall].name),
                   FIGURE_WIDTH);
    if (has_slices(view))
        line_add_right(line, INK_DIM, _("slices"), COUNT_WIDTH);
    breakdown_add_heading(line, view);
    line_printf(line, INK_DIM, "  %s", _("name"));
    if (!view->analysis->has_states)
        line_printf(line, INK_WARNING, "  %s", _("(no states: the trace has no scheduler events)"));
    if (blocked_column(view, line) < line->limit) {
        line_pad(line, blocked_column(view, line));
        line_printf(line, INK_DIM, " %s", _("blocked in"));
    }
}

static void draw_row(const struct view *view, uint32_t row, struct line *line)
{
    const struct function_states *states = row_at(view, row);
    const size_t end = blocked_column(view, line);

    line_add_right(line, INK_PLAIN, breakdown_figure(view, state_times_sum(&states->times)).text,
                   FIGURE_WIDTH);
    if (has_slices(view))
        line_add_right(line, INK_PLAIN, units_count(states->stretches.count).text, COUNT_WIDTH);
    breakdown_add_columns(line, view, &states->times);
    line_add(line, INK_PLAIN, "  ");
    names_add_function(line, view, states->function, end - MIN(end, line->width));
    if (view->display->medium == MEDIUM_TEXT && view->analysis->has_states) {
        breakdown_add_reasons(line, view, break_down(view, row));
    } else if (end < line->limit) {
        line_pad(line, end + 1);
        add_kernel_function(line, view, blocked_in(view, row));
    }
}

static void draw_panel(const struct view *view, unsigned index, struct line *line)
{
    breakdown_add_panel(line, view, break_down(view, view->cursor), index);
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct function_states *row = row_at(view, view->cursor);
    const struct figure total = breakdown_figure(view, state_times_sum(&row->times));
    const unsigned long count = row->stretches.count;
    struct line figures = {.limit = line->limit, .ascii = line->ascii};

    if (has_slices(view))
        line_printf(&figures, INK_PLAIN, ngettext("%s in %lu slice", "%s in %lu slices", count),
                    total.text, count);
    else
        line_printf(&figures, INK_PLAIN, _("%s on and off the CPU"), total.text);
    names_add_detail(line, view,
                     view->analysis->profile->functions.items[row->function].first_frame, &figures);
    line_free(&figures);
}

static void write_row(const struct view *view, uint32_t row, struct json_writer *json)
{
    const struct profile *profile = view->analysis->profile;
    const struct function_states *states = row_at(view, row);
    const struct breakdown *breakdown = break_down(view, row);

    for (uint32_t i = 0; i < breakdown->count; i++) {
        if (!breakdown_has_row(breakdown, &breakdown->items[i]))
            continue;
        json_open_object(json, NULL);
        json_put_text(json, "name", profile_function_name(profile, states->function));
        breakdown_write(json, view, &breakdown->items[i]);
        json_put_optional(json, "slices", states->stretches.count, has_slices(view));
        names_write_kind(json, view, profile->functions.items[states->function].first_frame);
        json_close_object(json);
    }
}

static function_id row_function(const struct view *view, uint32_t row)
{
    return row_at(view, row)->function;
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return row_function(view, row);
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    (void)view;
    (void)query;
    return action == ACTION_ZOOM_IN ? EFFECT_SHOW_IN_TREE : EFFECT_NONE;
}

const struct view_type states_view = {
    .name = "states",
    .description = N_("each function's time by scheduling state"),
    .hints = N_("Enter show in tree  s sort"),
    .sorts = (const char *const[]){"total", BREAKDOWN_SORTS, "count", "name", NULL},
    .state_size = sizeof(struct states_state),
    .lacks = lacks,
    .build = build,
    .release = release,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
    .draw_panel = draw_panel,
    .draw_detail = draw_detail,
    .write_row = write_row,
    .row_key = row_key,
    .row_function = row_function,
    .act = act,
};
