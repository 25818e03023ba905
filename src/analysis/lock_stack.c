#include "analysis/lock_stack.h"

#include "symbols/c_library.h"

static bool starts_with_any(struct span text, const char *const *prefixes)
{
    while (*prefixes && !span_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* How much a frame tells of the program. An optimised lambda may be known only by its wrapper. */
enum interest { OF_KERNEL, OF_RUNTIME, OF_TEMPLATE, OF_PROGRAM, OF_SCRIPT_LIBRARY, OF_SCRIPT };

/* The runtime's names serve for static programs. */
static enum interest interest_of(const struct profile *profile, frame_id id)
{
    static const char *const modules[] = {
        "libstdc++", "libc++", "libgcc", "libm.so", "ld-linux", "[vdso]", "libtprof-locks", NULL,
    };
    static const char *const runtime[] = {
        "__",
        "pthread_",
        "sem_",
        "start_thread",
        "clone3",
        "_start",
        "_IO_",
        "lll_",
        "futex_",
        "usleep",
        "nanosleep",
        "clock_nanosleep",
        "runtime.",
        "std::sys::pal::",
        "<std::sys::sync::",
        NULL,
    };
    static const char *const templates[] = {
        "std::", "void std::", "bool std::", "<std::", "core::", "<core::", "<alloc::", NULL,
    };
    static const char *const script_libraries[] = {"java.", "jdk.", "sun.", NULL};
    const struct frame *frame = &profile->frames.items[id];
    const struct span name = span_of(profile_function_name(profile, frame->function));
    const struct span path = profile_span(profile, profile->modules.items[frame->module].path);

    if (frame->kind == FRAME_KERNEL || frame->kind == FRAME_THREAD ||
        (path.length == 0 && span_starts_with(name, "[")))
        return OF_KERNEL;
    if (frame->kind == FRAME_SCRIPT)
        return starts_with_any(name, script_libraries) ? OF_SCRIPT_LIBRARY : OF_SCRIPT;
    if (frame->of_interpreter || c_library_is_at(path) ||
        starts_with_any(span_basename(path), modules) || starts_with_any(name, runtime))
        return OF_RUNTIME;
    return starts_with_any(name, templates) ? OF_TEMPLATE : OF_PROGRAM;
}

static enum interest recall_interest(struct lock_stack *stack, const struct profile *profile,
                                     frame_id id)
{
    if (!stack->interests)
        return interest_of(profile, id);
    if (stack->interests[id] == 0)
        stack->interests[id] = (unsigned char)(interest_of(profile, id) + 1);
    return stack->interests[id] - 1U;
}

/* Takes the frames innermost first. */
static void finish(struct lock_stack *stack, const struct analysis *analysis)
{
    struct index_list *frames = &stack->frames;

    if (frames->count == 0)
        ARRAY_PUSH(frames, analysis->rewrite.no_stack_frame);
    for (uint32_t low = 0, high = frames->count - 1; low < high; low++, high--) {
        const frame_id frame = frames->items[low];
        frames->items[low] = frames->items[high];
        frames->items[high] = frame;
    }

    enum interest best = OF_KERNEL;
    for (uint32_t place = 0; place < frames->count; place++) {
        const enum interest interest =
            recall_interest(stack, analysis->profile, frames->items[place]);
        if (interest < best)
            continue;
        const bool is_first = interest > best || place == 0;
        stack->outermost = is_first ? place : stack->outermost;
        stack->own_caller = is_first ? NO_INDEX : stack->own;
        stack->own = place;
        best = interest;
    }
}

void lock_stack_read_whole(struct lock_stack *out, const struct analysis *analysis, stack_id stack)
{
    const struct trie_node *nodes = analysis->profile->stacks.nodes.items;

    out->frames.count = 0;
    for (; stack != EMPTY_STACK; stack = nodes[stack].parent)
        ARRAY_PUSH(&out->frames, nodes[stack].key);
    finish(out, analysis);
}

void lock_stack_read(struct lock_stack *out, const struct analysis *analysis, thread_id thread,
                     stack_id stack)
{
    node_id node = analysis_node(analysis, thread, stack);

    if (node == NO_INDEX) {
        lock_stack_read_whole(out, analysis, stack);
        return;
    }
    out->frames.count = 0;
    for (; node != TRIE_ROOT; node = tree_parent(&analysis->tree, node))
        ARRAY_PUSH(&out->frames, tree_frame(&analysis->tree, node));
    finish(out, analysis);
}

function_id lock_stack_function(const struct lock_stack *stack, const struct profile *profile,
                                uint32_t place)
{
    return profile->frames.items[stack->frames.items[place]].function;
}
