/* Each thread with a strip of its states over time, on which a range can be chosen. */
#include "analysis/matching.h"
#include "base/i18n.h"
#include "views/draw/state_bar.h"
#include "views/figures.h"
#include "views/names.h"
#include "views/order.h"
#include "views/states/timeline.h"

#include <sys/param.h>

enum { NAME_WIDTH = 15, WIDE_NAME_WIDTH = 24, MEMORY_LINES_IN_REPORT = 10 };

struct thread_list {
    struct processes processes; /* with the threads */
    struct ranking rows;        /* `item` is the thread */
    struct timeline timeline;
};

static const char *lacks(const struct analysis *analysis)
{
    if (analysis->profile->threads.count == 1 && analysis->profile->start == NO_TIME)
        return _("This profile has neither threads nor times. A sampled process, a recording, perf "
                 "script and traces have them.");
    return NULL;
}

static struct thread_list *list_of(const struct view *view)
{
    return view->state;
}

static thread_id thread_at(const struct view *view, uint32_t row)
{
    return list_of(view)->rows.items[row].item;
}

static const struct thread_summary *summary_at(const struct view *view, uint32_t row)
{
    return &list_of(view)->processes.threads.summaries[thread_at(view, row)];
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return thread_at(view, row);
}

static size_t name_width(const struct view *view)
{
    return view->display->width < 60    ? NAME_WIDTH / 2
           : view->display->width < 120 ? NAME_WIDTH
                                        : WIDE_NAME_WIDTH;
}

/* The screen has the memory of the chosen thread's process, and a report that of the heaviest. */
static unsigned memory_lines(const struct view *view)
{
    if (view->analysis->profile->readings.count == 0)
        return 0;
    if (view->display->medium == MEDIUM_SCREEN)
        return 1;
    return MIN(list_of(view)->processes.rows.count, MEMORY_LINES_IN_REPORT);
}

static void build(struct view *view)
{
    struct thread_list *list = view->state;
    const struct profile *profile = view->analysis->profile;

    processes_init(&list->processes, view->analysis, false);
    for (thread_id id = 0; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        const struct thread_summary *summary = &list->processes.threads.summaries[id];
        const double first = view_sorts_by(view, "tid")    ? -(double)thread->tid
                             : view_sorts_by(view, "name") ? 0
                                                           : (double)summary->total;
        if (summary->first != NO_INDEX)
            ARRAY_PUSH(&list->rows,
                       (struct ranked){first, 0,
                                       profile->frames.items[thread->shared_frame].function, id});
    }
    order_sort(view, &list->rows);
    view->row_count = view_limit(view, list->rows.count);
    view->panel_height = view->row_count ? memory_lines(view) + view->analysis->has_states : 0;
    timeline_place(&list->timeline, view,
                   ID_WIDTH + name_width(view) + MAX(figures_width(view), FIGURE_WIDTH) + 3);
}

static void release(struct view *view)
{
    processes_free(&list_of(view)->processes);
    ARRAY_FREE(&list_of(view)->rows);
}

static void moved(struct view *view, int column)
{
    timeline_click(&list_of(view)->timeline, column);
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    const enum effect effect = timeline_act(&list_of(view)->timeline, view, action, query);
    const struct thread_summary *summary = summary_at(view, view->cursor);
    struct error unused;

    if (effect != EFFECT_NONE || action != ACTION_ZOOM_IN)
        return effect;
    timeline_choose_metric(view, summary->total, summary->states, query);
    scope_set_threads(&query->scope, matching_only_thread(view->analysis->profile,
                                                          thread_at(view, view->cursor), &unused));
    return EFFECT_TO_TREE;
}

/* The caller frees it. NULL without times. */
static struct state_times *strip_of(const struct view *view, uint32_t row)
{
    const struct thread_list *list = view->state;

    if (!timeline_is_timed(&list->timeline))
        return NULL;
    return threads_strip(&list->processes.threads, thread_at(view, row), list->timeline.span,
                         list->timeline.width);
}

