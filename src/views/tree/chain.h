/* A node and its line of callees on one row, "main > ..4 > loop", with as many names as fit. */
#ifndef TPROF_VIEWS_TREE_CHAIN_H
#define TPROF_VIEWS_TREE_CHAIN_H

#include "views/tree/navigator.h"

/* A row may stand for a trunk while no more than one part in so many of its weight branches off. */
enum { TRUNK_LOSS = 20 };

/* `last` is `first` or below it. On a selected line, the node under the cursor is marked. */
void chain_add(struct line *line, const struct navigator *navigator, node_id first, node_id last);

#endif
