#include "unwind/walk.h"

enum {
    MAX_DEPTH = 1 << 18,
    MAX_UNTABLED_FRAME = 1 << 20,
    MAX_FRAMELESS_FUNCTION = 4096, /* how far from its start code without a symbol is believed */
};

#define SMALLEST_SPACE (UINT64_C(1) << 38)

static bool holds_word(uint64_t start, size_t size, uint64_t address)
{
    return size >= ARCH_WORD && address - start <= size - ARCH_WORD;
}

static const char *read_beyond_copy(struct walk *walk, uint64_t address)
{
    if (!holds_word(walk->window_address, walk->window_size, address)) {
        if (!walk->window)
            walk->window = memory_resize(NULL, WALK_WINDOW, 1);
        walk->window_address = address;
        walk->window_size = remote_copy(&walk->target->remote, address, walk->window, WALK_WINDOW);
    }
    if (walk->window_size < ARCH_WORD)
        return NULL;
    walk->out->read_beyond = true;
    return (char *)walk->window + (address - walk->window_address);
}

static inline bool read_word(void *context, uint64_t address, uint64_t *word)
{
    struct walk *walk = context;
    const struct snapshot *snapshot = walk->snapshot;
    const uint64_t depth = address - snapshot->registers.value[REGISTER_SP];
    const char *bytes = snapshot_find_word(snapshot, address);

    if (bytes && depth < snapshot->stack.length && depth + ARCH_WORD > walk->out->used)
        walk->out->used = depth + ARCH_WORD;
    if (!bytes && snapshot->at_rest)
        bytes = read_beyond_copy(walk, address);
    if (bytes)
        memcpy(word, bytes, sizeof *word);
    else
        walk->out->wanted = address;
    return bytes != NULL;
}

bool walk_read(struct walk *walk, uint64_t address, uint64_t *word)
{
    return read_word(walk, address, word);
}

/* Pointer authentication signs a return address in the bits above the address space. */
static uint64_t without_signature(const struct target *target, uint64_t address)
{
    if (!target->arch->link || target->mappings.count == 0)
        return address;
    return address & (UINT64_MAX >>
                      __builtin_clzll((ARRAY_LAST(&target->mappings).end - 1) | SMALLEST_SPACE));
}

/* Finds the location of the cursor's pc. */
static bool locate(struct walk *walk, struct cursor *cursor)
{
    const uint64_t pc = cursor->registers.value[REGISTER_PC];
    const bool is_return = !cursor->is_interrupted;
    const struct mapping *mapping = target_find(walk->target, pc - is_return, !walk->is_trial);

    if (!mapping)
        return false;
    cursor->bias = mapping->bias;
    cursor->location = locations_at(walk->locations, walk->target, mapping, pc, is_return);
    return true;
}

struct cursor walk_start(struct walk *walk)
{
    struct cursor cursor = {walk->snapshot->registers, UNMAPPED_LOCATION, .is_interrupted = true};

    locate(walk, &cursor);
    return cursor;
}

/* A function that makes a call has its frame pointer at the slot where it saved the caller's. */
static bool find_top_by_frame_pointer(const struct rule *rule, const struct registers *registers,
                                      uint64_t *top)
{
    for (uint32_t i = 0; i < rule->saved_count; i++) {
        if (rule->saved[i].number == REGISTER_FP && registers_has(registers, REGISTER_FP)) {
            *top = registers->value[REGISTER_FP] - (uint64_t)rule->saved[i].offset;
            return true;
        }
    }
    return false;
}

static enum step apply_offsets(struct walk *walk, const struct rule *rule, struct cursor *cursor)
{
    struct registers *registers = &cursor->registers;
    const unsigned link = walk->target->arch->link;

