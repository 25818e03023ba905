#include "tui/busy.h"

#include "base/i18n.h"
#include "base/interrupt.h"
#include "tui/keys.h"
#include "tui/screen.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { PATIENCE_MS = 100 };

/* Where the next key will go, once those that wait have been pressed. */
enum destination { TO_VIEW, TO_PROMPT, TO_UNKNOWN };

struct busy {
    struct tui *tui;
    void (*exit_now)(void);
    enum busy_work work;
    bool ascii, may_exit; /* copied from the screen as the work begins */

    pthread_t thread;
    int done; /* tells the thread that the work has ended; -1 while there is no thread */

    ARRAY(struct key) waiting;
    enum destination destination;
    struct prompt echo; /* the prompt as the waiting keys will leave it */
    struct history no_history;
    struct overlay help;
    bool is_shown; /* the screen has said that it is busy since the waiting keys last ran out */
    bool resized, quitting;
    atomic_bool obsolete;
};

struct busy *busy_new(struct tui *tui, void (*exit_now)(void))
{
    struct busy *busy = memory_zeroed(1, sizeof *busy);

    busy->tui = tui;
    busy->exit_now = exit_now;
    busy->done = -1;
    return busy;
}

void busy_free(struct busy *busy)
{
    ARRAY_FREE(&busy->waiting);
    prompt_free(&busy->echo);
    history_free(&busy->no_history);
    overlay_close(&busy->help);
    free(busy);
}

static void add_notice(const struct busy *busy, struct line *line)
{
    const uint32_t count = busy->waiting.count;

    line_add(line, INK_BOLD,
             busy->work == BUSY_JOB ? _("Working. Esc cancels, and q quits.")
                                    : _("Working; q quits."));
    if (count > 0)
        line_printf(line, INK_PLAIN, ngettext(" %u key waits.", " %u keys wait.", count), count);
}

static void draw(struct busy *busy)
{
    struct line line = {.limit = terminal_columns(), .ascii = busy->ascii};
    int caret = -1;

    if (busy->work == BUSY_JOB)
        screen_compose(busy->tui, screen_prepare(busy->tui));
    terminal_clear();
    if (busy->help.type) {
        overlay_draw(&busy->help, &line);
        footer_add_hints(&line, _(busy->help.type->hints), line.limit);
    } else if (busy->destination == TO_PROMPT) {
        terminal_draw_kept();
        caret = (int)prompt_draw(&busy->echo, &line);
        line_printf(&line, INK_DIM, "   %s", _("Working."));
    } else {
        terminal_draw_kept();
        add_notice(busy, &line);
    }
    terminal_draw(terminal_rows() - 1, &line);
    terminal_show(caret);
    line_free(&line);
}

/* Follows what a waiting key will do to the destination of the next. */
static void foresee(struct busy *busy, int key)
{
    enum action action;

    if (busy->destination == TO_PROMPT) {
        const enum prompt_result result = prompt_press(&busy->echo, key);
        if (result == PROMPT_EDITED || result == PROMPT_CANCELLED)
            busy->obsolete = true;
        if (result == PROMPT_ACCEPTED || result == PROMPT_CANCELLED)
            busy->destination = TO_VIEW;
    } else if (!keys_is_move(key, &action) && view_index_of_key(key) < 0) {
        busy->destination = TO_UNKNOWN;
    }
}

static void put_off(struct busy *busy, const struct key *key)
{
    if (key->code == KEY_CODE_RESIZE) {
        busy->resized = true;
    } else if (key->code != KEY_CODE_OTHER) {
        ARRAY_PUSH(&busy->waiting, *key);
        foresee(busy, key->code);
    }
}

/* False if the key ends the wait. */
static bool press(struct busy *busy, const struct key *key)
{
    const bool is_job = busy->work == BUSY_JOB;
    enum action action;

    if (busy->help.type && key->code != KEY_CODE_RESIZE) {
        if (key->code != 'y') /* copying would write to the footer */
            overlay_press(&busy->help, key);
    } else if (key->code == KEY_CODE_ESCAPE && busy->destination != TO_PROMPT &&
               busy->work != BUSY_PREVIEW) {
        busy->waiting.count = 0;
        busy->destination = TO_VIEW;
        return !is_job;
    } else if (busy->destination == TO_VIEW && key->code == 'q') {
        busy->quitting = true;
    } else if (busy->destination == TO_VIEW && (key->code == '?' || key->code == KEY_CODE_F1)) {
        keys_open_help(&busy->help, &busy->tui->footer);
    } else if (is_job && busy->waiting.count == 0 && !busy->tui->overlay.type &&
               keys_is_move(key->code, &action)) {
        workspace_act(&busy->tui->work, action);
    } else {
        put_off(busy, key);
    }
    return !busy->quitting;
}

