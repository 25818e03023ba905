#include "tui/workspace.h"

#include "base/i18n.h"
#include "tui/terminal.h"

#include <sys/param.h>

void workspace_init(struct workspace *work, const struct query *query)
{
    work->display.medium = MEDIUM_SCREEN;
    work->display.fixed_threshold |= query->threshold != DEFAULT_THRESHOLD;
    ARRAY_PUSH(&work->queries, memory_zeroed(1, sizeof(struct query)));
    query_copy(workspace_query(work), query);
}

bool workspace_analyse_first(struct workspace *work, struct error *error)
{
    /* Nearly every key replaces tables as large as the tree. */
    if (analysis_job_is_worthwhile(work->profile))
        memory_keep_spare();
    work->analysis = analysis_new(work->profile, workspace_query(work), error);
    return work->analysis != NULL;
}

/* A trace of a whole system is mostly threads asleep outside any slice: a tree of nothing. */
static const struct view_type *first_view(const struct analysis *analysis,
                                          const struct view_options *options)
{
    const node_id idle = analysis_node(analysis, NO_THREAD, EMPTY_STACK);

    if (options->type_given || options->sort || options->zoom || !analysis->has_states ||
        idle == NO_INDEX ||
        tree_weights(&analysis->tree, LAYER_NOW, idle).total <= analysis->total / 10 * 9)
        return options->type;
    return analysis->profile->slices.count ? &states_view : &threads_view;
}

void workspace_show_first(struct workspace *work, const struct view_options *options)
{
    struct error unmet;

    for (const struct view_type *type; (type = view_type_at(work->views.count));) {
        ARRAY_EXTEND(&work->views, (size_t)work->views.count + 1);
        view_init(&ARRAY_LAST(&work->views), type, &work->display);
    }
    work->view = work->previous_view = &work->views.items[0];
    for (const struct view_type *first = first_view(work->analysis, options);
         work->view->type != first;)
        work->view++;
    work->view->sort = options->sort;
    work->incomplete = warnings_count_incomplete(work->analysis);
    workspace_rebuild(work);
    if (!view_options_apply(options, work->view, &unmet))
        footer_complain(work->footer, unmet.message);
    if (work->view->moved)
        position_copy(&work->chosen, &work->view->position);
}

void workspace_free(struct workspace *work)
{
    workspace_settle(work);
    for (uint32_t i = 0; i < work->views.count; i++)
        view_free(&work->views.items[i]);
    analysis_free(work->analysis);
    for (uint32_t i = 0; i < work->queries.count; i++)
        workspace_discard(work->queries.items[i]);
    ARRAY_FREE(&work->views);
    ARRAY_FREE(&work->queries);
    position_free(&work->chosen);
}

/* The height that the last drawing found stays, unless the terminal's has changed. */
void workspace_rebuild(struct workspace *work)
{
    enum { OPTIONAL_ROWS = 2 }; /* the trail and the trust line */
    struct display *display = &work->display;
    const unsigned most = MAX(terminal_rows(), FEWEST_ROWS) - FIXED_ROWS;

    display->width = MAX(terminal_columns(), FEWEST_COLUMNS);
    if (display->height > most || display->height + OPTIONAL_ROWS < most)
        display->height = most;
    view_build(work->view, work->analysis);
}

void workspace_set_height(struct workspace *work, unsigned height)
{
    const bool changed = height != work->display.height;

    work->display.height = height;
    if (changed && work->view->row_count && work->view->type->resize)
        work->view->type->resize(work->view);
    view_settle(work->view);
}

void workspace_settle(struct workspace *work)
{
    analysis_job_discard(work->abandoned);
    work->abandoned = NULL;
}

/* The old analysis stays on the screen meanwhile, and answers keys. */
static struct analysis *analyse_in_background(struct workspace *work, struct error *error)
{
    struct analysis_job *job = NULL;

    if (!work->abandoned || work->wait(work->tui, analysis_job_descriptor(work->abandoned))) {
        workspace_settle(work);
        job = analysis_job_start(work->profile, workspace_query(work));
        if (!job)
            return analysis_new(work->profile, workspace_query(work), error);
        if (work->wait(work->tui, analysis_job_descriptor(job)))
            return analysis_job_finish(job, workspace_query(work), error);
        work->abandoned = job;
    }
    error_format(error, "%s", _("Cancelled."));
    return NULL;
}

/* Shows a new analysis. For NULL the old one stays, and it is false. */
static bool take(struct workspace *work, struct analysis *analysis)
{
    if (!analysis)
        return false;
    view_release(work->view);
    analysis_free(work->analysis);
    work->analysis = analysis;
    work->incomplete = warnings_count_incomplete(analysis);
    workspace_rebuild(work);
    return true;
}