    if (!registers_has(registers, rule->base))
        return rule->base == REGISTER_FP ? STEP_NEEDS_FRAME_POINTER : STEP_LOST;
    if (rule->returns_by_link && !registers_has(registers, link))
        return cursor->is_interrupted ? STEP_NEEDS_LINK : STEP_LOST;
    if (rule->returns_by_link && registers->value[link] == 0) /* as an exec leaves it */
        return STEP_AT_ROOT;

    const uint64_t base = registers->value[rule->base];
    uint64_t top = base + (uint64_t)rule->offset;
    uint64_t known = (registers->known & rule->kept) | REGISTER_BIT(REGISTER_SP);

    if (cursor->is_estimate && rule->base == REGISTER_SP &&
        !find_top_by_frame_pointer(rule, registers, &top))
        return STEP_LOST;
    cursor->is_estimate = rule->is_estimate;
    if (rule->kind == RULE_NEW_STACK)
        cursor->stack_entry = registers->value[REGISTER_SP] = base;
    if (top < registers->value[REGISTER_SP] + (rule->returns_by_link ? 0 : ARCH_WORD))
        return STEP_LOST;
    if (rule->returns_by_link) {
        registers->value[REGISTER_PC] = registers->value[link];
        known |= REGISTER_BIT(REGISTER_PC);
    }
    for (uint32_t i = 0; i < rule->saved_count; i++) {
        const struct saved_register saved = rule->saved[i];
        const uint64_t slot = top + (uint64_t)saved.offset;

        /* In an epilogue, the tables still name the slots of registers that have been popped. */
        if (slot < registers->value[REGISTER_SP])
            known |= registers->known & REGISTER_BIT(saved.number);
        else if (read_word(walk, slot, &registers->value[saved.number]))
            known |= REGISTER_BIT(saved.number);
        else
            return STEP_NEEDS_MEMORY;
    }
    registers->value[REGISTER_SP] = top;
    registers->known = known;
    return STEP_DONE;
}

static enum step apply_expression(struct walk *walk, const struct location *location,
                                  struct registers *registers)
{
    const uint64_t bottom = registers->value[REGISTER_SP];

    walk->out->wanted = 0;
    if (frame_table_step(location->table, location->address, registers,
                         (struct word_reader){read_word, walk}))
        return registers->value[REGISTER_SP] >= bottom ? STEP_DONE : STEP_LOST;
    if (walk->out->wanted > bottom)
        return STEP_NEEDS_MEMORY;
    return registers->known & REGISTER_BIT(REGISTER_FP) ? STEP_LOST : STEP_NEEDS_FRAME_POINTER;
}

static enum step leave_signal_handler(struct walk *walk, struct cursor *cursor)
{
    struct registers *registers = &cursor->registers;
    const struct arch *arch = walk->target->arch;
    const uint64_t context = registers->value[REGISTER_SP];

    if (cursor->is_estimate)
        return STEP_LOST;
    for (unsigned number = 0; number < arch->register_count; number++)
        if (!read_word(walk, context + arch->registers[number].signal, &registers->value[number]))
            return STEP_NEEDS_MEMORY;
    registers->known = arch_all_registers(arch);
    cursor->stack_entry = registers->value[REGISTER_SP];
    return STEP_DONE;
}

/* Ends a step that has given the caller's registers. */
static enum step arrive(struct walk *walk, struct cursor *cursor, bool is_interrupted)
{
    cursor->is_interrupted = is_interrupted;
    cursor->registers.value[REGISTER_PC] =
        without_signature(walk->target, cursor->registers.value[REGISTER_PC]);
    return registers_has(&cursor->registers, REGISTER_PC) && locate(walk, cursor) ? STEP_DONE
                                                                                  : STEP_LOST;
}

bool walk_arrive(struct walk *walk, struct cursor *cursor)
{
    return arrive(walk, cursor, false) == STEP_DONE;
}

/* Moves the cursor to the caller; on failure it is left anywhere. */
static enum step apply(struct walk *walk, const struct rule *rule, struct cursor *cursor)
{
    enum step step = STEP_LOST;

