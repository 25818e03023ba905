/* The keys that change which samples count, and how. */
#include "analysis/matching.h"
#include "base/i18n.h"
#include "tui/commands.h"

static bool add_transform(struct tui *tui, enum transform_kind kind, struct pattern *pattern,
                          struct error *error)
{
    struct query *query = workspace_draft(&tui->work);

    query_add_transform(query, kind, pattern);
    return workspace_adopt(&tui->work, query, error);
}

static bool recurses(const struct tree *tree, function_id function)
{
    bool *is_within = memory_zeroed(tree_size(tree), sizeof *is_within);
    bool found = false;

    for (node_id node = 1; node < tree_size(tree) && !found; node++) {
        const bool is_call = tree_function(tree, node) == function;
        const bool is_below = is_within[tree_parent(tree, node)];
        is_within[node] = is_call || is_below;
        found = is_call && is_below;
    }
    free(is_within);
    return found;
}

void command_transform(struct tui *tui, int argument)
{
    const enum transform_kind kind = (enum transform_kind)argument;
    const function_id function = workspace_function(&tui->work);
    struct pattern *pattern = NULL;
    struct error error;

    if (function == NO_INDEX)
        return;
    if (profile_function_frame(tui->work.profile, function)->kind == FRAME_THREAD) {
        footer_complain(&tui->footer, _("That is a thread; t picks threads."));
        return;
    }

    const bool for_all = kind == TRANSFORM_FOLD && !recurses(&tui->work.analysis->tree, function);
    if (!for_all)
        pattern = matching_only_function(tui->work.profile, function, &error);
    if ((!for_all && !pattern) || !add_transform(tui, kind, pattern, &error))
        footer_complain(&tui->footer, error.message);
}

static bool transform_by_text(struct tui *tui, enum transform_kind kind, const char *text,
                              struct error *error)
{
    if (!*text)
        return kind != TRANSFORM_FOLD || add_transform(tui, TRANSFORM_FOLD, NULL, error);

    struct pattern *pattern = pattern_new(text, error);
    return pattern && add_transform(tui, kind, pattern, error);
}

static bool accept_focus(struct tui *tui, const char *text, struct error *error)
{
    return transform_by_text(tui, TRANSFORM_FOCUS, text, error);
}

static bool accept_exclude(struct tui *tui, const char *text, struct error *error)
{
    return transform_by_text(tui, TRANSFORM_EXCLUDE, text, error);
}

static bool accept_hide(struct tui *tui, const char *text, struct error *error)
{
    return transform_by_text(tui, TRANSFORM_HIDE, text, error);
}

static bool accept_fold(struct tui *tui, const char *text, struct error *error)
{
    return transform_by_text(tui, TRANSFORM_FOLD, text, error);
}

static void ask_for_pattern(struct tui *tui, int key)
{
    static const char keys[] = {[TRANSFORM_FOCUS] = 'f',
                                [TRANSFORM_EXCLUDE] = 'x',
                                [TRANSFORM_HIDE] = 'm',
                                [TRANSFORM_FOLD] = 'r'};
    static const struct question questions[] = {
        [TRANSFORM_FOCUS] = {.label = N_("Focus on: "), .accept = accept_focus},
        [TRANSFORM_EXCLUDE] = {.label = N_("Exclude: "), .accept = accept_exclude},
        [TRANSFORM_HIDE] = {.label = N_("Hide: "), .accept = accept_hide},
        [TRANSFORM_FOLD] = {.label = N_("Fold recursion of (empty for all): "),
                            .accept = accept_fold},
    };

    for (enum transform_kind kind = 0; kind < COUNT_OF(keys); kind++)
        if (keys[kind] == key)
            footer_ask(&tui->footer, &questions[kind]);
}

void command_transform_by_pattern(struct tui *tui, int argument)
{
    (void)argument;
    footer_tell(&tui->footer, "%s", _("By pattern:  f focus  x exclude  m hide  r fold recursion"));
    tui->footer.on_key = ask_for_pattern;
}

void command_history(struct tui *tui, int argument)
{
    workspace_step_history(&tui->work, argument);
}

