#include "analysis/rewrite.h"

#include "analysis/matching.h"
#include "base/trie_order.h"

/* One transform: from one table of stacks into a new one. */
struct pass {
    const struct profile *profile;
    const struct trie *from;
    const bool *matches; /* by frame */
    struct trie_copier into;
    stack_id *image; /* by stack of `from` */
};

/* Focus and hide each decide a frame from its name and its caller's fate. */
static void filter(struct pass *pass, enum transform_kind kind)
{
    const struct trie_node *nodes = pass->from->nodes.items;

    pass->image[EMPTY_STACK] = kind == TRANSFORM_FOCUS ? NO_INDEX : EMPTY_STACK;
    for (stack_id stack = 1; stack < pass->from->nodes.count; stack++) {
        memory_prefetch(&pass->image[trie_parent_ahead(pass->from, stack, TRIE_AHEAD)]);
        trie_copier_prefetch(&pass->into,
                             pass->image[trie_parent_ahead(pass->from, stack, TRIE_AHEAD / 2)]);

        stack_id caller = pass->image[nodes[stack].parent];
        if (pass->matches[nodes[stack].key] && kind == TRANSFORM_HIDE) {
            trie_copier_meet_at(&pass->into, caller);
            pass->image[stack] = caller;
            continue;
        }
        if (pass->matches[nodes[stack].key] && caller == NO_INDEX)
            caller = EMPTY_STACK;
        pass->image[stack] = caller == NO_INDEX
                                 ? NO_INDEX
                                 : trie_copier_child(&pass->into, caller, nodes[stack].key);
    }
}

/* What is excluded stays in the table of stacks, where no sample leads to it any more. */
static void exclude(struct pass *pass)
{
    const struct trie_node *nodes = pass->from->nodes.items;

    for (stack_id stack = 1; stack < pass->from->nodes.count; stack++) {
        memory_prefetch(&pass->image[trie_parent_ahead(pass->from, stack, TRIE_AHEAD)]);
        pass->image[stack] =
            pass->matches[nodes[stack].key] || pass->image[nodes[stack].parent] == NO_INDEX
                ? NO_INDEX
                : stack;
    }
}

/* One level of the folded stack. */
struct fold_level {
    stack_id stack;
    function_id function;
};

/* What one step down changed, so that the step back can restore it. */
struct fold_step {
    uint32_t unfolded_depth;
    uint32_t depth, level;
    struct fold_level displaced;
};

/*
 * A call of a function that is already on the folded stack returns to that level. Only from there
 * down does a step overwrite what outer calls still need, so only those steps are recorded.
 */
static void fold(struct pass *pass)
{
    const struct profile *profile = pass->profile;
    ARRAY(struct fold_level) path = {0};
    ARRAY(struct fold_step) steps = {0};
    const function_id unmatched = profile->functions.count; /* stands for all that do not fold */
    uint32_t *levels = memory_zeroed((size_t)unmatched + 1, sizeof *levels); /* or stale */
    function_id *function_of = memory_zeroed(profile->frames.count, sizeof *function_of);
    uint32_t depth = 0;

    ARRAY_PUSH(&path, (struct fold_level){EMPTY_STACK, NO_INDEX});
    for (frame_id frame = 0; frame < profile->frames.count; frame++)
        function_of[frame] =
            pass->matches[frame] ? profile->frames.items[frame].function : unmatched;

    struct trie_order order = trie_order_begin(pass->from);
    order.table = pass->image;
    order.row_size = sizeof *pass->image;
    while (trie_order_next(&order)) {
        for (; steps.count && ARRAY_LAST(&steps).unfolded_depth >= order.depth; steps.count--) {
            const struct fold_step *step = &ARRAY_LAST(&steps);
            levels[path.items[depth].function] = step->level;
            path.items[depth] = step->displaced;
            depth = step->depth;
        }
        if (steps.count == 0)
            depth = order.depth - 1;

        const frame_id frame = pass->from->nodes.items[order.node].key;
        const function_id function = function_of[frame];
        uint32_t level = levels[function];
        if (function != unmatched && path.items[level].function == function && level <= depth)
            trie_copier_meet_at(&pass->into, path.items[level - 1].stack);
        else
            level = depth + 1;
        if (level == path.count)
            ARRAY_PUSH(&path, (struct fold_level){EMPTY_STACK, NO_INDEX});
        if (level <= depth || steps.count > 0)
            ARRAY_PUSH(&steps,
                       (struct fold_step){order.depth, depth, levels[function], path.items[level]});
        path.items[level] = (struct fold_level){
            trie_copier_child(&pass->into, path.items[level - 1].stack, frame), function};
        pass->image[order.node] = path.items[level].stack;
        depth = levels[function] = level;
    }
    free(function_of);
    free(levels);
    ARRAY_FREE(&steps);
    ARRAY_FREE(&path);
}

