/* What threads were blocked on: first in the middle of work, then while they waited for work. */
#include "base/i18n.h"
#include "base/text.h"
#include "symbols/c_library.h"
#include "views/figures.h"
#include "views/names.h"
#include "views/open_rows.h"
#include "views/wait_names.h"

#include <sys/param.h>

enum { WAITERS_AT_FIRST = 3, ENTRIES_OPEN_AT_FIRST = 3 };

struct wait_row {
    enum { ROW_ENTRY, ROW_WAITER, ROW_IDLE_TITLE } kind;
    uint32_t entry, waiter; /* of `waits` */
    bool open;
};

struct wait_list {
    struct waits waits;
    ARRAY(struct wait_row) rows;
    struct open_rows opened;
};

static const char *lacks(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;

    for (context_id id = 0; id < profile->contexts.count; id++) {
        const struct context *context = &profile->contexts.items[id];
        if (context->wait != NO_WAIT || context->lock != NO_LOCK || context->throttled)
            return NULL;
    }
    return profile->origin.sampled
               ? _("No thread was seen blocked on anything that has a name.")
               : _("This profile has no waits. They come from a process that tprof samples.");
}

static struct wait_list *list_of(const struct view *view)
{
    return view->state;
}

static const struct wait_row *row_at(const struct view *view, uint32_t row)
{
    return &list_of(view)->rows.items[row];
}

static const struct wait_entry *entry_of(const struct view *view, const struct wait_row *row)
{
    return &list_of(view)->waits.entries.items[row->entry];
}

static const struct waiter *waiter_of(const struct view *view, const struct wait_row *row)
{
    return &list_of(view)->waits.waiters.items[row->waiter];
}

static uint64_t key_of(const struct view *view, const struct wait_row *row)
{
    const struct wait_entry *entry = entry_of(view, row);
    const uint32_t what[] = {entry->what.kind, entry->what.name, entry->what.idle, entry->lock,
                             row->kind};

    return hash_pair(hash_bytes(what, sizeof what),
                     row->kind == ROW_WAITER ? waiter_of(view, row)->stack : 0);
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return key_of(view, row_at(view, row));
}

static bool is_in_c_library(const struct view *view, node_id node)
{
    const struct profile *profile = view->analysis->profile;
    const struct frame *frame = &profile->frames.items[tree_frame(&view->analysis->tree, node)];

    return c_library_is_at(profile_span(profile, profile->modules.items[frame->module].path));
}

/* The call that waited, without what the kernel and the C library did for it. */
static node_id waiting_call(const struct view *view, const struct waiter *waiter)
{
    const struct tree *tree = &view->analysis->tree;
    node_id node = waiter->node;

    for (node_id caller; (caller = tree_parent(tree, node)) != TRIE_ROOT; node = caller)
        if (!names_is_internal(view, tree_frame(tree, node)) &&
            !(is_in_c_library(view, node) && is_in_c_library(view, caller)))
            break;
    return node;
}

static function_id row_function(const struct view *view, uint32_t row)
{
    if (row_at(view, row)->kind != ROW_WAITER)
        return NO_INDEX;
    return tree_function(&view->analysis->tree,
                         waiting_call(view, waiter_of(view, row_at(view, row))));
}

/* A row that is open only by default shows its longest waiters, and one that was opened all. */
static void add_entry(struct view *view, uint32_t index)
{
    struct wait_list *list = view->state;
    struct wait_row row = {.kind = ROW_ENTRY, .entry = index};
    const struct wait_entry *entry = entry_of(view, &row);
    const enum medium medium = view->display->medium;
    const bool usually =
        medium == MEDIUM_TEXT ||
        (medium == MEDIUM_SCREEN && index < ENTRIES_OPEN_AT_FIRST && !entry->what.idle);
    const bool opened = open_rows_has(&list->opened, key_of(view, &row), false);

    row.open = open_rows_has(&list->opened, key_of(view, &row), usually);
    ARRAY_PUSH(&list->rows, row);
    for (uint32_t i = 0; row.open && i < entry->waiter_count && (opened || i < WAITERS_AT_FIRST);
         i++)
        ARRAY_PUSH(&list->rows,
                   (struct wait_row){ROW_WAITER, index, entry->first_waiter + i, false});
}

static void lay_out(struct view *view)
{
    struct wait_list *list = view->state;
    const struct wait_entry *entries = list->waits.entries.items;

    list->rows.count = 0;
    for (uint32_t index = 0; index < view_limit(view, list->waits.entries.count); index++) {
        if (entries[index].what.idle && (index == 0 || !entries[index - 1].what.idle))
            ARRAY_PUSH(&list->rows, (struct wait_row){.kind = ROW_IDLE_TITLE, .entry = index});
        add_entry(view, index);
    }
    view->row_count = list->rows.count;
}

