#include "views/states/timeline.h"

#include "base/i18n.h"
#include "views/draw/state_bar.h"
#include "views/figures.h"

#include <math.h>
#include <sys/param.h>

/* The parts of a cell from which running shows at all, and another state faintly or in full. */
#define NOTICEABLE 0.03
#define FAINT 0.25
#define SOLID 0.5

void timeline_place(struct timeline *timeline, const struct view *view, size_t start)
{
    timeline->span = selection_span(&view->analysis->selection, view->analysis->profile);
    timeline->start = start;
    timeline->width = view->display->width - start;
    timeline->pointing &=
        timeline->pointer >= timeline->span.from && timeline->pointer < timeline->span.to;
    timeline->ranging &= timeline->pointing;
}

static size_t column_of(const struct timeline *timeline, int64_t time)
{
    const struct window span = timeline->span;

    return MIN(timeline->width - 1,
               (size_t)units_scale(MAX(0, time - span.from), (int64_t)timeline->width,
                                   span.to - span.from));
}

static int64_t time_of(const struct timeline *timeline, size_t column)
{
    return threads_column_time(timeline->span, column, timeline->width);
}

static struct figure offset_of(const struct view *view, const struct timeline *timeline,
                               size_t column)
{
    return units_duration(
        (double)selection_offset(view->analysis->profile, time_of(timeline, column)));
}

/* The columns under the pointer or in the range, as [*begin, result); none without a pointer. */
static size_t chosen_columns(const struct timeline *timeline, size_t *begin)
{
    const int64_t other = timeline->ranging ? timeline->anchor : timeline->pointer;

    *begin = timeline->pointing ? column_of(timeline, MIN(timeline->pointer, other)) : 0;
    return timeline->pointing ? column_of(timeline, MAX(timeline->pointer, other)) + 1 : 0;
}

static void point_at(struct timeline *timeline, size_t column)
{
    column = MIN(column, timeline->width - 1);
    timeline->pointer = threads_column_time(timeline->span, 2 * column + 1, 2 * timeline->width);
    timeline->pointing = true;
}

void timeline_click(struct timeline *timeline, int column)
{
    if (column >= (int)timeline->start && timeline_is_timed(timeline))
        point_at(timeline, (size_t)column - timeline->start);
}

/* A sample without a length may lie at the very end of the profile. */
void timeline_narrow(const struct view *view, struct window range, struct query *query)
{
    const struct profile *profile = view->analysis->profile;
    const int64_t to = selection_offset(profile, range.to);

    query->scope.from = MIN(selection_offset(profile, range.from), OPEN_END - 1);
    query->scope.to = MAX(query->scope.from + 1, to + (range.to >= profile->end && to < OPEN_END));
}

void timeline_choose_metric(const struct view *view, int64_t total,
                            const int64_t states[STATE_COUNT], struct query *query)
{
    const struct profile *profile = view->analysis->profile;
    int64_t wall = 0;

    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        wall += states[state];
    if (total < wall / 10 && view->analysis->metric == profile_find_metric(profile, METRIC_CPU))
        query_set_metric(query,
                         profile_text(profile, profile->metrics.items[view->analysis->wall].name));
}

/* One step takes back the pointer, or else the threads, the processes or the time. */
static enum effect widen(struct timeline *timeline, struct scope *scope, bool wholly)
{
    const bool had_threads = scope->threads != NULL, had_processes = scope->processes != NULL;

    if (timeline->pointing && !wholly) {
        timeline->pointing = timeline->ranging = false;
        return EFFECT_DONE;
    }
    if (!scope_limits_time(scope) && !had_threads && !had_processes)
        return EFFECT_NONE;
    scope_set_threads(scope, NULL);
    if (wholly || !had_threads)
        scope_set_processes(scope, NULL);
    if (wholly || (!had_threads && !had_processes)) {
        scope->from = 0;
        scope->to = OPEN_END;
    }
    return EFFECT_QUERY;
}

