#include "import/build/inclusive_tree.h"

#include "base/i18n.h"

#include <sys/param.h>

/* The children of each node, as lists that end in node 0, and the sum of their values. */
struct children {
    uint32_t first_child, next_sibling;
    int64_t below;
};

static struct children *find_children(struct profile *profile, const struct inclusive_tree *tree)
{
    struct children *children = memory_zeroed(tree->count, sizeof *children);

    for (uint32_t node = 1; node < tree->count; node++) {
        struct children *parent = &children[tree->items[node].parent];
        children[node].next_sibling = parent->first_child;
        parent->first_child = node;
        if (__builtin_add_overflow(parent->below, tree->items[node].value, &parent->below))
            profile->overflowed = true;
    }
    return children;
}

/* Takes first what children have of their own, which leaves their callees as they were written. */
static void trim_children(struct inclusive_tree *tree, const struct children *children,
                          uint32_t node, int64_t excess)
{
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t child = children[node].first_child; child != 0 && excess > 0;
             child = children[child].next_sibling) {
            int64_t *value = &tree->items[child].value;
            const int64_t spare = pass == 0 ? MAX(*value - children[child].below, 0) : *value;
            const int64_t taken = MIN(spare, excess);
            *value -= taken;
            excess -= taken;
        }
    }
}

void inclusive_tree_add_samples(struct import *import, struct inclusive_tree *tree,
                                metric_id metric, int64_t rounding)
{
    struct profile *profile = import->profile;
    struct children *children = find_children(profile, tree);

    for (uint32_t node = 0; node < tree->count && !profile->overflowed; node++) {
        const int64_t own = tree->items[node].value - children[node].below;
        const struct sample sample = {.start = NO_TIME, .stack = tree->items[node].stack};
        if (own > 0)
            profile_add_weight(profile, profile_add_sample(profile, &sample), metric, own);
        else
            trim_children(tree, children, node, -own);
        if (-own / tree->count > rounding)
            notes_add(&profile->notes, NOTE_REMARK,
                      _("%s: some callees outweigh their callers, and were cut to fit"),
                      input_name(import->input));
    }
    free(children);
}