/* What is typed before the screen says that it is busy is meant for the result. */
static bool answer_until(struct busy *busy, int descriptor)
{
    struct key key;
    bool goes_on = true;

    if (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, PATIENCE_MS) > 0)
        return true;
    while (!busy->is_shown && terminal_take_key(&key))
        put_off(busy, &key);
    busy->is_shown = true;
    while (goes_on) {
        draw(busy);

        const enum wake wake = terminal_wait(descriptor, -1);
        if (wake == WAKE_DESCRIPTOR)
            return true;
        busy->quitting = wake == WAKE_END;
        for (goes_on = !busy->quitting; goes_on && terminal_take_key(&key);)
            goes_on = press(busy, &key);
    }
    if (busy->quitting)
        busy_try_exit(busy);
    return false;
}

static void *stand_in(void *argument)
{
    struct busy *busy = argument;

    answer_until(busy, busy->done);
    return NULL;
}

static void set_work(struct busy *busy, enum busy_work work)
{
    const struct tui *tui = busy->tui;
    const struct prompt *prompt = &tui->footer.prompt;

    busy_end(busy);
    busy->work = work;
    busy->ascii = tui->work.display.ascii;
    busy->may_exit = work != BUSY_SAVING && tui->live.status == TUI_STATIC;
    busy->destination = work == BUSY_PREVIEW ? TO_PROMPT : TO_VIEW;
    if (work == BUSY_PREVIEW) {
        prompt_start(&busy->echo, prompt->label, buffer_text(&prompt->text), &busy->no_history);
        busy->echo.caret = prompt->caret;
    }
    for (uint32_t i = 0; i < busy->waiting.count; i++)
        foresee(busy, busy->waiting.items[i].code);
}

/* Without a thread, keys merely wait in the terminal. */
void busy_begin(struct busy *busy, enum busy_work work)
{
    set_work(busy, work);
    if (busy->tui->quitting || !analysis_job_is_worthwhile(busy->tui->work.profile))
        return;
    busy->done = eventfd(0, EFD_CLOEXEC);
    if (busy->done >= 0 && interrupt_start_thread(&busy->thread, stand_in, busy) != 0) {
        close(busy->done);
        busy->done = -1;
    }
}

void busy_end(struct busy *busy)
{
    if (busy->done >= 0) {
        eventfd_write(busy->done, 1);
        pthread_join(busy->thread, NULL);
        close(busy->done);
    }
    busy->done = -1;
    busy->obsolete = false;
    busy->tui->quitting |= busy->quitting;
}

bool busy_wait(struct tui *tui, int descriptor)
{
    set_work(tui->busy, BUSY_JOB);

    const bool is_done = !tui->quitting && answer_until(tui->busy, descriptor);
    busy_begin(tui->busy, BUSY_COMMAND);
    return is_done;
}

const atomic_bool *busy_obsolete(const struct busy *busy)
{
    return &busy->obsolete;
}

void busy_note_drawn(struct busy *busy)
{
    busy->is_shown = busy->help.type != NULL;
}

bool busy_has_keys(const struct busy *busy)
{
    return busy->is_shown || busy->resized || busy->waiting.count > 0;
}

/* Help that was opened meanwhile stays open, over the result of all that was typed before it. */
bool busy_take_key(struct busy *busy, struct key *key)
{
    if (busy->resized) {
        busy->resized = false;
        *key = (struct key){.code = KEY_CODE_RESIZE};
        return true;
    }
    if (busy->waiting.count > 0) {
        *key = busy->waiting.items[0];
        memmove(busy->waiting.items, busy->waiting.items + 1, --busy->waiting.count * sizeof *key);
        return true;
    }
    if (busy->help.type) {
        overlay_close(&busy->tui->overlay);
        busy->tui->overlay = busy->help;
        busy->help = (struct overlay){0};
    }
    busy->is_shown = false;
    return terminal_take_key(key);
}

void busy_try_exit(const struct busy *busy)
{
    if (!busy->may_exit || !busy->exit_now)
        return;
    terminal_close();
    busy->exit_now();
}
