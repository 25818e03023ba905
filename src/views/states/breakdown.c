#include "views/states/breakdown.h"

#include "base/i18n.h"
#include "views/draw/state_bar.h"

#include <sys/param.h>

enum { BAR_WIDTH = 12, GROUP_WIDTH = 8, WIDE_SCREEN = 120, MOST_PORTIONS = 8 };

static const char *const sorts[] = {BREAKDOWN_SORTS};

enum state_group breakdown_sorted_group(const struct view *view)
{
    for (enum state_group group = 0; group < COUNT_OF(sorts); group++)
        if (view_sorts_by(view, sorts[group]))
            return group;
    return STATE_GROUP_COUNT;
}

struct figure breakdown_figure(const struct view *view, int64_t time)
{
    const struct profile *profile = view->analysis->profile;

    return profile->slices.count ? figure_time(profile, time)
                                 : figure_amount(profile, view->analysis->wall, time);
}

/* A narrow screen has room only for the figure that it is sorted by. */
static bool has_column(const struct view *view, enum state_group group)
{
    return view->display->medium != MEDIUM_SCREEN || view->display->width >= WIDE_SCREEN ||
           group == breakdown_sorted_group(view);
}

void breakdown_add_heading(struct line *line, const struct view *view)
{
    static const char *const headings[COUNT_OF(sorts)] = {
        [STATES_RUNNING] = N_("running"),
        [STATES_RUNNABLE] = N_("runnable"),
        [STATES_DISK] = N_("unint."),
        [STATES_SLEEPING] = N_("sleeping"),
    };

    if (!view->analysis->has_states)
        return;
    for (enum state_group group = 0; group < COUNT_OF(sorts); group++)
        if (has_column(view, group))
            line_add_right(line, INK_DIM, _(headings[group]), GROUP_WIDTH + 1);
    line_add(line, INK_PLAIN, "  ");
    line_add_left(line, INK_DIM, _("states"), BAR_WIDTH);
}

void breakdown_add_columns(struct line *line, const struct view *view,
                           const struct state_times *times)
{
    if (!view->analysis->has_states)
        return;
    for (enum state_group group = 0; group < COUNT_OF(sorts); group++) {
        const int64_t time = times->of[group];
        if (has_column(view, group))
            line_add_right(line, time ? INK_PLAIN : INK_DIM,
                           time ? breakdown_figure(view, time).text : "-", GROUP_WIDTH + 1);
    }
    line_add(line, INK_PLAIN, "  ");
    state_bar_add(line, view->display, times, BAR_WIDTH);
}

static bool has_reason(const struct portion *portion)
{
    return portion->blocked_function != EMPTY_STRING || portion->io_wait == IO_WAIT_YES;
}

static void add_reason(struct line *line, const struct view *view, const struct portion *portion)
{
    const char *function = profile_text(view->analysis->profile, portion->blocked_function);

    if (!function[0])
        line_add(line, INK_PLAIN, _("for I/O"));
    else if (portion->io_wait == IO_WAIT_YES)
        line_printf(line, INK_PLAIN, _("for I/O in %s"), function);
    else
        line_printf(line, INK_PLAIN, _("in %s"), function);
}

void breakdown_add_reasons(struct line *line, const struct view *view,
                           const struct breakdown *breakdown)
{
    enum { MOST_REASONS = 3 };
    unsigned count = 0;

    for (uint32_t i = 0; i < breakdown->count; i++) {
        const struct portion *portion = &breakdown->items[i];
        if (!has_reason(portion))
            continue;
        line_add(line, INK_PLAIN, count ? ", " : "  (");
        if (count++ == MOST_REASONS) {
            line_add(line, INK_PLAIN, display_glyph(view->display, GLYPH_ELLIPSIS));
            break;
        }
        line_printf(line, INK_PLAIN, "%s ", breakdown_figure(view, portion->time).text);
        add_reason(line, view, portion);
    }
    if (count > 0)
        line_add(line, INK_PLAIN, ")");
}

unsigned breakdown_panel_height(const struct view *view)
{
    const unsigned lines = MIN(view->display->height / 4 + 1, MOST_PORTIONS);

    return view->analysis->has_states && lines >= 3 ? lines + 1 : 0;
}

static int64_t time_from(const struct breakdown *breakdown, uint32_t first)
{
    int64_t sum = 0;

    for (uint32_t i = first; i < breakdown->count; i++)
        sum += MIN(breakdown->items[i].time, INT64_MAX - sum);
    return sum;
}

static void add_figures(struct line *line, const struct view *view,
                        const struct breakdown *breakdown, int64_t time)
{
    line_add_right(line, INK_PLAIN, breakdown_figure(view, time).text, FIGURE_WIDTH);
    line_add_right(line, INK_PLAIN, figure_share(time, time_from(breakdown, 0)).text,
                   FIGURE_WIDTH + 1);
    line_add(line, INK_PLAIN, "  ");
}

static void add_portion(struct line *line, const struct view *view,
                        const struct breakdown *breakdown, const struct portion *portion)
{
    add_figures(line, view, breakdown, portion->time);
    state_bar_add_cell(line, view->display, state_group_of(portion->state));
    line_printf(line, INK_PLAIN, " %s ", state_name(portion->state));
    if (has_reason(portion))
        add_reason(line, view, portion);
}

void breakdown_add_panel(struct line *line, const struct view *view,
                         const struct breakdown *breakdown, unsigned index)
{
    const char *rule = display_glyph(view->display, GLYPH_RULE);

    if (index == 0) {
        line_repeat(line, INK_DIM, rule, 2);
        line_add(line, INK_PLAIN, "  ");
        state_bar_add_legend(line, view->display);
        line_repeat(line, INK_DIM, rule, line_room(line));
    } else if (index + 1 == view->panel_height && breakdown->count > index) {
        const unsigned long more = breakdown->count - (index - 1);
        add_figures(line, view, breakdown, time_from(breakdown, index - 1));
        line_printf(line, INK_DIM, ngettext("%s %lu more", "%s %lu more", more),
                    display_glyph(view->display, GLYPH_ELLIPSIS), more);
    } else if (index <= breakdown->count) {
        add_portion(line, view, breakdown, &breakdown->items[index - 1]);
    }
}

bool breakdown_has_row(const struct breakdown *breakdown, const struct portion *portion)
{
    return portion->state != STATE_UNKNOWN || breakdown->count == 1;
}

void breakdown_write(struct json_writer *json, const struct view *view,
                     const struct portion *portion)
{
    const struct profile *profile = view->analysis->profile;
    const char *function = profile_text(profile, portion->blocked_function);

    json_put_text(json, "state", state_code(portion->state));
    json_put_optional(json, "io_wait", portion->io_wait == IO_WAIT_YES,
                      portion->io_wait != IO_WAIT_UNKNOWN);
    json_put_name(json, "blocked_function", function);
    json_put_decimal(json, "dur", portion->time,
                     profile->slices.count ? 0
                                           : profile->metrics.items[view->analysis->wall].scale);
}
