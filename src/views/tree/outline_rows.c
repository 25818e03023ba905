/*
 * Which nodes of an outline get rows. A node is open if it reaches the threshold, unless the user
 * said otherwise. Where that makes more rows than the window has, the layout turns compact, and
 * only so many of the heaviest nodes count as large that all of them are in sight.
 */
#include "views/tree/chain.h"
#include "views/tree/outline.h"

#include <math.h>
#include <sys/param.h>

enum {
    FEWEST_IN_REST = 3,
    FEWEST_IN_REPORT_REST = 20,
    SHOWN_OF_ALL_SMALL = 5, /* so that opening a row always shows something */
    CALLERS_APART = 2,      /* so many levels of one function's callers have rows of their own */
    REST_WORTH_A_ROW = 3,   /* in a compact layout, from this part of the smallest large node */
};

/* A row still to be made. */
struct pending {
    node_id node;
    uint32_t level, depth, rest;
    uint64_t hash;
    bool above_cursor; /* on the cursor's path, its own node included */
    bool is_large;     /* set for the children in `below` */
};

/* What trials need of a node's many children: the large ones, and a windowful of the others. */
struct abridgement {
    struct index_list kept;
    struct small_rows omitted;
};

struct layout {
    struct view *view;
    struct outline *outline;
    const struct tree *tree;
    int64_t least[SIDE_COUNT]; /* the weight that reaches the threshold */
    bool trial; /* it only counts the rows that the tree has before the user does anything */
    ARRAY(struct pending) stack;
    struct index_list children;
    ARRAY(struct pending) below;            /* the children of the row being made */
    ARRAY(struct abridgement) abridgements; /* only during trials */
    struct map abridgement_of_node;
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

void outline_show_all_children(struct outline *outline, const struct outline_row *row)
{
    const node_id first =
        row->rest == NO_INDEX ? row->first : outline->rests.items[row->rest].first;
    struct index_list path = {0};
    uint32_t above = 0;
    uint64_t hash = 0;

    for (node_id node = first; node != TRIE_ROOT; node = tree_parent(outline->navigator.tree, node))
        above++;
    trie_path(outline->navigator.tree->shape, row->last, &path);
    for (uint32_t depth = 0; depth <= path.count; depth++) {
        hash = depth ? extend_hash(hash, path.items[depth - 1]) : 0;
        if (depth >= above)
            change_marks(outline, hash, MARK_ALL_CHILDREN | MARK_OPEN, MARK_CLOSED);
    }
    ARRAY_FREE(&path);
}

static uint32_t marks_at(const struct layout *layout, const struct pending *at)
{
    return layout->trial ? 0 : marks_of(layout->outline, at->hash);
}

static enum unmarked unmarked_of(const struct layout *layout)
{
    return layout->trial ? UNMARKED_BY_THRESHOLD : layout->outline->unmarked;
}

static bool is_compact(const struct layout *layout)
{
    return layout->outline->fit.compact && unmarked_of(layout) != UNMARKED_OPEN;
}

static double size_of(const struct layout *layout, node_id node)
{
    return order_node_size(layout->view, layout->tree, node);
}

static int by_size(const void *left, const void *right, void *context)
{
    const struct sized_node *a = left, *b = right;

    (void)context;
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->node, b->node);
}

static bool reaches_threshold(const struct layout *layout, node_id node)
{
    return tree_weights(layout->tree, LAYER_NOW, node).total >= layout->least[SIDE_NOW] ||
           tree_weights(layout->tree, LAYER_BASE, node).total >= layout->least[SIDE_BASE];
}

static bool is_large(const struct layout *layout, node_id node)
{
    const struct fit *fit = &layout->outline->fit;

    return (!fit->compact || by_size(&(struct sized_node){size_of(layout, node), node},
                                     &fit->smallest, NULL) <= 0) &&
           reaches_threshold(layout, node);
}

/* Of the children in the layout's list. */
static struct abridgement abridge(const struct layout *layout, uint32_t most_small)
{
    struct abridgement abridgement = {0};

    for (uint32_t i = 0, small = 0; i < layout->children.count; i++) {
        const node_id child = layout->children.items[i];
        if (reaches_threshold(layout, child) || small++ < most_small) {
            ARRAY_PUSH(&abridgement.kept, child);
            continue;
        }
        const struct tally tally = tree_tally(layout->tree, child);
        tally_add(&abridgement.omitted.tally, &tally);
        abridgement.omitted.count++;
    }
    return abridgement;
}

/* The list is good until the next call. Children that a trial omits are added to any `rest`. */
static const struct index_list *list_children(struct layout *layout, node_id node,
                                              struct small_rows *rest)
{
    const uint32_t most_small = layout->view->display->height + SHOWN_OF_ALL_SMALL + FEWEST_IN_REST;
    uint32_t row = map_get(&layout->abridgement_of_node, node);

