/* The keys that change which samples count, and how. */
#include "analysis/matching.h"
#include "base/i18n.h"
#include "tui/commands.h"

static bool add_transform(struct tui *tui, enum transform_kind kind, struct pattern *pattern,
                          struct error *error)
{
    struct query *query = app_draft(tui);

    query_add_transform(query, kind, pattern);
    return app_adopt(tui, query, error);
}

static bool recurses(const struct tree *tree, function_id function)
{
    uint32_t open = 0;

    for (struct trie_walk walk = trie_walk(tree->shape); trie_step(&walk) && open < 2;)
        if (tree_function(tree, walk.node) == function)
            open = walk.leaving ? open - 1 : open + 1;
    return open == 2;
}

void command_transform(struct tui *tui, int argument)
{
    const enum transform_kind kind = (enum transform_kind)argument;
    const function_id function = app_function(tui);
    struct pattern *pattern = NULL;
    struct error error;

    if (function == NO_INDEX)
        return;
    if (profile_function_frame(tui->profile, function)->kind == FRAME_THREAD) {
        app_complain(tui, _("That is a thread; t picks threads."));
        return;
    }

    const bool for_all = kind == TRANSFORM_FOLD && !recurses(&tui->analysis->tree, function);
    if (!for_all)
        pattern = matching_only_function(tui->profile, function, &error);
    if ((!for_all && !pattern) || !add_transform(tui, kind, pattern, &error))
        app_complain(tui, error.message);
}

static bool accept_pattern(struct tui *tui, const char *text, struct error *error)
{
    if (!*text)
        return tui->transform_asked != TRANSFORM_FOLD ||
               add_transform(tui, TRANSFORM_FOLD, NULL, error);

    struct pattern *pattern = pattern_new(text, error);
    return pattern && add_transform(tui, tui->transform_asked, pattern, error);
}

static void ask_for_pattern(struct tui *tui, int key)
{
    static const char keys[] = {[TRANSFORM_FOCUS] = 'f',
                                [TRANSFORM_EXCLUDE] = 'x',
                                [TRANSFORM_HIDE] = 'm',
                                [TRANSFORM_FOLD] = 'r'};
    static const struct question questions[] = {
        [TRANSFORM_FOCUS] = {.label = N_("Focus on: "), .accept = accept_pattern},
        [TRANSFORM_EXCLUDE] = {.label = N_("Exclude: "), .accept = accept_pattern},
        [TRANSFORM_HIDE] = {.label = N_("Hide: "), .accept = accept_pattern},
        [TRANSFORM_FOLD] = {.label = N_("Fold recursion of (empty for all): "),
                            .accept = accept_pattern},
    };

    for (enum transform_kind kind = 0; kind < COUNT_OF(keys); kind++) {
        if (keys[kind] == key) {
            tui->transform_asked = kind;
            app_ask(tui, &questions[kind], "");
        }
    }
}

void command_transform_by_pattern(struct tui *tui, int argument)
{
    (void)argument;
    tui_tell(tui, "%s", _("By pattern:  f focus  x exclude  m hide  r fold recursion"));
    tui->on_answer = ask_for_pattern;
}

void command_history(struct tui *tui, int argument)
{
    app_step_history(tui, argument);
}

void command_metric(struct tui *tui, int argument)
{
    const struct profile *profile = tui->profile;

    (void)argument;
    if (profile->metrics.count == 1) {
        tui_tell(tui, "%s", _("This profile has only one metric."));
        return;
    }

    struct query *query = app_draft(tui);
    query_set_metric(
        query,
        profile_text(
            profile,
            profile->metrics.items[(tui->analysis->metric + 1) % profile->metrics.count].name));
    app_change(tui, query);
}

static bool accept_time(struct tui *tui, const char *text, struct error *error)
{
    struct query *query = app_draft(tui);

    if (scope_parse_time(&query->scope, *text ? text : ":", error))
        return app_adopt(tui, query, error);
    app_discard(query);
    return false;
}

void command_time(struct tui *tui, int argument)
{
    static const struct question question = {.label = N_("Seconds FROM:TO (empty for all): "),
                                             .history = HISTORY_NUMBERS,
                                             .accept = accept_time};

    (void)argument;
    if (tui->profile->start == NO_TIME)
        app_complain(tui, _("This profile has no times."));
    else
        app_ask(tui, &question, "");
}

static bool is_live(const struct tui *tui)
{
    return tui->status == TUI_SAMPLING || tui->status == TUI_STREAMING;
}

void command_base(struct tui *tui, int argument)
{
    const struct profile *profile = tui->profile;
    (void)argument;
    if (tui->analysis->selection.compared && !app_query(tui)->has_base_scope) {
        app_complain(tui, _("This is already a comparison with another profile."));
        return;
    }

    struct query *query = app_draft(tui);
    query_mark_base(query);
    if (is_live(tui) && profile->start != NO_TIME && query->scope.to == OPEN_END) {
        query->base_scope.to = query->scope.from = selection_offset(profile, profile->end);
        tui_tell(tui, "%s", _("What came so far is the base; now change the load. u undoes this."));
    } else {
        tui_tell(tui, "%s",
                 _("This is the base; now choose other threads (t) or another time (T)."));
    }
    app_change(tui, query);
}

void command_freeze(struct tui *tui, int argument)
{
    (void)argument;
    if (is_live(tui))
        tui->frozen = !tui->frozen;
    else
        tui_tell(tui, "%s", _("Only a live view can be frozen."));
}

/* The ranges of time in every query would mean other moments afterwards. */
void command_restart(struct tui *tui, int argument)
{
    (void)argument;
    if (!is_live(tui)) {
        tui_tell(tui, "%s", _("Only a live view can start afresh."));
        return;
    }
    for (uint32_t i = 0; i < tui->queries.count; i++) {
        struct query *query = tui->queries.items[i];
        query->scope.from = 0;
        query->scope.to = OPEN_END;
        query->has_base_scope = false;
    }
    profile_restart(tui->profile);
    tui->coarsener.left = 0;
    tui->refreshes = 0;
    tui->next_refresh = 0;
    tui->drop_backlog = tui->frozen;
    tui->frozen = false;
    app_analyse_anew(tui);
}
