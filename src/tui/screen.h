/* What goes where on the screen, and so what a click means. */
#ifndef TPROF_TUI_SCREEN_H
#define TPROF_TUI_SCREEN_H

#include "tui/commands.h"

/* `notice` may be NULL, or else takes the place of the footer. */
void screen_draw(struct tui *tui, const char *notice);
void screen_click(struct tui *tui, const struct key *key);

#endif
