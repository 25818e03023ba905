/* The table of keys, which also feeds the help screen and the footer. */
#ifndef TPROF_TUI_KEYS_H
#define TPROF_TUI_KEYS_H

#include "tui/commands.h"

void keys_press(struct tui *tui, int key);
/* The action of a key that only moves the cursor. False for any other key. */
bool keys_is_move(int key, enum action *action);

void keys_add_footer(struct line *line, const struct tui *tui);
void keys_add_help(struct buffer *out);
void keys_open_help(struct overlay *overlay, struct footer *footer);

#endif