enum effect timeline_act(struct timeline *timeline, const struct view *view, enum action action,
                         struct query *query)
{
    if (action == ACTION_ZOOM_IN && timeline->ranging) {
        size_t begin;
        const size_t end = chosen_columns(timeline, &begin);
        timeline_narrow(view, (struct window){time_of(timeline, begin), time_of(timeline, end)},
                        query);
        timeline->pointing = timeline->ranging = false;
        return EFFECT_QUERY;
    }
    if (action == ACTION_ZOOM_OUT || action == ACTION_ZOOM_RESET)
        return widen(timeline, &query->scope, action == ACTION_ZOOM_RESET);
    if (!timeline_is_timed(timeline) ||
        (action != ACTION_LEFT && action != ACTION_RIGHT && action != ACTION_TOGGLE))
        return EFFECT_NONE;

    const size_t column = column_of(timeline, timeline->pointer);
    if (!timeline->pointing)
        point_at(timeline, action == ACTION_LEFT ? SIZE_MAX : 0);
    else if (action != ACTION_TOGGLE)
        point_at(timeline, action == ACTION_LEFT ? column - MIN(column, 1) : column + 1);
    if (action == ACTION_TOGGLE) {
        timeline->ranging = !timeline->ranging;
        timeline->anchor = timeline->pointer;
    }
    return EFFECT_DONE;
}

void timeline_add_ruler(struct line *line, const struct view *view, const struct timeline *timeline)
{
    const char *rule = display_glyph(view->display, GLYPH_RULE);
    const size_t line_end = timeline->start + timeline->width;
    size_t begin;
    const size_t end = chosen_columns(timeline, &begin);

    line_pad(line, timeline->start);
    if (end) {
        line_repeat(line, INK_DIM, rule, begin);
        line_repeat(line, INK_MATCH, display_glyph(view->display, GLYPH_POINTER), end - begin);
        line_repeat(line, INK_DIM, rule, timeline->width - end);
    } else if (timeline_is_timed(timeline)) {
        const struct figure last = offset_of(view, timeline, timeline->width);
        line_printf(line, INK_DIM, "%s ", offset_of(view, timeline, 0).text);
        line_repeat(line, INK_DIM, rule,
                    line_end - MIN(line_end, line->width + strlen(last.text) + 1));
        line_printf(line, INK_DIM, " %s", last.text);
    }
}

static void add_level(struct line *line, const struct view *view, enum ink ink, double part)
{
    line_add(line, ink,
             display_level_cell(view->display, (unsigned)fmax(1, fmin(8, round(part * 8)))));
}

/*
 * Running is as high as its part of the cell. A symbol for waiting has no height, so it is drawn
 * only where that is most of the cell, or faintly where it is much of it.
 */
static void add_cell(struct line *line, const struct view *view, const struct state_times *times,
                     double length)
{
    const double full = fmax(length, (double)state_times_sum(times));
    const double running = (double)times->of[STATES_RUNNING] / length;
    enum state_group largest = STATES_RUNNING;

    for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++)
        if (group != STATES_SLEEPING && times->of[group] > times->of[largest])
            largest = group;

    const double part =
        (double)times->of[largest] /
        (times->of[STATES_SLEEPING] ? full : (double)MAX(1, state_times_sum(times)));
    if (state_times_sum(times) == 0)
        line_add(line, INK_PLAIN, " ");
    else if (largest == STATES_UNKNOWN)
        add_level(line, view, INK_BAR, (double)times->of[largest] / length);
    else if (largest != STATES_RUNNING && part >= FAINT)
        state_bar_add_shade(line, view->display, largest, part < SOLID);
    else if (running >= NOTICEABLE || (!times->of[STATES_SLEEPING] && running > 0))
        add_level(line, view, INK_RUNNING, running);
    else
        state_bar_add_cell(line, view->display, STATES_SLEEPING);
}

