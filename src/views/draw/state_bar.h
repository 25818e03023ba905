/* Scheduling states at a glance. Each has its own symbol as well as its own colour. */
#ifndef TPROF_VIEWS_DRAW_STATE_BAR_H
#define TPROF_VIEWS_DRAW_STATE_BAR_H

#include "analysis/state_times.h"
#include "views/draw/display.h"
#include "views/draw/line.h"

/* A stacked bar of exactly `width` cells. */
void state_bar_add(struct line *line, const struct display *display,
                   const struct state_times *times, size_t width);

void state_bar_add_cell(struct line *line, const struct display *display, enum state_group group);

/* The same, or the fainter symbol for a state that has only a part of the cell. */
void state_bar_add_shade(struct line *line, const struct display *display, enum state_group group,
                         bool faint);

/* The key to the symbols: "█ running  ▒ runnable ...". */
void state_bar_add_legend(struct line *line, const struct display *display);

/* The same with shares, the largest first: "· sleeping 88%  █ running 12%". */
void state_bar_add_shares(struct line *line, const struct display *display,
                          const struct state_times *times);

#endif
