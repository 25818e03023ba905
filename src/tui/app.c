#include "tui/app.h"

#include "base/i18n.h"

void app_rebuild(struct tui *tui)
{
    screen_measure(tui);
    view_build(tui->view, tui->analysis);
}

/* On failure the old analysis stays. */
static bool analyse(struct tui *tui, struct error *error)
{
    struct analysis *analysis = analysis_new(tui->profile, app_query(tui), error);

    if (!analysis)
        return false;
    view_release(tui->view);
    analysis_free(tui->analysis);
    tui->analysis = analysis;
    tui->doubts = heading_count_doubts(analysis);
    tui->stale = false;
    app_rebuild(tui);
    return true;
}

/* A pattern that was fine may be too costly on a name that comes later; then it has to go. */
void app_analyse_anew(struct tui *tui)
{
    struct error error;

    if (analyse(tui, &error))
        return;
    app_complain(tui, error.message);
    query_free(app_query(tui));
    analyse(tui, &error);
}

struct query *app_draft(const struct tui *tui)
{
    struct query *query = memory_zeroed(1, sizeof *query);

    query_copy(query, app_query(tui));
    return query;
}

void app_discard(struct query *query)
{
    query_free(query);
    free(query);
}

bool app_adopt(struct tui *tui, struct query *query, struct error *error)
{
    const uint32_t before = tui->present;

    ARRAY_PUSH(&tui->queries, query);
    tui->present = tui->queries.count - 1;
    if (!analyse(tui, error)) {
        tui->queries.count--;
        tui->present = before;
        app_discard(query);
        return false;
    }
    for (uint32_t undone = before + 1; undone < tui->present; undone++)
        app_discard(tui->queries.items[undone]);
    tui->present = before + 1;
    tui->queries.items[tui->present] = query;
    tui->queries.count = tui->present + 1;
    return true;
}

void app_change(struct tui *tui, struct query *query)
{
    struct error error;

    if (!app_adopt(tui, query, &error))
        app_complain(tui, error.message);
}

void app_step_history(struct tui *tui, int step)
{
    const uint32_t before = tui->present;
    const struct query *left = app_query(tui);
    struct error error;

    if (before == (step < 0 ? 0 : tui->queries.count - 1)) {
        tui_tell(tui, "%s", step < 0 ? _("Nothing to undo.") : _("Nothing to redo."));
        return;
    }
    tui->present = step < 0 ? before - 1 : before + 1;
    app_query(tui)->threshold = left->threshold;
    query_set_search(app_query(tui), pattern_share(left->search));
    if (!analyse(tui, &error)) {
        tui->present = before;
        app_complain(tui, error.message);
    }
}

void app_show_view(struct tui *tui, struct view *view)
{
    if (view == tui->view)
        return;

    view_release(tui->view);
    tui->previous_view = tui->view;
    tui->view = view;
    app_rebuild(tui);
    view_seek(view, &tui->chosen);
}

enum effect app_act(struct tui *tui, enum action action)
{
    struct query *query = app_draft(tui);
    const enum effect effect = view_act(tui->view, action, query);

    if (effect != EFFECT_NONE && spot_function(&tui->view->spot) != NO_INDEX)
        spot_copy(&tui->chosen, &tui->view->spot);
    if (effect == EFFECT_QUERY || effect == EFFECT_TO_TREE)
        app_change(tui, query);
    else
        app_discard(query);
    if (effect == EFFECT_TO_TREE || effect == EFFECT_SHOW_IN_TREE)
        app_show_view(tui, &tui->views.items[0]);
    return effect;
}

function_id app_function(struct tui *tui)
{
    const function_id function = tui->view->row_count ? spot_function(&tui->view->spot) : NO_INDEX;

    if (function == NO_INDEX)
        app_complain(tui, _("The cursor is not on a function."));
    return function;
}

void app_complain(struct tui *tui, const char *message)
{
    tui_tell(tui, "%s", message);
    tui->message_is_error = true;
}

void app_ask(struct tui *tui, const struct question *question, const char *text)
{
    tui->question = question;
    tui->preview_due = false;
    prompt_start(&tui->prompt, _(question->label), text, &tui->histories[question->history]);
}
