/* The lower part of the locks view: what the counting library saw, kind by kind. */
#include "base/i18n.h"
#include "views/lock_names.h"
#include "views/locks/sheet.h"

#include <sys/param.h>

enum { INDENT = 1, NAME_WIDTH = 26, COUNT_WIDTH = 11, COLUMN_WIDTH = 7, USUAL_VARIABLES = 10 };

static const char *const titles[LOCK_KIND_COUNT] = {
    [LOCK_JOIN] = N_("Threads"),         [LOCK_MUTEX] = N_("Mutexes"),
    [LOCK_CONDITION] = N_("Conditions"), [LOCK_BARRIER] = N_("Barriers"),
    [LOCK_RWLOCK] = N_("Rwlocks"),       [LOCK_SPINLOCK] = N_("Spinlocks"),
    [LOCK_SEMAPHORE] = N_("Semaphores"),
};

/* Each keeps a space before it, however long it is. */
static void add_cell(struct line *line, enum ink ink, const char *text, size_t width)
{
    line_add(line, ink, " ");
    line_add_right(line, ink, text, width - 1);
}

/* Functions */

static void add_function_heading(struct view *view)
{
    const char *const columns[] = {_("block"), _("fail"),  _("total"),
                                   _("mean"),  _("share"), _("thread")};
    struct line *line = &lock_sheet_add(view, LOCK_FUNCTION_COUNT)->line;

    line_pad(line, INDENT);
    line_add_left(line, INK_DIM, _("function"), NAME_WIDTH);
    add_cell(line, INK_DIM, _("calls"), COUNT_WIDTH);
    for (size_t column = 0; column < COUNT_OF(columns); column++)
        add_cell(line, INK_DIM, columns[column], COLUMN_WIDTH);
}

static void add_function(struct view *view, uint32_t function)
{
    const struct lock_calls *calls = &((struct lock_sheet *)view->state)->calls;
    const struct lock_figures *figures = &calls->functions[function];
    const enum lock_role role = lock_functions[function].role;
    const bool waits = role == ROLE_WAIT || role == ROLE_TIMED_WAIT;
    const double count = (double)figures->calls, wait = (double)figures->wait;
    const struct figure none = {""},
                        cells[] = {
                            waits ? lock_sheet_rate((double)figures->blocked, count) : none,
                            waits || role == ROLE_TRY || figures->failed
                                ? lock_sheet_rate((double)figures->failed, count)
                                : none,
                            waits ? units_duration(wait) : none,
                            waits ? units_duration(wait / MAX(count, 1)) : none,
                            waits ? lock_sheet_rate(wait, (double)calls->lifetimes) : none,
                            waits ? lock_sheet_rate(calls->lifetime_shares[function], 1) : none,
                        };
    const enum ink ink = figures->calls ? INK_PLAIN : INK_DIM;
    struct line *line = &lock_sheet_add(view, function)->line;

    line_pad(line, INDENT);
    line_add_left(line, ink, lock_functions[function].name, NAME_WIDTH);
    add_cell(line, ink, units_grouped(figures->calls).text, COUNT_WIDTH);
    for (size_t column = 0; figures->calls && column < COUNT_OF(cells); column++)
        add_cell(line, ink, cells[column].text, COLUMN_WIDTH);
}

/* Variables */

static void add_variable_heading(struct view *view, enum lock_kind kind)
{
    struct line *line = &lock_sheet_add(view, LOCK_FUNCTION_COUNT + 1)->line;

    add_cell(line, INK_DIM, _("time"), COLUMN_WIDTH);
    add_cell(line, INK_DIM, _("share"), COLUMN_WIDTH);
    add_cell(line, INK_DIM, _("longest"), COLUMN_WIDTH + 1);
    add_cell(line, INK_DIM, _("uses"), COUNT_WIDTH);
    add_cell(line, INK_DIM, kind == LOCK_CONDITION ? _("failures") : _("contention"), COUNT_WIDTH);
    line_printf(line, INK_DIM, "  %s", _("variable"));
}

static void add_variable(struct view *view, enum lock_kind kind, uint32_t index)
{
    const struct lock_sheet *sheet = view->state;
    const struct lock_entry *entry = &sheet->ranking.entries.items[index];
    const struct lock_figures *figures = &entry->counted;
    const double troubled =
        (double)figures->failed + (kind == LOCK_CONDITION ? 0 : (double)figures->blocked);
    struct sheet_row *row = lock_sheet_add(view, hash_pair(1, entry->lock));
    struct line *line = &row->line;
    struct buffer name = {0};

    row->entry = index;
    add_cell(line, INK_PLAIN, units_duration((double)figures->wait).text, COLUMN_WIDTH);
    add_cell(line, INK_PLAIN,
             lock_sheet_rate((double)figures->wait, (double)sheet->calls.lifetimes).text,
             COLUMN_WIDTH);
    add_cell(line, INK_PLAIN, units_duration((double)figures->longest).text, COLUMN_WIDTH + 1);
    add_cell(line, INK_PLAIN, units_grouped(figures->calls).text, COUNT_WIDTH);
    add_cell(line, INK_PLAIN, lock_sheet_rate(troubled, (double)figures->calls).text, COUNT_WIDTH);
    lock_names_add_placed(&name, view, entry);
    line_printf(line, INK_BOLD, "  %s", buffer_text(&name));
    buffer_free(&name);
}

