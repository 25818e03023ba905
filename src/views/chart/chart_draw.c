/* How the chart looks, and its JSON. */
#include "base/i18n.h"
#include "views/chart/chart.h"
#include "views/figures.h"
#include "views/frame_box.h"
#include "views/names.h"
#include "views/states/timeline.h"

#include <inttypes.h>
#include <sys/param.h>

static struct timeline timeline_of(const struct view *view)
{
    const struct chart *chart = view->state;
    const struct window range = chart_range(view);

    return (struct timeline){.span = chart->visible,
                             .width = view->display->width,
                             .pointing = chart->ranging,
                             .ranging = chart->ranging,
                             .pointer = range.from,
                             .anchor = range.to - 1};
}

void chart_draw_heading(const struct view *view, struct line *line)
{
    const struct timeline timeline = timeline_of(view);

    timeline_add_ruler(line, view, &timeline);
}

static struct window cell_time(const struct view *view, size_t column)
{
    const struct window visible = ((const struct chart *)view->state)->visible;

    return (struct window){threads_column_time(visible, column, view->display->width),
                           threads_column_time(visible, column + 1, view->display->width)};
}

static bool touches(const struct call_list *calls, struct window time)
{
    const uint32_t next = call_list_find(calls, time.from);

    return next < calls->count && calls->items[next].from < MAX(time.to, time.from + 1);
}

/* The call that has the middle of the cell and is at least as long as a cell; or NULL. */
static const struct call *owner_of(const struct call_list *calls, struct window cell)
{
    const int64_t middle = cell.from + (cell.to - cell.from) / 2;
    const uint32_t next = call_list_find(calls, middle);

    if (next == calls->count || calls->items[next].from > middle ||
        calls->items[next].to - calls->items[next].from < cell.to - cell.from)
        return NULL;
    return &calls->items[next];
}

static void add_merged_marks(struct line *line, const struct view *view, const struct lane *lane)
{
    for (size_t column = line->width; column < view->display->width; column++)
        line_add(line, INK_WARNING, touches(&lane->merged, cell_time(view, column)) ? "~" : " ");
}

static void add_thread(struct line *line, const struct view *view, const struct lane *lane)
{
    const struct profile *profile = view->analysis->profile;
    const int64_t tid = profile->threads.items[lane->thread].tid;

    line_add(line, INK_BOLD, names_of_thread(profile, lane->thread));
    if (tid != NO_TASK)
        line_printf(line, INK_DIM, "  tid %" PRId64, tid);
    if (lane->merged.count)
        line_printf(line, INK_WARNING, "  %s", _("~ order merged away"));
}

/* On a level with the cursor, a call that no cell has still gets the cell that it lies in. */
static bool is_loose_cursor(const struct view *view, const struct call *chosen, size_t column)
{
    const struct chart *chart = view->state;
    const struct window cell = cell_time(view, column);

    return chosen && chart->time >= cell.from && chart->time < cell.to &&
           chosen->to - chosen->from < cell.to - cell.from;
}

void chart_draw_row(const struct view *view, uint32_t row, struct line *line)
{
    const struct chart *chart = view->state;
    const struct lane *lane = &chart->lanes.items[chart->rows.items[row].lane];
    const struct call *chosen = line->selected ? chart_chosen(view) : NULL;
    uint32_t boxes = 0;

    if (chart->rows.items[row].level == NO_INDEX) {
        add_thread(line, view, lane);
        line_add(line, INK_PLAIN, " ");
        add_merged_marks(line, view, lane);
        return;
    }

    const struct call_list *calls = chart_calls(chart, row);
    for (size_t column = 0, end; column < view->display->width; column = end) {
        const bool loose = is_loose_cursor(view, chosen, column);
        const struct call *call = loose ? chosen : owner_of(calls, cell_time(view, column));
        for (end = column + 1; call && !loose && end < view->display->width &&
                               !is_loose_cursor(view, chosen, end) &&
                               owner_of(calls, cell_time(view, end)) == call;)
            end++;
        line->marking = call && call == chosen;
        if (!call) {
            line_add(line, INK_PLAIN,
                     touches(calls, cell_time(view, column))
                         ? display_glyph(view->display, GLYPH_NARROW)
                         : " ");
            continue;
        }

        const frame_id frame = tree_frame(&view->analysis->tree, call->node);
        const struct figure length = figure_time(view->analysis->profile, call->to - call->from);
        frame_box_add(
            line, view,
            &(struct frame_box){frame, end - column,
                                frame_box_ink(view, frame, chart->rows.items[row].level, boxes++),
                                "", length.text});
    }
    /* With no call to mark, the whole line would be shown as chosen. */
    line->selected = chosen && chosen->to > chart->visible.from && chosen->from < chart->visible.to;
}

