#include "views/order.h"

#include "analysis/change.h"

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

struct named {
    const char *name;
    function_id function;
    uint32_t item;
};

static struct named named(const struct profile *profile, const struct ranked *ranked)
{
    return (struct named){profile_function_name(profile, ranked->function), ranked->function,
                          ranked->item};
}

static int by_figures(const void *left, const void *right, void *context)
{
    (void)context;
    return order_by_figures(left, right);
}

static int by_name(const void *left, const void *right, void *context)
{
    const struct named *a = left, *b = right;
    const int order = strcmp(a->name, b->name);

    (void)context;
    return order ? order : COMPARE(a->item, b->item);
}

static bool goes_before(const struct profile *profile, const struct ranked *a,
                        const struct ranked *b)
{
    if (order_by_figures(a, b) != 0)
        return order_by_figures(a, b) < 0;

    const struct named first = named(profile, a), second = named(profile, b);
    return by_name(&first, &second, NULL) < 0;
}

/* Names lie all over memory, so each is found once, and compared only within its run of ties. */
void order_sort(const struct view *view, struct ranking *ranking)
{
    struct ranked *items = ranking->items;
    ARRAY(struct named) ties = {0};

    ARRAY_SORT(ranking, by_figures, NULL);
    for (uint32_t first = 0; first < ranking->count; first += ties.count) {
        ties.count = 0;
        for (uint32_t i = first;
             i < ranking->count && order_by_figures(&items[first], &items[i]) == 0; i++)
            ARRAY_PUSH(&ties, named(view->analysis->profile, &items[i]));
        ARRAY_SORT(&ties, by_name, NULL);
        for (uint32_t i = 0; i < ties.count; i++) {
            items[first + i].function = ties.items[i].function;
            items[first + i].item = ties.items[i].item;
        }
    }
    ARRAY_FREE(&ties);
}

void order_sort_first(const struct view *view, struct ranking *ranking, uint32_t count)
{
    enum { FEW = 64 };
    struct ranked *items = ranking->items;

    if (count > FEW) {
        order_sort(view, ranking);
        return;
    }
    for (uint32_t i = 1; i < ranking->count; i++) {
        const struct ranked item = items[i];
        uint32_t hole = i;
        for (uint32_t place = MIN(i, count);
             place > 0 && goes_before(view->analysis->profile, &item, &items[place - 1]); place--) {
            items[hole] = items[place - 1];
            hole = place - 1;
        }
        items[hole] = item;
    }
}