    if (row >= layout->abridgements.count) {
        navigator_list_children(&layout->outline->navigator, node, &layout->children);
        if (!layout->trial || layout->children.count <= most_small)
            return &layout->children;
        row = *map_slot(&layout->abridgement_of_node, node) = layout->abridgements.count;
        ARRAY_PUSH(&layout->abridgements, abridge(layout, most_small));
    }

    const struct abridgement *abridgement = &layout->abridgements.items[row];
    if (rest) {
        rest->count += abridgement->omitted.count;
        tally_add(&rest->tally, &abridgement->omitted.tally);
    }
    return &abridgement->kept;
}

static bool has_large_child(struct layout *layout, node_id node)
{
    const struct index_list *children = list_children(layout, node, NULL);

    for (uint32_t i = 0; i < children->count; i++)
        if (is_large(layout, children->items[i]))
            return true;
    return false;
}

static bool must_be_open(const struct layout *layout, const struct pending *at)
{
    const struct outline *outline = layout->outline;

    return (at->above_cursor && (at->node != outline->navigator.cursor || outline->on_rest)) ||
           (marks_at(layout, at) & MARK_OPEN);
}

static bool is_open(struct layout *layout, const struct pending *at)
{
    if (must_be_open(layout, at))
        return true;
    if ((marks_at(layout, at) & MARK_CLOSED) || layout->view->overgrown)
        return false;
    if (unmarked_of(layout) != UNMARKED_BY_THRESHOLD)
        return unmarked_of(layout) == UNMARKED_OPEN;
    return is_large(layout, at->node) && (!is_compact(layout) || has_large_child(layout, at->node));
}

static bool stands_out(const struct layout *layout, const struct pending *child)
{
    const bool chosen = child->above_cursor && layout->view->display->medium == MEDIUM_SCREEN;

    return chosen || child->is_large || (marks_at(layout, child) & (MARK_SHOWN | MARK_OPEN));
}

/* How many small children still get rows of their own: none, a few, or NO_INDEX for all. */
static uint32_t small_to_show(const struct layout *layout, const struct pending *parent)
{
    const enum medium medium = layout->view->display->medium;
    const uint32_t fewest = medium == MEDIUM_SCREEN ? FEWEST_IN_REST : FEWEST_IN_REPORT_REST;
    uint32_t small = 0, large = 0;

    if (medium == MEDIUM_JSON || unmarked_of(layout) == UNMARKED_OPEN ||
        (marks_at(layout, parent) & MARK_ALL_CHILDREN))
        return NO_INDEX;
    for (uint32_t i = 0; i < layout->below.count; i++) {
        small += !stands_out(layout, &layout->below.items[i]);
        large += layout->below.items[i].is_large;
    }
    if (large && is_compact(layout))
        return 0;

    /* With nothing else to come, they may as well fill the window. */
    const uint32_t used = layout->outline->rows.count + 2, height = layout->view->display->height;
    const uint32_t spare = layout->stack.count == 0 && height > used ? height - used : 0;
    const uint32_t shown = large ? 0 : MAX(SHOWN_OF_ALL_SMALL, spare);
    return small >= shown + fewest ? shown : NO_INDEX;
}

static void join_rest(struct layout *layout, struct small_rows *rest, node_id node)
{
    const struct tally tally = tree_tally(layout->tree, node);

    if (rest->count++ == 0 || size_of(layout, node) > size_of(layout, rest->heaviest))
        rest->heaviest = node;
    tally_add(&rest->tally, &tally);
    rest->leads_to_match =
        rest->leads_to_match ||
        (!layout->trial && navigator_leads_to_match(&layout->outline->navigator, node));
}

static void queue_rest(struct layout *layout, const struct pending *parent,
                       const struct small_rows *rest)
{
    const struct outline *outline = layout->outline;
    const double size = order_tally_size(layout->view, &rest->tally);
    struct pending row = *parent;

    if (rest->count == 0)
        return;
    if (is_compact(layout) && size * REST_WORTH_A_ROW < outline->fit.smallest.size &&
        !rest->leads_to_match &&
        !(parent->above_cursor && parent->node == outline->navigator.cursor && outline->on_rest))
        return;
    row.level++;
    row.rest = outline->rests.count;
    ARRAY_PUSH(&layout->outline->rests, *rest);
    ARRAY_PUSH(&layout->stack, row);
}

