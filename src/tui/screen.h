/* What goes where on the screen, and so what a click means. */
#ifndef TPROF_TUI_SCREEN_H
#define TPROF_TUI_SCREEN_H

#include "tui/commands.h"

void screen_draw(struct tui *tui);
void screen_click(struct tui *tui, const struct key *key);

#endif
