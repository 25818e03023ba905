/* What the states and slices views share: a row's time by state, as columns, lines and JSON. */
#ifndef TPROF_VIEWS_STATES_BREAKDOWN_H
#define TPROF_VIEWS_STATES_BREAKDOWN_H

#include "analysis/state_index.h"
#include "views/figures.h"

/* The names of the sorts by one group of states, for a view's list of sorts. */
#define BREAKDOWN_SORTS "running", "runnable", "uninterruptible", "sleeping"

/* The group that the view is sorted by, or STATE_GROUP_COUNT. */
enum state_group breakdown_sorted_group(const struct view *view);

/* A time of a slice or of a sampled function. */
struct figure breakdown_figure(const struct view *view, int64_t time);

/* The stacked bar, and where there is room a figure for each group. Nothing without states. */
void breakdown_add_heading(struct line *line, const struct view *view);
void breakdown_add_columns(struct line *line, const struct view *view,
                           const struct state_times *times);

/* In a text report, the kernel functions and the I/O that a row waited for. */
void breakdown_add_reasons(struct line *line, const struct view *view,
                           const struct breakdown *breakdown);

/* The panel under the list: a legend, and the chosen row's longest portions. */
unsigned breakdown_panel_height(const struct view *view);
void breakdown_add_panel(struct line *line, const struct view *view,
                         const struct breakdown *breakdown, unsigned index);

/* Time in no known state gets a row of JSON only where there is no other. */
bool breakdown_has_row(const struct breakdown *breakdown, const struct portion *portion);

/* The members state, io_wait, blocked_function and dur. */
void breakdown_write(struct json_writer *json, const struct view *view,
                     const struct portion *portion);

#endif