/* Queues the children in `below` in the view's order, the last first. */
static void queue_children(struct layout *layout, const struct pending *parent,
                           struct small_rows *rest)
{
    const uint32_t shown = small_to_show(layout, parent);
    const enum order order = order_of(layout->view, ORDER_TOTAL);
    struct ranking *ranking = &layout->outline->navigator.ranking;
    uint32_t kept = 0;

    ranking->count = 0;
    for (uint32_t i = 0; i < layout->below.count; i++) {
        const node_id node = layout->below.items[i].node;
        const struct tally tally = tree_tally(layout->tree, node);
        if (shown == 0 && !stands_out(layout, &layout->below.items[i]))
            join_rest(layout, rest, node);
        else
            ARRAY_PUSH(ranking, order_rank(layout->view, order, &tally,
                                           tree_function(layout->tree, node), i));
    }
    if (!layout->trial)
        order_sort_first(layout->view, ranking,
                         shown && shown != NO_INDEX ? shown : ranking->count);
    for (uint32_t i = 0; i < ranking->count; i++) {
        const struct pending *child = &layout->below.items[ranking->items[i].item];
        if (i < shown || stands_out(layout, child))
            ranking->items[kept++] = ranking->items[i];
        else
            join_rest(layout, rest, child->node);
    }
    queue_rest(layout, parent, rest);
    while (kept > 0)
        ARRAY_PUSH(&layout->stack, layout->below.items[ranking->items[--kept].item]);
}

static void gather_children(struct layout *layout, const struct pending *parent,
                            struct small_rows *rest)
{
    const struct index_list *children = list_children(layout, parent->node, rest);

    layout->below.count = 0;
    for (uint32_t i = 0; i < children->count; i++) {
        ARRAY_PUSH(&layout->below, descend(layout, parent, children->items[i]));
        ARRAY_LAST(&layout->below).is_large = is_large(layout, children->items[i]);
    }
}

/* Whether a node has callees follows from its weights, without growing the inverted tree. */
static bool has_children(const struct tree *tree, node_id node)
{
    const struct weights now = tree_weights(tree, LAYER_NOW, node),
                         base = tree_weights(tree, LAYER_BASE, node);

    return now.total > now.self || base.total > base.self;
}

/*
 * The child in `below` that shares the row, or NO_INDEX: one with all of its parent's weight, or in
 * a compact layout the only one that stands out, with nearly all of the row's.
 */
static uint32_t next_in_row(const struct layout *layout, node_id first, const struct pending *at)
{
    const struct tally tally = tree_tally(layout->tree, at->node);
    uint32_t next = NO_INDEX;

    if (layout->view->display->medium != MEDIUM_SCREEN ||
        (layout->view->subject != NO_INDEX && at->depth <= CALLERS_APART))
        return NO_INDEX;
    if (layout->below.count == 1 && !tally.of[LAYER_NOW].self && !tally.of[LAYER_BASE].self)
        return 0;
    if (!is_compact(layout) || (marks_at(layout, at) & MARK_ALL_CHILDREN))
        return NO_INDEX;
    for (uint32_t i = 0; i < layout->below.count; i++) {
        if (!stands_out(layout, &layout->below.items[i]))
            continue;
        if (next != NO_INDEX)
            return NO_INDEX;
        next = i;
    }
    if (next == NO_INDEX ||
        (size_of(layout, first) - size_of(layout, layout->below.items[next].node)) * TRUNK_LOSS >
            size_of(layout, first))
        return NO_INDEX;
    return next;
}

/* Goes to the end of an open row and queues what is below it. False if that end stays closed. */
static bool follow_chain(struct layout *layout, struct pending *at)
{
    struct small_rows rest = {.first = at->node};

    gather_children(layout, at, &rest);
    for (uint32_t next; (next = next_in_row(layout, rest.first, at)) != NO_INDEX;) {
        for (uint32_t i = 0; i < layout->below.count; i++)
            if (i != next)
                join_rest(layout, &rest, layout->below.items[i].node);
        *at = layout->below.items[next];
        at->level--;
        gather_children(layout, at, &rest);
    }
    if (is_compact(layout) && (layout->below.count || rest.count) && is_large(layout, at->node) &&
        !is_open(layout, at))
        return false;
    queue_children(layout, at, &rest);
    return true;
}

static void add_row(struct layout *layout, struct pending at)
{
    struct outline *outline = layout->outline;
    struct outline_row row = {
        .first = at.node, .last = at.node, .level = at.level, .rest = at.rest};

    if (at.rest != NO_INDEX) {
        if (at.above_cursor && outline->on_rest && at.node == outline->navigator.cursor)
            layout->view->cursor = outline->rows.count;
        ARRAY_PUSH(&outline->rows, row);
        return;
    }
    if (at.above_cursor)
        layout->view->cursor = outline->rows.count;
    layout->view->overgrown =
        outline->navigator.inverted && inverted_is_overgrown(outline->navigator.inverted);
    row.has_children = has_children(layout->tree, at.node);
    row.open = row.has_children && is_open(layout, &at) && follow_chain(layout, &at);
    row.last = at.node;
    ARRAY_PUSH(&outline->rows, row);
}

