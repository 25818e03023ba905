/* The state that the screen's files share. Nothing outside this folder includes it. */
#ifndef TPROF_TUI_APP_H
#define TPROF_TUI_APP_H

#include "model/coarsen.h"
#include "tui/prompt.h"
#include "tui/terminal.h"
#include "tui/tui.h"
#include "views/heading.h"

/* A prompt, and what to do with its text. */
struct question {
    const char *label; /* marked with N_ */
    enum { HISTORY_PATTERNS, HISTORY_NUMBERS, HISTORY_FILES, HISTORY_COUNT } history;
    /* False keeps the prompt open, with the error beside it. */
    bool (*accept)(struct tui *tui, const char *text, struct error *error);
    /* Optional: shows the effect while the user types, and takes it back. */
    bool (*preview)(struct tui *tui, const char *text, struct error *error);
    void (*cancel)(struct tui *tui);
};

/* Something that covers the view until it is closed: a page of text, or a list to pick from. */
struct sheet {
    const char *title, *hints; /* marked with N_ */
    bool has_cursor;
    uint32_t (*count)(struct tui *tui);
    void (*draw)(struct tui *tui, uint32_t row, struct line *line);
    /* Sees each key first; false leaves it to scrolling and closing. */
    bool (*press)(struct tui *tui, int key);
};

struct thread_choice {
    thread_id thread;
    int64_t weight;
    bool chosen;
};

struct tui {
    struct profile *profile;
    const char *source_words, *command_words;
    enum tui_status status;
    bool frozen, quitting;
    bool drop_backlog; /* it was restarted while frozen, and what piled up is from before */
    struct coarsener coarsener;

    /* The analysis and the view's rows are made anew before use once the profile has changed. */
    bool stale;
    int64_t next_refresh;
    unsigned refreshes;

    ARRAY(struct query *) queries; /* for undo and redo */
    uint32_t present;
    struct analysis *analysis;
    struct doubts doubts;

    struct display display;
    ARRAY(struct view) views;
    struct view *view, *previous_view;
    struct spot chosen; /* where the user last put a cursor; it goes along to other views */
    unsigned first_row; /* of the view's list on the screen */

    struct buffer message;
    bool message_is_error;
    void (*on_answer)(struct tui *tui, int key); /* takes the next key, if set */

    const struct question *question;
    struct prompt prompt;
    struct history histories[HISTORY_COUNT];
    bool preview_due;
    struct pattern *search_before;
    struct spot spot_before;
    enum transform_kind transform_asked;

    const struct sheet *sheet;
    uint32_t sheet_cursor, sheet_top;
    struct buffer page; /* the text of a page */
    ARRAY(struct span) page_lines;
    ARRAY(struct thread_choice) thread_choices;
    bool threads_changed;
};

static inline struct query *app_query(const struct tui *tui)
{
    return tui->queries.items[tui->present];
}

/* app.c: the query, the analysis and the view */

/* Makes the analysis and the rows anew after a change of the profile. */
void app_analyse_anew(struct tui *tui);

/* Makes a copy of the present query, for app_adopt to take over or app_discard to free. */
struct query *app_draft(const struct tui *tui);
bool app_adopt(struct tui *tui, struct query *query, struct error *error);
void app_discard(struct query *query);

/* Adopts, and tells the user if that fails. */
void app_change(struct tui *tui, struct query *query);

/* Undo for -1 and redo for 1. */
void app_step_history(struct tui *tui, int step);

void app_rebuild(struct tui *tui);
void app_show_view(struct tui *tui, struct view *view);
enum effect app_act(struct tui *tui, enum action action);

/* The function under the cursor; or NO_INDEX, and the user is told. */
function_id app_function(struct tui *tui);

void app_complain(struct tui *tui, const char *message);
void app_ask(struct tui *tui, const struct question *question, const char *text);

/* screen.c: drawing */

void screen_measure(struct tui *tui);
void screen_draw(struct tui *tui);
void screen_click(struct tui *tui, const struct key *key);
bool screen_has_tab(const struct tui *tui, const struct view *view);

/* sheet.c */

void sheet_open(struct tui *tui, const struct sheet *sheet);
void sheet_press(struct tui *tui, const struct key *key);
void sheet_draw(struct tui *tui, struct line *line);

/* Opens tui->page as text that wraps, scrolls and can be copied. */
extern const struct sheet help_page, details_page, command_page;

#endif
