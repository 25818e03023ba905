#include "views/chart/chart.h"

#include "base/i18n.h"
#include "views/states/timeline.h"

#include <sys/param.h>

enum { CALLERS_IN_SIGHT = 2, GRAINS_IN_SPAN = 16384 };

static const char *lacks(const struct analysis *analysis)
{
    if (analysis->profile->end > analysis->profile->start)
        return NULL;
    return _("This profile has no times. A sampled process, a recording, perf, V8's profiles and "
             "traces have them.");
}

static int64_t length_of(struct window window)
{
    return window.to - window.from;
}

static const struct call *nearest(const struct call_list *calls, int64_t time)
{
    const uint32_t next = call_list_find(calls, time);

    if (calls->count == 0)
        return NULL;
    if (next == calls->count ||
        (next > 0 && time - calls->items[next - 1].to < calls->items[next].from - time))
        return &calls->items[next - 1];
    return &calls->items[next];
}

const struct call *chart_chosen(const struct view *view)
{
    const struct chart *chart = view->state;

    if (view->display->medium != MEDIUM_SCREEN || view->cursor >= chart->rows.count)
        return NULL;
    return nearest(chart_calls(chart, view->cursor), chart->time);
}

struct window chart_range(const struct view *view)
{
    const struct chart *chart = view->state;
    const struct call *call = chart_chosen(view);
    const struct window own = call ? (struct window){call->from, call->to} : chart->visible;

    return chart->ranging
               ? (struct window){MIN(own.from, chart->anchor.from), MAX(own.to, chart->anchor.to)}
               : own;
}

/* Shows so much time from `from` on, as far as the chosen time allows. */
static void look_at(struct chart *chart, int64_t from, int64_t length)
{
    const struct window span = chart->source.span;

    length = MAX(1, MIN(length, length_of(span)));
    from = MAX(span.from, MIN(from, span.to - length));
    chart->visible = (struct window){from, from + length};
    chart->magnified = length < length_of(span);
}

/* Puts the cursor's time inside its call and in sight, and notes the call's stack. */
static void follow(struct view *view)
{
    struct chart *chart = view->state;
    const struct call *call = chart_chosen(view);

    position_choose(&view->position, NO_INDEX);
    if (!call)
        return;
    chart->time = MAX(call->from, MIN(chart->time, call->to - 1));
    if (call->to <= chart->visible.from || call->from >= chart->visible.to)
        look_at(chart, chart->time - length_of(chart->visible) / 2, length_of(chart->visible));
    chart->time = MAX(chart->visible.from, MIN(chart->time, chart->visible.to - 1));
    trie_path(view->analysis->tree.shape, call->node, &view->position.path);
    view->position.rooted = true;
}

static void go_to(struct view *view, const struct call *call)
{
    ((struct chart *)view->state)->time = call->from + (call->to - call->from) / 2;
    follow(view);
}

static void drop_lanes(struct chart *chart)
{
    for (uint32_t i = 0; i < chart->lanes.count; i++)
        lane_free(&chart->lanes.items[i]);
    chart->lanes.count = chart->rows.count = chart->source.calls = 0;
    chart->source.is_thinned = false;
}

/* A report shows nothing finer than its cells. The screen can magnify, and JSON has every call. */
static void choose_grain(const struct view *view, struct lanes *lanes)
{
    if (view->display->medium == MEDIUM_SCREEN) {
        lanes->grain = length_of(lanes->span) / GRAINS_IN_SPAN;
    } else if (view->display->medium != MEDIUM_JSON) {
        lanes->grain = length_of(lanes->span) / (int64_t)view->display->width;
        lanes->is_thinned = true;
    }
}

static void add_lane(struct view *view, thread_id thread)
{
    struct chart *chart = view->state;
    const uint32_t lane = chart->lanes.count;

    ARRAY_EXTEND(&chart->lanes, (size_t)lane + 1);
    view->overgrown = !lane_init(&chart->lanes.items[lane], &chart->source, thread);
    if (view->display->medium != MEDIUM_SCREEN)
        ARRAY_PUSH(&chart->rows, (struct chart_row){lane, NO_INDEX});
    for (uint32_t level = 0; level < chart->lanes.items[lane].levels.count; level++)
        ARRAY_PUSH(&chart->rows, (struct chart_row){lane, level});
    view->row_count = chart->rows.count;
}

/* Whether one function has nearly all the time of the outermost level on this one too. */
static bool is_trunk(const struct chart *chart, uint32_t level)
{
    const struct call_list *outermost = chart_calls(chart, 0), *calls = chart_calls(chart, level);
    const struct call *middle = nearest(calls, chart->time);
    int64_t all = 0, own = 0;

    for (uint32_t i = 0; i < outermost->count; i++)
        all += outermost->items[i].to - outermost->items[i].from;
    for (uint32_t i = 0; i < calls->count; i++)
        own += calls->items[i].node == middle->node ? calls->items[i].to - calls->items[i].from : 0;
    return own >= all - all / 10;
}

