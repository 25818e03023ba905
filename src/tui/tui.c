#include "tui/tui.h"

#include "base/i18n.h"
#include "base/units.h"
#include "tui/keys.h"
#include "tui/screen.h"

#include <sys/param.h>

enum { KEYS_PER_FRAME = 4096, PATIENCE_NS = 100 * NS_PER_MS };

/* Esc and q give up. Moves are done at once, unless they were typed after a key that must wait. */
static bool press_while_busy(struct tui *tui, const struct key *key)
{
    enum action action;

    if (key->code == KEY_CODE_ESCAPE || (key->code == 'q' && tui->typed_ahead.count == 0)) {
        tui->quitting = key->code == 'q';
        tui->typed_ahead.count = 0;
        return false;
    }
    if (tui->typed_ahead.count == 0 && !tui->overlay.type && keys_is_move(key->code, &action))
        workspace_act(&tui->work, action);
    else
        ARRAY_PUSH(&tui->typed_ahead, *key);
    return true;
}

/* What is typed before the screen says that it is busy is meant for the result. */
static bool wait_for_job(struct tui *tui, int descriptor)
{
    const int64_t shown_from = units_now() + PATIENCE_NS;
    struct key key;

    for (;;) {
        const int64_t patience = shown_from - units_now();
        if (patience <= 0)
            screen_draw(tui, _("Working. Esc cancels, and q quits."));

        const enum wake wake = terminal_wait(descriptor, patience > 0 ? patience : -1);
        tui->quitting |= wake == WAKE_END;
        if (wake == WAKE_END || wake == WAKE_DESCRIPTOR)
            return wake == WAKE_DESCRIPTOR;
        while (terminal_take_key(&key)) {
            if (patience > 0)
                ARRAY_PUSH(&tui->typed_ahead, key);
            else if (!press_while_busy(tui, &key))
                return false;
        }
    }
}

static bool next_key(struct tui *tui, struct key *key)
{
    if (tui->typed_ahead.count == 0)
        return terminal_take_key(key);
    *key = tui->typed_ahead.items[0];
    memmove(tui->typed_ahead.items, tui->typed_ahead.items + 1,
            --tui->typed_ahead.count * sizeof *key);
    return true;
}

static void free_tui(struct tui *tui)
{
    ARRAY_FREE(&tui->typed_ahead);
    overlay_close(&tui->overlay);
    workspace_free(&tui->work);
    footer_free(&tui->footer);
    position_free(&tui->search_undo.position);
    pattern_release(tui->search_undo.pattern);
    free(tui);
}

struct tui *tui_open(struct profile *profile, const struct tui_setup *setup, struct error *error)
{
    struct tui *tui = memory_zeroed(1, sizeof *tui);

    tui->work = (struct workspace){.profile = profile,
                                   .footer = &tui->footer,
                                   .wait = wait_for_job,
                                   .tui = tui,
                                   .display = setup->display};
    tui->source_words = setup->source_words;
    tui->command_words = setup->command_words;
    if (!workspace_init(&tui->work, setup->query, error) ||
        !terminal_open(&tui->work.display, error)) {
        free_tui(tui);
        return NULL;
    }
    workspace_show_first(&tui->work, setup->options);
    return tui;
}

void tui_close(struct tui *tui)
{
    if (!tui)
        return;
    terminal_close();
    free_tui(tui);
}

void tui_offer_memory(struct tui *tui)
{
    tui->offers_memory = true;
}

bool tui_wants_memory(const struct tui *tui)
{
    return tui->wants_memory;
}

void tui_tell(struct tui *tui, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    footer_tell(&tui->footer, "%s", text);
    free(text);
}

void tui_set_status(struct tui *tui, enum tui_status status)
{
    tui->live.status = status;
    tui->live.next_refresh = 0;
}

void tui_write_keys(FILE *out)
{
    struct buffer help = {0};

    keys_add_help(&help);
    fputs(buffer_text(&help), out);
    buffer_free(&help);
}

static void press(struct tui *tui, const struct key *key)
{
    if (key->code == KEY_CODE_RESIZE)
        workspace_rebuild(&tui->work);
    else if (key->code == KEY_CODE_OTHER || footer_press(&tui->footer, tui, key->code))
        return;
    else if (tui->overlay.type)
        overlay_press(&tui->overlay, key);
    else if (key->code == KEY_CODE_CLICK)
        screen_click(tui, key);
    else
        keys_press(tui, key->code);
}

/* All that has been typed is done before anything is drawn, so keys never queue behind frames. */
static void take_keys(struct tui *tui)
{
    struct key key;

    if (tui->live.stale)
        live_refresh(&tui->live, &tui->work);
    for (unsigned count = 0; (count < KEYS_PER_FRAME || tui->typed_ahead.count) && !tui->quitting &&
                             next_key(tui, &key);
         count++)
        press(tui, &key);
    footer_preview(&tui->footer, tui);
}

static void refresh(struct tui *tui)
{
    live_refresh(&tui->live, &tui->work);

    const uint64_t before = terminal_bytes_sent();
    screen_draw(tui, NULL);

    const uint64_t after = terminal_bytes_sent();
    live_pace(&tui->live, after - MIN(before, after), (size_t)terminal_rows() * terminal_columns());
}

bool tui_wait(struct tui *tui, int descriptor)
{
    while (!tui->quitting) {
        if (live_drop_backlog(&tui->live, &tui->work, descriptor))
            return true;
        if (tui->live.stale && units_now() >= tui->live.next_refresh)
            refresh(tui);
        else if (!tui->live.stale)
            screen_draw(tui, NULL);

        const int64_t until_due = MAX(0, tui->live.next_refresh - units_now());
        const bool held_back = tui->live.status == TUI_SAMPLING && until_due > 0;
        switch (terminal_wait(tui->live.frozen || held_back ? -1 : descriptor,
                              tui->live.stale || held_back ? until_due : -1)) {
        case WAKE_DESCRIPTOR:
            workspace_settle(&tui->work);
            tui->live.stale = true;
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
    /* The user need not watch the wait for an abandoned job. */
    if (tui->work.abandoned)
        terminal_close();
    workspace_settle(&tui->work);
    return false;
}
