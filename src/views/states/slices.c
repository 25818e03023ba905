/* The slices view: the single calls of a trace, and what their threads did meanwhile. */
#include "analysis/matching.h"
#include "base/i18n.h"
#include "base/radix_sort.h"
#include "views/names.h"
#include "views/states/breakdown.h"
#include "views/states/timeline.h"

#include <inttypes.h>
#include <sys/param.h>

enum { START_WIDTH = 9, THREAD_WIDTH = 15 };

struct ranked_slice {
    int64_t size; /* the larger goes first; then the earlier, and the outer */
    slice_id id;
};

struct slices_state {
    struct state_index *index;
    ARRAY(struct ranked_slice) rows;
    struct breakdown breakdown;
};

static struct slices_state *state_of(const struct view *view)
{
    return view->state;
}

static const struct slice *slice_at(const struct view *view, uint32_t row)
{
    return &view->analysis->profile->slices.items[state_of(view)->rows.items[row].id];
}

static frame_id frame_of(const struct view *view, const struct slice *slice)
{
    return view->analysis->profile->stacks.nodes.items[slice->stack].key;
}

static struct state_times times_of(const struct view *view, const struct slice *slice)
{
    const struct state_index *index = state_of(view)->index;
    struct state_times times = {0};

    state_index_add_times(index, state_index_slice(index, slice), &times);
    return times;
}

static const struct breakdown *break_down(const struct view *view, const struct slice *slice)
{
    struct slices_state *state = state_of(view);
    const struct stretch stretch = state_index_slice(state->index, slice);

    state_index_break_down(state->index, &stretch, 1, &state->breakdown);
    return &state->breakdown;
}

static const char *lacks(const struct analysis *analysis)
{
    if (analysis->profile->slices.count > 0)
        return NULL;
    return analysis->has_states
               ? _("There are no slices. The threads view shows each thread's states.")
               : _("There are no slices: only traces have them.");
}

static struct sort_key key_of(const void *item, unsigned key, const void *context)
{
    const struct ranked_slice *row = item;
    const struct slice *slices = context;

    if (key == 0)
        return sort_descending(row->size);
    return sort_ascending(key == 1 ? slices[row->id].start : slices[row->id].depth);
}

static void build(struct view *view)
{
    const struct profile *profile = view->analysis->profile;
    const enum state_group group = breakdown_sorted_group(view);
    const bool by_start = view_sorts_by(view, "start");
    const bool needs_times = group < STATE_GROUP_COUNT || view->analysis->query->transforms.count;
    const struct sort_order order = {key_of, 3, profile->slices.items};
    struct slices_state *state = state_of(view);

    state->index = state_index_new(view->analysis);
    for (slice_id id = 0; id < profile->slices.count; id++) {
        const struct slice *slice = &profile->slices.items[id];
        struct ranked_slice row = {by_start ? -slice->start : slice->length, id};
        if (slice->length == 0 || analysis_slice_node(view->analysis, slice) == NO_INDEX)
            continue;
        if (needs_times) {
            const struct state_times times = times_of(view, slice);
            if (state_times_sum(&times) == 0)
                continue;
            row.size = group < STATE_GROUP_COUNT ? times.of[group] : row.size;
        }
        ARRAY_PUSH(&state->rows, row);
    }
    view->row_count = view_limit(view, state->rows.count);
    RADIX_SORT_FIRST(&state->rows, view->row_count, &order);
    view->panel_height = view->row_count ? breakdown_panel_height(view) : 0;
}

static void release(struct view *view)
{
    struct slices_state *state = state_of(view);

    state_index_free(state->index);
    state->index = NULL;
    ARRAY_FREE(&state->rows);
    ARRAY_FREE(&state->breakdown);
}

/* Seconds from the trace's start, as --time takes them. */
static struct figure start_of(const struct view *view, const struct slice *slice, unsigned decimals)
{
    const int64_t offset = selection_offset(view->analysis->profile, slice->start);

    return units_fixed((double)offset / NS_PER_SECOND, decimals, "");
}

/* Names come first on a narrow screen; the detail line has the rest. */
static bool has_room_for(const struct view *view, size_t least_width)
{
    return view->display->medium != MEDIUM_SCREEN || view->display->width >= least_width;
}

static bool shows_start(const struct view *view)
{
    return has_room_for(view, 100) || view_sorts_by(view, "start") || !view->analysis->has_states;
}

static bool shows_thread(const struct view *view)
{
    return has_room_for(view, 70);
}

static void draw_heading(const struct view *view, struct line *line)
{
    line_add_right(line, INK_DIM, _("length"), FIGURE_WIDTH);
    if (shows_start(view))
        line_add_right(line, INK_DIM, _("start"), START_WIDTH);
    breakdown_add_heading(line, view);
    if (shows_thread(view)) {
        line_add(line, INK_PLAIN, "  ");
        line_add_left(line, INK_DIM, _("thread"), THREAD_WIDTH);
    }
    line_printf(line, INK_DIM, "  %s", _("name"));
    if (!view->analysis->has_states)
        line_printf(line, INK_WARNING, "  %s", _("(no scheduler events, so no states)"));
}