static void build(struct view *view)
{
    waits_init(&list_of(view)->waits, view->analysis);
    lay_out(view);
    view->panel_height = view->row_count && list_of(view)->waits.unexplained > 0;
}

static void release(struct view *view)
{
    waits_free(&list_of(view)->waits);
    ARRAY_FREE(&list_of(view)->rows);
}

static void forget(struct view *view)
{
    open_rows_free(&list_of(view)->opened);
}

static void moved(struct view *view, int column)
{
    const struct wait_row *row = row_at(view, view->cursor);

    (void)column;
    position_choose(&view->position, NO_INDEX);
    if (row->kind != ROW_WAITER)
        return;
    trie_path(view->analysis->tree.shape, waiting_call(view, waiter_of(view, row)),
              &view->position.path);
    view->position.rooted = true;
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    const struct profile *profile = view->analysis->profile;
    uint32_t parent = view->cursor;

    if (action == ACTION_ZOOM_IN && row_at(view, parent)->kind == ROW_WAITER) {
        query_set_metric(query,
                         profile_text(profile, profile->metrics.items[view->analysis->wall].name));
        return EFFECT_TO_TREE;
    }
    parent += row_at(view, parent)->kind == ROW_IDLE_TITLE;
    while (row_at(view, parent)->kind == ROW_WAITER)
        parent--;
    return open_rows_act(&list_of(view)->opened, view,
                         action == ACTION_ZOOM_IN ? ACTION_RIGHT : action, parent,
                         row_at(view, parent)->open, lay_out);
}

static size_t time_width(const struct view *view)
{
    return MAX(figures_width(view), FIGURE_WIDTH) + 1;
}

static void draw_heading(const struct view *view, struct line *line)
{
    line_add_right(line, INK_DIM, _("of work"), FIGURE_WIDTH);
    if (view->analysis->selection.compared)
        line_add_right(line, INK_DIM, _("before"), time_width(view));
    line_add_right(line, INK_DIM, _("wait"), time_width(view));
    line_printf(line, INK_DIM, "    %s", _("blocked on"));
}

static void add_figures(struct line *line, const struct view *view, const struct wait_row *row)
{
    const struct wait_entry *entry = entry_of(view, row);
    const int64_t time = row->kind == ROW_WAITER ? waiter_of(view, row)->wait : entry->wait;
    const enum ink ink = row->kind == ROW_WAITER ? INK_DIM : INK_PLAIN;

    line_add_right(line, ink,
                   entry->what.idle ? "" : figure_share(time, list_of(view)->waits.working).text,
                   FIGURE_WIDTH);
    if (view->analysis->selection.compared)
        line_add_right(line, ink,
                       row->kind == ROW_WAITER ? ""
                                               : figure_wall(view, SIDE_BASE, entry->base).text,
                       time_width(view));
    line_add_right(line, ink, figure_wall(view, SIDE_NOW, time).text, time_width(view));
    line_add(line, INK_PLAIN, "  ");
}

static void add_object(struct line *line, const struct view *view, const struct wait_entry *entry,
                       size_t width)
{
    struct buffer name = {0};

    wait_names_add(&name, view->analysis->profile, entry);
    if (text_width(buffer_span(&name)) > width && span_starts_with(buffer_span(&name), "/")) {
        const char *ellipsis = display_glyph(view->display, GLYPH_ELLIPSIS);
        line_add(line, INK_BOLD, ellipsis);
        line_add_span(
            line, INK_BOLD,
            text_tail(buffer_span(&name), width - MIN(width, text_width(span_of(ellipsis)))));
    } else {
        line_add_cut(line, INK_BOLD, buffer_span(&name), width,
                     display_glyph(view->display, GLYPH_ELLIPSIS));
    }
    buffer_free(&name);
}

static void draw_row(const struct view *view, uint32_t index, struct line *line)
{
    const struct wait_row *row = row_at(view, index);

    if (row->kind == ROW_IDLE_TITLE) {
        line_repeat(line, INK_DIM, display_glyph(view->display, GLYPH_RULE), 2);
        line_add(line, INK_PLAIN, " ");
        line_printf(line, INK_DIM, _("idle, waiting for work: %s"),
                    figure_wall(view, SIDE_NOW, list_of(view)->waits.idle).text);
        return;
    }
    line->marking = true;
    add_figures(line, view, row);
    line->marking = false;
    if (row->kind == ROW_WAITER) {
        line_add(line, INK_PLAIN, "    ");
        names_add_callers(line, view, waiting_call(view, waiter_of(view, row)), TRIE_ROOT,
                          view->display->width);
        return;
    }
    line_printf(line, INK_DIM, "%s ",
                display_glyph(view->display, row->open ? GLYPH_OPEN : GLYPH_CLOSED));
    const struct wait *what = &entry_of(view, row)->what;
    if (!span_starts_with(profile_span(view->analysis->profile, what->name),
                          wait_kind_code(what->kind)))
        line_printf(line, INK_PLAIN, "%s ", wait_kind_name(what->kind));
    add_object(line, view, entry_of(view, row), line_room(line));
}

