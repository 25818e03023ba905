/*
 * The last line of the screen: a prompt, a message, or else hints at keys. A message lasts until
 * the next key.
 */
#ifndef TPROF_TUI_FOOTER_H
#define TPROF_TUI_FOOTER_H

#include "base/error.h"
#include "tui/prompt.h"

struct tui;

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

/* A zeroed footer shows hints. */
struct footer {
    struct buffer message;
    bool message_is_error;
    void (*on_key)(struct tui *tui, int key); /* takes the next key, if set */
    const struct question *question;
    struct prompt prompt;
    struct history histories[HISTORY_COUNT];
    bool preview_due;
};

void footer_free(struct footer *footer);

PRINTF_LIKE(2) void footer_tell(struct footer *footer, const char *format, ...);
void footer_complain(struct footer *footer, const char *message);
void footer_ask(struct footer *footer, const struct question *question);

/* Sees each key first. False if it had no use for it. */
bool footer_press(struct footer *footer, struct tui *tui, int key);

/* Shows the effect of what has been typed, when a question is open and `preview_due` is set. */
void footer_preview(struct footer *footer, struct tui *tui);

/* Adds the prompt and the message, if there are any. Returns the caret's column, or -1. */
int footer_draw(const struct footer *footer, struct line *line);

/* Adds hints such as "Enter zoom  q quit", as many whole ones as fit before the column `end`. */
void footer_add_hints(struct line *line, const char *hints, size_t end);

#endif
