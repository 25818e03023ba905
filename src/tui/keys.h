/* The table of keys, which also feeds the help screen and the footer. */
#ifndef TPROF_TUI_KEYS_H
#define TPROF_TUI_KEYS_H

#include "tui/app.h"

void keys_press(struct tui *tui, int key);
void keys_add_footer(struct line *line, const struct tui *tui);

/* Hints such as "Enter zoom  q quit", with the keys set off; only whole ones are added. */
void keys_add_hints(struct line *line, const char *hints);

#endif
