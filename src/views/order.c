#include "views/order.h"

#include "analysis/change.h"
#include "base/radix_sort.h"

#include <math.h>
#include <sys/param.h>

enum order order_of(const struct view *view, enum order otherwise)
{
    static const char *const names[] = {[ORDER_TOTAL] = "total",
                                        [ORDER_SELF] = "self",
                                        [ORDER_NAME] = "name",
                                        [ORDER_CHANGE] = "change",
                                        [ORDER_SELF_CHANGE] = "self-change"};

    for (enum order order = 0; order < COUNT_OF(names); order++)
        if (view_sorts_by(view, names[order]))
            return order;
    return otherwise;
}

static double order_size(const struct view *view, int64_t now, int64_t base)
{
    if (!view->analysis->selection.compared)
        return (double)now;
    return change_value(view->analysis, SIDE_NOW, now, view->mode) +
           change_value(view->analysis, SIDE_BASE, base, view->mode);
}

double order_node_size(const struct view *view, const struct tree *tree, node_id node)
{
    return order_size(view, tree_weights(tree, LAYER_NOW, node).total,
                      tree_weights(tree, LAYER_BASE, node).total);
}

double order_tally_size(const struct view *view, const struct tally *tally)
{
    return order_size(view, tally->of[LAYER_NOW].total, tally->of[LAYER_BASE].total);
}

struct ranked order_rank(const struct view *view, enum order order, const struct tally *tally,
                         function_id function, uint32_t item)
{
    const struct weights now = tally->of[LAYER_NOW], base = tally->of[LAYER_BASE];
    const double total = order_size(view, now.total, base.total);
    const double self = order_size(view, now.self, base.self);

    switch (order) {
    case ORDER_TOTAL:
        return (struct ranked){total, self, function, item};
    case ORDER_SELF:
        return (struct ranked){self, total, function, item};
    case ORDER_CHANGE:
    case ORDER_SELF_CHANGE: {
        const struct change change =
            order == ORDER_CHANGE ? change_of_total(tally) : change_of_self(tally);
        return (struct ranked){fabs(change_size(view->analysis, change, view->mode)), total,
                               function, item};
    }
    default:
        return (struct ranked){0, 0, function, item};
    }
}

enum order order_of_functions(const struct view *view)
{
    return order_of(view, view->analysis->selection.compared ? ORDER_SELF_CHANGE : ORDER_SELF);
}

void order_rank_functions(const struct view *view, const struct functions *functions,
                          struct ranking *ranking)
{
    const struct profile *profile = view->analysis->profile;
    const enum order order = order_of_functions(view);

    for (function_id function = 0; function < profile->functions.count; function++) {
        const struct tally *tally = &functions->tallies[function];
        if ((tally->of[LAYER_NOW].total || tally->of[LAYER_BASE].total) &&
            profile_function_frame(profile, function)->kind != FRAME_THREAD)
            ARRAY_PUSH(ranking, order_rank(view, order, tally, function, function));
    }
}

int order_by_figures(const struct ranked *a, const struct ranked *b)
{
    return a->first != b->first ? COMPARE(b->first, a->first) : COMPARE(b->second, a->second);
}

static struct sort_key key_of(const void *item, unsigned key, const void *context)
{
    const struct ranked *ranked = item;
    const struct profile *profile = context;

    switch (key) {
    case 0:
        return sort_descending_real(ranked->first);
    case 1:
        return sort_descending_real(ranked->second);
    case 2:
        return sort_text(profile_span(profile, profile->functions.items[ranked->function].name));
    default:
        return sort_ascending(ranked->item);
    }
}

void order_sort(const struct view *view, struct ranking *ranking)
{
    order_sort_first(view, ranking, ranking->count);
}

void order_sort_first(const struct view *view, struct ranking *ranking, uint32_t count)
{
    const struct sort_order order = {key_of, 4, view->analysis->profile};

    RADIX_SORT_FIRST(ranking, count, &order);
}
