/* Each process, or all those of one name, with strips of its states and its memory over time. */
#include "analysis/matching.h"
#include "base/i18n.h"
#include "base/text.h"
#include "views/draw/state_bar.h"
#include "views/figures.h"
#include "views/states/timeline.h"

#include <sys/param.h>

enum { MEMORY_STRIP_WIDTH = 6, FEWEST_COLUMNS_FOR_MEMORY = 70 };

enum { KEPT_STRIPS = 128 };

struct process_list {
    struct processes processes;
    struct index_list rows; /* of `processes` */
    struct timeline timeline;
    /* A strip takes a pass over its process's samples, so those that were drawn lately are kept. */
    struct {
        uint32_t row;
        struct state_times *strip;
    } drawn[KEPT_STRIPS];
};

static const char *lacks(const struct analysis *analysis)
{
    if (analysis->profile->processes.count > 1)
        return NULL;
    return _("This profile has no processes. Sampling, recordings, perf and traces have them.");
}

static struct process_list *list_of(const struct view *view)
{
    return view->state;
}

static const struct process_summary *summary_at(const struct view *view, uint32_t row)
{
    return &list_of(view)->processes.rows.items[list_of(view)->rows.items[row]];
}

static const struct process_row *process_of(const struct view *view,
                                            const struct process_summary *summary)
{
    return &view->analysis->profile->processes.items[summary->process];
}

/* Some sources name only threads. */
static const char *name_of(const struct view *view, const struct process_summary *summary)
{
    const struct profile *profile = view->analysis->profile;
    const string_id name = process_of(view, summary)->name;

    if (name != EMPTY_STRING || summary->first_thread == NO_INDEX)
        return profile_text(profile, name);
    return profile_text(profile, profile->threads.items[summary->first_thread].name);
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return summary_at(view, row)->process;
}

static bool is_by_name(const struct view *view)
{
    return view->display->merge_workers || view->analysis->query->grouping == GROUP_BY_PROCESS_NAME;
}

static bool stands_for_several(const struct view *view, const struct process_summary *summary)
{
    return summary->processes > 1 || process_of(view, summary)->pid == NO_TASK;
}

/* The whole command line may hold secrets, so only the screen has it. */
static struct span command_of(const struct view *view, const struct process_summary *summary)
{
    const struct process_row *process = process_of(view, summary);
    const struct profile *profile = view->analysis->profile;

    if (summary->processes > 1)
        return span_of("");
    if (view->display->medium == MEDIUM_SCREEN && process->private_command != EMPTY_STRING)
        return profile_span(profile, process->private_command);
    return profile_span(profile, process->command);
}

static int compare(const void *left, const void *right, void *context)
{
    const struct view *view = context;
    const uint32_t i = *(const uint32_t *)left, k = *(const uint32_t *)right;
    const struct process_summary *a = &list_of(view)->processes.rows.items[i],
                                 *b = &list_of(view)->processes.rows.items[k];
    int order = 0;

    if (view_sorts_by(view, "pid"))
        order = COMPARE(process_of(view, a)->pid, process_of(view, b)->pid);
    else if (view_sorts_by(view, "resident"))
        order = COMPARE(b->resident, a->resident);
    else if (view_sorts_by(view, "name"))
        order = strcmp(name_of(view, a), name_of(view, b));
    return order ? order : COMPARE(i, k);
}

static bool shows_memory(const struct view *view)
{
    return view->analysis->profile->readings.count &&
           view->display->width >= FEWEST_COLUMNS_FOR_MEMORY && !view->analysis->selection.compared;
}

static size_t command_width(const struct view *view)
{
    return view->display->width < 60 ? view->display->width / 5 : view->display->width * 3 / 8;
}

static bool shows_base(const struct view *view)
{
    return view->analysis->selection.compared && view->display->width >= FEWEST_COLUMNS_FOR_MEMORY;
}

static size_t figure_width(const struct view *view)
{
    return MAX(figures_width(view), FIGURE_WIDTH - 1) + 1;
}