    if (rule->kind == RULE_OFFSETS || rule->kind == RULE_NEW_STACK)
        step = apply_offsets(walk, rule, cursor);
    else if (rule->kind == RULE_EXPRESSION)
        step = apply_expression(walk, walk_location(walk, cursor), &cursor->registers);
    else if (rule->kind == RULE_SIGNAL)
        step = leave_signal_handler(walk, cursor);
    else if (rule->kind == RULE_ROOT)
        step = STEP_AT_ROOT;
    return step == STEP_DONE ? arrive(walk, cursor, rule->kind == RULE_SIGNAL) : step;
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
        remote_copy(&walk->target->remote, operand, &target, sizeof target);
    return branch.kind == BRANCH_DIRECT ? operand : target;
}

uint64_t walk_call_target(const struct walk *walk, const struct cursor *caller,
                          struct arch_branch call)
{
    if (call.kind == BRANCH_DIRECT) {
        const struct arch_branch jump =
            code_file_jump(walk_location(walk, caller)->file, call.operand);

        if (jump.kind != BRANCH_NONE)
            return branch_target(walk, caller, jump);
    }
    return branch_target(walk, caller, call);
}

bool walk_calls(struct walk *walk, const struct cursor *caller, uint64_t function)
{
    const struct arch_branch call = walk_location(walk, caller)->call;

    return (call.kind == BRANCH_DIRECT && call.operand + caller->bias == function) ||
           walk_call_target(walk, caller, call) == function;
}

/*
 * For code in a file: the call must lead to its function, or just before it if that is unknown. A
 * leaf may be called through a pointer, as those of the vdso are, which has no tables on aarch64.
 */
static bool calls_frameless(struct walk *walk, const struct cursor *caller,
                            const struct cursor *callee)
{
    const struct location *location = walk_location(walk, callee);

    if (location->function != 0 && walk_location(walk, caller)->call.kind == BRANCH_COMPUTED)
        return code_file_prologue(location->file, location->function, location->address).is_leaf;
    if (location->function != 0)
        return walk_calls(walk, caller, location->function + callee->bias);

    const uint64_t target =
        walk_call_target(walk, caller, walk_location(walk, caller)->call) - callee->bias;
    return location->address - target < MAX_FRAMELESS_FUNCTION &&
           !code_file_prologue(location->file, target, location->address).sets_frame_pointer;
}

/*
 * For code made at run time: compiled code must have called it through a pointer. Where the frame
 * pointer leads to more such code, there is a chain of frames, and the top word is a leftover.
 */
static bool calls_frameless_jit(struct walk *walk, const struct cursor *caller,
                                struct cursor callee)
{
    const struct location *location = walk_location(walk, caller);

    if (location->evidence != EVIDENCE_TABLE ||
        (location->call.kind != BRANCH_COMPUTED && location->call.kind != BRANCH_THROUGH_SLOT))
        return false;
    return !try_rule(walk, rule_by_frame_pointer(walk->target->arch), &callee) ||
           walk_location(walk, &callee)->evidence == EVIDENCE_TABLE;
}

/* Code made at run time may change, so its instructions are looked at each time. */
static int jit_return_offset(const struct walk *walk, const struct cursor *cursor)
{
    const uint64_t pc = cursor->registers.value[REGISTER_PC];
    const size_t before = pc % 4096 != 0; /* the page before may not be mapped */
    char bytes[ARCH_CODE_AROUND];
    const struct span code = {bytes,
                              remote_copy(&walk->target->remote, pc - before, bytes, sizeof bytes)};

    return walk->target->arch->return_offset(span_head(code, before), span_skip(code, before));
}

