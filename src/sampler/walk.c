#include "sampler/walk.h"

enum {
    MAX_DEPTH = 1 << 18,
    MAX_UNTABLED_FRAME = 1 << 20,
    MAX_FRAMELESS_FUNCTION = 4096, /* how far from its start code without a symbol is believed */
};

static bool holds_word(uint64_t start, size_t size, uint64_t address)
{
    return size >= ARCH_WORD && address - start <= size - ARCH_WORD;
}

bool walk_has_copy(const struct walk *walk, uint64_t address)
{
    const struct snapshot *snapshot = walk->snapshot;

    return holds_word(snapshot->registers[ARCH_SP], snapshot->stack_size, address) ||
           holds_word(snapshot->other_address, snapshot->other_size, address);
}

static const unsigned char *read_beyond_copy(struct walk *walk, uint64_t address)
{
    if (!holds_word(walk->window_address, walk->window_size, address)) {
        if (!walk->window)
            walk->window = memory_resize(NULL, WALK_WINDOW, 1);
        walk->window_address = address;
        walk->window_size =
            mappings_copy_memory(walk->snapshot->tid, address, walk->window, WALK_WINDOW);
    }
    return walk->window_size >= ARCH_WORD ? walk->window + (address - walk->window_address) : NULL;
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
    struct walk *walk = context;
    const struct snapshot *snapshot = walk->snapshot;
    const uint64_t top = snapshot->registers[ARCH_SP];
    const unsigned char *bytes = NULL;

    if (holds_word(top, snapshot->stack_size, address)) {
        bytes = snapshot->stack + (address - top);
        if (address - top + ARCH_WORD > walk->out->used)
            walk->out->used = address - top + ARCH_WORD;
    } else if (holds_word(snapshot->other_address, snapshot->other_size, address)) {
        bytes = snapshot->other_stack + (address - snapshot->other_address);
    } else if (snapshot->at_rest) {
        bytes = read_beyond_copy(walk, address);
    }
    if (bytes)
        memcpy(word, bytes, sizeof *word);
    else
        walk->out->wanted = address;
    return bytes != NULL;
}

/* Finds the site of the cursor's pc. */
static bool locate(struct walk *walk, struct cursor *cursor)
{
    const uint64_t pc = cursor->registers.value[ARCH_PC];
    const bool is_return = !cursor->is_interrupted;
    const struct mapping *mapping = space_find(walk->space, pc - is_return, !walk->is_trial);

    if (!mapping)
        return false;
    cursor->bias = mapping->bias;
    cursor->site = image_cache_site_at(walk->cache, mapping->code, pc - mapping->bias, is_return);
    return true;
}

struct cursor walk_start(struct walk *walk)
{
    struct cursor cursor = {.site = UNKNOWN_SITE, .is_interrupted = true};

    memcpy(cursor.registers.value, walk->snapshot->registers, sizeof cursor.registers.value);
    cursor.registers.known = walk->snapshot->known;
    locate(walk, &cursor);
    return cursor;
}

static enum step apply_offsets(struct walk *walk, const struct rule *rule, struct cursor *cursor)
{
    struct registers *registers = &cursor->registers;

    if (!(registers->known & ARCH_BIT(rule->base)))
        return rule->base == ARCH_FP ? STEP_NEEDS_FRAME_POINTER : STEP_LOST;

    const uint64_t base = registers->value[rule->base], top = base + (uint64_t)rule->offset;
    uint32_t known = (registers->known & rule->kept) | ARCH_BIT(ARCH_SP);

    if (rule->kind == RULE_NEW_STACK)
        cursor->stack_entry = registers->value[ARCH_SP] = base;
    if (top < registers->value[ARCH_SP] + ARCH_WORD)
        return STEP_LOST;
    for (uint32_t i = 0; i < rule->saved_count; i++) {
        const struct saved_register saved = rule->saved[i];
        const uint64_t slot = top + (uint64_t)saved.offset;

        /* In an epilogue, the tables still name the slots of registers that have been popped. */
        if (slot < registers->value[ARCH_SP])
            known |= registers->known & ARCH_BIT(saved.number);
        else if (read_word(walk, slot, &registers->value[saved.number]))
            known |= ARCH_BIT(saved.number);
        else
            return STEP_NEEDS_MEMORY;
    }
    registers->value[ARCH_SP] = top;
    registers->known = known;
    return STEP_DONE;
}

