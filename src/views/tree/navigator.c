#include "views/tree/navigator.h"

#include "base/i18n.h"
#include "views/figures.h"
#include "views/names.h"
#include "views/wait_names.h"

const char *const navigator_sorts[] = {"total", "self", "name", "change", NULL};

/* A node's children come after it, so the pass goes backwards. */
static bool *find_ways_to_matches(const struct tree *tree, const bool *matches)
{
    bool *towards = memory_zeroed(tree_size(tree), sizeof *towards);

    for (node_id node = tree_size(tree); node-- > 1;) {
        const bool leads_there =
            towards[node] || (matches[tree_function(tree, node)] && !tree_is_empty(tree, node));
        towards[node] = leads_there;
        towards[tree_parent(tree, node)] |= leads_there;
    }
    return towards;
}

static void note_search(struct navigator *navigator)
{
    const bool *matches = navigator->view->analysis->search.functions;

    free(navigator->towards);
    navigator->towards = NULL;
    if (navigator->inverted)
        inverted_search(navigator->inverted, matches);
    else if (matches)
        navigator->towards = find_ways_to_matches(navigator->tree, matches);
}

void navigator_init(struct navigator *navigator, struct view *view, bool inverted,
                    bool merge_recursion)
{
    *navigator = (struct navigator){.view = view, .calls = view->analysis};
    if (view->subject != NO_INDEX) {
        navigator->cut = reshape_end_at(navigator->calls, view->subject);
        navigator->calls = &navigator->cut->analysis;
    }
    if (merge_recursion && (navigator->merged = reshape_merge_recursion(navigator->calls)))
        navigator->calls = &navigator->merged->analysis;
    navigator->tree = &navigator->calls->tree;
    if (inverted) {
        navigator->inverted = memory_zeroed(1, sizeof *navigator->inverted);
        navigator->tree = inverted_init(navigator->inverted, navigator->calls);
    }
    if (!inverted && view->display->medium == MEDIUM_SCREEN &&
        view->analysis->profile->waits.count > 1 &&
        view->analysis->metric != profile_find_metric(view->analysis->profile, METRIC_CPU))
        waits_init(&navigator->waits, navigator->calls);
    /* Until the user moves, the cursor keeps to the first row and not to a function. */
    if (!view->moved)
        position_choose(&view->position, NO_INDEX);
    note_search(navigator);
    navigator_seek(navigator);
}

void navigator_free(struct navigator *navigator)
{
    if (navigator->inverted)
        inverted_free(navigator->inverted);
    free(navigator->inverted);
    free(navigator->towards);
    waits_free(&navigator->waits);
    reshape_free(navigator->merged);
    reshape_free(navigator->cut);
    ARRAY_FREE(&navigator->ranking);
    map_free(&navigator->long_list_of_node);
    ARRAY_FREE(&navigator->long_lists);
    *navigator = (struct navigator){0};
}

static void expand(struct navigator *navigator, node_id node)
{
    if (navigator->inverted)
        inverted_expand(navigator->inverted, node);
}

enum list_order { UNORDERED, IN_VIEW_ORDER };

static bool recall_list(const struct navigator *navigator, node_id node, enum list_order order,
                        struct index_list *children)
{
    const uint32_t start = map_get(&navigator->long_list_of_node, hash_pair(order, node));

    if (start == NO_INDEX)
        return false;
    children->count = navigator->long_lists.items[start];
    ARRAY_RESERVE(children, children->count);
    memcpy(children->items, &navigator->long_lists.items[start + 1],
           children->count * sizeof(node_id));
    return true;
}

/* Following siblings and sorting them are slow, and layouts and moves ask again and again. */
static void keep_list(struct navigator *navigator, node_id node, enum list_order order,
                      const struct index_list *children)
{
    enum { LONG = 32 };
    struct index_list *lists = &navigator->long_lists;

    if (children->count < LONG)
        return;
    *map_slot(&navigator->long_list_of_node, hash_pair(order, node)) = lists->count;
    ARRAY_PUSH(lists, children->count);
    for (uint32_t i = 0; i < children->count; i++)
        ARRAY_PUSH(lists, children->items[i]);
}

void navigator_list_children(struct navigator *navigator, node_id node, struct index_list *children)
{
    if (recall_list(navigator, node, UNORDERED, children))
        return;
    expand(navigator, node);
    tree_children(navigator->tree, node, children);
    keep_list(navigator, node, UNORDERED, children);
}

