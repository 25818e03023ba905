/* The tree and callers views, and what their keys do. */
#include "views/tree/outline.h"

#include "base/i18n.h"

static void build_outline(struct view *view, bool inverted)
{
    struct outline *outline = view->state;
    const double threshold = view->analysis->query->threshold;

    if (threshold != outline->threshold) {
        map_free(&outline->marks);
        outline->unmarked = UNMARKED_BY_THRESHOLD;
        outline->threshold = threshold;
    }
    const function_id before = spot_function(&view->spot);
    const bool on_root_crowd = outline->on_crowd && before == NO_INDEX;
    branches_init(&outline->branches, view, inverted);
    if (on_root_crowd)
        branches_move(&outline->branches, TRIE_ROOT);
    outline->on_crowd &= before == spot_function(&view->spot);
    if (!inverted && view->display->state_bars && view->analysis->has_states)
        outline->states = state_times_of_nodes(view->analysis);
    outline_lay_out(view);
}

static void build_tree(struct view *view)
{
    build_outline(view, false);
}

static void build_callers(struct view *view)
{
    build_outline(view, true);
}

static void release(struct view *view)
{
    struct outline *outline = view->state;

    branches_free(&outline->branches);
    ARRAY_FREE(&outline->rows);
    ARRAY_FREE(&outline->crowds);
    free(outline->states);
    outline->states = NULL;
}

static void forget(struct view *view)
{
    map_free(&((struct outline *)view->state)->marks);
}

static void seek(struct view *view)
{
    struct outline *outline = view->state;

    branches_seek(&outline->branches);
    outline->on_crowd = false;
    outline->unpinned = true;
    outline_lay_out(view);
}

static bool zoom_to(struct view *view, const char *path, struct error *error)
{
    const bool found = branches_parse_zoom(&((struct outline *)view->state)->branches, path, error);

    outline_lay_out(view);
    return found;
}

static void pin(struct outline *outline)
{
    if (outline->unpinned)
        outline_pin(outline, outline->branches.cursor);
}

static void moved(struct view *view, int column)
{
    struct outline *outline = view->state;
    const struct outline_row *row = &outline->rows.items[view->cursor];

    (void)column;
    pin(outline);
    outline->on_crowd = row->crowd != NO_INDEX;
    branches_move(&outline->branches, row->first);
}

static void open_row(struct outline *outline, const struct outline_row *row)
{
    if (row->crowd == NO_INDEX) {
        outline_mark(outline, row->first, MARK_OPEN, MARK_CLOSED);
        return;
    }

    /* The cursor goes to the first of the rows that appear. */
    struct view *view = outline->branches.view;
    const uint32_t index = view->cursor;
    outline_mark(outline, row->first, MARK_ALL_CHILDREN, 0);
    outline_lay_out(view);
    view->cursor = index;
    moved(view, -1);
}

static void close_row(struct outline *outline, const struct outline_row *row)
{
    outline_mark(outline, row->last, 0, MARK_ALL_CHILDREN);
    outline_mark(outline, row->first, MARK_CLOSED, MARK_OPEN);
    branches_move(&outline->branches, row->first);
}

/* The first node of the run of one function that this node is in, within its row. */
static node_id start_of_run(const struct tree *tree, const struct outline_row *row, node_id node)
{
    while (node != row->first &&
           tree_function(tree, tree_parent(tree, node)) == tree_function(tree, node))
        node = tree_parent(tree, node);
    return node;
}

static void go_left(struct view *view, const struct outline_row *row)
{
    struct outline *outline = view->state;
    const struct tree *tree = outline->branches.tree;
    const node_id start = start_of_run(tree, row, outline->branches.cursor);

    if (start != row->first) {
        branches_move(&outline->branches, start_of_run(tree, row, tree_parent(tree, start)));
    } else if (row->open) {
        close_row(outline, row);
    } else if (row->level > 0) {
        while (outline->rows.items[view->cursor].level >= row->level)
            view->cursor--;
        moved(view, -1);
    }
}

static void go_right(struct view *view, const struct outline_row *row)
{
    struct outline *outline = view->state;
    const struct tree *tree = outline->branches.tree;
    node_id next = NO_INDEX;

    if (!row->open) {
        if (row->has_children || row->crowd != NO_INDEX)
            open_row(outline, row);
        return;
    }
    for (node_id node = row->last; node != outline->branches.cursor; node = tree_parent(tree, node))
        if (tree_function(tree, node) != tree_function(tree, tree_parent(tree, node)))
            next = node;
    if (next != NO_INDEX) {
        branches_move(&outline->branches, next);
    } else if (view->cursor + 1 < view->row_count && row[1].level > row->level) {
        view->cursor++;
        moved(view, -1);
    }
}

static void set_all(struct view *view, enum unmarked unmarked)
{
    struct outline *outline = view->state;

    if (unmarked == UNMARKED_CLOSED) {
        while (outline->rows.items[view->cursor].level > 0)
            view->cursor--;
        moved(view, -1);
    }
    map_free(&outline->marks);
    outline->unmarked = unmarked;
}

static bool act_on_branches(struct outline *outline, const struct outline_row *row,
                            enum action action)
{
    if (action == ACTION_ZOOM_IN && row->crowd != NO_INDEX) {
        open_row(outline, row);
        return true;
    }
    if (!branches_act(&outline->branches, action))
        return false;
    if (action == ACTION_ZOOM_IN)
        outline_mark(outline, outline->branches.cursor, MARK_OPEN, MARK_CLOSED);
    outline->on_crowd = false;
    outline->unpinned = true;
    return true;
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    struct outline *outline = view->state;
    const struct outline_row *row = &outline->rows.items[view->cursor];

    (void)query;
    /* What a search opens while it is being typed closes again as the pattern changes. */
    if (action != ACTION_FIRST_MATCH)
        pin(outline);
    if (action == ACTION_LEFT)
        go_left(view, row);
    else if (action == ACTION_RIGHT || (action == ACTION_TOGGLE && !row->open))
        go_right(view, row);
    else if (action == ACTION_TOGGLE)
        close_row(outline, row);
    else if (action == ACTION_OPEN_ALL || action == ACTION_CLOSE_ALL)
        set_all(view, action == ACTION_OPEN_ALL ? UNMARKED_OPEN : UNMARKED_CLOSED);
    else if (!act_on_branches(outline, row, action))
        return EFFECT_NONE;
    outline_lay_out(view);
    return EFFECT_DONE;
}

#define OUTLINE_OPERATIONS \
    .hints = N_("Space open  Enter zoom  * hot path"), .sorts = branches_sorts, \
    .state_size = sizeof(struct outline), .timeless = true, .release = release, .forget = forget, \
    .draw_heading = outline_draw_heading, .draw_row = outline_draw_row, \
    .draw_detail = outline_draw_detail, .write_row = outline_write_row, .seek = seek, \
    .zoom_to = zoom_to, .moved = moved, .act = act

const struct view_type tree_view = {
    .name = "tree",
    .description = N_("the call tree, from callers to callees"),
    .build = build_tree,
    OUTLINE_OPERATIONS,
};

const struct view_type callers_view = {
    .name = "callers",
    .description = N_("the inverted tree, from where time is spent to its callers"),
    .build = build_callers,
    OUTLINE_OPERATIONS,
};
