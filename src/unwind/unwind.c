/*
 * The kernel tells only the stack pointer and the pc of a sleeping thread. Where a function needs
 * its frame pointer, that is searched for: stacks are full of old frames, so a candidate counts
 * only if it leads to a call that fits, and from there to the root.
 */
#include "unwind/unwind.h"

#include "unwind/walk.h"

enum {
    SLACK = 48, /* arguments and padding that may have been pushed since the prologue */
    MAX_SEARCH = 256 << 10,
};

struct search {
    struct walk *walk;
    struct cursor callee;
    uint64_t function; /* the callee's start in the process */
    uint32_t depth;    /* of the stack so far */
};

enum fit { ANY_CALL, CALL_OF_FUNCTION };

/* On success the list of frames is whole. */
static enum step try_frame_pointer(const struct search *search, uint64_t pointer, enum fit fit)
{
    struct walk *walk = search->walk;
    struct cursor cursor = search->callee;

    cursor.registers.value[REGISTER_FP] = pointer;
    cursor.registers.known |= REGISTER_BIT(REGISTER_FP);
    walk->out->frames.count = search->depth;

    const enum step step = walk_step(walk, &cursor);
    if (step != STEP_DONE)
        return step;

    const struct location *caller = walk_location(walk, &cursor);
    if (fit == CALL_OF_FUNCTION
            ? !walk_calls(walk, &cursor, search->function)
            : caller->call.kind == BRANCH_NONE && caller->rule.kind != RULE_SIGNAL &&
                  caller->rule.kind != RULE_ROOT)
        return STEP_LOST;
    walk_list(walk, &cursor);
    return walk_follow(walk, &cursor) == STEP_AT_ROOT ? STEP_AT_ROOT : STEP_LOST;
}

static bool search_near(const struct search *search, uint64_t expected, enum fit fit)
{
    for (uint64_t pointer = expected; pointer - expected <= SLACK; pointer += ARCH_WORD)
        if (try_frame_pointer(search, pointer, fit) == STEP_AT_ROOT)
            return true;
    return false;
}

/* For a frame of unknown size there must be exactly one candidate. */
static bool search_everywhere(const struct search *search)
{
    const uint64_t bottom = search->callee.registers.value[REGISTER_SP];
    uint64_t found = 0;

    for (uint64_t pointer = bottom; pointer - bottom < MAX_SEARCH; pointer += ARCH_WORD) {
        const enum step step = try_frame_pointer(search, pointer, CALL_OF_FUNCTION);

        if (step == STEP_NEEDS_MEMORY && search->walk->out->wanted - pointer < ARCH_FRAME_RECORD)
            break;
        if (step != STEP_AT_ROOT)
            continue;
        if (found != 0)
            return false;
        found = pointer;
    }
    return found != 0 && try_frame_pointer(search, found, CALL_OF_FUNCTION) == STEP_AT_ROOT;
}

/* How far below the frame pointer the function has pushed registers. */
static uint64_t saved_size(const struct rule *rule)
{
    int lowest = -ARCH_FRAME_RECORD;

    for (uint32_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].offset < lowest)
            lowest = rule->saved[i].offset;
    return (uint64_t)(-lowest - ARCH_FRAME_RECORD);
}

static bool finish_without_frame_pointer(struct walk *walk, const struct cursor *callee)
{
    const struct location location = *walk_location(walk, callee);
    const struct search search = {walk, *callee, location.function + callee->bias,
                                  walk->out->frames.count};

    if (location.function == 0)
        return false;

    const struct arch_prologue prologue =
        code_file_prologue(location.file, location.function, location.address);
    const uint64_t expected =
        callee->registers.value[REGISTER_SP] + saved_size(&location.rule) + prologue.locals;

    walk->is_trial = true;
    if (prologue.sets_frame_pointer && !prologue.is_variable &&
        (search_near(&search, expected, CALL_OF_FUNCTION) ||
         search_near(&search, expected, ANY_CALL)))
        return true;
    if (search_everywhere(&search))
        return true;
    walk->out->frames.count = search.depth;
    return false;
}

static enum unwind_result conclude(struct walk *walk, const struct cursor *cursor, enum step step)
{
    if (step == STEP_NEEDS_FRAME_POINTER)
        return finish_without_frame_pointer(walk, cursor) ? UNWIND_WHOLE : UNWIND_LOST;
    if (step != STEP_NEEDS_MEMORY || walk->snapshot->at_rest)
        return step == STEP_AT_ROOT ? UNWIND_WHOLE : UNWIND_LOST;
    if (cursor->stack_entry == 0 || snapshot_find_word(walk->snapshot, cursor->stack_entry))
        return UNWIND_SHORT_COPY;
    walk->out->wanted = cursor->stack_entry;
    return UNWIND_OTHER_STACK;
}

void unwind(struct locations *locations, struct target *target, const struct snapshot *snapshot,
            const struct stepper *stepper, struct unwound *out)
{
    struct walk walk = {locations, target, stepper, snapshot, .out = out};

    out->frames.count = 0;
    out->wanted = out->used = 0;
    out->read_beyond = false;

    struct cursor cursor = walk_start(&walk);
    walk_list(&walk, &cursor);
    out->result = conclude(&walk, &cursor, walk_follow(&walk, &cursor));
    for (uint32_t i = 1; i < out->frames.count; i++)
        out->frames.items[i - 1].end = out->frames.items[i].sp;
    free(walk.window);
}
