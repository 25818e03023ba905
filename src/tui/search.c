/* Searching as the user types. */
#include "analysis/matching.h"
#include "base/i18n.h"
#include "tui/commands.h"

/* Takes over the pattern, which may be NULL. */
static bool search_for(struct tui *tui, struct pattern *pattern, struct error *error)
{
    query_set_search(app_query(tui), pattern);

    const bool done = analysis_search(tui->analysis, error);
    if (!done)
        query_set_search(app_query(tui), NULL);
    app_rebuild(tui);
    return done;
}

static bool matches_nothing(const struct tui *tui)
{
    const struct tally *matched = &tui->analysis->search.matched;

    return tui->view->type->zoom_to && matched->of[LAYER_NOW].total == 0 &&
           matched->of[LAYER_BASE].total == 0;
}

static bool preview(struct tui *tui, const char *text, struct error *error)
{
    struct pattern *pattern = *text ? pattern_new(text, error) : NULL;

    if ((*text && !pattern) || !search_for(tui, pattern, error))
        return false;
    if (!pattern || matches_nothing(tui))
        view_seek(tui->view, &tui->spot_before);
    else
        app_act(tui, ACTION_FIRST_MATCH);
    if (pattern && matches_nothing(tui))
        app_complain(tui, _("no match"));
    return true;
}

static void cancel(struct tui *tui)
{
    struct error unused;

    search_for(tui, pattern_share(tui->search_before), &unused);
    view_seek(tui->view, &tui->spot_before);
    spot_copy(&tui->chosen, &tui->spot_before);
}

void command_search(struct tui *tui, int argument)
{
    static const struct question question = {"/", HISTORY_PATTERNS, preview, preview, cancel};

    (void)argument;
    pattern_release(tui->search_before);
    tui->search_before = pattern_share(app_query(tui)->search);
    spot_copy(&tui->spot_before, &tui->view->spot);
    app_ask(tui, &question, "");
}

void command_search_function(struct tui *tui, int argument)
{
    const function_id function = app_function(tui);
    struct error error;

    (void)argument;
    if (function == NO_INDEX)
        return;

    struct pattern *pattern = matching_only_function(tui->profile, function, &error);
    if (!pattern || !search_for(tui, pattern, &error))
        app_complain(tui, error.message);
}

void command_match(struct tui *tui, int argument)
{
    if (!app_query(tui)->search)
        app_complain(tui, _("There is no search; / starts one."));
    else if (matches_nothing(tui) || app_act(tui, (enum action)argument) == EFFECT_NONE)
        app_complain(tui, _("no match"));
}