/* Where not all levels fit, the first ones in sight are those at which something happens. */
static void start_at_branching(struct view *view)
{
    struct chart *chart = view->state;

    chart->time = chart->visible.from + length_of(chart->visible) / 2;
    view->cursor = 0;
    while (view->row_count > view_list_height(view) && view->cursor + 1 < view->row_count &&
           is_trunk(chart, view->cursor + 1))
        view->cursor++;
    view->top = view->cursor - MIN(view->cursor, CALLERS_IN_SIGHT);
}

static void show_thread(struct view *view, uint32_t place, bool afresh)
{
    struct chart *chart = view->state;

    drop_lanes(chart);
    chart->shown = place;
    chart->thread = chart->threads.items[place].item;
    add_lane(view, chart->thread);
    view->panel_height = 1U + view->analysis->has_states + (chart->lanes.items[0].merged.count > 0);
    if (view->row_count == 0)
        return;
    if (afresh)
        start_at_branching(view);
    view->cursor = MIN(view->cursor, view->row_count - 1);
    follow(view);
}

static void build(struct view *view)
{
    struct chart *chart = view->state;
    const struct profile *profile = view->analysis->profile;
    uint32_t place = 0;

    lanes_init(&chart->source, view->analysis);
    for (thread_id id = 0; length_of(chart->source.span) > 0 && id < profile->threads.count; id++)
        if (lanes_have_calls(&chart->source, id))
            ARRAY_PUSH(&chart->threads,
                       (struct ranked){
                           (double)chart->source.threads.summaries[id].total, 0,
                           profile->frames.items[profile->threads.items[id].shared_frame].function,
                           id});
    if (chart->threads.count == 0)
        return;
    order_sort(view, &chart->threads);
    choose_grain(view, &chart->source);
    look_at(chart, chart->visible.from, chart->magnified ? length_of(chart->visible) : INT64_MAX);
    if (view->display->medium != MEDIUM_SCREEN) {
        for (; place < view_limit(view, chart->threads.count) && !view->overgrown; place++)
            add_lane(view, chart->threads.items[place].item);
        return;
    }
    while (view->moved && place < chart->threads.count &&
           chart->threads.items[place].item != chart->thread)
        place++;
    const bool is_gone = place == chart->threads.count;
    show_thread(view, is_gone ? 0 : place, !view->moved || is_gone);
}

static void release(struct view *view)
{
    struct chart *chart = view->state;

    drop_lanes(chart);
    lanes_free(&chart->source);
    ARRAY_FREE(&chart->threads);
    ARRAY_FREE(&chart->lanes);
    ARRAY_FREE(&chart->rows);
}

/* To the function's longest call in this thread, unless the cursor is on one already. */
static void seek(struct view *view)
{
    const struct chart *chart = view->state;
    const function_id function = position_function(&view->position);
    const struct call *best = chart_chosen(view);

    if (!best || tree_function(&view->analysis->tree, best->node) == function) {
        follow(view);
        return;
    }
    best = NULL;
    for (uint32_t row = 0; row < view->row_count; row++) {
        const struct call_list *calls = chart_calls(chart, row);
        for (uint32_t i = 0; i < calls->count; i++) {
            const struct call *call = &calls->items[i];
            if (tree_function(&view->analysis->tree, call->node) == function &&
                (!best || call->to - call->from > best->to - best->from)) {
                best = call;
                view->cursor = row;
            }
        }
    }
    if (best)
        go_to(view, best);
    else
        follow(view);
}

static void moved(struct view *view, int column)
{
    struct chart *chart = view->state;

    if (column >= 0)
        chart->time =
            threads_column_time(chart->visible, 2 * (size_t)column + 1, 2 * view->display->width);
    follow(view);
}

/* To the next call on this level; calls too short to be drawn are passed over a cell at a time. */
static enum effect step(struct view *view, const struct call *call, bool leftwards)
{
    struct chart *chart = view->state;
    const struct call_list *calls = chart_calls(chart, view->cursor);
    const int64_t cell = length_of(chart->visible) / (int64_t)view->display->width;
    const struct call *end = leftwards ? calls->items : &ARRAY_LAST(calls), *next = call;

    while (next != end &&
           (next == call || (leftwards ? call->from - next->from : next->to - call->to) < cell))
        next += leftwards ? -1 : 1;
    go_to(view, next);
    return EFFECT_DONE;
}

/* The next or previous match in the order of time, and of depth at one time. */
static enum effect go_to_match(struct view *view, const struct call *from, enum action action)
{
    const struct chart *chart = view->state;
    const int sign = action == ACTION_PREVIOUS_MATCH ? -1 : 1;
    const struct call *best[2] = {NULL, NULL}; /* after the cursor, and after wrapping round */
    uint32_t rows[2] = {0, 0};

