/* The keys that move about, or change how things look and not what counts. */
#include "base/i18n.h"
#include "tui/commands.h"

static void say_no_effect(struct tui *tui)
{
    footer_tell(&tui->footer, _("That key does nothing here, in the view '%s'."),
                tui->work.view->type->name);
}

void command_act(struct tui *tui, int argument)
{
    if (workspace_act(&tui->work, (enum action)argument) == EFFECT_NONE)
        say_no_effect(tui);
}

void command_wheel(struct tui *tui, int argument)
{
    for (int i = 0; i < WHEEL_ROWS; i++)
        workspace_act(&tui->work, (enum action)argument);
}

void command_back(struct tui *tui, int argument)
{
    struct error unused;

    (void)argument;
    if (workspace_act(&tui->work, ACTION_ZOOM_OUT) != EFFECT_NONE)
        return;
    if (tui->work.view->type->of_one_function)
        workspace_show(&tui->work, tui->work.previous_view);
    else if (workspace_query(&tui->work)->search)
        workspace_search(&tui->work, NULL, &unused);
    else
        footer_tell(&tui->footer, "%s",
                    _("There is no zoom or search to leave; u undoes a filter."));
}

/* A view of one function is a detour: its key also leads back. */
void command_view(struct tui *tui, int argument)
{
    struct workspace *work = &tui->work;
    struct view *view = &work->views.items[argument];

    if (view == work->view && view->subject != NO_INDEX) {
        workspace_act(work, ACTION_ZOOM_RESET);
    } else if (!view->type->of_one_function) {
        workspace_show(work, view);
    } else if (view == work->view) {
        workspace_show(work, work->previous_view);
    } else if (work->view->type->of_one_function || workspace_function(work) != NO_INDEX) {
        position_copy(&work->chosen, &work->view->position);
        workspace_show(work, view);
    }
}

void command_next_view(struct tui *tui, int argument)
{
    const uint32_t count = tui->work.views.count;
    uint32_t index = (uint32_t)(tui->work.view - tui->work.views.items);

    do
        index = (index + (argument > 0 ? 1 : count - 1)) % count;
    while (!workspace_has_tab(&tui->work, &tui->work.views.items[index]));
    workspace_show(&tui->work, &tui->work.views.items[index]);
}

void command_sort(struct tui *tui, int argument)
{
    const char *const *sorts = tui->work.view->type->sorts;
    size_t next = 0;

    (void)argument;
    if (!sorts) {
        footer_tell(&tui->footer, "%s", _("This view has only one order."));
        return;
    }
    while (tui->work.view->sort && sorts[next] != tui->work.view->sort)
        next++;
    do
        next = sorts[next + 1] ? next + 1 : 0;
    while (strstr(sorts[next], "change") && !tui->work.analysis->selection.compared);
    tui->work.view->sort = sorts[next];
    workspace_rebuild(&tui->work);
    footer_tell(&tui->footer, _("Sorted by %s."), sorts[next]);
}

void command_figures(struct tui *tui, int argument)
{
    struct workspace *work = &tui->work;
    const bool has_rates =
        work->analysis->selection.compared && comparison_has_rates(&work->analysis->comparison);

    (void)argument;
    if (work->view->mode == CHANGE_SHARE)
        work->display.figures = FIGURES_AMOUNTS;
    else if (work->view->mode == CHANGE_AMOUNT && has_rates)
        work->display.figures = FIGURES_RATES;
    else
        work->display.figures = FIGURES_SHARES;
    workspace_rebuild(work);
}

void command_state_bars(struct tui *tui, int argument)
{
    (void)argument;
    if (!tui->work.analysis->has_states) {
        footer_complain(&tui->footer, _("This profile has no scheduling states."));
        return;
    }
    tui->work.display.state_bars = !tui->work.display.state_bars;
    workspace_rebuild(&tui->work);
    if (tui->work.view->type != &tree_view)
        footer_tell(&tui->footer, "%s", _("That changes the tree; 1 shows it."));
}

void command_colours(struct tui *tui, int argument)
{
    (void)argument;
    tui->work.display.colour_by_name = !tui->work.display.colour_by_name;
    footer_tell(&tui->footer, "%s",
                tui->work.display.colour_by_name
                    ? _("The icicle is coloured by name.")
                    : _("The icicle is coloured by kind of frame, or by change."));
}

void command_upright(struct tui *tui, int argument)
{
    (void)argument;
    tui->work.display.upright = !tui->work.display.upright;
    workspace_rebuild(&tui->work);
    if (tui->work.view->type != &flame_view)
        footer_tell(&tui->footer, "%s", _("That turns the flame graph over; 2 shows it."));
}

void command_workers(struct tui *tui, int argument)
{
    (void)argument;
    tui->work.display.merge_workers = !tui->work.display.merge_workers;
    workspace_rebuild(&tui->work);
    if (tui->work.view->type != &processes_view)
        footer_tell(&tui->footer, "%s", _("That changes the list of processes; P shows it."));
}

void command_step_threshold(struct tui *tui, int argument)
{
    static const double steps[] = {0, 0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50};
    double *threshold = &workspace_query(&tui->work)->threshold;
    const double shown = tui->work.view->threshold;

    tui->work.display.fixed_threshold = true;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const double step = steps[argument > 0 ? i : COUNT_OF(steps) - 1 - i];
        if (argument > 0 ? step > shown : step < shown) {
            *threshold = step;
            break;
        }
    }
    workspace_rebuild(&tui->work);
    if (!tui->work.view->type->uses_threshold)
        footer_tell(&tui->footer, _("The threshold is %g%%; only trees use it."), *threshold);
}

static bool accept_threshold(struct tui *tui, const char *text, struct error *error)
{
    if (!query_parse_threshold(workspace_query(&tui->work), text, error))
        return false;
    tui->work.display.fixed_threshold = true;
    workspace_rebuild(&tui->work);
    return true;
}

void command_type_threshold(struct tui *tui, int argument)
{
    static const struct question question = {.label = N_("Threshold in percent: "),
                                             .history = HISTORY_NUMBERS,
                                             .accept = accept_threshold};

    (void)argument;
    footer_ask(&tui->footer, &question);
}

void command_repaint(struct tui *tui, int argument)
{
    (void)tui;
    (void)argument;
    terminal_repaint();
}

void command_quit(struct tui *tui, int argument)
{
    (void)argument;
    tui->quitting = true;
}
