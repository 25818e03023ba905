/* What goes where on the screen, and so what a click means. */
#ifndef TPROF_TUI_SCREEN_H
#define TPROF_TUI_SCREEN_H

#include "tui/commands.h"

void screen_draw(struct tui *tui);

/* Draws as screen_draw does, but only for terminal_draw_kept. Returns the caret's column, or -1. */
int screen_compose(struct tui *tui);

void screen_click(struct tui *tui, const struct key *key);

#endif