static void draw_row(const struct view *view, uint32_t row, struct line *line)
{
    const struct timeline *timeline = &list_of(view)->timeline;
    const struct analysis *analysis = view->analysis;
    const thread_id id = thread_at(view, row);
    const int64_t tid = analysis->profile->threads.items[id].tid,
                  total = summary_at(view, row)->total;
    struct state_times *strip = strip_of(view, row);

    line->marking = true;
    line_add_right(line, INK_PLAIN, tid == NO_TASK ? "" : units_exact(tid, 0).text, ID_WIDTH);
    line_add(line, INK_PLAIN, " ");

    const size_t name_end = MAX(line->width, ID_WIDTH + 1 + name_width(view));
    line_add_cut(line, INK_PLAIN, span_of(names_of_thread(analysis->profile, id)),
                 view->display->medium == MEDIUM_SCREEN ? name_end - line->width : line_room(line),
                 display_glyph(view->display, GLYPH_ELLIPSIS));
    line_pad(line, name_end);
    line_add_right(line, INK_PLAIN, figure_weight(view, SIDE_NOW, total).text,
                   timeline->start - name_end - 1);
    line->marking = false;
    line_add(line, INK_PLAIN, " ");
    if (strip)
        timeline_add_strip(line, view, timeline, strip);
    else
        figures_add_bar(line, view->display, total, analysis->total, timeline->width);
    free(strip);
}

static void draw_heading(const struct view *view, struct line *line)
{
    line_add_right(line, INK_DIM, _("tid"), ID_WIDTH);
    line_add(line, INK_PLAIN, " ");
    line_add_left(line, INK_DIM, _("thread"), name_width(view));
    line_add_right(line, INK_DIM, _("total"), list_of(view)->timeline.start - line->width - 1);
    timeline_add_ruler(line, view, &list_of(view)->timeline);
}

static void draw_panel(const struct view *view, unsigned index, struct line *line)
{
    const struct thread_list *list = view->state;
    const process_id process =
        view->analysis->profile->threads.items[thread_at(view, view->cursor)].process;
    const uint32_t row =
        view->display->medium == MEDIUM_SCREEN ? list->processes.row_of_process[process] : index;

    if (index >= memory_lines(view))
        state_bar_add_legend(line, view->display);
    else if (row != NO_INDEX)
        timeline_add_memory_line(line, view, &list->timeline, &list->processes, row);
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct thread_summary *summary = summary_at(view, view->cursor);
    struct state_times *strip = strip_of(view, view->cursor);

    line_printf(line, INK_BOLD, "%s  ",
                names_of_thread(view->analysis->profile, thread_at(view, view->cursor)));
    timeline_add_detail(line, view, &list_of(view)->timeline, strip, summary->states,
                        summary->throttled);
    free(strip);
}

static void write_row(const struct view *view, uint32_t row, struct json_writer *json)
{
    const struct profile *profile = view->analysis->profile;
    const struct thread *thread = &profile->threads.items[thread_at(view, row)];
    const struct thread_summary *summary = summary_at(view, row);

    json_open_object(json, NULL);
    json_put_optional(json, "tid", thread->tid, thread->tid != NO_TASK);
    json_put_name(json, "name", profile_text(profile, thread->name));
    json_put_optional(json, "pid", thread->pid, thread->pid != NO_TASK);
    json_put_name(json, "process_name",
                  profile_text(profile, profile_process_name(profile, thread_at(view, row))));
    figures_write_weight(json, view, "total", SIDE_NOW, summary->total);
    timeline_write_states(json, summary->states, summary->throttled);
    json_close_object(json);
}

const struct view_type threads_view = {
    .name = "threads",
    .description = N_("each thread's states over time; picks a range of time"),
    .hints = N_("h/l time  Space range  Enter narrow  Esc widen"),
    .sorts = (const char *const[]){"total", "name", "tid", NULL},
    .state_size = sizeof(struct thread_list),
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
