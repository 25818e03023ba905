/*
 * The kernel tells only the stack pointer and the pc of a sleeping thread. Where a function needs
 * its frame pointer, that is searched for: stacks are full of old frames, so a candidate counts
 * only if it leads to a call that fits, and from there to the root. The same goes for the link
 * register.
 */
#include "unwind/unwind.h"

#include "unwind/walk.h"

enum {
    SLACK = 48, /* arguments and padding that may have been pushed since the prologue */
    MAX_SEARCH = 256 << 10,
    MAX_CALLER_FRAME = 8 << 10,
    MAX_CALLER_CODE = 16 << 10,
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

/* Tries a return address for a leaf. Its caller must then return through this slot of the stack. */
static bool try_link(const struct search *search, uint64_t link, uint64_t slot, uint64_t outer_pc)
{
    struct walk *walk = search->walk;
    struct cursor cursor = search->callee;

    registers_set(&cursor.registers, walk->target->arch->link, link);
    registers_set(&cursor.registers, REGISTER_FP, slot - ARCH_WORD);
    walk->out->frames.count = search->depth;
    return walk_follow(walk, &cursor) == STEP_AT_ROOT &&
           walk->out->frames.count > search->depth + 1 &&
           walk->out->frames.items[search->depth + 1].pc == outer_pc;
}

/* Tries each call of the leaf in the function that `outer` has called. */
static bool try_calls_of_leaf(const struct search *search, const struct cursor *outer,
                              uint64_t slot)
{
    struct walk *walk = search->walk;
    const uint64_t step = walk->target->arch->instruction_alignment;
    const uint64_t start = walk_call_target(walk, outer, walk_location(walk, outer)->call);
    struct cursor caller = *outer;

    caller.registers.value[REGISTER_PC] = start + step;
    if (start == 0 || !walk_arrive(walk, &caller) || !walk_location(walk, &caller)->file)
        return false;

    struct code_file *file = walk_location(walk, &caller)->file;
    const uint64_t end = code_file_function_end(file, start - caller.bias) + caller.bias;

    for (uint64_t link = start + step; link <= end && link - start < MAX_CALLER_CODE;
         link += step) {
        const struct arch_branch call = code_file_call(file, link - caller.bias);

        if (call.kind == BRANCH_DIRECT &&
            (call.operand + caller.bias == search->function ||
             walk_call_target(walk, &caller, call) == search->function) &&
            try_link(search, link, slot, outer->registers.value[REGISTER_PC]))
            return true;
    }
    return false;
}

/*
 * A leaf's caller has saved its own return address nearby. The call before that address tells which
 * function the caller is, and its code tells where it calls the leaf.
 */
static bool finish_without_link(struct walk *walk, const struct cursor *leaf)
{
    const uint64_t function = walk_location(walk, leaf)->function;
    const struct search search = {walk, *leaf, function + leaf->bias, walk->out->frames.count};
    const uint64_t bottom = leaf->registers.value[REGISTER_SP];

    walk->is_trial = true;
    for (uint64_t slot = bottom; function != 0 && slot - bottom < MAX_CALLER_FRAME;
         slot += ARCH_WORD) {
        struct cursor outer = *leaf;

        if (!walk_read(walk, slot, &outer.registers.value[REGISTER_PC]))
            break;
        if (walk_arrive(walk, &outer) && try_calls_of_leaf(&search, &outer, slot))
            return true;
    }
    walk->out->frames.count = search.depth;
    return false;
}

static enum unwind_result conclude(struct walk *walk, const struct cursor *cursor, enum step step)
{
    if (step == STEP_NEEDS_FRAME_POINTER)
        return finish_without_frame_pointer(walk, cursor) ? UNWIND_WHOLE : UNWIND_LOST;
    if (step == STEP_NEEDS_LINK)
        return finish_without_link(walk, cursor) ? UNWIND_WHOLE : UNWIND_LOST;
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

bool unwind_registers(struct locations *locations, struct target *target,
                      const struct snapshot *snapshot, uint32_t depth, struct registers *registers)
{
    struct unwound out = {0};
    struct walk walk = {locations, target, NULL, snapshot, .out = &out};
    struct cursor cursor = walk_start(&walk);

    while (depth > 0 && walk_step(&walk, &cursor) == STEP_DONE)
        depth--;
    free(walk.window);
    *registers = cursor.registers;
    return depth == 0;
}

void unwind_chain(struct locations *locations, struct target *target, const uint64_t *chain,
                  uint32_t count, struct unwound *out)
{
    out->frames.count = 0;
    out->result = UNWIND_WHOLE;
    for (uint32_t i = 0; i < count; i++) {
        const struct mapping *mapping = target_find(target, chain[i] - (i > 0), true);
        const location_id location =
            mapping ? locations_at(locations, target, mapping, chain[i], i > 0) : UNMAPPED_LOCATION;

        ARRAY_PUSH(
            &out->frames,
            (struct native_frame){.pc = chain[i], .location = location, .is_interrupted = i == 0});
    }
}
