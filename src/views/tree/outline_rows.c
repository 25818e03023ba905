/* Which nodes of an outline get rows. */
#include "views/tree/outline.h"

#include <sys/param.h>

enum {
    FEWEST_IN_REST = 3,
    FEWEST_IN_REPORT_REST = 20,
    SHOWN_OF_ALL_SMALL = 5, /* so that opening a row always shows something */
};

/* A row still to be made. */
struct pending {
    node_id node;
    uint32_t level, depth, rest;
    uint64_t hash;
    bool above_cursor; /* on the cursor's path, its own node included */
};

struct layout {
    struct view *view;
    struct outline *outline;
    const struct tree *tree;
    struct tally whole;
    ARRAY(struct pending) stack;
    struct index_list children;
    ARRAY(struct pending) below; /* the rows under the one being made */
};

static uint64_t extend_hash(uint64_t hash, function_id function)
{
    hash = (hash ^ (function + 1U)) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 31;
}

static uint32_t marks_of(const struct outline *outline, uint64_t hash)
{
    const uint32_t marks = map_get(&outline->marks, hash);

    return marks == NO_INDEX ? 0 : marks;
}

static void change_marks(struct outline *outline, uint64_t hash, uint32_t set, uint32_t clear)
{
    const uint32_t marks = (marks_of(outline, hash) & ~clear) | set;

    *map_slot(&outline->marks, hash) = marks;
}

/* Returns the hash of the node's path; with `pin`, opens what is above it on the way. */
static uint64_t walk_path(struct outline *outline, node_id node, bool pin)
{
    struct index_list path = {0};
    uint64_t hash = 0;

    trie_path(outline->navigator.tree->shape, node, &path);
    for (uint32_t i = 0; i < path.count; i++) {
        if (pin)
            change_marks(outline, hash, MARK_OPEN | MARK_SHOWN, MARK_CLOSED);
        hash = extend_hash(hash, path.items[i]);
    }
    ARRAY_FREE(&path);
    return hash;
}

void outline_mark(struct outline *outline, node_id node, uint32_t set, uint32_t clear)
{
    change_marks(outline, walk_path(outline, node, false), set, clear);
}

void outline_pin(struct outline *outline, node_id node)
{
    change_marks(outline, walk_path(outline, node, true), MARK_SHOWN, 0);
    outline->unpinned = false;
}

static struct pending descend(const struct layout *layout, const struct pending *parent,
                              node_id child)
{
    const struct index_list *path = &layout->view->position.path;
    const function_id function = tree_function(layout->tree, child);

    return (struct pending){
        .node = child,
        .level = parent->level + 1,
        .depth = parent->depth + 1,
        .rest = NO_INDEX,
        .hash = extend_hash(parent->hash, function),
        .above_cursor = parent->above_cursor && parent->depth < path->count &&
                        path->items[parent->depth] == function,
    };
}

static bool is_large(const struct layout *layout, node_id node)
{
    const struct tally tally = tree_tally(layout->tree, node);

    return analysis_is_large(layout->view->analysis, &tally, &layout->whole);
}

static bool is_open(const struct layout *layout, const struct pending *at)
{
    const struct outline *outline = layout->outline;
    const uint32_t marks = marks_of(outline, at->hash);

    if (at->above_cursor && (at->node != outline->navigator.cursor || outline->on_rest))
        return true;
    if (marks & (MARK_OPEN | MARK_CLOSED))
        return marks & MARK_OPEN;
    if (layout->view->overgrown)
        return false;
    if (outline->unmarked == UNMARKED_BY_THRESHOLD)
        return is_large(layout, at->node);
    return outline->unmarked == UNMARKED_OPEN;
}

static bool stands_out(const struct layout *layout, const struct pending *child)
{
    const bool chosen = child->above_cursor && layout->view->display->medium == MEDIUM_SCREEN;

    return chosen || is_large(layout, child->node) ||
           (marks_of(layout->outline, child->hash) & (MARK_SHOWN | MARK_OPEN));
}