    for (uint32_t row = 0; row < view->row_count; row++) {
        const struct call_list *calls = chart_calls(chart, row);
        for (uint32_t i = 0; i < calls->count; i++) {
            const struct call *call = &calls->items[i];
            if (!analysis_matches(view->analysis, tree_function(&view->analysis->tree, call->node)))
                continue;
            const int order = call->from != from->from ? COMPARE(call->from, from->from)
                                                       : COMPARE(row, view->cursor);
            const bool wraps = action == ACTION_FIRST_MATCH || sign * order <= 0;
            if (!best[wraps] ||
                (sign > 0 ? call->from < best[wraps]->from : call->from >= best[wraps]->from)) {
                best[wraps] = call;
                rows[wraps] = row;
            }
        }
    }
    if (!best[0] && !best[1])
        return EFFECT_NONE;
    view->cursor = rows[!best[0]];
    go_to(view, best[!best[0]]);
    return EFFECT_DONE;
}

/* The cursor's time keeps its column. */
static enum effect magnify(struct view *view, bool more)
{
    struct chart *chart = view->state;
    const int64_t length = length_of(chart->visible), before = chart->time - chart->visible.from;

    if (more && length / 2 >= (int64_t)view->display->width)
        look_at(chart, chart->time - before / 2, length / 2);
    else if (!more && chart->magnified)
        look_at(chart, chart->visible.from - before, length + MIN(length, INT64_MAX - length));
    else
        return EFFECT_NONE;
    return EFFECT_DONE;
}

/* The cursor goes along, to a call in sight. It moves up a level where there is none. */
static enum effect pan(struct view *view, bool leftwards)
{
    struct chart *chart = view->state;
    const struct window before = chart->visible;

    if (!chart->magnified)
        return EFFECT_NONE;
    look_at(chart, before.from + (leftwards ? -1 : 1) * (length_of(before) / 2), length_of(before));
    chart->time += chart->visible.from - before.from;
    for (;; view->cursor--) {
        const struct call *call = chart_chosen(view);
        if (call && call->to > chart->visible.from && call->from < chart->visible.to)
            follow(view);
        else if (view->cursor > 0)
            continue;
        return EFFECT_DONE;
    }
}

/* One step takes back the range, or else the magnification, or else the chosen time. */
static enum effect widen(struct chart *chart, struct scope *scope, bool wholly)
{
    const bool was_ranging = chart->ranging, was_magnified = chart->magnified;

    chart->ranging = false;
    if (was_ranging && !wholly)
        return EFFECT_DONE;
    look_at(chart, 0, INT64_MAX);
    if ((was_magnified && !wholly) || !scope_limits_time(scope))
        return was_magnified || was_ranging ? EFFECT_DONE : EFFECT_NONE;
    scope->from = 0;
    scope->to = OPEN_END;
    return EFFECT_QUERY;
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    struct chart *chart = view->state;
    const struct call *call = chart_chosen(view);
    const uint32_t threads = chart->threads.count;

    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        return call ? step(view, call, action == ACTION_LEFT) : EFFECT_NONE;
    case ACTION_MORE:
    case ACTION_LESS:
        return magnify(view, action == ACTION_MORE);
    case ACTION_PAN_LEFT:
    case ACTION_PAN_RIGHT:
        return pan(view, action == ACTION_PAN_LEFT);
    case ACTION_PREVIOUS_THREAD:
    case ACTION_NEXT_THREAD:
        if (threads == 1 || view->display->medium != MEDIUM_SCREEN)
            return EFFECT_NONE;
        show_thread(view,
                    (chart->shown + (action == ACTION_NEXT_THREAD ? 1 : threads - 1)) % threads,
                    true);
        return EFFECT_DONE;
    case ACTION_TOGGLE:
        chart->anchor = chart_range(view);
        chart->ranging = !chart->ranging;
        return EFFECT_DONE;
    case ACTION_ZOOM_IN:
        timeline_narrow(view, chart_range(view), query);
        chart->ranging = chart->magnified = false;
        return EFFECT_QUERY;
    case ACTION_ZOOM_OUT:
    case ACTION_ZOOM_RESET:
        return widen(chart, &query->scope, action == ACTION_ZOOM_RESET);
    case ACTION_FIRST_MATCH:
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        return call ? go_to_match(view, call, action) : EFFECT_NONE;
    default:
        return EFFECT_NONE;
    }
}

const struct view_type chart_view = {
    .name = "chart",
    .description = N_("the flame chart: a thread's stacks in the order of time"),
    .hints = N_("+/- zoom  </> pan  {/} thread  Enter narrow  Space range"),
    .state_size = sizeof(struct chart),
    .lacks = lacks,
    .build = build,
    .release = release,
    .draw_heading = chart_draw_heading,
    .draw_row = chart_draw_row,
    .draw_panel = chart_draw_panel,
    .draw_detail = chart_draw_detail,
    .write_row = chart_write_row,
    .seek = seek,
    .moved = moved,
    .act = act,
};
