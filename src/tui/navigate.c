/* The keys that move about, or change how things look and not what counts. */
#include "base/i18n.h"
#include "tui/commands.h"

enum { WHEEL_ROWS = 3 };

void command_act(struct tui *tui, int argument)
{
    app_act(tui, (enum action)argument);
}

void command_wheel(struct tui *tui, int argument)
{
    for (int i = 0; i < WHEEL_ROWS; i++)
        app_act(tui, (enum action)argument);
}

void command_back(struct tui *tui, int argument)
{
    struct error unused;

    if (app_act(tui, ACTION_ZOOM_OUT) != EFFECT_NONE)
        return;
    if (tui->view->type->of_one_function) {
        command_source(tui, argument);
    } else if (app_query(tui)->search) {
        query_set_search(app_query(tui), NULL);
        analysis_search(tui->analysis, &unused);
        app_rebuild(tui);
    }
}

void command_view(struct tui *tui, int argument)
{
    if ((uint32_t)argument < tui->views.count)
        app_show_view(tui, &tui->views.items[argument]);
}

void command_next_view(struct tui *tui, int argument)
{
    const uint32_t count = tui->views.count;
    uint32_t index = (uint32_t)(tui->view - tui->views.items);

    do
        index = (index + (argument > 0 ? 1 : count - 1)) % count;
    while (!screen_has_tab(tui, &tui->views.items[index]));
    app_show_view(tui, &tui->views.items[index]);
}

void command_source(struct tui *tui, int argument)
{
    (void)argument;
    if (tui->view->type->of_one_function) {
        app_show_view(tui, tui->previous_view);
    } else if (app_function(tui) != NO_INDEX) {
        spot_copy(&tui->chosen, &tui->view->spot);
        app_show_view(tui, &ARRAY_LAST(&tui->views));
    }
}

void command_sort(struct tui *tui, int argument)
{
    const char *const *sorts = tui->view->type->sorts;
    size_t next = 0;

    (void)argument;
    if (!sorts) {
        tui_tell(tui, "%s", _("This view has only one order."));
        return;
    }
    while (tui->view->sort && sorts[next] != tui->view->sort)
        next++;
    do
        next = sorts[next + 1] ? next + 1 : 0;
    while (strstr(sorts[next], "change") && !tui->analysis->selection.compared);
    tui->view->sort = sorts[next];
    app_rebuild(tui);
    tui_tell(tui, _("Sorted by %s."), sorts[next]);
}

void command_figures(struct tui *tui, int argument)
{
    (void)argument;
    tui->display.figures = tui->view->shares ? FIGURES_AMOUNTS : FIGURES_SHARES;
    app_rebuild(tui);
}

void command_state_bars(struct tui *tui, int argument)
{
    (void)argument;
    if (!tui->analysis->has_states) {
        app_complain(tui, _("This profile has no scheduling states."));
        return;
    }
    tui->display.state_bars = !tui->display.state_bars;
    app_rebuild(tui);
}

void command_colours(struct tui *tui, int argument)
{
    (void)argument;
    tui->display.colour_by_name = !tui->display.colour_by_name;
    tui_tell(tui, "%s",
             tui->display.colour_by_name
                 ? _("The icicle is coloured by name.")
                 : _("The icicle is coloured by kind of frame, or by change."));
}

void command_step_threshold(struct tui *tui, int argument)
{
    static const double steps[] = {0, 0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50};
    double *threshold = &app_query(tui)->threshold;

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const double step = steps[argument > 0 ? i : COUNT_OF(steps) - 1 - i];
        if (argument > 0 ? step > *threshold : step < *threshold) {
            *threshold = step;
            break;
        }
    }
    app_rebuild(tui);
}

static bool accept_threshold(struct tui *tui, const char *text, struct error *error)
{
    if (!query_parse_threshold(app_query(tui), text, error))
        return false;
    app_rebuild(tui);
    return true;
}

void command_type_threshold(struct tui *tui, int argument)
{
    static const struct question question = {.label = N_("Threshold in percent: "),
                                             .history = HISTORY_NUMBERS,
                                             .accept = accept_threshold};

    (void)argument;
    app_ask(tui, &question, "");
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
