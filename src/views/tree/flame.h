/*
 * The icicle graph: a row for each depth, and a frame as wide as its weight. Where it is higher
 * than the window, the levels through which the trunk runs without branching share a row, which
 * shows the level that the cursor is on.
 */
#ifndef TPROF_VIEWS_TREE_FLAME_H
#define TPROF_VIEWS_TREE_FLAME_H

#include "views/tree/outline.h"

#include <sys/param.h>

/* A frame, or a run of narrow frames that are each under a cell wide. */
struct box {
    node_id node; /* of narrow frames, the first */
    bool narrow, narrow_match;
    double left; /* in cells, before rounding */
    size_t begin, end;
};

struct flame {
    struct outline outline; /* first: JSON has the tree's rows, and the navigator are shared */
    ARRAY(struct box) boxes;
    struct index_list levels; /* where each level's boxes begin, and where the last one's end */
    struct index_list
        trunk; /* by level, the node that has over half of the width, while there is one */
    struct index_list rows; /* the first level of each row, and the end of the last */
    unsigned kinds;         /* of the frames, a bit for each */
    struct index_list children;
    node_id laid_out_zoom;
    double scale;       /* cells for a unit of size */
    size_t cursor_cell; /* where the cursor is, should it be on a narrow frame */
    node_id came_from;  /* going up and then down again returns towards this */
};

static inline struct navigator *flame_navigator(const struct view *view)
{
    return &((struct flame *)view->state)->outline.navigator;
}

static inline double flame_size(const struct view *view, node_id node)
{
    return order_node_size(view, flame_navigator(view)->tree, node);
}

/* The boxes of a level, from *begin to the result. */
static inline uint32_t flame_level(const struct flame *flame, uint32_t level, uint32_t *begin)
{
    const bool exists = level + 1 < flame->levels.count;

    *begin = exists ? flame->levels.items[level] : 0;
    return exists ? flame->levels.items[level + 1] : 0;
}

static inline uint32_t flame_cursor_level(const struct view *view)
{
    return view->position.path.count -
           MIN(view->position.path.count, MAX(position_zoom_depth(&view->position), 1));
}

/* The first level of a row. Rows go on past the drawn levels for a cursor on a narrow frame. */
static inline uint32_t flame_row_level(const struct flame *flame, uint32_t row)
{
    const uint32_t last = flame->rows.count - 1;

    return row <= last ? flame->rows.items[row] : flame->rows.items[last] + row - last;
}

void flame_draw_heading(const struct view *view, struct line *line);
void flame_draw_row(const struct view *view, uint32_t row, struct line *line);
void flame_draw_detail(const struct view *view, struct line *line);

#endif
