/* The call tree a row at a time, callers first, with the nodes that have weight now. */
#ifndef TPROF_EXPORT_PREORDER_H
#define TPROF_EXPORT_PREORDER_H

#include "analysis/analysis.h"

enum preorder_sort { PREORDER_BY_NAME, PREORDER_BY_WEIGHT };

struct preorder_row {
    int64_t start, weight; /* children lie side by side from their parent's start */
    node_id node;
    uint32_t depth; /* zero for the root */
    bool is_last;   /* of its siblings */
};

struct preorder_rows {
    struct preorder_row *items;
    uint32_t count, capacity;
};

struct preorder {
    const struct analysis *analysis;
    enum preorder_sort sort;
    struct preorder_rows pending;
    struct index_list children;
};

/* The first row is the root's. */
struct preorder preorder_begin(const struct analysis *analysis, enum preorder_sort sort);
bool preorder_next(struct preorder *walk, struct preorder_row *row);

/* Makes the children of the row just taken come next; without this they are passed over. */
void preorder_open(struct preorder *walk, const struct preorder_row *row);

void preorder_free(struct preorder *walk);

/* The name of any node but the root. */
static inline const char *preorder_name(const struct analysis *analysis, node_id node)
{
    return profile_display_name(analysis->profile, tree_function(&analysis->tree, node)).data;
}

static inline const struct frame *preorder_frame(const struct analysis *analysis, node_id node)
{
    return &analysis->profile->frames.items[tree_frame(&analysis->tree, node)];
}

#endif
