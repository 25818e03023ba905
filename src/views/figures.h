/* Weights as people read them, and the columns that the views of functions share. */
#ifndef TPROF_VIEWS_FIGURES_H
#define TPROF_VIEWS_FIGURES_H

#include "analysis/change.h"
#include "base/units.h"
#include "views/view.h"

/* The cells that any share or amount fits in. */
enum { FIGURE_WIDTH = 7 };

/* "71.3%" */
struct figure figure_share(int64_t weight, int64_t total);

/* A weight in its metric's unit: "8.41s", "1.50MiB", "285". */
struct figure figure_amount(const struct profile *profile, metric_id metric, int64_t weight);

/* A length of time in the profile's clock. */
struct figure figure_time(const struct profile *profile, int64_t length);

/* A weight of the view's metric, in the view's mode. */
struct figure figure_weight(const struct view *view, enum side side, int64_t weight);

/* A time in the metric that states divide: in the view's mode, but never as a share. */
struct figure figure_wall(const struct view *view, enum side side, int64_t time);

/* "+12.0%", or "~+0.3%" within noise; *ink says which way. */
struct figure figure_change(const struct view *view, struct change change, enum ink *ink);

/* The cells of a column of weights. */
size_t figures_width(const struct view *view);

/* Fills exactly `width` cells. */
void figures_add_bar(struct line *line, const struct display *display, int64_t weight,
                     int64_t total, size_t width);

/* Total and self; in a comparison before, after and the change. Each ends in a space. */
void figures_add_heading(struct line *line, const struct view *view, bool with_self);
void figures_add_columns(struct line *line, const struct view *view, const struct tally *tally,
                         bool with_self);

/* The columns of a line of code, which are blank for NULL. A comparison has no room for self. */
void figures_add_columns_or_blank(struct line *line, const struct view *view,
                                  const struct tally *tally);

/* In words, for a detail line: "6.00s, 71.3% of all". */
void figures_add_sentence(struct line *line, const struct view *view, const struct tally *tally);

/* Both totals of a comparison, and its mode: "cpu 1.00s -> 2.01s by amount". */
void figures_add_totals(struct line *line, const struct view *view);

/*
 * JSON has amounts, but in a comparison it has every figure in the view's mode. These write one
 * member; `base` and `delta`, if there is a base; a report's totals; and all of a row's figures.
 */
void figures_write_weight(struct json_writer *json, const struct view *view, const char *key,
                          enum side side, int64_t weight);
void figures_write_change(struct json_writer *json, const struct view *view, struct change change);
void figures_write_totals(struct json_writer *json, const struct view *view);
void figures_write(struct json_writer *json, const struct view *view, const struct tally *tally);

/* The first two of those for times, as figure_wall has them. */
void figures_write_wall(struct json_writer *json, const struct view *view, const char *key,
                        enum side side, int64_t time);
void figures_write_wall_change(struct json_writer *json, const struct view *view,
                               struct change change);

#endif
