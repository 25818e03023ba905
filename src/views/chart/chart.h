/*
 * The flame chart: time runs across, and calls hang below their callers. The screen has one thread
 * at a time, and a report has all of them.
 */
#ifndef TPROF_VIEWS_CHART_CHART_H
#define TPROF_VIEWS_CHART_CHART_H

#include "views/chart/lane.h"
#include "views/order.h"

/* A level of a lane, or in a report its title, for NO_INDEX. */
struct chart_row {
    uint32_t lane, level;
};

struct chart {
    struct lanes source;
    struct ranking threads; /* those with calls; `item` is the thread */
    ARRAY(struct lane) lanes;
    ARRAY(struct chart_row) rows;
    uint32_t shown; /* on the screen, the lane's place in `threads` */

    /* Kept across builds. */

    thread_id thread;
    struct window visible; /* the time that is drawn */
    bool magnified;        /* it is only a part of the chosen time */
    int64_t time;          /* of the cursor, which is on the call nearest to it */
    bool ranging;
    struct window anchor; /* the call at which the range began */
};

static inline const struct call_list *chart_calls(const struct chart *chart, uint32_t row)
{
    return &chart->lanes.items[chart->rows.items[row].lane]
                .levels.items[chart->rows.items[row].level];
}

/* The call under the cursor; NULL on a level without any, and in a report. */
const struct call *chart_chosen(const struct view *view);

/* The range that is being chosen, or else the time of that call. */
struct window chart_range(const struct view *view);

void chart_draw_heading(const struct view *view, struct line *line);
void chart_draw_row(const struct view *view, uint32_t row, struct line *line);
void chart_draw_panel(const struct view *view, unsigned index, struct line *line);
void chart_draw_detail(const struct view *view, struct line *line);
void chart_write_row(const struct view *view, uint32_t row, struct json_writer *json);

#endif
