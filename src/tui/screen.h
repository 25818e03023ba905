/* What goes where on the screen, and so what a click means. */
#ifndef TPROF_TUI_SCREEN_H
#define TPROF_TUI_SCREEN_H

#include "tui/commands.h"

/* The view and the lines around it. */
struct picture {
    ARRAY(struct line) rows; /* from the top */
    struct line trust, detail;
};

/* Views work some rows out only as they draw them, so this can be slow. It draws nothing yet. */
struct picture screen_prepare(struct tui *tui);

/*
 * Takes over the picture, and draws it or the overlay, for terminal_show or terminal_draw_kept.
 * Returns the caret's column, or -1.
 */
int screen_compose(struct tui *tui, struct picture picture);

void screen_click(struct tui *tui, const struct key *key);

#endif