static int compare_variables(const void *left, const void *right, void *context)
{
    const struct lock_entry *entries = context;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const int order = COMPARE(entries[b].counted.wait, entries[a].counted.wait);

    return order ? order : COMPARE(a, b);
}

static void add_variables(struct view *view, enum lock_kind kind)
{
    const struct lock_ranking *ranking = &((struct lock_sheet *)view->state)->ranking;
    const struct query *query = view->analysis->query;
    const uint32_t shown = query->top             ? query->top
                           : query->threshold > 0 ? USUAL_VARIABLES
                                                  : NO_INDEX;
    struct index_list order = {0};

    for (uint32_t index = 0; index < ranking->entries.count; index++) {
        const struct lock_entry *entry = &ranking->entries.items[index];
        if (entry->counted.calls &&
            view->analysis->profile->locks.rows.items[entry->lock].kind == kind)
            ARRAY_PUSH(&order, index);
    }
    ARRAY_SORT(&order, compare_variables, ranking->entries.items);
    if (order.count)
        add_variable_heading(view, kind);
    for (uint32_t rank = 0; rank < order.count; rank++) {
        if (rank == shown && !lock_sheet_add_more(view, 0, INDENT, order.count - rank))
            break;
        add_variable(view, kind, order.items[rank]);
    }
    ARRAY_FREE(&order);
}

/* Kinds */

static void add_object_counts(struct line *line, const struct lock_calls *calls,
                              enum lock_kind kind)
{
    const int64_t *succeeded = calls->succeeded[kind];

    line_add(line, INK_PLAIN, "  ");
    if (kind == LOCK_JOIN) {
        line_printf(line, INK_PLAIN, _("%s active, %s created, %s joined"),
                    units_grouped(calls->threads).text, units_grouped(succeeded[ROLE_INIT]).text,
                    units_grouped(calls->joined).text);
    } else if (kind == LOCK_SEMAPHORE) {
        line_printf(
            line, INK_PLAIN, _("%s used, %s initialised, %s destroyed, %s opened, %s closed"),
            units_grouped(calls->used[kind]).text, units_grouped(succeeded[ROLE_INIT]).text,
            units_grouped(succeeded[ROLE_DESTROY]).text, units_grouped(succeeded[ROLE_OPEN]).text,
            units_grouped(succeeded[ROLE_CLOSE]).text);
    } else {
        line_printf(line, INK_PLAIN, _("%s used, %s initialised, %s destroyed"),
                    units_grouped(calls->used[kind]).text, units_grouped(succeeded[ROLE_INIT]).text,
                    units_grouped(succeeded[ROLE_DESTROY]).text);
    }
}

static void add_kind(struct view *view, enum lock_kind kind)
{
    const struct lock_calls *calls = &((struct lock_sheet *)view->state)->calls;
    const bool in_report = view->display->medium != MEDIUM_SCREEN;

    if (in_report)
        lock_sheet_add(view, 0);

    struct line *line = &lock_sheet_add(view, hash_pair(2, kind))->line;
    const bool open = lock_sheet_enter(view, in_report || calls->used[kind]);
    line_add(line, INK_TITLE, _(titles[kind]));
    add_object_counts(line, calls, kind);
    if (!open)
        return;
    add_function_heading(view);
    for (uint32_t function = 0; function < LOCK_FUNCTION_COUNT; function++)
        if (lock_functions[function].kind == kind &&
            (in_report || calls->functions[function].calls))
            add_function(view, function);
    add_variables(view, kind);
    lock_sheet_leave(view);
}

static void add_program(struct view *view)
{
    const struct lock_sheet *sheet = view->state;
    const struct lock_calls *calls = &sheet->calls;
    struct buffer text = {0};

    if (view->display->medium != MEDIUM_SCREEN)
        lock_sheet_add(view, 0);
    line_add(&lock_sheet_add(view, hash_pair(3, 0))->line, INK_TITLE,
             sheet->ranking.narrowed ? _("Counted calls, of the whole run and every stack")
                                     : _("Counted calls"));
    buffer_printf(&text, _("real time %s, CPU time %s, sum of thread lifetimes %s, overlap %s"),
                  units_duration((double)calls->real_time).text,
                  units_duration((double)calls->cpu_time).text,
                  units_duration((double)calls->lifetimes).text,
                  lock_sheet_rate(lock_calls_overlap(calls), 1).text);
    lock_sheet_add_sentence(view, hash_pair(3, 1), INDENT, INK_PLAIN, buffer_span(&text));
    lock_sheet_add_sentence(
        view, hash_pair(3, 2), INDENT, INK_DIM,
        span_of(_("share: of that sum; thread: the mean share of a thread's own lifetime")));
    buffer_free(&text);
}

void lock_counts_lay_out(struct view *view)
{
    if (!((struct lock_sheet *)view->state)->calls.present)
        return;
    add_program(view);
    for (enum lock_kind kind = 0; kind < LOCK_KIND_COUNT; kind++)
        if (titles[kind])
            add_kind(view, kind);
}
