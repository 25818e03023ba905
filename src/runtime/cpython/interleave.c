#include "runtime/cpython/interleave.h"

#include "runtime/cpython/instruction_pointer.h"
#include "symbols/binary.h"
#include "symbols/c_library.h"

#include <sys/param.h>

struct mixed_stack {
    struct python_interleaver *interleaver;
    const struct python_calls *calls;
    struct merge *merge;
    uint32_t count; /* of the native frames */
};

void python_interleaver_free(struct python_interleaver *interleaver)
{
    map_free(&interleaver->evaluator_calls);
    ARRAY_FREE(&interleaver->evaluators);
    ARRAY_FREE(&interleaver->groups);
}

/* Native frames */

static const struct native_frame *native_at(const struct mixed_stack *stack, uint32_t depth)
{
    return &stack->merge->frames.items[depth].native;
}

static struct span file_name_at(const struct mixed_stack *stack, uint32_t depth)
{
    const struct binary *binary = merge_binary(stack->merge, depth);

    return span_basename(span_of(binary ? binary_image(binary)->path : ""));
}

/* _asyncio is a library in some builds, but all it does is resume coroutines. */
static bool is_of_interpreter(const struct mixed_stack *stack, uint32_t depth)
{
    const struct binary *binary = merge_binary(stack->merge, depth);

    return binary &&
           (binary == stack->interleaver->interpreter || binary == stack->interleaver->launcher ||
            span_starts_with(file_name_at(stack, depth), "_asyncio.cpython-"));
}

/* Its cold parts are functions of their own, with no name once stripped, so its callers tell. */
static bool is_evaluator(const struct mixed_stack *stack, uint32_t depth)
{
    struct python_interleaver *interleaver = stack->interleaver;
    const bool has_caller = depth + 1 < stack->count;
    const location_id caller = has_caller ? native_at(stack, depth + 1)->location : 0;

    if (merge_binary(stack->merge, depth) != interleaver->interpreter)
        return false;
    if (merge_location(stack->merge, depth)->function != interleaver->evaluator)
        return has_caller && map_get(&interleaver->evaluator_calls, caller) != NO_INDEX;
    if (has_caller &&
        interleaver->codes->heap->layout.build.minor < 12) /* later, some are tail calls */
        *map_slot(&interleaver->evaluator_calls, caller) = 0;
    return true;
}

uint32_t python_evaluator_depth(struct python_interleaver *interleaver, struct merge *merge)
{
    const struct mixed_stack stack = {interleaver, NULL, merge, merge->frames.count};

    for (uint32_t depth = 0; depth < stack.count; depth++)
        if (is_evaluator(&stack, depth))
            return depth;
    return NO_INDEX;
}

/* With -X perf, each call of the evaluator goes through a few instructions made for it. */
static bool is_trampoline(const struct mixed_stack *stack, uint32_t depth)
{
    return native_at(stack, depth)->location == GENERATED_LOCATION && depth > 0 &&
           is_of_interpreter(stack, depth - 1) && depth + 1 < stack->count &&
           (is_of_interpreter(stack, depth + 1) || is_evaluator(stack, depth - 1));
}

/* The outermost frames, as long as they only start the program or the thread. */
static uint32_t start_up_depth(const struct mixed_stack *stack)
{
    uint32_t depth = stack->count;

    for (; depth > 0 && stack->merge->is_whole; depth--) {
        const bool starts =
            is_of_interpreter(stack, depth - 1) || c_library_is_at(file_name_at(stack, depth - 1));
        if (!starts || depth - 1 < stack->interleaver->groups.items[0].depth)
            break;
    }
    return depth;
}

/* Groups */

