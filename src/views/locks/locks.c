/* The locks view: who waits on what, whose fault it is, and the counted calls. */
#include "base/i18n.h"
#include "views/lock_names.h"
#include "views/locks/sheet.h"
#include "views/names.h"

#include <inttypes.h>

static const char *lacks(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;

    if (profile->locks.rows.count > 1 || profile->locks.real_time > 0 || profile->origin.sampled)
        return NULL;
    return _("Only a process that tprof samples has locks: use -p PID, or --locks -- COMMAND.");
}

/* JSON has the locks alone, and all of them. */
static void list_entries(struct view *view)
{
    const struct lock_sheet *sheet = view->state;
    const uint32_t limit = view_limit(view, sheet->ranking.entries.count);

    for (uint32_t index = 0; index < sheet->ranking.entries.count && sheet->rows.count < limit;
         index++) {
        const struct lock_entry *entry = &sheet->ranking.entries.items[index];
        if (entry->wait || entry->base || !sheet->ranking.narrowed)
            lock_sheet_add(view, index)->entry = index;
    }
}

static void drop_rows(struct lock_sheet *sheet)
{
    for (uint32_t row = 0; row < sheet->rows.count; row++)
        line_free(&sheet->rows.items[row].line);
    ARRAY_FREE(&sheet->rows);
}

static void lay_out(struct view *view)
{
    struct lock_sheet *sheet = view->state;

    drop_rows(sheet);
    sheet->parent = NO_INDEX;
    if (view->display->medium == MEDIUM_JSON) {
        list_entries(view);
    } else {
        lock_waits_lay_out(view);
        lock_counts_lay_out(view);
    }
    view->row_count = sheet->rows.count;
}

static void build(struct view *view)
{
    struct lock_sheet *sheet = view->state;
    const struct lock *locks = view->analysis->profile->locks.rows.items;

    lock_ranking_init(&sheet->ranking, view->analysis);
    sheet->spans_processes = false;
    for (uint32_t i = 1; i < sheet->ranking.entries.count; i++)
        sheet->spans_processes |= locks[sheet->ranking.entries.items[i].lock].pid !=
                                  locks[sheet->ranking.entries.items[0].lock].pid;
    lock_calls_count(&sheet->calls, view->analysis);
    lay_out(view);
}

static void release(struct view *view)
{
    struct lock_sheet *sheet = view->state;

    drop_rows(sheet);
    lock_ranking_free(&sheet->ranking);
    sheet->calls.present = false;
}

static void forget(struct view *view)
{
    open_rows_free(&((struct lock_sheet *)view->state)->opened);
}

static const struct sheet_row *row_at(const struct view *view, uint32_t row)
{
    return &((const struct lock_sheet *)view->state)->rows.items[row];
}

static void draw_row(const struct view *view, uint32_t row, struct line *line)
{
    line_append(line, &row_at(view, row)->line);
}

static void describe_lock(struct line *line, const struct profile *profile,
                          const struct lock_entry *entry)
{
    const struct lock *lock = &profile->locks.rows.items[entry->lock];

    line_printf(line, INK_PLAIN, _("%s at 0x%" PRIx64 " in process %" PRId64),
                lock_kind_name(lock->kind), lock->address, lock->pid);
    if (entry->first_waited_in == EMPTY_STRING)
        return;
    line_add(line, INK_PLAIN, "  ");
    line_printf(line, INK_DIM, _("first waited on in %s"),
                profile_text(profile, entry->first_waited_in));
}

static void draw_detail(const struct view *view, struct line *line)
{
    const struct lock_sheet *sheet = view->state;
    const struct sheet_row *row = row_at(view, view->cursor);

    if (row->frame != NO_INDEX)
        names_add_detail(line, view, row->frame, &(struct line){0});
    else if (row->entry != NO_INDEX)
        describe_lock(line, view->analysis->profile, &sheet->ranking.entries.items[row->entry]);
}

static uint64_t row_key(const struct view *view, uint32_t row)
{
    return row_at(view, row)->key;
}

static function_id row_function(const struct view *view, uint32_t row)
{
    const frame_id frame = row_at(view, row)->frame;

    return frame == NO_INDEX ? NO_INDEX : view->analysis->profile->frames.items[frame].function;
}

static enum effect set_open(struct view *view, bool open)
{
    struct lock_sheet *sheet = view->state;
    const struct sheet_row *row = row_at(view, view->cursor);

    if (row->opens && row->open != open) {
        open_rows_set(&sheet->opened, row->key, open);
        lay_out(view);
    } else if (!open && row->parent != NO_INDEX) {
        view->cursor = row->parent;
    } else if (open && row->open && view->cursor + 1 < view->row_count) {
        view->cursor++;
    }
    return EFFECT_DONE;
}

static enum effect set_all(struct view *view, bool open)
{
    struct lock_sheet *sheet = view->state;
    const uint64_t key = row_key(view, view->cursor);

    open_rows_set_all(&sheet->opened, open);
    lay_out(view);
    view->cursor = 0;
    for (uint32_t row = 0; row < view->row_count; row++)
        if (row_key(view, row) == key)
            view->cursor = row;
    return EFFECT_DONE;
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    const struct sheet_row *row = row_at(view, view->cursor);

    (void)query;
    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        return set_open(view, action == ACTION_RIGHT);
    case ACTION_ZOOM_IN:
        return row->frame != NO_INDEX ? EFFECT_TO_TREE : set_open(view, true);
    case ACTION_TOGGLE:
        return row->opens ? set_open(view, !row->open) : EFFECT_DONE;
    case ACTION_OPEN_ALL:
    case ACTION_CLOSE_ALL:
        return set_all(view, action == ACTION_OPEN_ALL);
    default:
        return EFFECT_NONE;
    }
}

const struct view_type locks_view = {
    .name = "locks",
    .description = N_("locks by waiting time, with waiters, holders and deadlocks"),
    .hints = N_("Space open  E open all  Enter to tree"),
    .state_size = sizeof(struct lock_sheet),
    .opens_rows = true,
    .lacks = lacks,
    .build = build,
    .release = release,
    .forget = forget,
    .draw_row = draw_row,
    .draw_detail = draw_detail,
    .write_members = lock_json_write_members,
    .write_row = lock_json_write_row,
    .row_key = row_key,
    .row_function = row_function,
    .act = act,
};
