#include "import/build/inclusive.h"

#include "base/i18n.h"

#include <sys/param.h>

/* The children of each node, as lists that end in node 0, and the sum of their values. */
struct family {
    uint32_t first_child, next_sibling;
    int64_t below;
};

static struct family *find_families(struct profile *profile, const struct inclusive_tree *tree)
{
    struct family *families = memory_zeroed(tree->count, sizeof *families);

    for (uint32_t node = 1; node < tree->count; node++) {
        struct family *parent = &families[tree->items[node].parent];
        families[node].next_sibling = parent->first_child;
        parent->first_child = node;
        if (__builtin_add_overflow(parent->below, tree->items[node].value, &parent->below))
            profile->overflowed = true;
    }
    return families;
}

/* Takes first what children have of their own, which leaves their callees as they were written. */
static void trim_children(struct inclusive_tree *tree, const struct family *families, uint32_t node,
                          int64_t excess)
{
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t child = families[node].first_child; child != 0 && excess > 0;
             child = families[child].next_sibling) {
            int64_t *value = &tree->items[child].value;
            const int64_t spare = pass == 0 ? MAX(*value - families[child].below, 0) : *value;
            const int64_t taken = MIN(spare, excess);
            *value -= taken;
            excess -= taken;
        }
    }
}

void inclusive_add_samples(struct import *import, struct inclusive_tree *tree, metric_id metric,
                           int64_t rounding)
{
    struct profile *profile = import->profile;
    struct family *families = find_families(profile, tree);

    for (uint32_t node = 0; node < tree->count && !profile->overflowed; node++) {
        const int64_t own = tree->items[node].value - families[node].below;
        const struct sample sample = {.start = NO_TIME, .stack = tree->items[node].stack};
        if (own > 0)
            profile_add_weight(profile, profile_add_sample(profile, &sample), metric, own);
        else
            trim_children(tree, families, node, -own);
        if (-own / tree->count > rounding)
            notes_add(&profile->notes, NOTE_REMARK,
                      _("%s: some callees outweigh their callers, and were cut to fit"),
                      input_name(import->input));
    }
    free(families);
}
