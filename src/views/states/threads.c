/* Each thread with a strip of its states over time, on which a range can be chosen. */
#include "analysis/threads.h"

#include "analysis/matching.h"
#include "base/i18n.h"
#include "views/draw/state_bar.h"
#include "views/figures.h"
#include "views/names.h"
#include "views/order.h"

#include <math.h>
#include <sys/param.h>

enum { TID_WIDTH = 7, NAME_WIDTH = 15, WIDE_NAME_WIDTH = 24 };

/* What of a cell a busy state needs to show over sleep. */
#define NOTICEABLE 0.03

struct timeline_view {
    struct threads threads;
    struct ranking rows; /* `item` is the thread */
    struct window span;
    struct state_times **strips; /* by row, made when first drawn */
    uint32_t strip_count;

    /* Kept across builds: times, so that they stay put while a live span grows. */
    bool pointing, ranging;
    int64_t pointer, anchor;
};

static const char *lacks(const struct analysis *analysis)
{
    if (analysis->profile->threads.count == 1 && analysis->profile->start == NO_TIME)
        return _("This profile has neither threads nor times. A sampled process, a recording, perf "
                 "script and traces have them.");
    return NULL;
}

static thread_id thread_at(const struct view *view, uint32_t row)
{
    return ((const struct timeline_view *)view->state)->rows.items[row].item;
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return thread_at(view, row);
}

static bool is_timed(const struct view *view)
{
    const struct timeline_view *timeline = view->state;

    return timeline->span.to > timeline->span.from;
}

static void build(struct view *view)
{
    struct timeline_view *timeline = view->state;
    const struct profile *profile = view->analysis->profile;

    threads_init(&timeline->threads, view->analysis);
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        const struct thread_summary *summary = &timeline->threads.summaries[id];
        const double first = view_sorts_by(view, "tid")    ? -(double)thread->tid
                             : view_sorts_by(view, "name") ? 0
                                                           : (double)summary->total;
        if (summary->first != NO_INDEX)
            ARRAY_PUSH(&timeline->rows,
                       (struct ranked){first, 0,
                                       profile->frames.items[thread->shared_frame].function, id});
    }
    order_sort(view, &timeline->rows);
    view->row_count = timeline->strip_count = view_limit(view, timeline->rows.count);
    view->panel_height = view->analysis->has_states && view->row_count;
    timeline->strips = memory_zeroed(view->row_count, sizeof *timeline->strips);
    timeline->span = selection_span(&view->analysis->selection, profile);
    timeline->pointing &=
        timeline->pointer >= timeline->span.from && timeline->pointer < timeline->span.to;
    timeline->ranging &= timeline->pointing;
}

static void release(struct view *view)
{
    struct timeline_view *timeline = view->state;

    while (timeline->strip_count)
        free(timeline->strips[--timeline->strip_count]);
    free(timeline->strips);
    timeline->strips = NULL;
    threads_free(&timeline->threads);
    ARRAY_FREE(&timeline->rows);
}

static size_t name_width(const struct view *view)
{
    return view->display->width < 60    ? NAME_WIDTH / 2
           : view->display->width < 120 ? NAME_WIDTH
                                        : WIDE_NAME_WIDTH;
}

static size_t strip_start(const struct view *view)
{
    return TID_WIDTH + name_width(view) + FIGURE_WIDTH + 3;
}

static size_t strip_width(const struct view *view)
{
    return view->display->width - strip_start(view);
}

static size_t column_of(const struct view *view, int64_t time)
{
    const struct window span = ((const struct timeline_view *)view->state)->span;

    return MIN(strip_width(view) - 1,
               (size_t)units_scale(MAX(0, time - span.from), (int64_t)strip_width(view),
                                   span.to - span.from));
}

/* The columns under the pointer or in the range, as [*begin, result); none without a pointer. */
static size_t chosen_columns(const struct view *view, size_t *begin)
{
    const struct timeline_view *timeline = view->state;
    const int64_t other = timeline->ranging ? timeline->anchor : timeline->pointer;

    *begin = timeline->pointing ? column_of(view, MIN(timeline->pointer, other)) : 0;
    return timeline->pointing ? column_of(view, MAX(timeline->pointer, other)) + 1 : 0;
}