static enum step apply_expression(struct walk *walk, const struct site *site,
                                  struct registers *registers)
{
    const uint64_t bottom = registers->value[ARCH_SP];

    walk->out->wanted = 0;
    if (frame_table_step(site->table, site->address, registers,
                         (struct word_reader){read_word, walk}))
        return registers->value[ARCH_SP] >= bottom ? STEP_DONE : STEP_LOST;
    if (walk->out->wanted > bottom)
        return STEP_NEEDS_MEMORY;
    return registers->known & ARCH_BIT(ARCH_FP) ? STEP_LOST : STEP_NEEDS_FRAME_POINTER;
}

static enum step leave_signal_handler(struct walk *walk, struct cursor *cursor)
{
    struct registers *registers = &cursor->registers;
    const uint64_t context = registers->value[ARCH_SP];

    for (enum arch_register number = 0; number <= ARCH_PC; number++)
        if (!read_word(walk, context + arch_signal_slot(number), &registers->value[number]))
            return STEP_NEEDS_MEMORY;
    registers->known = ARCH_ALL_REGISTERS;
    cursor->stack_entry = registers->value[ARCH_SP];
    return STEP_DONE;
}

/* Moves the cursor to the caller; on failure it is left anywhere. */
static enum step apply(struct walk *walk, const struct rule *rule, struct cursor *cursor)
{
    enum step step = STEP_LOST;

    if (rule->kind == RULE_OFFSETS || rule->kind == RULE_NEW_STACK)
        step = apply_offsets(walk, rule, cursor);
    else if (rule->kind == RULE_EXPRESSION)
        step = apply_expression(walk, walk_site(walk, cursor), &cursor->registers);
    else if (rule->kind == RULE_SIGNAL)
        step = leave_signal_handler(walk, cursor);
    else if (rule->kind == RULE_ROOT)
        step = STEP_AT_ROOT;
    if (step != STEP_DONE)
        return step;
    cursor->is_interrupted = rule->kind == RULE_SIGNAL;
    if (!(cursor->registers.known & ARCH_BIT(ARCH_PC)) || !locate(walk, cursor))
        return STEP_LOST;
    return STEP_DONE;
}

/* The same, for a rule that may well be wrong. */
static bool try_rule(struct walk *walk, struct rule rule, struct cursor *cursor)
{
    const bool was_trial = walk->is_trial;

    walk->is_trial = true;

    const bool stepped = apply(walk, &rule, cursor) == STEP_DONE;
    walk->is_trial = was_trial;
    return stepped;
}

/* Where a branch in the caller's file leads in the process, or zero. */
static uint64_t branch_target(const struct walk *walk, const struct cursor *caller,
                              struct arch_branch branch)
{
    const uint64_t operand = branch.operand + caller->bias;
    uint64_t target = 0;

    if (branch.kind == BRANCH_THROUGH_SLOT)
        mappings_copy_memory(walk->snapshot->tid, operand, &target, sizeof target);
    return branch.kind == BRANCH_DIRECT ? operand : target;
}

/* Where the caller's call leads, past a stub; zero where that is not known. */
static uint64_t call_target(const struct walk *walk, const struct cursor *caller)
{
    const struct site *site = walk_site(walk, caller);

    if (site->call.kind == BRANCH_DIRECT) {
        const struct arch_branch jump = site_jump(site->code, site->call.operand);

        if (jump.kind != BRANCH_NONE)
            return branch_target(walk, caller, jump);
    }
    return branch_target(walk, caller, site->call);
}

bool walk_calls(struct walk *walk, const struct cursor *caller, uint64_t function)
{
    const struct arch_branch call = walk_site(walk, caller)->call;

    return (call.kind == BRANCH_DIRECT && call.operand + caller->bias == function) ||
           call_target(walk, caller) == function;
}

/* For code in a file: the call must lead to its function, or just before it if that is unknown. */
static bool calls_frameless(struct walk *walk, const struct cursor *caller,
                            const struct cursor *callee)
{
    const struct site *site = walk_site(walk, callee);

    if (site->function != 0)
        return walk_calls(walk, caller, site->function + callee->bias);

    const uint64_t target = call_target(walk, caller) - callee->bias;
    return site->address - target < MAX_FRAMELESS_FUNCTION &&
           !site_prologue(site->code, target, site->address).sets_frame_pointer;
}