static void build(struct view *view)
{
    struct process_list *list = view->state;

    processes_init(&list->processes, view->analysis, is_by_name(view));
    for (uint32_t row = 0; row < list->processes.rows.count; row++)
        ARRAY_PUSH(&list->rows, row);
    ARRAY_SORT(&list->rows, compare, view);
    view->row_count = view_limit(view, list->rows.count);
    view->panel_height = view->row_count && view->analysis->has_states;
    timeline_place(&list->timeline, view,
                   ID_WIDTH + 1 + command_width(view) +
                       (1 + shows_base(view)) * figure_width(view) +
                       (shows_memory(view) ? FIGURE_WIDTH + MEMORY_STRIP_WIDTH + 2 : 0) + 1);
}

static void release(struct view *view)
{
    processes_free(&list_of(view)->processes);
    ARRAY_FREE(&list_of(view)->rows);
    for (size_t slot = 0; slot < KEPT_STRIPS; slot++) {
        free(list_of(view)->drawn[slot].strip);
        list_of(view)->drawn[slot].strip = NULL;
    }
}

static void moved(struct view *view, int column)
{
    timeline_click(&list_of(view)->timeline, column);
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    const enum effect effect = timeline_act(&list_of(view)->timeline, view, action, query);
    const struct process_summary *summary = summary_at(view, view->cursor);
    struct error unused;

    if (effect != EFFECT_NONE || action != ACTION_ZOOM_IN || summary->process == NO_PROCESS)
        return effect;
    timeline_choose_metric(view, summary->total, summary->states, query);
    scope_set_processes(&query->scope,
                        matching_only_process(view->analysis->profile, summary->process,
                                              is_by_name(view), &unused));
    return EFFECT_TO_TREE;
}

/* NULL without times. It is good until the next call. */
static const struct state_times *strip_of(const struct view *view, uint32_t row)
{
    struct process_list *list = view->state;
    const size_t slot = row % KEPT_STRIPS;

    if (!timeline_is_timed(&list->timeline))
        return NULL;
    if (!list->drawn[slot].strip || list->drawn[slot].row != row) {
        free(list->drawn[slot].strip);
        list->drawn[slot].row = row;
        list->drawn[slot].strip = processes_strip(&list->processes, list->rows.items[row],
                                                  list->timeline.span, list->timeline.width);
    }
    return list->drawn[slot].strip;
}

/*
 * In little room a command loses its folders, and then its options, so that "cc1 -quiet -I.
 * parse.c" still tells which file it compiles.
 */
static void add_command(struct line *line, const struct view *view,
                        const struct process_summary *summary, size_t width)
{
    const struct span name = span_of(name_of(view, summary));
    const struct span command = command_of(view, summary);
    struct buffer text = {0};

    buffer_add(&text, command.length ? command : name.length ? name : span_of(NAME_UNKNOWN));
    for (unsigned pass = 0; pass < 2 && command.length && text_width(buffer_span(&text)) > width;
         pass++) {
        struct span rest = command;
        buffer_clear(&text);
        for (struct span word; span_take_word(&rest, &word);) {
            const bool is_option = text.length && span_starts_with(word, "-");
            if (pass == 0 || !is_option)
                buffer_printf(
                    &text, "%s%.*s", text.length ? " " : "",
                    SPAN_ARGS(is_option || span_ends_with(word, "/") || !strchr("/.", word.data[0])
                                  ? word
                                  : span_basename(word)));
        }
    }
    line_add_cut(line, INK_PLAIN, buffer_span(&text), width,
                 display_glyph(view->display, GLYPH_ELLIPSIS));
    buffer_free(&text);
}

static void add_id(struct line *line, const struct view *view,
                   const struct process_summary *summary)
{
    struct figure id = {""};

    if (summary->processes > 1)
        snprintf(id.text, sizeof id.text, "%s%u", display_glyph(view->display, GLYPH_TIMES),
                 summary->processes);
    else if (!stands_for_several(view, summary))
        id = units_exact(process_of(view, summary)->pid, 0);
    line_add_right(line, INK_PLAIN, id.text, ID_WIDTH);
    line_add(line, INK_PLAIN, " ");
}