/* In nanoseconds from the start. */
static int64_t offset_of_column(const struct view *view, size_t column)
{
    const struct timeline_view *timeline = view->state;

    return selection_offset(view->analysis->profile,
                            threads_column_time(timeline->span, column, strip_width(view)));
}

static void point_at(struct view *view, size_t column)
{
    struct timeline_view *timeline = view->state;

    column = MIN(column, strip_width(view) - 1);
    timeline->pointer = threads_column_time(timeline->span, 2 * column + 1, 2 * strip_width(view));
    timeline->pointing = true;
}

static void moved(struct view *view, int column)
{
    if (column >= (int)strip_start(view) && is_timed(view))
        point_at(view, (size_t)column - strip_start(view));
}

static enum effect narrow_time(struct view *view, struct query *query)
{
    struct timeline_view *timeline = view->state;
    size_t begin;
    const size_t end = chosen_columns(view, &begin);

    query->scope.from = offset_of_column(view, begin);
    query->scope.to =
        MAX(query->scope.from + 1, offset_of_column(view, end) + (end == strip_width(view)));
    timeline->pointing = timeline->ranging = false;
    return EFFECT_QUERY;
}

/* Of a thread that mostly waited, the question is what for. */
static enum effect narrow_to_thread(struct view *view, struct query *query)
{
    const struct timeline_view *timeline = view->state;
    const struct profile *profile = view->analysis->profile;
    const struct thread_summary *summary =
        &timeline->threads.summaries[thread_at(view, view->cursor)];
    int64_t wall = 0;
    struct error unused;

    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        wall += summary->states[state];
    if (summary->total < wall / 10)
        query_set_metric(query,
                         profile_text(profile, profile->metrics.items[view->analysis->wall].name));
    scope_set_threads(&query->scope,
                      matching_only_thread(profile, thread_at(view, view->cursor), &unused));
    return EFFECT_TO_TREE;
}

static enum effect widen(struct view *view, struct query *query, bool wholly)
{
    struct timeline_view *timeline = view->state;
    const bool timed = scope_limits_time(&query->scope);

    if (timeline->pointing && !wholly) {
        timeline->pointing = timeline->ranging = false;
        return EFFECT_DONE;
    }
    if (!timed && !query->scope.threads)
        return EFFECT_NONE;
    if (query->scope.threads && !wholly) {
        scope_set_threads(&query->scope, NULL);
        return EFFECT_QUERY;
    }
    scope_set_threads(&query->scope, NULL);
    query->scope.from = 0;
    query->scope.to = OPEN_END;
    return EFFECT_QUERY;
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    struct timeline_view *timeline = view->state;

    if (action == ACTION_ZOOM_IN)
        return timeline->ranging ? narrow_time(view, query) : narrow_to_thread(view, query);
    if (action == ACTION_ZOOM_OUT || action == ACTION_ZOOM_RESET)
        return widen(view, query, action == ACTION_ZOOM_RESET);
    if (!is_timed(view) ||
        (action != ACTION_LEFT && action != ACTION_RIGHT && action != ACTION_TOGGLE))
        return EFFECT_NONE;

    const size_t column = column_of(view, timeline->pointer);
    if (!timeline->pointing)
        point_at(view, action == ACTION_LEFT ? SIZE_MAX : 0);
    else if (action != ACTION_TOGGLE)
        point_at(view, action == ACTION_LEFT ? column - MIN(column, 1) : column + 1);
    if (action == ACTION_TOGGLE) {
        timeline->ranging = !timeline->ranging;
        timeline->anchor = timeline->pointer;
    }
    return EFFECT_DONE;
}

static const struct state_times *strip_of(const struct view *view, uint32_t row)
{
    const struct timeline_view *timeline = view->state;

    if (!timeline->strips[row])
        timeline->strips[row] = threads_strip(&timeline->threads, thread_at(view, row),
                                              timeline->span, strip_width(view));
    return timeline->strips[row];
}

