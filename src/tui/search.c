/* Searching as the user types. */
#include "analysis/matching.h"
#include "base/i18n.h"
#include "tui/busy.h"

static bool matches_nothing(const struct tui *tui)
{
    const struct tally *matched = &tui->work.analysis->search.matched;

    return tui->work.view->type->zoom_to && matched->of[LAYER_NOW].total == 0 &&
           matched->of[LAYER_BASE].total == 0;
}

static bool preview(struct tui *tui, const char *text, struct error *error)
{
    struct pattern *pattern = *text ? pattern_new(text, error) : NULL;

    if (*text && !pattern)
        return false;
    if (pattern)
        pattern_give_up_while(pattern, busy_obsolete(tui->busy));
    if (!workspace_search(&tui->work, pattern, error))
        return *busy_obsolete(tui->busy);
    if (!pattern || matches_nothing(tui))
        view_seek(tui->work.view, &tui->search_undo.position);
    else
        workspace_act(&tui->work, ACTION_FIRST_MATCH);
    if (pattern && matches_nothing(tui))
        footer_complain(&tui->footer, _("no match"));
    return true;
}

static void cancel(struct tui *tui)
{
    struct error unused;

    workspace_search(&tui->work, pattern_share(tui->search_undo.pattern), &unused);
    view_seek(tui->work.view, &tui->search_undo.position);
    position_copy(&tui->work.chosen, &tui->search_undo.position);
}

void command_search(struct tui *tui, int argument)
{
    static const struct question question = {"/", HISTORY_PATTERNS, preview, preview, cancel};

    (void)argument;
    pattern_release(tui->search_undo.pattern);
    tui->search_undo.pattern = pattern_share(workspace_query(&tui->work)->search);
    position_copy(&tui->search_undo.position, &tui->work.view->position);
    footer_ask(&tui->footer, &question);
}

void command_search_function(struct tui *tui, int argument)
{
    const function_id function = workspace_function(&tui->work);
    struct error error;

    (void)argument;
    if (function == NO_INDEX)
        return;

    struct pattern *pattern = matching_only_function(tui->work.profile, function, &error);
    if (!pattern || !workspace_search(&tui->work, pattern, &error))
        footer_complain(&tui->footer, error.message);
}

void command_match(struct tui *tui, int argument)
{
    if (!workspace_query(&tui->work)->search)
        footer_complain(&tui->footer, _("There is no search; / starts one."));
    else if (matches_nothing(tui) ||
             workspace_act(&tui->work, (enum action)argument) == EFFECT_NONE)
        footer_complain(&tui->footer, _("no match"));
}