/* A pattern that was fine may be too costly on a name that comes later; then it has to go. */
void workspace_refresh(struct workspace *work)
{
    struct error error;

    if (take(work, analysis_new(work->profile, workspace_query(work), &error)))
        return;
    footer_complain(work->footer, error.message);
    query_free(workspace_query(work));
    take(work, analysis_new(work->profile, workspace_query(work), &error));
}

struct query *workspace_draft(const struct workspace *work)
{
    struct query *query = memory_zeroed(1, sizeof *query);

    query_copy(query, workspace_query(work));
    return query;
}

void workspace_discard(struct query *query)
{
    query_free(query);
    free(query);
}

bool workspace_adopt(struct workspace *work, struct query *query, struct error *error)
{
    const uint32_t before = work->present;

    ARRAY_PUSH(&work->queries, query);
    work->present = work->queries.count - 1;
    if (!take(work, analyse_in_background(work, error))) {
        work->queries.count--;
        work->present = before;
        workspace_discard(query);
        return false;
    }
    for (uint32_t undone = before + 1; undone < work->present; undone++)
        workspace_discard(work->queries.items[undone]);
    work->present = before + 1;
    work->queries.items[work->present] = query;
    work->queries.count = work->present + 1;
    return true;
}

void workspace_change(struct workspace *work, struct query *query)
{
    struct error error;

    if (!workspace_adopt(work, query, &error))
        footer_complain(work->footer, error.message);
}

void workspace_step_history(struct workspace *work, int step)
{
    const uint32_t before = work->present;
    const struct query *left = workspace_query(work);
    struct error error;

    if (before == (step < 0 ? 0 : work->queries.count - 1)) {
        footer_tell(work->footer, "%s", step < 0 ? _("Nothing to undo.") : _("Nothing to redo."));
        return;
    }
    work->present = step < 0 ? before - 1 : before + 1;
    workspace_query(work)->threshold = left->threshold;
    query_set_search(workspace_query(work), pattern_share(left->search));
    if (!take(work, analyse_in_background(work, &error))) {
        work->present = before;
        footer_complain(work->footer, error.message);
    }
}

void workspace_show(struct workspace *work, struct view *view)
{
    if (view == work->view)
        return;

    view_release(work->view);
    if (!work->view->type->of_one_function)
        work->previous_view = work->view;
    work->view = view;
    if (view->type->expect)
        view->type->expect(view, work->analysis, &work->chosen);
    workspace_rebuild(work);
    view_seek(view, &work->chosen);
}

static void note_choice(struct workspace *work)
{
    if (position_function(&work->view->position) != NO_INDEX)
        position_copy(&work->chosen, &work->view->position);
}

enum effect workspace_act(struct workspace *work, enum action action)
{
    struct query *query = workspace_draft(work);
    const enum effect effect = view_act(work->view, action, query);

    if (effect != EFFECT_NONE)
        note_choice(work);
    if (effect == EFFECT_QUERY || effect == EFFECT_TO_TREE)
        workspace_change(work, query);
    else
        workspace_discard(query);
    if (effect == EFFECT_TO_TREE || effect == EFFECT_SHOW_IN_TREE)
        workspace_show(work, &work->views.items[0]);
    return effect;
}

function_id workspace_function(struct workspace *work)
{
    const function_id function =
        work->view->row_count ? position_function(&work->view->position) : NO_INDEX;

    if (function == NO_INDEX)
        footer_complain(work->footer, _("The cursor is not on a function."));
    return function;
}

bool workspace_search(struct workspace *work, struct pattern *pattern, struct error *error)
{
    query_set_search(workspace_query(work), pattern);

    const bool done = analysis_search(work->analysis, error);
    if (!done)
        query_set_search(workspace_query(work), NULL);
    view_search(work->view);
    return done;
}

bool workspace_has_tab(const struct workspace *work, const struct view *view)
{
    const struct view_type *type = view->type;

    return view == work->view ||
           (!type->of_one_function && !(type->lacks && type->lacks(work->analysis)));
}

static bool same_place(const struct position *a, const struct position *b)
{
    return a->path.count == b->path.count && position_function(a) == position_function(b);
}

void workspace_click(struct workspace *work, uint32_t row, int column)
{
    struct view *view = work->view;
    const bool same_row = row == view->cursor;
    struct position before = {0};

    position_copy(&before, &view->position);
    view_click(view, row, column);
    note_choice(work);
    if (same_row && same_place(&before, &view->position) &&
        workspace_act(work, ACTION_TOGGLE) == EFFECT_NONE)
        workspace_act(work, ACTION_ZOOM_IN);
    position_free(&before);
}
