#include "tui/tui.h"

#include "base/units.h"
#include "tui/busy.h"
#include "tui/keys.h"
#include "tui/screen.h"

#include <sys/param.h>

enum { KEYS_PER_FRAME = 4096 };

static void free_tui(struct tui *tui)
{
    busy_free(tui->busy);
    overlay_close(&tui->overlay);
    workspace_free(&tui->work);
    footer_free(&tui->footer);
    position_free(&tui->search_undo.position);
    pattern_release(tui->search_undo.pattern);
    free(tui);
}

static bool show_first(struct tui *tui, const struct tui_setup *setup, struct error *error)
{
    busy_begin(tui->busy, BUSY_COMMAND);

    const bool fits = tui->work.analysis || workspace_analyse_first(&tui->work, error);
    if (fits)
        workspace_show_first(&tui->work, setup->options);
    busy_end(tui->busy);
    if (!fits)
        terminal_close();
    return fits;
}

/* A large profile is analysed with the terminal open, so that keys are answered meanwhile. */
struct tui *tui_open(struct profile *profile, const struct tui_setup *setup, struct error *error)
{
    struct tui *tui = memory_zeroed(1, sizeof *tui);

    tui->work = (struct workspace){.profile = profile,
                                   .footer = &tui->footer,
                                   .wait = busy_wait,
                                   .tui = tui,
                                   .display = setup->display};
    tui->source_words = setup->source_words;
    tui->command_words = setup->command_words;
    tui->busy = busy_new(tui, setup->exit_now);
    workspace_init(&tui->work, setup->query);
    if ((analysis_job_is_worthwhile(profile) || workspace_analyse_first(&tui->work, error)) &&
        terminal_open(&tui->work.display, error) && show_first(tui, setup, error))
        return tui;
    free_tui(tui);
    return NULL;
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
    for (unsigned count = 0;
         count < KEYS_PER_FRAME && !tui->quitting && busy_take_key(tui->busy, &key); count++) {
        busy_begin(tui->busy, BUSY_COMMAND);
        press(tui, &key);
        busy_end(tui->busy);
    }
    if (tui->footer.question && tui->footer.preview_due && !tui->quitting) {
        busy_begin(tui->busy, BUSY_PREVIEW);
        footer_preview(&tui->footer, tui);
        busy_end(tui->busy);
    }
}

static void draw(struct tui *tui)
{
    busy_begin(tui->busy, tui->footer.question ? BUSY_PREVIEW : BUSY_COMMAND);

    const struct picture picture = screen_prepare(tui);
    busy_end(tui->busy);
    terminal_show(screen_compose(tui, picture));
    busy_note_drawn(tui->busy);
}

static void refresh(struct tui *tui)
{
    live_refresh(&tui->live, &tui->work);

    const uint64_t before = terminal_bytes_sent();
    terminal_show(screen_compose(tui, screen_prepare(tui)));

    const uint64_t after = terminal_bytes_sent();
    live_pace(&tui->live, after - MIN(before, after), (size_t)terminal_rows() * terminal_columns());
}

bool tui_wait(struct tui *tui, int descriptor)
{
    while (!tui->quitting) {
        if (busy_has_keys(tui->busy)) {
            take_keys(tui);
            continue;
        }
        if (live_drop_backlog(&tui->live, &tui->work, descriptor))
            return true;
        if (tui->live.stale && units_now() >= tui->live.next_refresh)
            refresh(tui);
        else if (!tui->live.stale)
            draw(tui);
        if (tui->quitting || busy_has_keys(tui->busy))
            continue;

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
    if (tui->work.abandoned) {
        busy_try_exit(tui->busy);
        terminal_close();
    }
    workspace_settle(&tui->work);
    return false;
}