static void draw_row(const struct view *view, uint32_t row, struct line *line)
{
    const struct process_list *list = view->state;
    const struct process_summary *summary = summary_at(view, row);
    const struct state_times *strip = strip_of(view, row);

    line->marking = true;
    add_id(line, view, summary);
    add_command(line, view, summary, command_width(view));
    line_pad(line, ID_WIDTH + 1 + command_width(view));
    if (shows_base(view))
        line_add_right(line, INK_PLAIN, figure_weight(view, SIDE_BASE, summary->base).text,
                       figure_width(view));
    line_add_right(line, INK_PLAIN, figure_weight(view, SIDE_NOW, summary->total).text,
                   figure_width(view));
    line->marking = false;
    if (shows_memory(view)) {
        line_add_right(
            line, INK_PLAIN,
            summary->resident == NO_READING ? "" : units_bytes((double)summary->resident).text,
            FIGURE_WIDTH + 1);
        line_add(line, INK_PLAIN, " ");
        timeline_add_memory(line, view, &list->processes, list->rows.items[row],
                            MEMORY_STRIP_WIDTH);
    }
    line_add(line, INK_PLAIN, " ");
    if (strip)
        timeline_add_strip(line, view, &list->timeline, strip);
    else
        figures_add_bar(line, view->display, summary->total, view->analysis->total,
                        list->timeline.width);
    if (view->display->medium == MEDIUM_TEXT &&
        text_width(command_of(view, summary)) > command_width(view)) {
        line_add(line, INK_PLAIN, "  ");
        line_add_span(line, INK_DIM, command_of(view, summary));
    }
}

static void draw_heading(const struct view *view, struct line *line)
{
    line_add_right(line, INK_DIM, _("pid"), ID_WIDTH);
    line_add(line, INK_PLAIN, " ");
    line_add_left(line, INK_DIM, _("command"), command_width(view));
    if (shows_base(view))
        line_add_right(line, INK_DIM, _("before"), figure_width(view));
    line_add_right(line, INK_DIM, shows_base(view) ? _("after") : _("total"), figure_width(view));
    if (shows_memory(view))
        line_add_right(line, INK_DIM, _("resident"), FIGURE_WIDTH + MEMORY_STRIP_WIDTH / 2);
    timeline_add_ruler(line, view, &list_of(view)->timeline);
}

static void draw_panel(const struct view *view, unsigned index, struct line *line)
{
    const struct process_summary *summary = summary_at(view, view->cursor);
    const struct state_times *strip =
        view->display->medium == MEDIUM_SCREEN ? strip_of(view, view->cursor) : NULL;

    (void)index;
    if (view->display->medium == MEDIUM_SCREEN)
        timeline_add_detail(line, view, &list_of(view)->timeline, strip, summary->states,
                            summary->throttled);
    else
        state_bar_add_legend(line, view->display);
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct process_summary *summary = summary_at(view, view->cursor);
    line_printf(line, INK_BOLD, "%s  ", name_of(view, summary));
    line_printf(line, INK_PLAIN, ngettext("%u thread", "%u threads", summary->threads),
                summary->threads);
    line_add(line, INK_PLAIN, "  ");
    line_add_cut(line, INK_DIM, command_of(view, summary), line_room(line),
                 display_glyph(view->display, GLYPH_ELLIPSIS));
}

static void write_row(const struct view *view, uint32_t row, struct json_writer *json)
{
    const struct process_summary *summary = summary_at(view, row);
    const struct process_row *process = process_of(view, summary);
    const bool several = stands_for_several(view, summary);

    json_open_object(json, NULL);
    json_put_optional(json, "pid", process->pid, !several);
    json_put_optional(json, "ppid", process->ppid, !several && process->ppid);
    json_put_name(json, "name", name_of(view, summary));
    json_put_name(json, "command", command_of(view, summary).data);
    json_put_integer(json, "processes", summary->processes);
    json_put_integer(json, "threads", summary->threads);
    figures_write_weight(json, view, "total", SIDE_NOW, summary->total);
    figures_write_change(json, view, (struct change){.now = summary->total, .base = summary->base});
    json_put_optional(json, "resident", summary->resident, summary->resident != NO_READING);
    timeline_write_states(json, summary->states, summary->throttled);
    json_close_object(json);
}

const struct view_type processes_view = {
    .name = "processes",
    .description = N_("each process, with its states and memory over time"),
    .hints = N_("Enter narrow  Esc widen  p workers as one  s sort"),
    .sorts = (const char *const[]){"total", "resident", "name", "pid", NULL},
    .state_size = sizeof(struct process_list),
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
