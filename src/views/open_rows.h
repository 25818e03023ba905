/* Which rows of a view are open. It goes by row_key, so it outlasts a build. */
#ifndef TPROF_VIEWS_OPEN_ROWS_H
#define TPROF_VIEWS_OPEN_ROWS_H

#include "base/map.h"
#include "views/view.h"

/* A zeroed one leaves each row as it usually is. */
struct open_rows {
    struct map chosen; /* 1 or 0 */
    enum { ROWS_AS_USUAL, ROWS_ALL_OPEN, ROWS_ALL_CLOSED } others;
};

void open_rows_free(struct open_rows *rows);
bool open_rows_has(const struct open_rows *rows, uint64_t key, bool usually);
void open_rows_set(struct open_rows *rows, uint64_t key, bool open);
void open_rows_set_all(struct open_rows *rows, bool open);

/*
 * For a list with two levels: does an action that opens or closes, on the outer row `parent` that
 * the cursor is on or below. It calls `lay_out` and leaves the cursor on that row.
 */
enum effect open_rows_act(struct open_rows *rows, struct view *view, enum action action,
                          uint32_t parent, bool is_open, void (*lay_out)(struct view *view));

#endif
