/* A collapsible tree as rows: the tree and callers views. */
#ifndef TPROF_VIEWS_TREE_OUTLINE_H
#define TPROF_VIEWS_TREE_OUTLINE_H

#include "analysis/state_times.h"
#include "base/map.h"
#include "views/tree/navigator.h"

/* A node, a chain of single callees, or the small children of a node together. */
struct outline_row {
    node_id first, last; /* for small children, both are their parent */
    uint32_t level;
    uint32_t rest; /* an index into `rests`, or NO_INDEX */
    bool open, has_children;
};

struct small_rows {
    node_id first; /* of the row that they are below; the rest's own row has its last */
    node_id heaviest;
    uint32_t count;
    struct tally tally;
    bool leads_to_match;
};

/* What the user did to a row, kept by the hash of its path. */
enum { MARK_OPEN = 1, MARK_CLOSED = 2, MARK_SHOWN = 4, MARK_ALL_CHILDREN = 8 };

enum unmarked { UNMARKED_BY_THRESHOLD, UNMARKED_OPEN, UNMARKED_CLOSED };

/* A node with its size. Ordered by size and then by index, a parent comes before its children. */
struct sized_node {
    double size;
    node_id node;
};

/* How a tree with more rows than the window is made to fit. */
struct fit {
    bool known; /* for this zoom and height */
    node_id zoom;
    bool compact;               /* trunks share rows, and all small children do */
    struct sized_node smallest; /* the last node that counts as large */
};

struct outline {
    struct navigator navigator;
    struct fit fit;
    ARRAY(struct outline_row) rows;
    ARRAY(struct small_rows) rests;
    struct state_times *states; /* by node, while they are shown */

    /* Kept across builds. */
    struct map marks;
    enum unmarked unmarked;
    double threshold; /* that the marks were made under */
    bool on_rest;     /* the cursor is on the small children of its node */
    bool unpinned;    /* rows are open only because the cursor is inside them */
};

/* Makes the rows and finds the cursor's. The way to the cursor is always open. */
void outline_lay_out(struct view *view);

/* Gives each child of each node in the row a row of its own. */
void outline_show_all_children(struct outline *outline, const struct outline_row *row);

/* Changes the marks of one node, or of all the nodes above it. */
void outline_mark(struct outline *outline, node_id node, uint32_t set, uint32_t clear);
void outline_pin(struct outline *outline, node_id node);

void outline_draw_heading(const struct view *view, struct line *line);
void outline_draw_row(const struct view *view, uint32_t index, struct line *line);
void outline_draw_detail(const struct view *view, struct line *line);
void outline_write_row(const struct view *view, uint32_t index, struct json_writer *json);

#endif