static void find_groups(struct python_interleaver *interleaver, const struct python_calls *calls)
{
    interleaver->groups.count = 0;
    for (uint32_t i = 0; i < calls->count; i++) {
        const struct python_frame *frame = &calls->items[i].frame;
        const bool is_entry_frame = frame->owner == OWNED_BY_EVALUATOR;

        if (i == 0 || is_entry_frame || frame->is_entry)
            ARRAY_PUSH(&interleaver->groups,
                       (struct python_group){.entry = is_entry_frame ? frame->address : 0});
        ARRAY_LAST(&interleaver->groups).end = i + 1;
    }
}

/* Whether all frames inside this depth are the interpreter's. */
static bool is_all_interpreter(const struct mixed_stack *stack, uint32_t depth)
{
    while (depth > 0 && is_of_interpreter(stack, depth - 1))
        depth--;
    return depth == 0;
}

/* Whether the innermost evaluator may have been called, but not yet have linked its frame. */
static bool may_be_starting(const struct mixed_stack *stack, uint32_t depth)
{
    const struct native_frame *native = native_at(stack, depth);

    return is_all_interpreter(stack, depth) &&
           !(stack->calls->cframe >= native->sp && stack->calls->cframe < native->end);
}

/* A group that the unwinder did not reach goes outside all native frames. */
static void place_by_count(const struct mixed_stack *stack)
{
    struct python_interleaver *interleaver = stack->interleaver;
    const struct index_list *evaluators = &interleaver->evaluators;
    const uint32_t groups = interleaver->groups.count;
    uint32_t outermost = 0;

    interleaver->evaluators.count = 0;
    for (uint32_t depth = 0; depth < stack->count; depth++)
        if (is_evaluator(stack, depth))
            ARRAY_PUSH(&interleaver->evaluators, depth);
    while (outermost < stack->count &&
           !(stack->merge->is_whole && is_of_interpreter(stack, outermost)))
        outermost++;
    if (stack->merge->is_whole && evaluators->count > 0)
        outermost = ARRAY_LAST(evaluators);

    /* A greenlet or a subinterpreter lacks the groups of the outer evaluators. */
    const bool counts_inwards =
        stack->merge->is_whole && stack->calls->is_whole &&
        (!stack->calls->is_exact ||
         (evaluators->count == groups + 1 && may_be_starting(stack, evaluators->items[0])));
    for (uint32_t i = 0; i < groups; i++) {
        const uint32_t index = (counts_inwards ? evaluators->count : groups) - 1 - i;

        interleaver->groups.items[i].depth = index < evaluators->count ? evaluators->items[index]
                                             : counts_inwards          ? NO_INDEX
                                                                       : outermost;
    }
}

/* The depth, at most `limit`, of the native frame that holds the address; or NO_INDEX. */
static uint32_t frame_holding(const struct mixed_stack *stack, uint64_t address, uint32_t limit)
{
    if (!stack->merge->is_whole && address >= native_at(stack, stack->count - 1)->sp)
        return stack->count;
    for (uint32_t depth = MIN(limit + 1, stack->count); depth-- > 0;)
        if (address >= native_at(stack, depth)->sp && address < native_at(stack, depth)->end)
            return depth;
    return NO_INDEX;
}

/* A group that has no native frame, since it began after the snapshot, joins the one outside it. */
static void place_groups(const struct mixed_stack *stack)
{
    struct python_interleaver *interleaver = stack->interleaver;
    uint32_t limit = stack->count;
    bool is_placed = true;

    place_by_count(stack);
    for (uint32_t i = 0; i < interleaver->groups.count; i++) {
        struct python_group *group = &interleaver->groups.items[i];

        if (group->entry && is_placed)
            group->depth = frame_holding(stack, group->entry, limit);
        is_placed = is_placed && group->depth <= limit;
        limit = group->depth = is_placed ? group->depth : limit;
        group->is_placed = is_placed;
    }
}

/* Pairing */

