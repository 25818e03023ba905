/* Where the icicle's frames go, and what its keys do. */
#include "views/tree/flame.h"

#include "base/i18n.h"
#include "views/tree/chain.h"

#include <math.h>
#include <sys/param.h>

static size_t cell_at(double position)
{
    return (size_t)lround(position);
}

/* Frames too thin for a cell of their own still take one from a gap beside them. */
static void add_narrow(struct flame *flame, struct box *narrow, size_t room_end)
{
    if (narrow->begin == narrow->end && narrow->end < room_end)
        narrow->end++;
    if (narrow->narrow && narrow->begin < narrow->end)
        ARRAY_PUSH(&flame->boxes, *narrow);
    narrow->narrow = false;
}

static void add_children(struct view *view, struct box parent)
{
    struct flame *flame = view->state;
    struct box narrow = {0};
    double left = parent.left;

    navigator_children(flame_navigator(view), parent.node, &flame->children);
    for (uint32_t i = 0; i < flame->children.count; i++) {
        const node_id child = flame->children.items[i];
        const double width = flame_size(view, child) * flame->scale;
        const struct box box = {child,
                                width < 1,
                                false,
                                left,
                                MIN(cell_at(left), parent.end),
                                MIN(cell_at(left + width), parent.end)};
        left += width;
        if (!box.narrow) {
            add_narrow(flame, &narrow, 0);
            ARRAY_PUSH(&flame->boxes, box);
            continue;
        }
        if (!narrow.narrow)
            narrow = box;
        narrow.end = box.end;
        narrow.narrow_match |= navigator_leads_to_match(flame_navigator(view), child);
    }
    add_narrow(flame, &narrow, parent.end);
}

static void find_trunk(struct view *view)
{
    struct flame *flame = view->state;
    const struct profile *profile = view->analysis->profile;

    flame->trunk.count = flame->kinds = 0;
    for (uint32_t i = 0; i < flame->boxes.count; i++) {
        const struct box *box = &flame->boxes.items[i];
        flame->kinds |=
            1U << profile->frames.items[tree_frame(flame_navigator(view)->tree, box->node)].kind;
        if (!box->narrow &&
            2 * flame_size(view, box->node) > flame_size(view, flame_navigator(view)->zoom))
            ARRAY_PUSH(&flame->trunk, box->node);
    }
}

/* The level at which the trunk branches, or before it has lost much, keeps its own row. */
static void fold_levels(struct view *view)
{
    struct flame *flame = view->state;
    const uint32_t levels = flame->levels.count - 1;
    const bool folds = view->display->medium == MEDIUM_SCREEN && levels > view_list_height(view);

    flame->rows.count = 0;
    for (uint32_t level = 0, end; level < levels; level = MAX(end, level + 1)) {
        ARRAY_PUSH(&flame->rows, level);
        for (end = level; folds && end + 1 < flame->trunk.count; end++) {
            const double size = flame_size(view, flame->trunk.items[level]);
            if ((size - flame_size(view, flame->trunk.items[end + 1])) * TRUNK_LOSS > size)
                break;
        }
    }
    ARRAY_PUSH(&flame->rows, levels);
}

static uint32_t row_of_level(const struct flame *flame, uint32_t level)
{
    uint32_t row = 0;

    while (flame_row_level(flame, row + 1) <= level)
        row++;
    return row;
}

static void lay_out(struct view *view)
{
    struct flame *flame = view->state;
    const struct box whole = {.node = flame_navigator(view)->zoom, .end = view->display->width};
    const double size = flame_size(view, whole.node);

    flame->boxes.count = flame->levels.count = 0;
    flame->laid_out_zoom = whole.node;
    flame->scale = size > 0 ? (double)whole.end / size : 0;
    if (whole.node == TRIE_ROOT)
        add_children(view, whole);
    else
        ARRAY_PUSH(&flame->boxes, whole);
    ARRAY_PUSH(&flame->levels, 0);
    for (uint32_t index = 0; index < flame->boxes.count;) {
        const uint32_t end = flame->boxes.count;
        ARRAY_PUSH(&flame->levels, end);
        for (; index < end; index++)
            if (!flame->boxes.items[index].narrow)
                add_children(view, flame->boxes.items[index]);
    }
    find_trunk(view);
    fold_levels(view);
}

static double cursor_left(struct view *view)
{
    struct flame *flame = view->state;
    struct navigator *navigator = flame_navigator(view);
    double size = 0;

    for (node_id node = navigator->cursor; node != navigator->zoom;
         node = tree_parent(navigator->tree, node)) {
        navigator_children(navigator, tree_parent(navigator->tree, node), &flame->children);
        for (uint32_t i = 0; flame->children.items[i] != node; i++)
            size += flame_size(view, flame->children.items[i]);
    }
    return size * flame->scale;
}

/* Brings the rows in line with the cursor and the zoom of the navigator. */
static void follow(struct view *view)
{
    struct flame *flame = view->state;

    if (flame->levels.count == 0 || flame->laid_out_zoom != flame_navigator(view)->zoom)
        lay_out(view);
    view->bottom_up = view->display->upright;
    view->cursor = row_of_level(flame, flame_cursor_level(view));
    view->row_count = flame->boxes.count ? MAX(flame->rows.count - 1, view->cursor + 1) : 0;
    if (view->display->medium != MEDIUM_SCREEN)
        view->row_count = view_limit(view, view->row_count);
    flame->cursor_cell = MIN(cell_at(cursor_left(view)), view->display->width - 1);
}

