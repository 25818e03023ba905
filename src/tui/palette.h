/* The look of each ink in 256, 8 and no colours, readable on dark and light backgrounds. */
#ifndef TPROF_TUI_PALETTE_H
#define TPROF_TUI_PALETTE_H

#include "views/draw/line.h"

enum { OWN_COLOUR = -1 }; /* the terminal's */

enum emphasis { EMPHASIS_BOLD = 1, EMPHASIS_DIM = 2, EMPHASIS_UNDERLINE = 4 };

struct shade {
    short text, paper;
    unsigned emphasis;
};

/* INK_COUNT stands for the cursor on a frame of the icicle. */
struct shade palette_shade(enum ink ink, int colours);

#endif
