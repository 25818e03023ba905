/* The screen's life, and its loop. */
#include "base/i18n.h"
#include "base/units.h"
#include "tui/app.h"
#include "tui/keys.h"

#include <stdarg.h>
#include <sys/param.h>

enum {
    QUICK_REFRESHES = 3,
    KEYS_PER_FRAME = 4096,
};

void tui_tell(struct tui *tui, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buffer_clear(&tui->message);
    buffer_add_text(&tui->message, text);
    tui->message_is_error = false;
}

void tui_set_status(struct tui *tui, enum tui_status status)
{
    tui->status = status;
    tui->next_refresh = 0;
}

static void free_tui(struct tui *tui)
{
    for (uint32_t i = 0; i < tui->views.count; i++)
        view_free(&tui->views.items[i]);
    analysis_free(tui->analysis);
    for (uint32_t i = 0; i < tui->queries.count; i++)
        app_discard(tui->queries.items[i]);
    for (size_t i = 0; i < COUNT_OF(tui->histories); i++)
        history_free(&tui->histories[i]);
    ARRAY_FREE(&tui->views);
    ARRAY_FREE(&tui->queries);
    ARRAY_FREE(&tui->page_lines);
    ARRAY_FREE(&tui->thread_choices);
    spot_free(&tui->chosen);
    spot_free(&tui->spot_before);
    pattern_release(tui->search_before);
    prompt_free(&tui->prompt);
    buffer_free(&tui->message);
    buffer_free(&tui->page);
    free(tui);
}

/* A trace of a whole system is mostly threads asleep outside any slice: a tree of nothing. */
static const struct view_type *first_view(const struct analysis *analysis,
                                          const struct request *request)
{
    const node_id idle = analysis_node(analysis, NO_THREAD, EMPTY_STACK);

    if (request->type_given || request->sort || request->zoom || !analysis->has_states ||
        idle == NO_INDEX ||
        tree_weights(&analysis->tree, LAYER_NOW, idle).total <= analysis->total / 10 * 9)
        return request->type;
    return analysis->profile->slices.count ? &states_view : &threads_view;
}

static void add_views(struct tui *tui, const struct request *request)
{
    for (const struct view_type *type; (type = view_type_at(tui->views.count));) {
        ARRAY_EXTEND(&tui->views, (size_t)tui->views.count + 1);
        view_init(&ARRAY_LAST(&tui->views), type, &tui->display);
    }
    tui->view = tui->previous_view = &tui->views.items[0];
    for (const struct view_type *first = first_view(tui->analysis, request);
         tui->view->type != first;)
        tui->view++;
    tui->view->sort = request->sort;
}

struct tui *tui_open(struct profile *profile, const struct tui_setup *setup, struct error *error)
{
    struct tui *tui = memory_zeroed(1, sizeof *tui);

    tui->profile = profile;
    tui->source_words = setup->source_words;
    tui->command_words = setup->command_words;
    tui->display = setup->display;
    tui->display.medium = MEDIUM_SCREEN;
    ARRAY_PUSH(&tui->queries, memory_zeroed(1, sizeof(struct query)));
    query_copy(app_query(tui), setup->query);

    tui->analysis = analysis_new(profile, app_query(tui), error);
    if (!tui->analysis || !terminal_open(&tui->display, error)) {
        free_tui(tui);
        return NULL;
    }
    add_views(tui, setup->request);
    tui->doubts = heading_count_doubts(tui->analysis);
    app_rebuild(tui);

    struct error unmet;
    if (!request_apply(setup->request, tui->view, &unmet))
        app_complain(tui, unmet.message);
    if (tui->view->moved)
        spot_copy(&tui->chosen, &tui->view->spot);
    return tui;
}

void tui_close(struct tui *tui)
{
    if (!tui)
        return;
    terminal_close();
    free_tui(tui);
}

/* Once a second, and never for more than a fifth of the time. */
static void refresh(struct tui *tui)
{
    const int64_t began = units_now();
    const struct query *query = app_query(tui);

    if (tui->drop_backlog)
        profile_restart(tui->profile);
    tui->drop_backlog = false;
    if (tui->profile->origin.engine != EMPTY_STRING && tui->status != TUI_STATIC) {
        tui->coarsener.budget = coarsen_live_budget(tui->profile);
        tui->coarsener.seam = selection_clock_time(tui->profile, query->scope.from);
        coarsen(&tui->coarsener, tui->profile);
    }
    app_analyse_anew(tui);
    memory_return_spare();

    const int64_t pause = tui->refreshes++ < QUICK_REFRESHES ? NS_PER_SECOND / 3 : NS_PER_SECOND;
    tui->next_refresh = began + MAX(pause, 5 * (units_now() - began));
}

static void preview(struct tui *tui)
{
    struct error error;

    if (!tui->question || !tui->preview_due)
        return;
    tui->preview_due = false;
    if (!tui->question->preview(tui, buffer_text(&tui->prompt.text), &error))
        app_complain(tui, error.message);
}

static void answer(struct tui *tui, int key)
{
    const struct question *question = tui->question;
    const enum prompt_result result = prompt_press(&tui->prompt, key);
    struct error error;

    if (result == PROMPT_EDITED) {
        tui->preview_due = question->preview != NULL;
    } else if (result == PROMPT_CANCELLED) {
        tui->question = NULL;
        if (question->cancel)
            question->cancel(tui);
    } else if (result == PROMPT_ACCEPTED) {
        if (question->accept(tui, buffer_text(&tui->prompt.text), &error))
            tui->question = NULL;
        else
            app_complain(tui, error.message);
    }
}

static void press(struct tui *tui, const struct key *key)
{
    void (*const on_answer)(struct tui *, int) = tui->on_answer;

    if (key->code == KEY_CODE_OTHER)
        return;
    if (key->code == KEY_CODE_RESIZE) {
        app_rebuild(tui);
        return;
    }
    buffer_clear(&tui->message);
    tui->on_answer = NULL;
    if (on_answer)
        on_answer(tui, key->code);
    else if (tui->question)
        answer(tui, key->code);
    else if (tui->sheet)
        sheet_press(tui, key);
    else if (key->code == KEY_CODE_CLICK)
        screen_click(tui, key);
    else
        keys_press(tui, key->code);
}

/* All that has been typed is done before anything is drawn, so keys never queue behind frames. */
static void take_keys(struct tui *tui)
{
    struct key key;

    if (tui->stale)
        refresh(tui);
    for (unsigned count = 0; count < KEYS_PER_FRAME && !tui->quitting && terminal_take_key(&key);
         count++)
        press(tui, &key);
    preview(tui);
}

bool tui_wait(struct tui *tui, int descriptor)
{
    while (!tui->quitting) {
        if (tui->stale && units_now() >= tui->next_refresh)
            refresh(tui);
        if (!tui->stale)
            screen_draw(tui);

        const int64_t until_due = MAX(0, tui->next_refresh - units_now());
        const bool held_back = tui->status == TUI_SAMPLING && until_due > 0;
        switch (terminal_wait(tui->frozen || held_back ? -1 : descriptor,
                              tui->stale || held_back ? until_due : -1)) {
        case WAKE_DESCRIPTOR:
            tui->stale = true;
            return true;
        case WAKE_KEYS:
            take_keys(tui);
            break;
        case WAKE_END:
            tui->quitting = true;
            break;
        case WAKE_TIMEOUT:
            break;
        }
    }
    return false;
}
