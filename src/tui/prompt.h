/* One line of input, with the usual editing keys and a history. */
#ifndef TPROF_TUI_PROMPT_H
#define TPROF_TUI_PROMPT_H

#include "views/draw/line.h"

struct history {
    ARRAY(char *) entries;
};

struct prompt {
    const char *label;
    struct buffer text;
    size_t caret; /* in bytes */
    struct history *history;
    uint32_t recalled; /* the entry shown, or the count for the new text */
    struct buffer draft;
};

enum prompt_result { PROMPT_MOVED, PROMPT_EDITED, PROMPT_ACCEPTED, PROMPT_CANCELLED };

void prompt_start(struct prompt *prompt, const char *label, const char *text,
                  struct history *history);
void prompt_free(struct prompt *prompt);
enum prompt_result prompt_press(struct prompt *prompt, int key);

/* Returns the caret's column. */
size_t prompt_draw(const struct prompt *prompt, struct line *line);

void history_free(struct history *history);

#endif