/* The largest of the states other than sleep; running is as high as its part of the cell. */
static void add_cell(struct line *line, const struct view *view, const struct state_times *times,
                     double full)
{
    enum state_group shown = STATES_RUNNING;

    for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++)
        if (group != STATES_SLEEPING && times->of[group] > times->of[shown])
            shown = group;

    const double part = (double)times->of[shown] / full;
    if (times->of[STATES_SLEEPING] && part < NOTICEABLE)
        state_bar_add_cell(line, view->display, STATES_SLEEPING);
    else if (times->of[shown] == 0)
        line_add(line, INK_PLAIN, " ");
    else if (shown == STATES_RUNNING || shown == STATES_UNKNOWN)
        line_add(line, shown == STATES_RUNNING ? INK_RUNNING : INK_BAR,
                 display_level_cell(view->display, (unsigned)fmax(1, fmin(8, round(part * 8)))));
    else
        state_bar_add_cell(line, view->display, shown);
}

/* Time fills a cell when it lasts all of it; any other weight is drawn against its peak. */
static double full_cell(const struct view *view, const struct state_times *strip)
{
    const struct timeline_view *timeline = view->state;
    const struct profile *profile = view->analysis->profile;
    const struct span unit =
        profile_span(profile, profile->metrics.items[view->analysis->wall].unit);
    double peak = 1;

    if (span_is(unit, UNIT_NANOSECONDS) || span_is(unit, UNIT_TICKS))
        return (double)(timeline->span.to - timeline->span.from) / (double)strip_width(view);
    for (size_t column = 0; column < strip_width(view); column++)
        peak = fmax(peak, (double)state_times_sum(&strip[column]));
    return peak;
}

static void add_strip(struct line *line, const struct view *view, uint32_t row)
{
    const struct state_times *strip = strip_of(view, row);
    const double full = full_cell(view, strip);

    for (size_t column = 0; column < strip_width(view); column++)
        add_cell(line, view, &strip[column], full);
    if (view->display->medium != MEDIUM_SCREEN) { /* a report draws each row once */
        struct timeline_view *timeline = view->state;
        free(timeline->strips[row]);
        timeline->strips[row] = NULL;
    }
}

static void draw_row(const struct view *view, uint32_t row, struct line *line)
{
    const struct timeline_view *timeline = view->state;
    const struct analysis *analysis = view->analysis;
    const thread_id id = thread_at(view, row);
    const int64_t tid = analysis->profile->threads.items[id].tid,
                  total = timeline->threads.summaries[id].total;

    line->marking = true;
    line_add_right(line, INK_PLAIN, tid == NO_TASK ? "" : units_exact(tid, 0).text, TID_WIDTH);
    line_add(line, INK_PLAIN, " ");

    const size_t name_end = MAX(line->width, TID_WIDTH + 1 + name_width(view));
    if (view->display->medium == MEDIUM_SCREEN)
        line_add_left(line, INK_PLAIN, names_of_thread(analysis->profile, id),
                      name_end - line->width);
    else
        line_add(line, INK_PLAIN, names_of_thread(analysis->profile, id));
    line_pad(line, name_end);
    line_add_right(line, INK_PLAIN, figure_weight(view, SIDE_NOW, total).text, FIGURE_WIDTH + 1);
    line->marking = false;
    line_add(line, INK_PLAIN, " ");
    if (is_timed(view))
        add_strip(line, view, row);
    else
        figures_add_bar(line, view->display, total, analysis->total, strip_width(view));
}