void command_metric(struct tui *tui, int argument)
{
    const struct profile *profile = tui->work.profile;

    (void)argument;
    if (profile->metrics.count == 1) {
        footer_tell(&tui->footer, "%s", _("This profile has only one metric."));
        return;
    }

    struct query *query = workspace_draft(&tui->work);
    query_set_metric(
        query,
        profile_text(profile, profile->metrics
                                  .items[(tui->work.analysis->metric + 1) % profile->metrics.count]
                                  .name));
    workspace_change(&tui->work, query);
}

/* Once page faults are sampled, resident memory is the profile's own choice of metric. */
void command_memory(struct tui *tui, int argument)
{
    const bool has_memory = profile_find_metric(tui->work.profile, METRIC_RESIDENT) != NO_INDEX;

    (void)argument;
    if (!has_memory && !(tui->offers_memory && tui->live.status == TUI_SAMPLING)) {
        footer_tell(&tui->footer, "%s",
                    _("This profile has no page faults; sample with --memory."));
        return;
    }
    if (!has_memory)
        footer_tell(&tui->footer, "%s", _("Finding what grows from now on; M goes back to time."));
    tui->wants_memory |= !has_memory;

    struct query *query = workspace_draft(&tui->work);
    query_set_metric(query, has_memory ? METRIC_RESIDENT : NULL);
    workspace_change(&tui->work, query);
}

void command_native(struct tui *tui, int argument)
{
    (void)argument;
    if (!tui->work.profile->has_interpreter_frames) {
        footer_tell(&tui->footer, "%s",
                    _("This profile has no frames of an interpreter to show or hide."));
        return;
    }

    struct query *query = workspace_draft(&tui->work);
    query->native = !query->native;
    footer_tell(&tui->footer, "%s",
                query->native ? _("The interpreter's own frames are shown.")
                              : _("The interpreter's own frames are hidden."));
    workspace_change(&tui->work, query);
}

static bool accept_time(struct tui *tui, const char *text, struct error *error)
{
    struct query *query = workspace_draft(&tui->work);

    if (scope_parse_time(&query->scope, *text ? text : ":", error))
        return workspace_adopt(&tui->work, query, error);
    workspace_discard(query);
    return false;
}

void command_time(struct tui *tui, int argument)
{
    static const struct question question = {.label = N_("Seconds FROM:TO (empty for all): "),
                                             .history = HISTORY_NUMBERS,
                                             .accept = accept_time};

    (void)argument;
    if (tui->work.profile->start == NO_TIME)
        footer_complain(&tui->footer, _("This profile has no times."));
    else
        footer_ask(&tui->footer, &question);
}

void command_base(struct tui *tui, int argument)
{
    const struct profile *profile = tui->work.profile;
    (void)argument;
    if (tui->work.analysis->selection.compared && !workspace_query(&tui->work)->has_base_scope) {
        footer_complain(&tui->footer, _("This is already a comparison with another profile."));
        return;
    }

    struct query *query = workspace_draft(&tui->work);
    query_mark_base(query);
    if (live_is_growing(&tui->live) && profile->start != NO_TIME && query->scope.to == OPEN_END) {
        query->base_scope.to = query->scope.from = selection_offset(profile, profile->end);
        footer_tell(&tui->footer, "%s",
                    _("What came so far is the base; now change the load. u undoes this."));
    } else {
        footer_tell(&tui->footer, "%s",
                    _("This is the base; now choose other threads (t) or another time (T)."));
    }
    workspace_change(&tui->work, query);
}

void command_freeze(struct tui *tui, int argument)
{
    (void)argument;
    if (live_is_growing(&tui->live))
        tui->live.frozen = !tui->live.frozen;
    else
        footer_tell(&tui->footer, "%s", _("Only a live view can be frozen."));
}

void command_restart(struct tui *tui, int argument)
{
    (void)argument;
    if (live_is_growing(&tui->live))
        live_restart(&tui->live, &tui->work);
    else
        footer_tell(&tui->footer, "%s", _("Only a live view can start afresh."));
}