void navigator_children(struct navigator *navigator, node_id node, struct index_list *children)
{
    const enum order order = order_of(navigator->view, ORDER_TOTAL);

    if (recall_list(navigator, node, IN_VIEW_ORDER, children))
        return;
    navigator_list_children(navigator, node, children);
    if (children->count < 2)
        return;
    navigator->ranking.count = 0;
    for (uint32_t i = 0; i < children->count; i++) {
        const node_id child = children->items[i];
        const struct tally tally = tree_tally(navigator->tree, child);
        ARRAY_PUSH(&navigator->ranking, order_rank(navigator->view, order, &tally,
                                                   tree_function(navigator->tree, child), child));
    }
    order_sort(navigator->view, &navigator->ranking);
    for (uint32_t i = 0; i < children->count; i++)
        children->items[i] = navigator->ranking.items[i].item;
    keep_list(navigator, node, IN_VIEW_ORDER, children);
}

uint32_t navigator_calls(const struct navigator *navigator, node_id node)
{
    const uint32_t calls = navigator->merged && !navigator->inverted
                               ? map_get(&navigator->merged->calls, node)
                               : NO_INDEX;

    return calls == NO_INDEX ? 1 : calls;
}

node_id navigator_heaviest(struct navigator *navigator, node_id node)
{
    struct index_list children = {0};
    node_id best = NO_INDEX;

    navigator_children(navigator, node, &children);
    for (uint32_t i = 0; i < children.count; i++)
        if (best == NO_INDEX ||
            order_node_size(navigator->view, navigator->tree, children.items[i]) >
                order_node_size(navigator->view, navigator->tree, best))
            best = children.items[i];
    ARRAY_FREE(&children);
    return best;
}

/* The child of this function, or NO_INDEX. */
static node_id step(struct navigator *navigator, node_id node, function_id function)
{
    expand(navigator, node);

    const node_id child = trie_find(navigator->tree->shape, node, function);
    return child == NO_INDEX || tree_is_empty(navigator->tree, child) ? NO_INDEX : child;
}

/* A match above the zoom is out of sight, and does not count. */
static int64_t matched_in_zoom(const struct navigator *navigator)
{
    const struct tree *tree = navigator->tree;
    struct index_list pending = {0}, children = {0};
    int64_t sum = 0;

    ARRAY_PUSH(&pending, navigator->zoom);
    while (pending.count) {
        const node_id node = pending.items[--pending.count];
        if (analysis_matches(navigator->view->analysis, tree_function(tree, node))) {
            sum += tree_weights(tree, LAYER_NOW, node).total;
        } else if (navigator->towards[node]) {
            tree_children(tree, node, &children);
            for (uint32_t i = 0; i < children.count; i++)
                ARRAY_PUSH(&pending, children.items[i]);
        }
    }
    ARRAY_FREE(&pending);
    ARRAY_FREE(&children);
    return sum;
}

static void describe_zoom(const struct navigator *navigator)
{
    struct view *view = navigator->view;

    view->zoom_total = tree_weights(navigator->tree, LAYER_NOW, navigator->zoom).total;
    view->zoom_matched = 0;
    view->zoom_is_merged = navigator->merged && navigator->inverted &&
                           navigator->zoom != TRIE_ROOT &&
                           tree_parent(navigator->tree, navigator->zoom) != TRIE_ROOT;
    for (node_id node = navigator->zoom; node != TRIE_ROOT;
         node = tree_parent(navigator->tree, node))
        view->zoom_is_merged |= navigator_calls(navigator, node) > 1;
    if (navigator->zoom != TRIE_ROOT && view->analysis->search.functions)
        view->zoom_matched = navigator->inverted
                                 ? inverted_matched(navigator->inverted, navigator->zoom)
                                 : matched_in_zoom(navigator);
}

void navigator_search(struct navigator *navigator)
{
    note_search(navigator);
    describe_zoom(navigator);
}

void navigator_move(struct navigator *navigator, node_id node)
{
    struct position *position = &navigator->view->position;
    struct index_list path = {0};
    uint32_t shared = 0;

    trie_path(navigator->tree->shape, node, &path);
    while (shared < path.count && shared < position->path.count &&
           path.items[shared] == position->path.items[shared])
        shared++;
    while (position_zoom_depth(position) > shared)
        position->zooms.count--;
    ARRAY_FREE(&position->path);
    position->path = path;
    position->rooted = true;
    position->inverted = navigator->inverted != NULL;

    const node_id zoom_before = navigator->zoom;
    navigator->cursor = navigator->zoom = node;
    for (uint32_t depth = path.count; depth > position_zoom_depth(position); depth--)
        navigator->zoom = tree_parent(navigator->tree, navigator->zoom);
    if (navigator->zoom != zoom_before || navigator->zoom == TRIE_ROOT)
        describe_zoom(navigator);
}