static void draw_panel(const struct view *view, unsigned index, struct line *line)
{
    (void)index;
    line_printf(line, INK_DIM, _("%s more asleep on something that has no name"),
                figure_wall(view, SIDE_NOW, list_of(view)->waits.unexplained).text);
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct wait_row *row = row_at(view, view->cursor);
    const struct wait_entry *entry = entry_of(view, row);

    if (row->kind == ROW_IDLE_TITLE) {
        line_add(line, INK_PLAIN,
                 _("These waits delay nothing, and are no part of the shares above."));
    } else if (row->kind == ROW_WAITER) {
        const struct waiter *waiter = waiter_of(view, row);
        struct line thread = {.limit = line->limit, .ascii = line->ascii};
        line_add(&thread, INK_PLAIN,
                 waiter->mixed ? _("several threads")
                               : names_of_thread(view->analysis->profile, waiter->thread));
        names_add_detail(line, view, tree_frame(&view->analysis->tree, waiting_call(view, waiter)),
                         &thread);
        line_free(&thread);
    } else {
        add_object(line, view, entry, line->limit / 2);
        line_add(line, INK_PLAIN, line->width ? "  " : "");
        line_printf(line, INK_PLAIN, ngettext("%u thread", "%u threads", entry->threads),
                    entry->threads);
        line_add(line, INK_PLAIN, "  ");
        line_printf(line, INK_PLAIN, ngettext("%u stack", "%u stacks", entry->waiter_count),
                    entry->waiter_count);
    }
}

static void write_waiter(struct json_writer *json, const struct view *view,
                         const struct waiter *waiter)
{
    const struct profile *profile = view->analysis->profile;
    struct index_list path = {0};

    json_open_object(json, NULL);
    figures_write_wall(json, view, "wait", SIDE_NOW, waiter->wait);
    json_put_text(json, "thread", waiter->mixed ? NULL : names_of_thread(profile, waiter->thread));
    json_open_array(json, "frames");
    trie_path(view->analysis->tree.shape, waiter->node, &path);
    for (uint32_t i = 0; i < path.count; i++)
        json_put_text(json, NULL, profile_function_name(profile, path.items[i]));
    json_close_array(json);
    json_close_object(json);
    ARRAY_FREE(&path);
}

static void write_members(const struct view *view, struct json_writer *json)
{
    const struct waits *waits = &list_of(view)->waits;

    figures_write_wall(json, view, "working", SIDE_NOW, view->row_count ? waits->working : 0);
    figures_write_wall(json, view, "unexplained", SIDE_NOW,
                       view->row_count ? waits->unexplained : 0);
}

static void write_row(const struct view *view, uint32_t index, struct json_writer *json)
{
    const struct wait_entry *entry = entry_of(view, row_at(view, index));
    struct buffer name = {0};

    if (row_at(view, index)->kind != ROW_ENTRY)
        return;
    wait_names_add(&name, view->analysis->profile, entry);
    json_open_object(json, NULL);
    json_put_text(json, "kind", wait_kind_code(entry->what.kind));
    json_put_name(json, "name", buffer_text(&name));
    json_put_boolean(json, "idle", entry->what.idle);
    figures_write_wall(json, view, "wait", SIDE_NOW, entry->wait);
    if (view->analysis->selection.compared)
        figures_write_wall(json, view, "base", SIDE_BASE, entry->base);
    json_put_integer(json, "threads", entry->threads);
    json_open_array(json, "waiters");
    for (uint32_t i = 0; i < entry->waiter_count; i++)
        write_waiter(json, view, &list_of(view)->waits.waiters.items[entry->first_waiter + i]);
    json_close_array(json);
    json_close_object(json);
    buffer_free(&name);
}

const struct view_type waits_view = {
    .name = "waits",
    .description = N_("what threads were blocked on, with the stacks that waited"),
    .hints = N_("Space open  Enter in tree"),
    .state_size = sizeof(struct wait_list),
    .opens_rows = true,
    .lacks = lacks,
    .build = build,
    .release = release,
    .forget = forget,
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