static void adopt(struct rewrite *rewrite, struct trie_copier *copier)
{
    trie_free(&rewrite->own);
    rewrite->own = trie_copier_finish(copier);
    rewrite->stacks = &rewrite->own;
}

static stack_id transformed(const struct rewrite *rewrite, stack_id stack)
{
    if (stack == EMPTY_STACK)
        stack = rewrite->profile->no_stack;
    stack = rewrite->transformed ? rewrite->transformed[stack] : stack;
    return stack == EMPTY_STACK ? rewrite->all_hidden : stack;
}

/* Takes over the image. */
static void compose(struct rewrite *rewrite, stack_id *image)
{
    if (!rewrite->transformed) {
        rewrite->transformed = image;
        return;
    }
    for (stack_id stack = 1; stack < rewrite->profile->stacks.nodes.count; stack++) {
        const stack_id before = transformed(rewrite, stack);
        rewrite->transformed[stack] = before == NO_INDEX ? NO_INDEX : image[before];
    }
    free(image);
}

/* `matches` is by frame. */
static void transform(struct rewrite *rewrite, enum transform_kind kind, const bool *matches)
{
    struct pass pass = {.profile = rewrite->profile, .from = rewrite->stacks, .matches = matches};

    pass.image = memory_zeroed(pass.from->nodes.count, sizeof *pass.image);
    if (kind == TRANSFORM_EXCLUDE) {
        exclude(&pass);
        compose(rewrite, pass.image);
        return;
    }
    trie_copier_init(&pass.into, pass.from->nodes.count);
    trie_copier_meet_at(&pass.into, EMPTY_STACK);
    if (kind == TRANSFORM_FOLD)
        fold(&pass);
    else
        filter(&pass, kind);
    compose(rewrite, pass.image);
    rewrite->all_hidden = trie_copier_child(&pass.into, EMPTY_STACK, rewrite->no_stack_frame);
    adopt(rewrite, &pass.into);
}

static bool apply(struct rewrite *rewrite, const struct transform *step, struct error *error)
{
    const struct profile *profile = rewrite->profile;
    bool *of_function = matching_functions(profile, step->pattern, error);

    if (!of_function)
        return false;

    bool *of_frame = memory_zeroed(profile->frames.count, sizeof *of_frame);
    for (frame_id frame = 0; frame < profile->frames.count; frame++)
        of_frame[frame] = of_function[profile->frames.items[frame].function];
    transform(rewrite, step->kind, of_frame);
    free(of_frame);
    free(of_function);
    return true;
}

static void hide_interpreter(struct rewrite *rewrite)
{
    const struct profile *profile = rewrite->profile;
    bool *hidden = memory_zeroed(profile->frames.count, sizeof *hidden);

    for (frame_id frame = 0; frame < profile->frames.count; frame++)
        hidden[frame] = profile->frames.items[frame].of_interpreter;
    transform(rewrite, TRANSFORM_HIDE, hidden);
    free(hidden);
}

static frame_id root_frame(const struct rewrite *rewrite, thread_id thread)
{
    const struct thread *row = &rewrite->profile->threads.items[thread];

    if (grouping_is_by_process(rewrite->grouping))
        return row->process_frame;
    return rewrite->grouping == GROUP_BY_THREAD ? row->own_frame : row->shared_frame;
}

static void want_grouped(struct rewrite *rewrite, thread_id thread, stack_id stack)
{
    stack = transformed(rewrite, stack);
    if (stack != NO_INDEX)
        map_slot(&rewrite->grouped, hash_pair(root_frame(rewrite, thread), stack));
}

