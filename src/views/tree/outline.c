/* The tree and callers views, and what their keys do. */
#include "views/tree/outline.h"

#include "base/i18n.h"

#include <sys/param.h>

static void build_outline(struct view *view, bool inverted)
{
    struct outline *outline = view->state;
    const double threshold = view->analysis->query->threshold;

    if (threshold != outline->threshold) {
        map_free(&outline->marks);
        outline->unmarked = UNMARKED_BY_THRESHOLD;
        outline->threshold = threshold;
    }
    const function_id before = position_function(&view->position);
    const bool on_root_rest = outline->on_rest && before == NO_INDEX;
    navigator_init(&outline->navigator, view, inverted,
                   view->display->medium == MEDIUM_SCREEN || view->display->merge_recursion);
    if (on_root_rest)
        navigator_move(&outline->navigator, TRIE_ROOT);
    outline->on_rest &= before == position_function(&view->position);
    if (!inverted && view->display->state_bars && view->analysis->has_states)
        outline->states = state_times_of_nodes(outline->navigator.calls);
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

    navigator_free(&outline->navigator);
    ARRAY_FREE(&outline->rows);
    ARRAY_FREE(&outline->rests);
    free(outline->states);
    outline->states = NULL;
    outline->fit.known = false;
}

static void forget(struct view *view)
{
    map_free(&((struct outline *)view->state)->marks);
}

static void resize(struct view *view)
{
    ((struct outline *)view->state)->fit.known = false;
    outline_lay_out(view);
}

static void search(struct view *view)
{
    navigator_search(&((struct outline *)view->state)->navigator);
    outline_lay_out(view);
}

/* Whether some of the function's weight is not its own, and so is in other rows of the inverse. */
static bool calls_and_is_called(const struct tree *tree, function_id function)
{
    for (node_id node = 1; node < tree_size(tree); node++)
        if (tree_function(tree, node) == function && tree_parent(tree, node) != TRIE_ROOT &&
            tree_weights(tree, LAYER_NOW, node).total > tree_weights(tree, LAYER_NOW, node).self)
            return true;
    return false;
}

static void set_subject(struct view *view, function_id subject)
{
    if (subject == view->subject)
        return;
    view->subject = subject;
    release(view);
    map_free(&((struct outline *)view->state)->marks);
    build_callers(view);
}

/* A function that comes from another view is shown with its whole weight. */
static function_id subject_for(const struct view *view, const struct analysis *analysis,
                               const struct position *position)
{
    const function_id function = position_function(position);

    if (view->type != &callers_view || position->inverted || function == NO_INDEX)
        return view->subject;
    return view->display->medium != MEDIUM_SCREEN || calls_and_is_called(&analysis->tree, function)
               ? function
               : NO_INDEX;
}

static void expect(struct view *view, const struct analysis *analysis,
                   const struct position *position)
{
    const function_id subject = subject_for(view, analysis, position);

    if (subject != view->subject)
        forget(view);
    view->subject = subject;
}

static void seek(struct view *view)
{
    struct outline *outline = view->state;

    set_subject(view, subject_for(view, view->analysis, &view->position));
    navigator_seek(&outline->navigator);
    outline->on_rest = false;
    outline->unpinned = true;
    outline_lay_out(view);
}

static bool zoom_to(struct view *view, const char *path, struct error *error)
{
    const bool found =
        navigator_parse_zoom(&((struct outline *)view->state)->navigator, path, error);

    outline_lay_out(view);
    return found;
}

static void pin(struct outline *outline)
{
    if (outline->unpinned)
        outline_pin(outline, outline->navigator.cursor);
}

static void moved(struct view *view, int column)
{
    struct outline *outline = view->state;
    const struct outline_row *row = &outline->rows.items[view->cursor];

    (void)column;
    pin(outline);
    outline->on_rest = row->rest != NO_INDEX;
    navigator_move(&outline->navigator, row->first);
}