/* The ends of the span; while a range is being chosen, a ruler with that range. */
static void draw_heading(const struct view *view, struct line *line)
{
    size_t begin;
    const size_t end = chosen_columns(view, &begin);

    line_add_right(line, INK_DIM, _("tid"), TID_WIDTH);
    line_add(line, INK_PLAIN, " ");
    line_add_left(line, INK_DIM, _("thread"), name_width(view));
    line_add_right(line, INK_DIM, _("total"), FIGURE_WIDTH + 1);
    line_pad(line, strip_start(view));
    if (end) {
        line_repeat(line, INK_DIM, display_glyph(view->display, GLYPH_RULE), begin);
        line_repeat(line, INK_MATCH, view->display->ascii ? "v" : "▼", end - begin);
        line_repeat(line, INK_DIM, display_glyph(view->display, GLYPH_RULE),
                    strip_width(view) - end);
    } else if (is_timed(view)) {
        const struct figure last =
            units_duration((double)offset_of_column(view, strip_width(view)));
        line_printf(line, INK_DIM, "%s ", units_duration((double)offset_of_column(view, 0)).text);
        line_repeat(line, INK_DIM, display_glyph(view->display, GLYPH_RULE),
                    view->display->width -
                        MIN(view->display->width, line->width + strlen(last.text) + 1));
        line_printf(line, INK_DIM, " %s", last.text);
    }
}

static void draw_panel(const struct view *view, unsigned index, struct line *line)
{
    (void)index;
    state_bar_add_legend(line, view->display);
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct timeline_view *timeline = view->state;
    const struct analysis *analysis = view->analysis;
    const thread_id id = thread_at(view, view->cursor);
    const struct thread_summary *summary = &timeline->threads.summaries[id];
    struct state_times times = {0};
    size_t begin;
    const size_t end = chosen_columns(view, &begin);

    line_printf(line, INK_BOLD, "%s  ", names_of_thread(analysis->profile, id));
    if (end)
        line_printf(line, INK_PLAIN, "%s-%s  ",
                    units_duration((double)offset_of_column(view, begin)).text,
                    units_duration((double)offset_of_column(view, end)).text);
    for (size_t column = begin; column < end; column++)
        for (enum state_group group = 0; group < STATE_GROUP_COUNT; group++)
            times.of[group] += strip_of(view, view->cursor)[column].of[group];
    for (enum thread_state state = 0; !end && state < STATE_COUNT; state++)
        times.of[state_group_of(state)] += summary->states[state];
    if (analysis->has_states)
        state_bar_add_shares(line, view->display, &times);
    else
        line_add(line, INK_PLAIN,
                 figure_amount(analysis->profile, analysis->metric, state_times_sum(&times)).text);
}

static void write_row(const struct view *view, uint32_t row, struct json_writer *json)
{
    const struct timeline_view *timeline = view->state;
    const struct profile *profile = view->analysis->profile;
    const struct thread *thread = &profile->threads.items[thread_at(view, row)];
    const struct thread_summary *summary = &timeline->threads.summaries[thread_at(view, row)];

    json_open_object(json, NULL);
    json_put_optional(json, "tid", thread->tid, thread->tid != NO_TASK);
    json_put_name(json, "name", profile_text(profile, thread->name));
    json_put_optional(json, "pid", thread->pid, thread->pid != NO_TASK);
    json_put_name(json, "process_name", profile_text(profile, thread->process_name));
    json_put_decimal(json, "total", summary->total, analysis_metric(view->analysis)->scale);
    json_open_object(json, "states");
    for (enum thread_state state = STATE_RUNNING; state < STATE_COUNT; state++)
        if (summary->states[state])
            json_put_integer(json, state_code(state), summary->states[state]);
    json_close_object(json);
    json_close_object(json);
}

const struct view_type threads_view = {
    .name = "threads",
    .description = N_("each thread's states over time; picks a range of time"),
    .hints = N_("h/l time  Space range  Enter narrow  Esc widen"),
    .sorts = (const char *const[]){"total", "name", "tid", NULL},
    .state_size = sizeof(struct timeline_view),
    .lacks = lacks,
    .build = build,
    .release = release,
    .draw_heading = draw_heading,
    .draw_row = draw_row,
    .draw_panel = draw_panel,
    .draw_detail = draw_detail,
    .write_row = write_row,
    .row_key = row_key,
    .moved = moved,
    .act = act,
};