/* Makes at most `most` rows. */
static void make_rows(struct layout *layout, uint32_t most)
{
    struct outline *outline = layout->outline;
    const node_id zoom = outline->navigator.zoom;
    struct pending top = {.node = zoom,
                          .depth = position_zoom_depth(&layout->view->position),
                          .rest = NO_INDEX,
                          .hash = walk_path(outline, zoom, false),
                          .above_cursor = !layout->trial};

    outline->rows.count = outline->rests.count = layout->stack.count = 0;
    if (zoom == TRIE_ROOT) {
        struct small_rows rest = {0};
        top.level = UINT32_MAX; /* its children are at level 0 */
        gather_children(layout, &top, &rest);
        queue_children(layout, &top, &rest);
    } else {
        ARRAY_PUSH(&layout->stack, top);
    }
    while (layout->stack.count && outline->rows.count < most)
        add_row(layout, layout->stack.items[--layout->stack.count]);
}

static bool fits(struct layout *layout)
{
    make_rows(layout, view_list_height(layout->view) + 1);
    return layout->outline->rows.count <= view_list_height(layout->view);
}

/* Finds the most nodes, heaviest first, whose compact layout fits. */
static void choose_smallest(struct layout *layout)
{
    struct navigator *navigator = &layout->outline->navigator;
    struct fit *fit = &layout->outline->fit;
    ARRAY(struct sized_node) large = {0};

    ARRAY_PUSH(&large, (struct sized_node){size_of(layout, navigator->zoom), navigator->zoom});
    for (uint32_t i = 0;
         i < large.count && !(navigator->inverted && inverted_is_overgrown(navigator->inverted));
         i++) {
        const struct index_list *children = list_children(layout, large.items[i].node, NULL);
        for (uint32_t k = 0; k < children->count; k++)
            if (is_large(layout, children->items[k]))
                ARRAY_PUSH(&large, (struct sized_node){size_of(layout, children->items[k]),
                                                       children->items[k]});
    }
    ARRAY_SORT(&large, by_size, NULL);
    fit->compact = true;

    uint32_t low = 0, high = large.count - 1;
    while (low < high) {
        const uint32_t middle = high - (high - low) / 2;
        fit->smallest = large.items[middle];
        if (fits(layout))
            low = middle;
        else
            high = middle - 1;
    }
    fit->smallest = large.items[low];
    if (low + 1 < large.count)
        layout->view->threshold = MAX(layout->view->threshold,
                                      floor(1000 * fit->smallest.size / large.items[0].size) / 10);
    ARRAY_FREE(&large);
}

/* What the user opens and closes has no part in it, so that other rows stay as they are. */
static void fit_to_window(struct layout *layout)
{
    struct view *view = layout->view;
    struct fit *fit = &layout->outline->fit;

    *fit = (struct fit){.known = true, .zoom = layout->outline->navigator.zoom};
    view->threshold = view->analysis->query->threshold;
    layout->trial = true;
    if (view->display->medium == MEDIUM_SCREEN && view->threshold > 0 && !fits(layout)) {
        if (view->display->fixed_threshold)
            fit->compact = true;
        else
            choose_smallest(layout);
    }
    layout->trial = false;
    for (uint32_t i = 0; i < layout->abridgements.count; i++)
        ARRAY_FREE(&layout->abridgements.items[i].kept);
    ARRAY_FREE(&layout->abridgements);
    map_free(&layout->abridgement_of_node);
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
    const struct tally whole = tree_tally(layout.tree, outline->navigator.zoom);

    layout.least[SIDE_NOW] = analysis_least_large(view->analysis, whole.of[LAYER_NOW].total);
    layout.least[SIDE_BASE] = analysis_least_large(view->analysis, whole.of[LAYER_BASE].total);
    if (!outline->fit.known || outline->fit.zoom != outline->navigator.zoom)
        fit_to_window(&layout);
    make_rows(&layout,
              view->display->medium == MEDIUM_SCREEN ? NO_INDEX : view_limit(view, NO_INDEX));
    view->row_count = outline->rows.count;
    outline->on_rest &=
        view->cursor < view->row_count && outline->rows.items[view->cursor].rest != NO_INDEX;
    leave_root(view);
    ARRAY_FREE(&layout.stack);
    ARRAY_FREE(&layout.children);
    ARRAY_FREE(&layout.below);
}