static void resize(struct view *view)
{
    fold_levels(view);
    follow(view);
}

static void search(struct view *view)
{
    navigator_search(flame_navigator(view));
    lay_out(view);
    follow(view);
}

static bool is_json(const struct view *view)
{
    return view->display->medium == MEDIUM_JSON;
}

static void build(struct view *view)
{
    if (is_json(view)) {
        tree_view.build(view);
        return;
    }
    navigator_init(flame_navigator(view), view, false, false);
    follow(view);
}

static void release(struct view *view)
{
    struct flame *flame = view->state;

    tree_view.release(view);
    ARRAY_FREE(&flame->boxes);
    ARRAY_FREE(&flame->levels);
    ARRAY_FREE(&flame->trunk);
    ARRAY_FREE(&flame->rows);
    ARRAY_FREE(&flame->children);
    flame->came_from = TRIE_ROOT;
}

static void forget(struct view *view)
{
    tree_view.forget(view);
}

static void seek(struct view *view)
{
    if (is_json(view)) {
        tree_view.seek(view);
        return;
    }
    navigator_seek(flame_navigator(view));
    follow(view);
}

static bool zoom_to(struct view *view, const char *path, struct error *error)
{
    if (is_json(view))
        return tree_view.zoom_to(view, path, error);

    const bool found = navigator_parse_zoom(flame_navigator(view), path, error);
    follow(view);
    return found;
}

static node_id next_down(struct view *view, node_id node)
{
    const struct flame *flame = view->state;
    const struct tree *tree = flame_navigator(view)->tree;

    for (node_id below = flame->came_from; below > node; below = tree_parent(tree, below))
        if (tree_parent(tree, below) == node)
            return below;
    return navigator_heaviest(flame_navigator(view), node);
}

static void moved(struct view *view, int column)
{
    struct flame *flame = view->state;
    struct navigator *navigator = flame_navigator(view);
    node_id node = navigator->cursor;
    uint32_t level = flame_cursor_level(view), index;
    const uint32_t wanted =
        row_of_level(flame, level) == view->cursor ? level : flame_row_level(flame, view->cursor);

    if (column >= 0) {
        for (const uint32_t end = flame_level(flame, wanted, &index); index < end; index++)
            if ((size_t)column >= flame->boxes.items[index].begin &&
                (size_t)column < flame->boxes.items[index].end)
                node = flame->boxes.items[index].node;
    } else if (wanted < level) {
        if (next_down(view, node) == navigator_heaviest(navigator, node))
            flame->came_from = node;
        for (; level > wanted; level--)
            node = tree_parent(navigator->tree, node);
    } else {
        for (node_id next; level < wanted && (next = next_down(view, node)) != NO_INDEX; level++)
            node = next;
    }
    navigator_move(navigator, node);
    follow(view);
}

/* A sibling, or failing that the nearest frame on the same level. */
static node_id beside(struct view *view, bool leftwards)
{
    struct flame *flame = view->state;
    struct navigator *navigator = flame_navigator(view);
    const node_id parent = tree_parent(navigator->tree, navigator->cursor);
    node_id found = navigator->cursor;
    uint32_t index = 0;

    if (navigator->cursor == navigator->zoom)
        return found;
    navigator_children(navigator, parent, &flame->children);
    while (flame->children.items[index] != navigator->cursor)
        index++;
    if (leftwards ? index > 0 : index + 1 < flame->children.count)
        return flame->children.items[leftwards ? index - 1 : index + 1];
    for (const uint32_t end = flame_level(flame, flame_cursor_level(view), &index); index < end;
         index++) {
        const struct box *box = &flame->boxes.items[index];
        if (tree_parent(navigator->tree, box->node) == parent ||
            (box->begin < flame->cursor_cell) != leftwards)
            continue;
        found = box->node;
        if (!leftwards)
            break;
    }
    return found;
}

static enum effect act(struct view *view, enum action action, struct query *query)
{
    struct navigator *navigator = flame_navigator(view);
    const node_id below = action == ACTION_DOWN ? next_down(view, navigator->cursor) : NO_INDEX;

    (void)query;
    if (action == ACTION_MORE || action == ACTION_LESS)
        action = action == ACTION_MORE ? ACTION_ZOOM_IN : ACTION_ZOOM_OUT;
    if (below != NO_INDEX)
        navigator_move(navigator, below);
    else if (action == ACTION_UP &&
             flame_cursor_level(view) > flame_row_level(view->state, view->cursor))
        navigator_move(navigator, tree_parent(navigator->tree, navigator->cursor));
    else if (action == ACTION_LEFT || action == ACTION_RIGHT)
        navigator_move(navigator, beside(view, action == ACTION_LEFT));
    else if (!navigator_act(navigator, action))
        return EFFECT_NONE;
    follow(view);
    return EFFECT_DONE;
}

const struct view_type flame_view = {
    .name = "flame",
    .description = N_("the icicle graph, where width is weight"),
    .hints = N_("Enter zoom  Esc out  U upright  * hot path"),
    .sorts = navigator_sorts,
    .state_size = sizeof(struct flame),
    .timeless = true,
    .build = build,
    .release = release,
    .forget = forget,
    .draw_heading = flame_draw_heading,
    .draw_row = flame_draw_row,
    .draw_detail = flame_draw_detail,
    .write_row = outline_write_row,
    .seek = seek,
    .search = search,
    .resize = resize,
    .zoom_to = zoom_to,
    .moved = moved,
    .act = act,
};