/* Time fills a cell when it lasts all of it; any other weight is drawn against its peak. */
static double full_cell(const struct view *view, const struct timeline *timeline,
                        const struct state_times *strip)
{
    const struct profile *profile = view->analysis->profile;
    const struct span unit =
        profile_span(profile, profile->metrics.items[view->analysis->wall].unit);
    double peak = 1;

    if (span_is(unit, UNIT_NANOSECONDS) || span_is(unit, UNIT_TICKS))
        return (double)(timeline->span.to - timeline->span.from) / (double)timeline->width;
    for (size_t column = 0; column < timeline->width; column++)
        peak = fmax(peak, (double)state_times_sum(&strip[column]));
    return peak;
}

void timeline_add_strip(struct line *line, const struct view *view, const struct timeline *timeline,
                        const struct state_times *strip)
{
    const double full = full_cell(view, timeline, strip);

    for (size_t column = 0; column < timeline->width; column++)
        add_cell(line, view, &strip[column], full);
}

void timeline_add_memory(struct line *line, const struct view *view,
                         const struct processes *processes, uint32_t row, size_t width)
{
    const struct window span = selection_span(&view->analysis->selection, view->analysis->profile);
    int64_t *strip =
        span.to > span.from ? processes_memory_strip(processes, row, span, width) : NULL;
    int64_t peak = 1;

    for (size_t column = 0; strip && column < width; column++)
        peak = MAX(peak, strip[column]);
    for (size_t column = 0; column < width; column++) {
        if (strip && strip[column] > 0)
            add_level(line, view, INK_MEMORY, (double)strip[column] / (double)peak);
        else
            line_add(line, INK_PLAIN, " ");
    }
    free(strip);
}

void timeline_add_memory_line(struct line *line, const struct view *view,
                              const struct timeline *timeline, const struct processes *processes,
                              uint32_t row)
{
    const struct process_summary *summary = &processes->rows.items[row];
    const int64_t pid = view->analysis->profile->processes.items[summary->process].pid;
    const size_t label_end = timeline->start - FIGURE_WIDTH - 2;

    line_add_right(line, INK_DIM,
                   pid == NO_TASK || summary->processes > 1 ? "" : units_exact(pid, 0).text,
                   ID_WIDTH);
    line_add(line, INK_PLAIN, " ");
    line_add_left(line, INK_DIM, _("resident memory"), label_end - MIN(label_end, line->width));
    line_add_right(line, INK_PLAIN,
                   summary->resident == NO_READING ? "-"
                                                   : units_bytes((double)summary->resident).text,
                   FIGURE_WIDTH + 1);
    line_pad(line, timeline->start);
    timeline_add_memory(line, view, processes, row, timeline->width);
}

void timeline_add_detail(struct line *line, const struct view *view,
                         const struct timeline *timeline, const struct state_times *strip,
                         const int64_t states[STATE_COUNT], int64_t throttled)
{
    const struct analysis *analysis = view->analysis;
    struct state_times times = {0};
    size_t begin;
    const size_t end = chosen_columns(timeline, &begin);

    if (end)
        line_printf(line, INK_PLAIN, "%s-%s  ", offset_of(view, timeline, begin).text,
                    offset_of(view, timeline, end).text);
    for (size_t column = begin; column < end; column++)
        for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++)
            times.of[group] += strip[column].of[group];
    for (enum thread_state state = 0; !end && state < STATE_COUNT; state++)
        times.of[state_group_of(state)] += states[state];
    if (throttled && !end) {
        line_printf(line, INK_WARNING, _("%s throttled"),
                    figure_share(throttled, state_times_sum(&times)).text);
        line_add(line, INK_PLAIN, "  ");
    }
    if (analysis->has_states)
        state_bar_add_shares(line, view->display, &times);
    else
        line_add(line, INK_PLAIN,
                 figure_amount(analysis->profile, analysis->metric, state_times_sum(&times)).text);
}

void timeline_write_states(struct json_writer *json, const int64_t states[STATE_COUNT],
                           int64_t throttled)
{
    json_open_object(json, "states");
    for (enum thread_state state = STATE_RUNNING; state < STATE_COUNT; state++)
        if (states[state])
            json_put_integer(json, state_code(state), states[state]);
    json_close_object(json);
    if (throttled)
        json_put_integer(json, "throttled", throttled);
}