static void open_row(struct outline *outline, const struct outline_row *row)
{
    if (row->rest == NO_INDEX) {
        outline_mark(outline, row->first, MARK_OPEN, MARK_CLOSED);
        outline_mark(outline, row->last, MARK_OPEN, MARK_CLOSED);
        return;
    }

    /* The cursor goes to the first of the rows that appear. */
    struct view *view = outline->navigator.view;
    const uint32_t index = view->cursor;
    outline_show_all_children(outline, row);
    outline_lay_out(view);
    view->cursor = MIN(index, view->row_count - 1);
    moved(view, -1);
}

static void close_row(struct outline *outline, const struct outline_row *row)
{
    outline_mark(outline, row->last, 0, MARK_ALL_CHILDREN);
    outline_mark(outline, row->first, MARK_CLOSED, MARK_OPEN);
    navigator_move(&outline->navigator, row->first);
}

static void go_left(struct view *view, const struct outline_row *row)
{
    struct outline *outline = view->state;
    const struct tree *tree = outline->navigator.tree;
    if (outline->navigator.cursor != row->first) {
        navigator_move(&outline->navigator, tree_parent(tree, outline->navigator.cursor));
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
    const struct tree *tree = outline->navigator.tree;
    node_id next = NO_INDEX;

    if (!row->open && outline->navigator.cursor == row->last) {
        if (row->has_children || row->rest != NO_INDEX)
            open_row(outline, row);
        return;
    }
    for (node_id node = row->last; node != outline->navigator.cursor;
         node = tree_parent(tree, node))
        next = node;
    if (next != NO_INDEX) {
        navigator_move(&outline->navigator, next);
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

static bool act_on_navigator(struct outline *outline, const struct outline_row *row,
                             enum action action)
{
    if (action == ACTION_ZOOM_IN && row->rest != NO_INDEX) {
        open_row(outline, row);
        return true;
    }
    if (!navigator_act(&outline->navigator, action))
        return false;
    if (action == ACTION_ZOOM_IN)
        outline_mark(outline, outline->navigator.cursor, MARK_OPEN, MARK_CLOSED);
    outline->on_rest = false;
    outline->unpinned = true;
    return true;
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    struct outline *outline = view->state;
    const struct outline_row *row = &outline->rows.items[view->cursor];
    const bool opens = row->has_children || row->rest != NO_INDEX;
    const bool leaves_subject =
        view->subject != NO_INDEX &&
        (action == ACTION_ZOOM_RESET ||
         (action == ACTION_ZOOM_OUT && !position_zoom_depth(&view->position)));

    (void)query;
    /* What a search opens while it is being typed closes again as the pattern changes. */
    if (action != ACTION_FIRST_MATCH)
        pin(outline);
    if (action == ACTION_LEFT || (action == ACTION_LESS && !row->open))
        go_left(view, row);
    else if (action == ACTION_RIGHT)
        go_right(view, row);
    else if ((action == ACTION_TOGGLE || action == ACTION_MORE) && !row->open && opens)
        open_row(outline, row);
    else if (action == ACTION_MORE && opens)
        outline_show_all_children(outline, row);
    else if ((action == ACTION_TOGGLE || action == ACTION_LESS) && row->open)
        close_row(outline, row);

    else if (leaves_subject)
        set_subject(view, NO_INDEX);
    else if (action == ACTION_OPEN_ALL || action == ACTION_CLOSE_ALL)
        set_all(view, action == ACTION_OPEN_ALL ? UNMARKED_OPEN : UNMARKED_CLOSED);
    else if (!act_on_navigator(outline, row, action))
        return EFFECT_NONE;
    outline_lay_out(view);
    return EFFECT_DONE;
}

#define OUTLINE_OPERATIONS \
    .hints = N_("Space open  Enter zoom  * hot path"), .sorts = navigator_sorts, \
    .state_size = sizeof(struct outline), .timeless = true, .uses_threshold = true, \
    .resize = resize, .search = search, .release = release, .forget = forget, \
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
    .expect = expect,
    OUTLINE_OPERATIONS,
};
