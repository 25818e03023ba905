/* Finding one's way in a tree, upright or inverted: what the outline and the icicle share. */
#ifndef TPROF_VIEWS_TREE_BRANCHES_H
#define TPROF_VIEWS_TREE_BRANCHES_H

#include "analysis/inverted.h"
#include "views/order.h"

struct branches {
    struct view *view;
    const struct tree *tree;
    struct inverted *inverted; /* NULL for the call tree */
    node_id zoom;              /* the top of what is shown; TRIE_ROOT is not itself shown */
    node_id cursor;            /* TRIE_ROOT only in an empty tree */
    struct ranking ranking;
};

extern const char *const branches_sorts[];

/* Finds the view's spot again, as branches_seek does. */
void branches_init(struct branches *branches, struct view *view, bool inverted);
void branches_free(struct branches *branches);

/*
 * Puts cursor and zoom at the view's spot. Where its path is gone, the cursor goes to the heaviest
 * node of its function, or else as far along the path as there is.
 */
void branches_seek(struct branches *branches);

/* Moves the cursor and notes it in the spot. The zoom widens if the node is outside it. */
void branches_move(struct branches *branches, node_id node);

/* Replaces `children` with the node's: in no order, or in the view's. */
void branches_list_children(struct branches *branches, node_id node, struct index_list *children);
void branches_children(struct branches *branches, node_id node, struct index_list *children);

/* The node's heaviest child, or NO_INDEX. */
node_id branches_heaviest(struct branches *branches, node_id node);

bool branches_lead_to_match(const struct branches *branches, node_id node);

/* The actions that mean the same in any tree: zoom, matches and the hot path. False for others. */
bool branches_act(struct branches *branches, enum action action);

/* The detail line for the cursor, with the weights of `tally`. */
void branches_draw_detail(const struct branches *branches, const struct tally *tally,
                          struct line *line);

/* Sets the spot to a path as spot_add_zoom writes it, zoomed to its end. */
bool branches_parse_zoom(struct branches *branches, const char *path, struct error *error);

#endif
