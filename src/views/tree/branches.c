#include "views/tree/branches.h"

#include "base/i18n.h"
#include "views/figures.h"
#include "views/names.h"

const char *const branches_sorts[] = {"total", "self", "name", "change", NULL};

void branches_init(struct branches *branches, struct view *view, bool inverted)
{
    *branches = (struct branches){.view = view, .tree = &view->analysis->tree};
    if (inverted) {
        branches->inverted = memory_zeroed(1, sizeof *branches->inverted);
        branches->tree = inverted_init(branches->inverted, view->analysis);
    }
    /* Until the user moves, the cursor keeps to the first row and not to a function. */
    if (!view->moved)
        spot_choose(&view->spot, NO_INDEX);
    branches_seek(branches);
}

void branches_free(struct branches *branches)
{
    if (branches->inverted)
        inverted_free(branches->inverted);
    free(branches->inverted);
    ARRAY_FREE(&branches->ranking);
    *branches = (struct branches){0};
}

static void expand(struct branches *branches, node_id node)
{
    if (branches->inverted)
        inverted_expand(branches->inverted, node);
}

void branches_list_children(struct branches *branches, node_id node, struct index_list *children)
{
    expand(branches, node);
    tree_children(branches->tree, node, children);
}

void branches_children(struct branches *branches, node_id node, struct index_list *children)
{
    const enum order order = order_of(branches->view, ORDER_TOTAL);

    branches_list_children(branches, node, children);
    if (children->count < 2)
        return;
    branches->ranking.count = 0;
    for (uint32_t i = 0; i < children->count; i++) {
        const node_id child = children->items[i];
        const struct tally tally = tree_tally(branches->tree, child);
        ARRAY_PUSH(&branches->ranking, order_rank(branches->view, order, &tally,
                                                  tree_function(branches->tree, child), child));
    }
    order_sort(branches->view, &branches->ranking);
    for (uint32_t i = 0; i < children->count; i++)
        children->items[i] = branches->ranking.items[i].item;
}

node_id branches_heaviest(struct branches *branches, node_id node)
{
    struct index_list children = {0};
    node_id best = NO_INDEX;

    branches_children(branches, node, &children);
    for (uint32_t i = 0; i < children.count; i++)
        if (best == NO_INDEX || order_node_size(branches->view, branches->tree, children.items[i]) >
                                    order_node_size(branches->view, branches->tree, best))
            best = children.items[i];
    ARRAY_FREE(&children);
    return best;
}

/* The child of this function, or NO_INDEX. */
static node_id step(struct branches *branches, node_id node, function_id function)
{
    expand(branches, node);

    const node_id child = trie_find(branches->tree->shape, node, function);
    return child == NO_INDEX || tree_is_empty(branches->tree, child) ? NO_INDEX : child;
}

void branches_move(struct branches *branches, node_id node)
{
    struct spot *spot = &branches->view->spot;
    struct index_list path = {0};
    uint32_t shared = 0;

    trie_path(branches->tree->shape, node, &path);
    while (shared < path.count && shared < spot->path.count &&
           path.items[shared] == spot->path.items[shared])
        shared++;
    while (spot_zoom_depth(spot) > shared)
        spot->zooms.count--;
    ARRAY_FREE(&spot->path);
    spot->path = path;
    spot->rooted = true;
    spot->inverted = branches->inverted != NULL;

    branches->cursor = branches->zoom = node;
    for (uint32_t depth = path.count; depth > spot_zoom_depth(spot); depth--)
        branches->zoom = tree_parent(branches->tree, branches->zoom);
}

static node_id heaviest_of_function(const struct branches *branches, function_id function)
{
    const struct tree *calls = &branches->view->analysis->tree;
    node_id best = NO_INDEX;
    double best_size = 0;

    for (node_id node = 1; node < tree_size(calls); node++) {
        if (tree_function(calls, node) != function)
            continue;
        const double size = order_node_size(branches->view, calls, node);
        if (size > best_size) {
            best = node;
            best_size = size;
        }
    }
    return best;
}

