/* How views are to look, and the symbols that follow from it. */
#ifndef TPROF_VIEWS_DRAW_DISPLAY_H
#define TPROF_VIEWS_DRAW_DISPLAY_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum medium {
    MEDIUM_SCREEN,
    MEDIUM_TEXT, /* a report: whole names, one function a row, nothing to open and no cursor */
    MEDIUM_JSON, /* the same, and no row stands for several */
};

enum figures { FIGURES_AUTOMATIC, FIGURES_SHARES, FIGURES_AMOUNTS, FIGURES_RATES };

struct display {
    enum medium medium;
    size_t width;    /* for layout; a report's lines may be longer */
    unsigned height; /* the rows for a view's list and panel; zero in a report */
    bool ascii, colour;
    enum figures figures;
    bool state_bars;
    bool colour_by_name;
    bool upright;           /* the flame graph grows from the bottom */
    bool merge_recursion;   /* in a report too, direct recursion is one row of a tree */
    bool merge_workers;     /* the processes view has one row for each name */
    bool fixed_threshold;   /* the user chose it, so a tree does not raise it to fit */
    const char *source_dir; /* where else to look for source files, or NULL */
    uid_t source_owner;     /* of the profile's file, with whose rights they are read */
};

enum glyph {
    GLYPH_OPEN,
    GLYPH_CLOSED,
    GLYPH_CALLS,
    GLYPH_CALLED_BY,
    GLYPH_ELLIPSIS,
    GLYPH_TIMES,

    GLYPH_AT_LEAST,
    GLYPH_EDGE,
    GLYPH_RULE,
    GLYPH_NARROW,
    GLYPH_DOT,
    GLYPH_BECOMES,
    GLYPH_POINTER,
    GLYPH_UP,
    GLYPH_DOWN,
};

const char *display_glyph(const struct display *display, enum glyph glyph);

/* A cell filled from the left, or from the bottom, by 1 to 8 eighths. */
const char *display_bar_cell(const struct display *display, unsigned eighths);
const char *display_level_cell(const struct display *display, unsigned eighths);

#endif