/* "tid 1201 in surfaceflinger", as far as that is known. */
static void add_owner(struct line *line, const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];

    if (thread->tid != NO_TASK)
        line_printf(line, INK_DIM, "  tid %" PRId64, thread->tid);
    if (thread->pid != NO_TASK)
        line_printf(line, INK_DIM, "  pid %" PRId64, thread->pid);
    if (profile_process_name(profile, id) != EMPTY_STRING) {
        line_add(line, INK_DIM, " ");
        line_add_span(line, INK_DIM,
                      span_basename(profile_span(profile, profile_process_name(profile, id))));
    }
}

static void draw_row(const struct view *view, uint32_t row, struct line *line)
{
    const struct profile *profile = view->analysis->profile;
    const struct slice *slice = slice_at(view, row);
    const struct state_times times = times_of(view, slice);

    line_add_right(line, INK_PLAIN, figure_time(profile, slice->length).text, FIGURE_WIDTH);
    if (shows_start(view))
        line_add_right(line, INK_DIM, start_of(view, slice, 3).text, START_WIDTH);
    breakdown_add_columns(line, view, &times);
    if (shows_thread(view)) {
        line_add(line, INK_PLAIN, "  ");
        line_add_left(line, INK_DIM, names_of_thread(profile, slice->thread), THREAD_WIDTH);
    }
    line_add(line, INK_PLAIN, "  ");
    names_add_frame(line, view, frame_of(view, slice), line_room(line));
    if (view->display->medium == MEDIUM_TEXT) {
        breakdown_add_reasons(line, view, break_down(view, slice));
        add_owner(line, profile, slice->thread);
    }
}

static void draw_panel(const struct view *view, unsigned index, struct line *line)
{
    breakdown_add_panel(line, view, break_down(view, slice_at(view, view->cursor)), index);
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct slice *slice = slice_at(view, view->cursor);
    struct line figures = {.limit = line->limit, .ascii = line->ascii};

    line_printf(&figures, INK_PLAIN, _("at %ss"), start_of(view, slice, 6).text);
    add_owner(&figures, view->analysis->profile, slice->thread);
    names_add_detail(line, view, frame_of(view, slice), &figures);
    line_free(&figures);
}

static function_id row_function(const struct view *view, uint32_t row)
{
    return profile_leaf(view->analysis->profile, slice_at(view, row)->stack)->function;
}

static void write_row(const struct view *view, uint32_t row, struct json_writer *json)
{
    const struct profile *profile = view->analysis->profile;
    const struct slice *slice = slice_at(view, row);
    const struct thread *thread = &profile->threads.items[slice->thread];
    const struct breakdown *breakdown = break_down(view, slice);

    for (uint32_t i = 0; i < breakdown->count; i++) {
        if (!breakdown_has_row(breakdown, &breakdown->items[i]))
            continue;
        json_open_object(json, NULL);
        json_put_integer(json, "id", state_of(view)->rows.items[row].id);
        json_put_integer(json, "ts", slice->start);
        json_put_integer(json, "depth", slice->depth);
        json_put_integer(json, "slice_dur", slice->length);
        json_put_text(json, "name", profile_function_name(profile, row_function(view, row)));
        json_put_optional(json, "tid", thread->tid, thread->tid != NO_TASK);
        json_put_name(json, "thread_name", profile_text(profile, thread->name));
        json_put_optional(json, "pid", thread->pid, thread->pid != NO_TASK);
        json_put_name(json, "process_name",
                      profile_text(profile, profile_process_name(profile, slice->thread)));
        breakdown_write(json, view, &breakdown->items[i]);
        names_write_kind(json, view, frame_of(view, slice));
        json_close_object(json);
    }
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return state_of(view)->rows.items[row].id;
}

/* Narrows the query to the slice's thread and time. */
static enum effect act(struct view *view, enum action action, struct query *query)
{
    const struct profile *profile = view->analysis->profile;
    const struct slice *slice = slice_at(view, view->cursor);
    struct error error;

    if (action != ACTION_ZOOM_IN)
        return EFFECT_NONE;

    struct pattern *thread = matching_only_thread(profile, slice->thread, &error);
    if (!thread)
        return EFFECT_NONE;
    scope_set_threads(&query->scope, thread);
    timeline_narrow(view, (struct window){slice->start, slice->start + slice->length}, query);
    return EFFECT_TO_TREE;
}

const struct view_type slices_view = {
    .name = "slices",
    .description = N_("the single calls of a trace, longest first"),
    .hints = N_("Enter narrow to slice  s sort"),
    .sorts = (const char *const[]){"length", BREAKDOWN_SORTS, "start", NULL},
    .state_size = sizeof(struct slices_state),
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