/* A function that is never a leaf is found above the leaf that its hot path ends in. */
static node_id inverted_node_of_function(struct branches *branches, function_id function)
{
    const struct tree *calls = &branches->view->analysis->tree;
    node_id node = step(branches, TRIE_ROOT, function);
    const node_id call = node == NO_INDEX ? heaviest_of_function(branches, function) : NO_INDEX;

    if (call == NO_INDEX)
        return node;

    struct branches upright = {.view = branches->view, .tree = calls};
    node_id leaf = call;
    for (node_id next; (next = branches_heaviest(&upright, leaf)) != NO_INDEX;)
        leaf = next;
    branches_free(&upright);
    for (node = TRIE_ROOT; node != NO_INDEX && leaf != tree_parent(calls, call);
         leaf = tree_parent(calls, leaf))
        node = step(branches, node, tree_function(calls, leaf));
    return node;
}

static node_id first_child(struct branches *branches, node_id node)
{
    struct index_list children = {0};

    branches_children(branches, node, &children);
    const node_id first = children.count ? children.items[0] : node;
    ARRAY_FREE(&children);
    return first;
}

void branches_seek(struct branches *branches)
{
    struct spot *spot = &branches->view->spot;
    const bool same_tree = spot->rooted && spot->inverted == (branches->inverted != NULL);
    node_id node = TRIE_ROOT;
    uint32_t depth = 0;

    for (node_id next; same_tree && depth < spot->path.count &&
                       (next = step(branches, node, spot->path.items[depth])) != NO_INDEX;
         depth++)
        node = next;
    if (depth < spot->path.count) {
        const function_id function = spot_function(spot);
        const node_id other = branches->inverted ? inverted_node_of_function(branches, function)
                                                 : heaviest_of_function(branches, function);
        node = other == NO_INDEX ? node : other;
    }
    if (!same_tree)
        spot->zooms.count = 0;
    branches_move(branches, node == TRIE_ROOT ? first_child(branches, node) : node);
}

bool branches_lead_to_match(const struct branches *branches, node_id node)
{
    const struct search *search = &branches->view->analysis->search;

    return branches->inverted ? inverted_leads_to_match(branches->inverted, node)
                              : search->functions && search->towards[node];
}

static bool matches(const struct branches *branches, node_id node)
{
    return node != TRIE_ROOT &&
           analysis_matches(branches->view->analysis, tree_function(branches->tree, node));
}

/* The next child after `after` (or any, for NO_INDEX) that leads to a match; or NO_INDEX. */
static node_id promising_child(struct branches *branches, node_id node, node_id after,
                               bool backwards)
{
    struct index_list children = {0};
    node_id found = NO_INDEX;
    bool passed = after == NO_INDEX;

    branches_children(branches, node, &children);
    for (uint32_t i = 0; i < children.count && found == NO_INDEX; i++) {
        const node_id child = children.items[backwards ? children.count - 1 - i : i];
        if (passed && branches_lead_to_match(branches, child))
            found = child;
        passed |= child == after;
    }
    ARRAY_FREE(&children);
    return found;
}

/* The first or last match at or below the node, in the order shown; or NO_INDEX. */
static node_id match_within(struct branches *branches, node_id node, bool last)
{
    for (node_id child; (last || !matches(branches, node)) &&
                        (child = promising_child(branches, node, NO_INDEX, last)) != NO_INDEX;)
        node = child;
    return matches(branches, node) ? node : NO_INDEX;
}

static node_id neighbouring_match(struct branches *branches, bool backwards)
{
    node_id node = branches->cursor;
    node_id next = backwards ? NO_INDEX : promising_child(branches, node, NO_INDEX, false);

    while (next == NO_INDEX && node != branches->zoom) {
        const node_id parent = tree_parent(branches->tree, node);
        next = promising_child(branches, parent, node, backwards);
        if (next == NO_INDEX && backwards && matches(branches, parent))
            return parent;
        node = parent;
    }
    return match_within(branches, next == NO_INDEX ? branches->zoom : next, backwards);
}

