/*
 * What the views with time across the screen share: a strip of states, one of memory, and a pointer
 * with which a range of time is chosen.
 */
#ifndef TPROF_VIEWS_STATES_TIMELINE_H
#define TPROF_VIEWS_STATES_TIMELINE_H

#include "analysis/processes.h"
#include "views/view.h"

enum { ID_WIDTH = 7 }; /* of a pid or a tid */

struct timeline {
    struct window span;
    size_t start, width; /* the strips' columns */

    /* Kept across builds: times, so that they stay put while a live span grows. */
    bool pointing, ranging;
    int64_t pointer, anchor;
};

/* For each build: the strips show the chosen time, from the column `start` to the line's end. */
void timeline_place(struct timeline *timeline, const struct view *view, size_t start);

static inline bool timeline_is_timed(const struct timeline *timeline)
{
    return timeline->span.to > timeline->span.from;
}

/* The pointer, the range, and widening the query. Zooming in without a range is the caller's. */
enum effect timeline_act(struct timeline *timeline, const struct view *view, enum action action,
                         struct query *query);
void timeline_click(struct timeline *timeline, int column);

/* Limits the query to [from, to) of the profile's clock. */
void timeline_narrow(const struct view *view, struct window range, struct query *query);

/*
 * Of a thread or process that mostly waited the question is what for, so this turns to wall time.
 */
void timeline_choose_metric(const struct view *view, int64_t total,
                            const int64_t states[STATE_COUNT], struct query *query);

/* The ends of the span; while a range is being chosen, a ruler with that range. */
void timeline_add_ruler(struct line *line, const struct view *view,
                        const struct timeline *timeline);
void timeline_add_strip(struct line *line, const struct view *view, const struct timeline *timeline,
                        const struct state_times *strip);

/* The resident memory of a row of `processes` in `width` cells, from zero to its peak. */
void timeline_add_memory(struct line *line, const struct view *view,
                         const struct processes *processes, uint32_t row, size_t width);

/* A line of the panel: that strip under the others, after a label and the last reading. */
void timeline_add_memory_line(struct line *line, const struct view *view,
                              const struct timeline *timeline, const struct processes *processes,
                              uint32_t row);

/* The shares of the states under the pointer, or else of `states`. */
void timeline_add_detail(struct line *line, const struct view *view,
                         const struct timeline *timeline, const struct state_times *strip,
                         const int64_t states[STATE_COUNT], int64_t throttled);

/* The JSON members `states` and, where there is any, `throttled`. */
void timeline_write_states(struct json_writer *json, const int64_t states[STATE_COUNT],
                           int64_t throttled);

#endif