static node_id heaviest_of_function(const struct navigator *navigator, function_id function)
{
    const struct tree *calls = navigator->tree;
    node_id best = NO_INDEX;
    double best_size = 0;

    for (node_id node = 1; node < tree_size(calls); node++) {
        if (tree_function(calls, node) != function)
            continue;
        const double size = order_node_size(navigator->view, calls, node);
        if (size > best_size) {
            best = node;
            best_size = size;
        }
    }
    return best;
}

static node_id first_child(struct navigator *navigator, node_id node)
{
    struct index_list children = {0};

    navigator_children(navigator, node, &children);
    const node_id first = children.count ? children.items[0] : node;
    ARRAY_FREE(&children);
    return first;
}

void navigator_seek(struct navigator *navigator)
{
    struct position *position = &navigator->view->position;
    const bool same_tree = position->rooted && position->inverted == (navigator->inverted != NULL);
    node_id node = TRIE_ROOT;
    uint32_t depth = 0;

    if (navigator->merged)
        position_merge_recursion(position);
    for (node_id next; same_tree && depth < position->path.count &&
                       (next = step(navigator, node, position->path.items[depth])) != NO_INDEX;
         depth++)
        node = next;
    if (depth < position->path.count) {
        const function_id function = position_function(position);
        const node_id other = navigator->inverted ? step(navigator, TRIE_ROOT, function)
                                                  : heaviest_of_function(navigator, function);
        node = other == NO_INDEX ? node : other;
    }
    if (!same_tree)
        position->zooms.count = 0;
    navigator_move(navigator, node == TRIE_ROOT ? first_child(navigator, node) : node);
}

bool navigator_leads_to_match(const struct navigator *navigator, node_id node)
{
    return navigator->inverted ? inverted_leads_to_match(navigator->inverted, node)
                               : navigator->towards && navigator->towards[node];
}

static bool matches(const struct navigator *navigator, node_id node)
{
    return node != TRIE_ROOT &&
           analysis_matches(navigator->view->analysis, tree_function(navigator->tree, node));
}

/* The next child after `after` (or any, for NO_INDEX) that leads to a match; or NO_INDEX. */
static node_id promising_child(struct navigator *navigator, node_id node, node_id after,
                               bool backwards)
{
    struct index_list children = {0};
    node_id found = NO_INDEX;
    bool passed = after == NO_INDEX;

    navigator_children(navigator, node, &children);
    for (uint32_t i = 0; i < children.count && found == NO_INDEX; i++) {
        const node_id child = children.items[backwards ? children.count - 1 - i : i];
        if (passed && navigator_leads_to_match(navigator, child))
            found = child;
        passed |= child == after;
    }
    ARRAY_FREE(&children);
    return found;
}

/* The first or last match at or below the node, in the order shown; or NO_INDEX. */
static node_id match_within(struct navigator *navigator, node_id node, bool last)
{
    for (node_id child; (last || !matches(navigator, node)) &&
                        (child = promising_child(navigator, node, NO_INDEX, last)) != NO_INDEX;)
        node = child;
    return matches(navigator, node) ? node : NO_INDEX;
}

static node_id neighbouring_match(struct navigator *navigator, bool backwards)
{
    node_id node = navigator->cursor;
    node_id next = backwards ? NO_INDEX : promising_child(navigator, node, NO_INDEX, false);

    while (next == NO_INDEX && node != navigator->zoom) {
        const node_id parent = tree_parent(navigator->tree, node);
        next = promising_child(navigator, parent, node, backwards);
        if (next == NO_INDEX && backwards && matches(navigator, parent))
            return parent;
        node = parent;
    }
    return match_within(navigator, next == NO_INDEX ? navigator->zoom : next, backwards);
}

static void go_to_match(struct navigator *navigator, enum action action)
{
    node_id match = action == ACTION_FIRST_MATCH
                        ? match_within(navigator, navigator->zoom, false)
                        : neighbouring_match(navigator, action == ACTION_PREVIOUS_MATCH);

    if (match == NO_INDEX && action != ACTION_FIRST_MATCH)
        match = match_within(navigator, TRIE_ROOT, false);
    if (match != NO_INDEX)
        navigator_move(navigator, match);
}