/* The position from which small children share a row, or NO_INDEX if they do not. */
static uint32_t rest_start(const struct layout *layout, const struct pending *parent)
{
    const enum medium medium = layout->view->display->medium;
    const uint32_t fewest = medium == MEDIUM_SCREEN ? FEWEST_IN_REST : FEWEST_IN_REPORT_REST;
    uint32_t small = 0, large = 0;

    if (medium == MEDIUM_JSON || layout->outline->unmarked == UNMARKED_OPEN ||
        (marks_of(layout->outline, parent->hash) & MARK_ALL_CHILDREN))
        return NO_INDEX;
    for (uint32_t i = 0; i < layout->below.count; i++) {
        small += !stands_out(layout, &layout->below.items[i]);
        large += is_large(layout, layout->below.items[i].node);
    }

    const uint32_t start = large ? 0 : SHOWN_OF_ALL_SMALL;
    return small >= start + fewest ? start : NO_INDEX;
}

static void join_rest(struct layout *layout, node_id node)
{
    struct small_rows *rest = &ARRAY_LAST(&layout->outline->rests);
    const struct tally tally = tree_tally(layout->tree, node);

    rest->count++;
    tally_add(&rest->tally, &tally);
    rest->leads_to_match =
        rest->leads_to_match || navigator_leads_to_match(&layout->outline->navigator, node);
}

/* Adds layout->children, but for one, to the rows below. */
static void gather_children(struct layout *layout, const struct pending *parent, node_id except)
{
    for (uint32_t i = 0; i < layout->children.count; i++)
        if (layout->children.items[i] != except)
            ARRAY_PUSH(&layout->below, descend(layout, parent, layout->children.items[i]));
}

/* Queues the rows below in the view's order, the last first. */
static void queue_children(struct layout *layout, const struct pending *parent)
{
    const uint32_t start = rest_start(layout, parent);
    const enum order order = order_of(layout->view, ORDER_TOTAL);
    struct ranking *ranking = &layout->outline->navigator.ranking;

    ranking->count = 0;
    for (uint32_t i = 0; i < layout->below.count; i++) {
        const node_id node = layout->below.items[i].node;
        const struct tally tally = tree_tally(layout->tree, node);
        ARRAY_PUSH(ranking,
                   order_rank(layout->view, order, &tally, tree_function(layout->tree, node), i));
    }
    order_sort(layout->view, ranking);

    if (start != NO_INDEX) {
        struct pending rest = *parent;
        rest.level++;
        rest.rest = layout->outline->rests.count;
        ARRAY_PUSH(&layout->outline->rests, (struct small_rows){0});
        ARRAY_PUSH(&layout->stack, rest);
    }
    for (uint32_t i = ranking->count; i-- > 0;) {
        const struct pending child = layout->below.items[ranking->items[i].item];
        if (start != NO_INDEX && i >= start && !stands_out(layout, &child))
            join_rest(layout, child.node);
        else
            ARRAY_PUSH(&layout->stack, child);
    }
    layout->below.count = 0;
}

static bool has_own_weight(const struct tree *tree, node_id node)
{
    return tree_weights(tree, LAYER_NOW, node).self || tree_weights(tree, LAYER_BASE, node).self;
}

/* Whether a node has callees follows from its weights, without growing the inverted tree. */
static bool has_children(const struct tree *tree, node_id node)
{
    const struct weights now = tree_weights(tree, LAYER_NOW, node),
                         base = tree_weights(tree, LAYER_BASE, node);

    return now.total > now.self || base.total > base.self;
}