/*
 * For code made at run time: compiled code must have called it through a pointer. Where the frame
 * pointer leads to more such code, there is a chain of frames, and the top word is a leftover.
 */
static bool calls_frameless_jit(struct walk *walk, const struct cursor *caller,
                                struct cursor callee)
{
    const struct site *site = walk_site(walk, caller);

    if (site->evidence != EVIDENCE_TABLE ||
        (site->call.kind != BRANCH_COMPUTED && site->call.kind != BRANCH_THROUGH_SLOT))
        return false;
    return !try_rule(walk, rule_by_frame_pointer(), &callee) ||
           walk_site(walk, &callee)->evidence == EVIDENCE_TABLE;
}

/* Code made at run time may change, so its instructions are looked at each time. */
static int jit_return_offset(const struct walk *walk, const struct cursor *cursor)
{
    const uint64_t pc = cursor->registers.value[ARCH_PC];
    const size_t before = pc % 4096 != 0; /* the page before may not be mapped */
    char bytes[ARCH_CODE_AROUND];
    const struct span code = {
        bytes, mappings_copy_memory(walk->snapshot->tid, pc - before, bytes, sizeof bytes)};

    return arch_return_offset(span_head(code, before), span_skip(code, before));
}

/* The innermost function may have no frame, or none yet. */
static bool step_without_frame(struct walk *walk, struct cursor *cursor)
{
    const bool is_jit = walk_site(walk, cursor)->code->jit != NULL;
    const int offset = is_jit ? jit_return_offset(walk, cursor) : -1;
    struct cursor caller = *cursor;

    if (!try_rule(walk, rule_without_frame(offset < 0 ? 0 : offset), &caller))
        return false;
    if (offset < 0 && !(is_jit ? calls_frameless_jit(walk, &caller, *cursor)
                               : calls_frameless(walk, &caller, cursor)))
        return false;
    *cursor = caller;
    return true;
}

/* Code without a frame of its own leaves an outer function's pointer, which would skip a caller. */
static bool may_call_untabled_code(const struct site *caller)
{
    if (caller->call.kind == BRANCH_NONE)
        return caller->evidence != EVIDENCE_TABLE; /* a planted address, as after a signal */
    return caller->call.kind != BRANCH_DIRECT || caller->evidence != EVIDENCE_TABLE ||
           site_tabled_function(caller->code, caller->call.operand) == 0 ||
           site_jump(caller->code, caller->call.operand).kind != BRANCH_NONE;
}

static enum step step_without_evidence(struct walk *walk, struct cursor *cursor)
{
    const struct rule rule = walk_site(walk, cursor)->rule;
    const struct registers *registers = &cursor->registers;

    if (rule.kind == RULE_ROOT)
        return STEP_AT_ROOT;
    if (cursor->is_interrupted && cursor->site != UNKNOWN_SITE && step_without_frame(walk, cursor))
        return STEP_DONE;
    if ((registers->known & ARCH_BIT(ARCH_FP)) &&
        registers->value[ARCH_FP] - registers->value[ARCH_SP] > MAX_UNTABLED_FRAME)
        return STEP_LOST;

    const enum step step = apply(walk, &rule, cursor);
    return step != STEP_DONE || may_call_untabled_code(walk_site(walk, cursor)) ? step : STEP_LOST;
}

enum step walk_step(struct walk *walk, struct cursor *cursor)
{
    const struct site *site = walk_site(walk, cursor);
    struct cursor caller = *cursor;
    const enum step step = site->evidence == EVIDENCE_NONE ? step_without_evidence(walk, &caller)
                                                           : apply(walk, &site->rule, &caller);

    if (step == STEP_DONE)
        *cursor = caller;
    cursor->stack_entry = caller.stack_entry;
    return step;
}

enum step walk_follow(struct walk *walk, struct cursor *cursor)
{
    struct index_list *sites = &walk->out->sites;

    while (sites->count < MAX_DEPTH) {
        const enum step step = walk_step(walk, cursor);

        if (step != STEP_DONE)
            return step;
        ARRAY_PUSH(sites, cursor->site);
    }
    return STEP_LOST;
}
