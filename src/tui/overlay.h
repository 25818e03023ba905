/* A list that covers the view until it is closed: a page of text, or things to pick from. */
#ifndef TPROF_TUI_OVERLAY_H
#define TPROF_TUI_OVERLAY_H

#include "tui/terminal.h"

enum { WHEEL_ROWS = 3 };

struct overlay;

struct overlay_type {
    const char *hints; /* marked with N_ */
    bool has_cursor;
    uint32_t (*count)(struct overlay *overlay);
    void (*draw)(const struct overlay *overlay, uint32_t row, struct line *line);
    /* Sees each key first; false leaves it to scrolling and closing. A click comes as Space. */
    bool (*press)(struct overlay *overlay, int key);
    void (*free)(void *state); /* optional */
};

/* A zeroed overlay is closed. */
struct overlay {
    const struct overlay_type *type;
    const char *title;
    void *state; /* the type's own */
    uint32_t cursor, top;
};

void overlay_open(struct overlay *overlay, const struct overlay_type *type, const char *title,
                  void *state);
void overlay_close(struct overlay *overlay);
void overlay_press(struct overlay *overlay, const struct key *key);

/* The rows that a key moves a list of this height by; zero if it is no such key. */
int64_t overlay_rows_for_key(int key, uint32_t height);

/* Draws all but the footer. */
void overlay_draw(struct overlay *overlay, struct line *line);

#endif