/* Copies stacks to below one root after another. */
struct grafter {
    const struct trie_node *from;
    struct trie_copier into;
    stack_id root;    /* the present one; the copies below it are the later nodes */
    stack_id *copies; /* by stack, its latest copy */
    struct index_list pending;
};

static stack_id graft(struct grafter *grafter, stack_id stack)
{
    for (; stack != EMPTY_STACK && grafter->copies[stack] <= grafter->root;
         stack = grafter->from[stack].parent)
        ARRAY_PUSH(&grafter->pending, stack);

    stack_id copy = stack == EMPTY_STACK ? grafter->root : grafter->copies[stack];
    ARRAY_RESERVE(&grafter->into.trie.nodes,
                  (size_t)grafter->into.trie.nodes.count + grafter->pending.count + 1);
    while (grafter->pending.count) {
        stack = grafter->pending.items[--grafter->pending.count];
        copy = grafter->copies[stack] =
            trie_append(&grafter->into.trie, copy, grafter->from[stack].key);
    }
    return copy;
}

static void group(struct rewrite *rewrite)
{
    const struct profile *profile = rewrite->profile;
    struct grafter grafter = {.from = rewrite->stacks->nodes.items};

    for (sample_id id = 0; id < profile->samples.count; id++)
        want_grouped(rewrite, profile->samples.items[id].thread, profile->samples.items[id].stack);
    for (slice_id id = 0; id < profile->slices.count; id++)
        want_grouped(rewrite, profile->slices.items[id].thread, profile->slices.items[id].stack);
    for (context_id id = 0; id < profile->contexts.count; id++)
        want_grouped(rewrite, profile->contexts.items[id].holder,
                     profile->contexts.items[id].holder_stack);

    /* Links the entries of each root, through their values. */
    struct map_entry *entries = rewrite->grouped.entries.items;
    uint32_t *first_entries = memory_zeroed(profile->frames.count, sizeof *first_entries);
    for (uint32_t entry = rewrite->grouped.entries.count; entry-- > 0;) {
        entries[entry].value = first_entries[entries[entry].key >> 32] - 1;
        first_entries[entries[entry].key >> 32] = entry + 1;
    }
    grafter.copies = memory_zeroed(rewrite->stacks->nodes.count, sizeof *grafter.copies);
    trie_copier_init(&grafter.into, rewrite->stacks->nodes.count);
    for (frame_id root = 0; root < profile->frames.count; root++) {
        if (first_entries[root] > 0)
            grafter.root = trie_append(&grafter.into.trie, EMPTY_STACK, root);
        for (uint32_t entry = first_entries[root] - 1, next; entry != NO_INDEX; entry = next) {
            next = entries[entry].value;
            entries[entry].value = graft(&grafter, (stack_id)entries[entry].key);
        }
    }
    adopt(rewrite, &grafter.into);
    ARRAY_FREE(&grafter.pending);
    free(grafter.copies);
    free(first_entries);
}

bool rewrite_init(struct rewrite *rewrite, const struct profile *profile, const struct query *query,
                  struct error *error)
{
    *rewrite = (struct rewrite){
        .profile = profile,
        .stacks = &profile->stacks,
        .no_stack_frame = profile->stacks.nodes.items[profile->no_stack].key,
        .grouping = query->grouping,
    };
    if (profile->has_interpreter_frames && !query->native)
        hide_interpreter(rewrite);
    for (uint32_t i = 0; i < query->transforms.count; i++)
        if (!apply(rewrite, &query->transforms.items[i], error))
            return false;
    if (rewrite->grouping != GROUP_NONE)
        group(rewrite);
    return true;
}

void rewrite_free(struct rewrite *rewrite)
{
    trie_free(&rewrite->own);
    map_free(&rewrite->grouped);
    free(rewrite->transformed);
}

stack_id rewrite_stack(const struct rewrite *rewrite, thread_id thread, stack_id stack)
{
    stack = transformed(rewrite, stack);
    if (stack == NO_INDEX || rewrite->grouping == GROUP_NONE)
        return stack;
    return map_get(&rewrite->grouped, hash_pair(root_frame(rewrite, thread), stack));
}
