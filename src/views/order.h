/* The orders that trees and lists of functions share. */
#ifndef TPROF_VIEWS_ORDER_H
#define TPROF_VIEWS_ORDER_H

#include "analysis/functions.h"
#include "views/view.h"

enum order { ORDER_TOTAL, ORDER_SELF, ORDER_NAME, ORDER_CHANGE, ORDER_SELF_CHANGE };

struct ranked {
    double first, second; /* the larger goes first; then the name decides */
    function_id function;
    uint32_t item;
};

struct ranking {
    struct ranked *items;
    uint32_t count, capacity;
};

/* What the view's sort names, or else `otherwise`. */
enum order order_of(const struct view *view, enum order otherwise);

/* In a comparison both sides count, so that what vanished keeps its place. */
double order_node_size(const struct view *view, const struct tree *tree, node_id node);

double order_tally_size(const struct view *view, const struct tally *tally);

struct ranked order_rank(const struct view *view, enum order order, const struct tally *tally,
                         function_id function, uint32_t item);
/* The order of a list of functions: by their own weight or its change, unless the view says. */
enum order order_of_functions(const struct view *view);

/* Appends each function that has any weight, ranked in that order but not yet sorted. */
void order_rank_functions(const struct view *view, const struct functions *functions,
                          struct ranking *ranking);

int order_by_figures(const struct ranked *a, const struct ranked *b);
void order_sort(const struct view *view, struct ranking *ranking);

/* Puts only the first `count` in order. */
void order_sort_first(const struct view *view, struct ranking *ranking, uint32_t count);

#endif
