/* An overlay of text that wraps, scrolls and can be copied. */
#ifndef TPROF_TUI_PAGE_H
#define TPROF_TUI_PAGE_H

#include "tui/footer.h"
#include "tui/overlay.h"

/* Takes over the text. With `has_headings`, a line that is not indented is one. */
void page_open(struct overlay *overlay, struct footer *footer, const char *title,
               struct buffer text, bool has_headings);

/* Puts text on the clipboard, and says whether it could. */
void page_copy(struct footer *footer, struct span text);

#endif