/* The path ends where a function spends more itself than in any one callee. */
static void follow_hot_path(struct navigator *navigator)
{
    node_id node = navigator->cursor;

    for (node_id next; (next = navigator_heaviest(navigator, node)) != NO_INDEX; node = next)
        if (node != navigator->cursor && tree_weights(navigator->tree, LAYER_NOW, node).self >
                                             tree_weights(navigator->tree, LAYER_NOW, next).total)
            break;
    navigator_move(navigator, node);
}

bool navigator_act(struct navigator *navigator, enum action action)
{
    struct position *position = &navigator->view->position;

    switch (action) {
    case ACTION_ZOOM_IN:
        if (position->path.count > position_zoom_depth(position))
            ARRAY_PUSH(&position->zooms, position->path.count);
        break;
    case ACTION_ZOOM_OUT:
    case ACTION_ZOOM_RESET:
        if (position->zooms.count == 0)
            return false;
        position->zooms.count = action == ACTION_ZOOM_OUT ? position->zooms.count - 1 : 0;
        break;
    case ACTION_HOT_PATH:
        follow_hot_path(navigator);
        return true;
    case ACTION_FIRST_MATCH:
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        go_to_match(navigator, action);
        return true;
    default:
        return false;
    }
    navigator_move(navigator, navigator->cursor);
    return true;
}

/* ", 1.20s on 127.0.0.1:5432" */
static void add_longest_wait(struct line *line, const struct navigator *navigator)
{
    const struct analysis *analysis = navigator->calls;
    struct buffer name = {0};
    int64_t time;
    const uint32_t longest = waits_longest_below(&navigator->waits, navigator->cursor, &time);

    if (longest == NO_INDEX)
        return;

    const struct wait_entry *entry = &navigator->waits.entries.items[longest];
    wait_names_add(&name, analysis->profile, entry);
    line_printf(line, INK_PLAIN,
                entry->what.kind == WAIT_SLEEP && name.length ? _(", %s in sleeps of ")
                                                              : _(", %s on "),
                figure_amount(analysis->profile, analysis->wall, time).text);
    line_add(line, INK_BOLD, name.length ? buffer_text(&name) : wait_kind_name(entry->what.kind));
    buffer_free(&name);
}

void navigator_draw_detail(const struct navigator *navigator, const struct tally *tally,
                           struct line *line)
{
    struct line figures = {.limit = line->limit, .ascii = line->ascii};

    figures_add_sentence(&figures, navigator->view, tally);
    if (navigator->zoom != TRIE_ROOT && !navigator->view->analysis->selection.compared)
        line_printf(&figures, INK_PLAIN, _(", %s of zoom"),
                    figure_share(tally->of[LAYER_NOW].total,
                                 tree_weights(navigator->tree, LAYER_NOW, navigator->zoom).total)
                        .text);
    add_longest_wait(&figures, navigator);
    names_add_detail(line, navigator->view, tree_frame(navigator->tree, navigator->cursor),
                     &figures);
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

/* The owner may be left out of the name; of namesakes, the first in order is then meant. */
static node_id child_named(struct navigator *navigator, node_id node, const char *name)
{
    const struct profile *profile = navigator->calls->profile;
    struct index_list children = {0};
    node_id found = NO_INDEX;

    navigator_children(navigator, node, &children);
    for (uint32_t i = 0; i < children.count && found == NO_INDEX; i++) {
        const function_id function = tree_function(navigator->tree, children.items[i]);
        if (span_is(profile_span(profile, profile->functions.items[function].qualified_name),
                    name) ||
            strcmp(profile_function_name(profile, function), name) == 0)
            found = children.items[i];
    }
    ARRAY_FREE(&children);
    return found;
}

bool navigator_parse_zoom(struct navigator *navigator, const char *path, struct error *error)
{
    struct buffer name = {0};
    node_id node = TRIE_ROOT;

    while (*path && node != NO_INDEX) {
        path = take_zoom_name(path, &name);
        const node_id child = child_named(navigator, node, buffer_text(&name));
        const bool repeats = navigator->merged && node != TRIE_ROOT &&
                             strcmp(profile_function_name(navigator->calls->profile,
                                                          tree_function(navigator->tree, node)),
                                    buffer_text(&name)) == 0;
        node = child == NO_INDEX && repeats ? node : child;
    }
    if (node == NO_INDEX) {
        error_format(error, _("cannot zoom: the path has no '%s' at that place"),
                     buffer_text(&name));
    } else if (node != TRIE_ROOT) {
        navigator_move(navigator, node);
        navigator_act(navigator, ACTION_ZOOM_IN);
    }
    buffer_free(&name);
    return node != NO_INDEX;
}