void chart_draw_panel(const struct view *view, unsigned index, struct line *line)
{
    const struct chart *chart = view->state;
    const struct lane *lane = &chart->lanes.items[0];

    if (index + 1 == view->panel_height) {
        line_printf(line, INK_DIM, _("depth %2u of %u  "), view->cursor + 1, view->row_count);
        if (chart->threads.count > 1)
            line_printf(line, INK_DIM, _("thread %u of %u: "), chart->shown + 1,
                        chart->threads.count);
        if (lane->thread != NO_THREAD || lane->merged.count)
            add_thread(line, view, lane);
        if (view->overgrown)
            line_printf(line, INK_WARNING, "  %s", _("cut short: choose less time"));
        else if (chart->source.is_thinned)
            line_printf(line, INK_WARNING, "  %s", _("brief calls left out: choose less time"));
    } else if (index == 0 && view->analysis->has_states) {
        const struct timeline timeline = timeline_of(view);
        struct state_times *strip =
            threads_strip(&chart->source.threads, lane->thread, timeline.span, timeline.width);
        timeline_add_strip(line, view, &timeline, strip);
        free(strip);
    } else {
        add_merged_marks(line, view, lane);
    }
}

void chart_draw_detail(const struct view *view, struct line *line)
{
    const struct profile *profile = view->analysis->profile;
    const struct call *call = chart_chosen(view);
    const struct window range = chart_range(view);
    struct line figures = {.limit = line->limit, .ascii = line->ascii};

    if (!call)
        return;
    line_printf(&figures, INK_PLAIN,
                ((const struct chart *)view->state)->ranging ? _("range of %s from %s")
                                                             : _("%s from %s"),
                figure_time(profile, range.to - range.from).text,
                units_duration((double)selection_offset(profile, range.from)).text);
    if (call->merged)
        line_printf(&figures, INK_WARNING, "  %s", _("~ order merged away"));
    names_add_detail(line, view, tree_frame(&view->analysis->tree, call->node), &figures);
    line_free(&figures);
}

static void write_call(struct json_writer *json, const struct view *view, thread_id thread,
                       uint32_t level, const struct call *call)
{
    const struct profile *profile = view->analysis->profile;
    const int64_t tid = profile->threads.items[thread].tid;

    json_open_object(json, NULL);
    json_put_optional(json, "tid", tid, tid != NO_TASK);
    json_put_integer(json, "depth", level);
    json_put_text(json, "name",
                  profile_function_name(profile, tree_function(&view->analysis->tree, call->node)));
    json_put_integer(json, "ts", call->from);
    json_put_integer(json, "dur", call->to - call->from);
    json_put_boolean(json, "merged", call->merged);
    names_write_kind(json, view, tree_frame(&view->analysis->tree, call->node));
    json_close_object(json);
}

/* A title stands for its lane: each call, and then those that begin within it. */
void chart_write_row(const struct view *view, uint32_t row, struct json_writer *json)
{
    const struct chart *chart = view->state;
    const struct lane *lane = &chart->lanes.items[chart->rows.items[row].lane];

    if (chart->rows.items[row].level != NO_INDEX || lane->levels.count == 0)
        return;

    uint32_t *written = memory_zeroed(lane->levels.count, sizeof *written);
    for (uint32_t level = 0; level != NO_INDEX;) {
        const struct call_list *calls = &lane->levels.items[level];
        const bool caller_is_last =
            level == 0 || written[level - 1] == lane->levels.items[level - 1].count;
        if (written[level] == calls->count ||
            (!caller_is_last && calls->items[written[level]].from >=
                                    lane->levels.items[level - 1].items[written[level - 1]].from)) {
            level--;
            continue;
        }
        write_call(json, view, lane->thread, level, &calls->items[written[level]++]);
        level += level + 1 < lane->levels.count;
    }
    free(written);
}
