#include "analysis/rewrite.h"

#include "analysis/matching.h"

/* One transform: from one table of stacks into a new one. */
struct pass {
    const struct profile *profile;
    const struct trie *from;
    const bool *matches;
    struct trie into;
    stack_id *image; /* by stack of `from` */
};

static function_id function_of(const struct profile *profile, const struct trie *stacks,
                               stack_id stack)
{
    return profile->frames.items[stacks->nodes.items[stack].key].function;
}

/* Focus, exclude and hide each decide a frame from its name and its caller's fate. */
static void filter(struct pass *pass, enum transform_kind kind)
{
    pass->image[EMPTY_STACK] = kind == TRANSFORM_FOCUS ? NO_INDEX : EMPTY_STACK;
    for (stack_id stack = 1; stack < pass->from->nodes.count; stack++) {
        const struct trie_node *node = &pass->from->nodes.items[stack];
        const bool matches = pass->matches[function_of(pass->profile, pass->from, stack)];
        stack_id caller = pass->image[node->parent];

        if (matches && kind == TRANSFORM_FOCUS && caller == NO_INDEX)
            caller = EMPTY_STACK;
        else if (matches && kind == TRANSFORM_EXCLUDE)
            caller = NO_INDEX;
        if (caller == NO_INDEX || (matches && kind == TRANSFORM_HIDE))
            pass->image[stack] = caller;
        else
            pass->image[stack] = trie_child(&pass->into, caller, node->key);
    }
}

/* What one step down changed, so that the step back can restore it. */
struct fold_step {
    uint32_t depth, level;
    stack_id displaced;
};

/* A call of a function that is already on the folded stack returns to that level. */
static void fold(struct pass *pass)
{
    stack_id *path = memory_zeroed(pass->from->nodes.count + 1, sizeof *path); /* by level */
    uint32_t *levels = memory_zeroed(pass->profile->functions.count, sizeof *levels);
    ARRAY(struct fold_step) steps = {0};
    uint32_t depth = 0;

    ARRAY_RESERVE(&steps, 1);
    for (struct trie_walk walk = trie_walk(pass->from); trie_step(&walk);) {
        const function_id function = function_of(pass->profile, pass->from, walk.node);
        if (walk.leaving) {
            const struct fold_step step = steps.items[--steps.count];
            path[depth] = step.displaced;
            levels[function] = step.level;
            depth = step.depth;
            continue;
        }
        uint32_t level = levels[function];
        if (!pass->matches[function] || level == 0 || level > depth ||
            function_of(pass->profile, &pass->into, path[level]) != function)
            level = depth + 1;
        ARRAY_PUSH(&steps, (struct fold_step){depth, levels[function], path[level]});
        path[level] =
            trie_child(&pass->into, path[level - 1], pass->from->nodes.items[walk.node].key);
        pass->image[walk.node] = path[level];
        depth = levels[function] = level;
    }
    ARRAY_FREE(&steps);
    free(levels);
    free(path);
}

static void adopt(struct rewrite *rewrite, struct trie stacks)
{
    trie_free(&rewrite->own);
    rewrite->own = stacks;
    rewrite->stacks = &rewrite->own;
}

static stack_id transformed(const struct rewrite *rewrite, stack_id stack)
{
    if (stack == EMPTY_STACK)
        stack = rewrite->profile->no_stack;
    return rewrite->transformed ? rewrite->transformed[stack] : stack;
}

static void compose(struct rewrite *rewrite, struct pass *pass)
{
    const uint32_t count = rewrite->profile->stacks.nodes.count;
    const stack_id no_stack = trie_child(&pass->into, EMPTY_STACK, rewrite->no_stack_frame);
    stack_id *composed = rewrite->transformed ? rewrite->transformed : pass->image;

    for (stack_id stack = 1; stack < count; stack++) {
        const stack_id before = transformed(rewrite, stack);
        const stack_id after = before == NO_INDEX ? NO_INDEX : pass->image[before];
        composed[stack] = after == EMPTY_STACK ? no_stack : after;
    }
    if (composed != pass->image)
        free(pass->image);
    rewrite->transformed = composed;
    adopt(rewrite, pass->into);
}

static struct pass begin_pass(const struct rewrite *rewrite, const bool *matches)
{
    struct pass pass = {.profile = rewrite->profile, .from = rewrite->stacks, .matches = matches};

    pass.image = memory_zeroed(pass.from->nodes.count, sizeof *pass.image);
    trie_init(&pass.into);
    return pass;
}

static bool apply(struct rewrite *rewrite, const struct transform *transform, struct error *error)
{
    bool *matches = matching_functions(rewrite->profile, transform->pattern, error);

    if (!matches)
        return false;

    struct pass pass = begin_pass(rewrite, matches);
    if (transform->kind == TRANSFORM_FOLD)
        fold(&pass);
    else
        filter(&pass, transform->kind);
    compose(rewrite, &pass);
    free(matches);
    return true;
}

static void hide_interpreter(struct rewrite *rewrite)
{
    struct pass pass = begin_pass(rewrite, NULL);

    for (stack_id stack = 1; stack < pass.from->nodes.count; stack++) {
        const struct trie_node *node = &pass.from->nodes.items[stack];
        const stack_id caller = pass.image[node->parent];
        pass.image[stack] = pass.profile->frames.items[node->key].of_interpreter
                                ? caller
                                : trie_child(&pass.into, caller, node->key);
    }
    compose(rewrite, &pass);
}

static frame_id root_frame(const struct rewrite *rewrite, thread_id thread)
{
    const struct thread *row = &rewrite->profile->threads.items[thread];

    if (grouping_is_by_process(rewrite->grouping))
        return row->process_frame;
    return rewrite->grouping == GROUP_BY_THREAD ? row->own_frame : row->shared_frame;
}

/* Copies a stack to below its thread's frame. */
static void graft(struct rewrite *rewrite, struct trie *into, struct index_list *pending,
                  thread_id thread, stack_id stack)
{
    const struct trie_node *nodes = rewrite->stacks->nodes.items;
    const frame_id root = root_frame(rewrite, thread);
    stack_id copy = NO_INDEX;

    stack = transformed(rewrite, stack);
    if (stack == NO_INDEX)
        return;
    for (; stack != EMPTY_STACK; stack = nodes[stack].parent) {
        copy = map_get(&rewrite->grouped, hash_pair(root, stack));
        if (copy != NO_INDEX)
            break;
        ARRAY_PUSH(pending, stack);
    }
    if (copy == NO_INDEX)
        copy = trie_child(into, EMPTY_STACK, root);
    while (pending->count) {
        stack = pending->items[--pending->count];
        copy = trie_child(into, copy, nodes[stack].key);
        *map_slot(&rewrite->grouped, hash_pair(root, stack)) = copy;
    }
}

static void group(struct rewrite *rewrite)
{
    const struct profile *profile = rewrite->profile;
    struct index_list pending = {0};
    struct trie into;

    trie_init(&into);
    for (sample_id id = 0; id < profile->samples.count; id++)
        graft(rewrite, &into, &pending, profile->samples.items[id].thread,
              profile->samples.items[id].stack);
    for (slice_id id = 0; id < profile->slices.count; id++)
        graft(rewrite, &into, &pending, profile->slices.items[id].thread,
              profile->slices.items[id].stack);
    for (context_id id = 0; id < profile->contexts.count; id++)
        graft(rewrite, &into, &pending, profile->contexts.items[id].holder,
              profile->contexts.items[id].holder_stack);
    ARRAY_FREE(&pending);
    adopt(rewrite, into);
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