/* The evaluator's pointer is in a register, in its own frame, or saved by a function inside it. */
static bool was_at_instruction(const struct mixed_stack *stack, const struct python_group *group,
                               uint32_t inner)
{
    const struct snapshot *snapshot = stack->merge->snapshot;
    const struct python_position *position = &stack->calls->items[group->end - 1].position;
    uint64_t word;

    if (!position->code)
        return false;
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (registers_has(&snapshot->registers, number) &&
            python_pointer_is_near(snapshot->registers.value[number], position))
            return true;
    for (uint64_t address = native_at(stack, inner)->sp;
         address < native_at(stack, group->depth)->end &&
         snapshot_read_word(snapshot, address, &word);
         address += PYTHON_WORD)
        if (python_pointer_is_near(word, position))
            return true;
    return false;
}

/* Whether the native frames from `inner` up to the group's own were called by it. */
static bool is_paired(const struct mixed_stack *stack, const struct python_group *group,
                      uint32_t inner)
{
    if (stack->calls->is_exact)
        return true;
    if (!group->is_placed || group->depth == stack->count)
        return false;
    for (uint32_t depth = inner + 1; depth < group->depth; depth++)
        if (is_evaluator(stack, depth))
            return false;
    return was_at_instruction(stack, group, inner);
}

/* The merged stack */

static void add_named(const struct mixed_stack *stack, frame_id frame, uint32_t depth)
{
    merge_add_named(stack->merge, *native_at(stack, MIN(depth, stack->count - 1)), frame);
}

static void add_made_up(const struct mixed_stack *stack, const char *name, uint32_t depth)
{
    add_named(stack, profile_frame(stack->merge->raw, &(struct frame_info){.name = span_of(name)}),
              depth);
}

static void add_native(const struct mixed_stack *stack, uint32_t from, uint32_t to,
                       uint32_t start_up)
{
    for (uint32_t depth = from; depth < to; depth++) {
        struct merged_frame frame = stack->merge->frames.items[depth];

        frame.of_interpreter |= depth >= start_up || is_of_interpreter(stack, depth);
        if (!is_trampoline(stack, depth))
            ARRAY_PUSH(&stack->merge->spare, frame);
    }
}

static void add_calls(const struct mixed_stack *stack, uint32_t index)
{
    const struct python_group *group = &stack->interleaver->groups.items[index];
    const uint32_t first = index > 0 ? group[-1].end : 0;

    for (uint32_t i = group->end; i-- > first;) {
        const struct python_call *call = &stack->calls->items[i];

        if (!python_call_is_shown(call))
            continue;
        if (call->position.code)
            add_named(stack,
                      python_position_frame(stack->interleaver->codes, &call->position,
                                            stack->merge->raw),
                      group->depth);
        else
            add_made_up(stack, NAME_UNKNOWN, group->depth);
    }
}

static void add_all(const struct mixed_stack *stack)
{
    const struct python_interleaver *interleaver = stack->interleaver;
    const uint32_t start_up = start_up_depth(stack);
    uint32_t inner = 0;

    for (uint32_t i = interleaver->groups.count; i-- > 0;) {
        const struct python_group *group = &interleaver->groups.items[i];
        const bool is_innermost = i + 1 == interleaver->groups.count;

        if (is_paired(stack, group, inner)) {
            add_native(stack, inner, group->depth, start_up);
            if (is_innermost && group->depth == stack->count &&
                !is_evaluator(stack, stack->count - 1))
                add_made_up(stack, NAME_TRUNCATED, group->depth);
        } else if (is_innermost) {
            stack->merge->has_moved_on = true;
        } else {
            add_native(stack, inner, MIN(inner + 1, group->depth), start_up);
        }
        add_calls(stack, i);
        inner = group->depth;
    }
    add_native(stack, inner, stack->count, start_up);
}

void python_interleave(struct python_interleaver *interleaver, const struct python_calls *calls,
                       struct merge *merge)
{
    const struct mixed_stack stack = {interleaver, calls, merge, merge->frames.count};

    find_groups(interleaver, calls);
    place_groups(&stack);
    add_all(&stack);
    merge_swap(merge);
    merge->is_whole = calls->is_whole;
}