static void go_to_match(struct branches *branches, enum action action)
{
    node_id match = action == ACTION_FIRST_MATCH
                        ? match_within(branches, branches->zoom, false)
                        : neighbouring_match(branches, action == ACTION_PREVIOUS_MATCH);

    if (match == NO_INDEX && action != ACTION_FIRST_MATCH)
        match = match_within(branches, TRIE_ROOT, false);
    if (match != NO_INDEX)
        branches_move(branches, match);
}

/* The path ends where a function spends more itself than in any one callee. */
static void follow_hot_path(struct branches *branches)
{
    node_id node = branches->cursor;

    for (node_id next; (next = branches_heaviest(branches, node)) != NO_INDEX; node = next)
        if (node != branches->cursor && tree_weights(branches->tree, LAYER_NOW, node).self >
                                            tree_weights(branches->tree, LAYER_NOW, next).total)
            break;
    branches_move(branches, node);
}

bool branches_act(struct branches *branches, enum action action)
{
    struct spot *spot = &branches->view->spot;

    switch (action) {
    case ACTION_ZOOM_IN:
        if (spot->path.count > spot_zoom_depth(spot))
            ARRAY_PUSH(&spot->zooms, spot->path.count);
        break;
    case ACTION_ZOOM_OUT:
    case ACTION_ZOOM_RESET:
        if (spot->zooms.count == 0)
            return false;
        spot->zooms.count = action == ACTION_ZOOM_OUT ? spot->zooms.count - 1 : 0;
        break;
    case ACTION_HOT_PATH:
        follow_hot_path(branches);
        return true;
    case ACTION_FIRST_MATCH:
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        go_to_match(branches, action);
        return true;
    default:
        return false;
    }
    branches_move(branches, branches->cursor);
    return true;
}

void branches_draw_detail(const struct branches *branches, const struct tally *tally,
                          struct line *line)
{
    struct line figures = {.limit = line->limit, .ascii = line->ascii};

    figures_add_sentence(&figures, branches->view, tally);
    if (branches->zoom != TRIE_ROOT && !branches->view->analysis->selection.compared)
        line_printf(&figures, INK_PLAIN, _(", %s of zoom"),
                    figure_share(tally->of[LAYER_NOW].total,
                                 tree_weights(branches->tree, LAYER_NOW, branches->zoom).total)
                        .text);
    names_add_detail(line, branches->view, tree_frame(branches->tree, branches->cursor), &figures);
    line_free(&figures);
}

static const char *take_zoom_name(const char *path, struct buffer *name)
{
    buffer_clear(name);
    for (; *path && *path != ';'; path++) {
        if (*path == '\\' && path[1])
            path++;
        buffer_add_byte(name, *path);
    }
    return *path ? path + 1 : path;
}

static node_id child_named(struct branches *branches, node_id node, const char *name)
{
    struct index_list children = {0};
    node_id found = NO_INDEX;

    branches_children(branches, node, &children);
    for (uint32_t i = 0; i < children.count && found == NO_INDEX; i++)
        if (strcmp(profile_function_name(branches->view->analysis->profile,
                                         tree_function(branches->tree, children.items[i])),
                   name) == 0)
            found = children.items[i];
    ARRAY_FREE(&children);
    return found;
}

bool branches_parse_zoom(struct branches *branches, const char *path, struct error *error)
{
    struct buffer name = {0};
    node_id node = TRIE_ROOT;

    while (*path && node != NO_INDEX) {
        path = take_zoom_name(path, &name);
        node = child_named(branches, node, buffer_text(&name));
    }
    if (node == NO_INDEX) {
        error_format(error, _("cannot zoom: the path has no '%s' at that place"),
                     buffer_text(&name));
    } else if (node != TRIE_ROOT) {
        branches_move(branches, node);
        branches_act(branches, ACTION_ZOOM_IN);
    }
    buffer_free(&name);
    return node != NO_INDEX;
}
