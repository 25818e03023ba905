/*
 * The cursor and the zoom in a tree, upright or inverted, which the outline and the icicle share.
 */
#ifndef TPROF_VIEWS_TREE_NAVIGATOR_H
#define TPROF_VIEWS_TREE_NAVIGATOR_H

#include "analysis/inverted.h"
#include "analysis/waits.h"
#include "views/order.h"
#include "views/tree/reshape.h"

struct navigator {
    struct view *view;
    const struct analysis *calls;  /* the view's, or the last of these two */
    struct reshaped *merged, *cut; /* NULL where not needed */
    const struct tree *tree;       /* that of `calls`, or its inverse */
    struct inverted *inverted;     /* NULL for the call tree */
    node_id zoom;                  /* the top of what is shown; TRIE_ROOT is not itself shown */
    node_id cursor;                /* TRIE_ROOT only in an empty tree */
    bool *towards; /* in a search of the call tree: by node, whether it leads to a match */
    struct ranking ranking;
    struct map long_list_of_node; /* by order too: where its count and children are in the next */
    struct index_list long_lists;
    struct waits waits; /* for the detail line; empty where that has none */
};

extern const char *const navigator_sorts[];

/* Finds the view's position again, as navigator_seek does. */
void navigator_init(struct navigator *navigator, struct view *view, bool inverted,
                    bool merge_recursion);
void navigator_free(struct navigator *navigator);

/*
 * Puts cursor and zoom at the view's position. Where its path is gone, the cursor goes to the
 * heaviest node of its function, or else as far along the path as there is.
 */
void navigator_seek(struct navigator *navigator);

/* Follows a change of the search. */
void navigator_search(struct navigator *navigator);

/* Moves the cursor and notes it in the position. The zoom widens if the node is outside it. */
void navigator_move(struct navigator *navigator, node_id node);

/* Replaces `children` with the node's: in no order, or in the view's. */
void navigator_list_children(struct navigator *navigator, node_id node,
                             struct index_list *children);
void navigator_children(struct navigator *navigator, node_id node, struct index_list *children);

/* How many direct calls of a function to itself the node stands for, the first included. */
uint32_t navigator_calls(const struct navigator *navigator, node_id node);

/* The node's heaviest child, or NO_INDEX. */
node_id navigator_heaviest(struct navigator *navigator, node_id node);

bool navigator_leads_to_match(const struct navigator *navigator, node_id node);

/* The actions that mean the same in any tree: zoom, matches and the hot path. False for others. */
bool navigator_act(struct navigator *navigator, enum action action);

/* The detail line for the cursor, with the weights of `tally`. */
void navigator_draw_detail(const struct navigator *navigator, const struct tally *tally,
                           struct line *line);

/* Sets the position to a path as position_add_zoom writes it, zoomed to its end. */
bool navigator_parse_zoom(struct navigator *navigator, const char *path, struct error *error);

#endif