/* The innermost function may have no frame, or none yet. */
static bool step_without_frame(struct walk *walk, struct cursor *cursor)
{
    const bool is_jit = cursor->location == GENERATED_LOCATION;
    const int offset = is_jit ? jit_return_offset(walk, cursor) : -1;
    struct cursor caller = *cursor;

    if (!try_rule(walk, rule_without_frame(walk->target->arch, offset < 0 ? 0 : offset), &caller))
        return false;
    if (offset < 0 && !(is_jit ? calls_frameless_jit(walk, &caller, *cursor)
                               : calls_frameless(walk, &caller, cursor)))
        return false;
    *cursor = caller;
    return true;
}

/* Code without a frame of its own leaves an outer function's pointer, which would skip a caller. */
static bool may_call_untabled_code(const struct location *caller)
{
    if (caller->call.kind == BRANCH_NONE)
        return caller->evidence != EVIDENCE_TABLE; /* a planted address, as after a signal */
    return caller->call.kind != BRANCH_DIRECT || caller->evidence != EVIDENCE_TABLE ||
           code_file_tabled_function(caller->file, caller->call.operand) == 0 ||
           code_file_jump(caller->file, caller->call.operand).kind != BRANCH_NONE;
}

static enum step step_by_runtime(struct walk *walk, struct cursor *cursor)
{
    if (cursor->location != GENERATED_LOCATION || !walk->stepper)
        return STEP_DECLINED;

    const enum step step =
        walk->stepper->step(walk->stepper->context, &cursor->registers, cursor->is_interrupted,
                            (struct word_reader){read_word, walk});
    return step == STEP_DONE ? arrive(walk, cursor, false) : step;
}

static enum step step_without_evidence(struct walk *walk, struct cursor *cursor)
{
    const struct rule rule = cursor->location == GENERATED_LOCATION
                                 ? rule_by_frame_pointer(walk->target->arch)
                                 : walk_location(walk, cursor)->rule;
    const struct registers *registers = &cursor->registers;
    const enum step by_runtime = step_by_runtime(walk, cursor);

    if (by_runtime != STEP_DECLINED)
        return by_runtime;
    if (rule.kind == RULE_ROOT)
        return STEP_AT_ROOT;
    if (cursor->is_interrupted && cursor->location != UNMAPPED_LOCATION &&
        step_without_frame(walk, cursor))
        return STEP_DONE;
    if ((registers->known & REGISTER_BIT(REGISTER_FP)) &&
        registers->value[REGISTER_FP] - registers->value[REGISTER_SP] > MAX_UNTABLED_FRAME)
        return STEP_LOST;

    const enum step step = apply(walk, &rule, cursor);
    return step != STEP_DONE || may_call_untabled_code(walk_location(walk, cursor)) ? step
                                                                                    : STEP_LOST;
}

enum step walk_step(struct walk *walk, struct cursor *cursor)
{
    const struct location *location = walk_location(walk, cursor);
    struct cursor callee = *cursor;
    const enum step step = location->evidence == EVIDENCE_NONE
                               ? step_without_evidence(walk, cursor)
                               : apply(walk, &location->rule, cursor);

    if (step != STEP_DONE) {
        callee.stack_entry = cursor->stack_entry;
        *cursor = callee;
    }
    return step;
}

void walk_list(struct walk *walk, const struct cursor *cursor)
{
    const struct registers *registers = &cursor->registers;
    const struct native_frame frame = {
        .pc = registers->value[REGISTER_PC],
        .sp = registers->value[REGISTER_SP],
        .fp = registers_has(registers, REGISTER_FP) ? registers->value[REGISTER_FP] : 0,
        .location = cursor->location,
        .is_interrupted = cursor->is_interrupted,
    };

    ARRAY_PUSH(&walk->out->frames, frame);
}

enum step walk_follow(struct walk *walk, struct cursor *cursor)
{
    while (walk->out->frames.count < MAX_DEPTH) {
        const enum step step = walk_step(walk, cursor);

        if (step != STEP_DONE)
            return step;
        walk_list(walk, cursor);
    }
    return STEP_LOST;
}