/* The child that shares the row, or NO_INDEX: a call to itself, or one with all of the weight. */
static node_id next_in_row(const struct layout *layout, node_id node, bool weighs)
{
    const struct index_list *children = &layout->children;

    if (layout->view->display->medium != MEDIUM_SCREEN)
        return NO_INDEX;
    for (uint32_t i = 0; i < children->count; i++)
        if (tree_function(layout->tree, children->items[i]) == tree_function(layout->tree, node))
            return children->items[i];
    return children->count == 1 && !weighs && layout->below.count == 0 ? children->items[0]
                                                                       : NO_INDEX;
}

/* Goes to the end of the row. What each level of a recursion calls goes below the row. */
static void follow_chain(struct layout *layout, struct pending *at)
{
    for (bool weighs = false;;) {
        navigator_list_children(&layout->outline->navigator, at->node, &layout->children);
        weighs |= has_own_weight(layout->tree, at->node);

        const node_id next = next_in_row(layout, at->node, weighs);
        gather_children(layout, at, next);
        if (next == NO_INDEX)
            return;
        *at = descend(layout, at, next);
        at->level--;
    }
}

static void add_row(struct layout *layout, struct pending at)
{
    struct outline *outline = layout->outline;
    struct outline_row row = {
        .first = at.node, .last = at.node, .level = at.level, .rest = at.rest};

    if (at.rest != NO_INDEX) {
        if (outline->on_rest && at.node == outline->navigator.cursor)
            layout->view->cursor = outline->rows.count;
        ARRAY_PUSH(&outline->rows, row);
        return;
    }
    if (at.above_cursor)
        layout->view->cursor = outline->rows.count;
    layout->view->overgrown =
        outline->navigator.inverted && inverted_is_overgrown(outline->navigator.inverted);
    row.has_children = has_children(layout->tree, at.node);
    row.open = row.has_children && is_open(layout, &at);
    if (row.open) {
        follow_chain(layout, &at);
        row.last = at.node;
        queue_children(layout, &at);
    }
    ARRAY_PUSH(&outline->rows, row);
}

/* The root has no row but that of its small children. Once they have their own, take one. */
static void leave_root(struct view *view)
{
    struct outline *outline = view->state;

    if (outline->navigator.cursor != TRIE_ROOT || outline->on_rest || view->row_count == 0)
        return;
    view->cursor = MIN(view->cursor, view->row_count - 1);
    while (outline->rows.items[view->cursor].level > 0)
        view->cursor--;
    outline->on_rest = outline->rows.items[view->cursor].rest != NO_INDEX;
    navigator_move(&outline->navigator, outline->rows.items[view->cursor].first);
}

void outline_lay_out(struct view *view)
{
    struct outline *outline = view->state;
    struct layout layout = {.view = view, .outline = outline, .tree = outline->navigator.tree};
    const node_id zoom = outline->navigator.zoom;
    const uint32_t most =
        view->display->medium == MEDIUM_SCREEN ? NO_INDEX : view_limit(view, NO_INDEX);
    struct pending top = {
        zoom, 0, position_zoom_depth(&view->position), NO_INDEX, walk_path(outline, zoom, false),
        true};

    outline->rows.count = outline->rests.count = 0;
    layout.whole = tree_tally(layout.tree, zoom);
    if (zoom == TRIE_ROOT) {
        top.level = UINT32_MAX; /* its children are at level 0 */
        navigator_list_children(&outline->navigator, zoom, &layout.children);
        gather_children(&layout, &top, NO_INDEX);
        queue_children(&layout, &top);
    } else {
        ARRAY_PUSH(&layout.stack, top);
    }
    while (layout.stack.count && outline->rows.count < most)
        add_row(&layout, layout.stack.items[--layout.stack.count]);
    view->row_count = outline->rows.count;
    outline->on_rest &=
        view->cursor < view->row_count && outline->rows.items[view->cursor].rest != NO_INDEX;
    leave_root(view);
    ARRAY_FREE(&layout.stack);
    ARRAY_FREE(&layout.children);
    ARRAY_FREE(&layout.below);
}
