/*
 * At a call, a compiled frame has its blob's size and an interpreted one has a frame pointer.
 * Elsewhere a frame may be half built, and stubs describe nothing. There the likely callers are
 * tried in order, and one is believed only if it returns to a call whose frame does so too.
 */
#include "runtime/hotspot/frames.h"

#include "arch/x86_64/registers.h"

#include <sys/param.h>

/* Below the frame pointer of an interpreted frame. */
enum { SENDER_SP = 8, METHOD = 24, BYTECODE_POINTER = 64, FIXED_FRAME = 72 };

enum {
    MAX_LOCALS = 1 << 14, /* in bytes: how far the interpreter may have moved the stack pointer */
    MAX_PUSHED = 1 << 12, /* by a stub that saves every register */
    MAX_POPPED = 64,      /* arguments that method handles take off the caller's stack */
    CALL_STUB_BEFORE = 256,
    CALL_STUB_AFTER = 160,
};

struct caller {
    uint64_t pc, sp, fp;
};

struct stepping {
    struct hotspot *vm;
    const struct merge *merge;
    struct word_reader stack;
    const struct registers *registers;
    uint64_t pc, sp, fp; /* the last is zero where unknown */
    bool is_interrupted;
    bool lacks_memory;
    struct java_activation activation;
    struct caller caller;
};

/* Zero if it cannot be read. Words below the stack pointer are dead. */
static uint64_t word_at(struct stepping *at, uint64_t address)
{
    uint64_t word = 0;

    if (address >= at->sp && !at->stack.read(at->stack.context, address, &word))
        at->lacks_memory = true;
    return word;
}

static uint64_t live_register(const struct stepping *at, unsigned number)
{
    return at->is_interrupted && registers_has(at->registers, number) ? at->registers->value[number]
                                                                      : 0;
}

static bool is_near_top(const struct stepping *at, uint64_t address, uint64_t distance)
{
    return address % ARCH_WORD == 0 && address - at->sp <= distance;
}

static struct blob *find_blob(const struct stepping *at, uint64_t pc)
{
    return code_cache_find(&at->vm->code, at->merge->target, pc);
}

static const struct java_method *find_method(const struct stepping *at, uint64_t address)
{
    return java_methods_find(&at->vm->methods, at->merge->target, at->merge->raw, address);
}

static bool is_deopt_handler(const struct blob *blob, uint64_t pc)
{
    return blob->kind == BLOB_COMPILED &&
           (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]);
}

static bool is_described_call(const struct blob *blob, uint64_t pc)
{
    const struct pc_desc *desc = blob_next_desc(blob, pc);

    return (desc && blob->code + (uint64_t)desc->offset == pc) || is_deopt_handler(blob, pc);
}

static bool follows_call(const struct stepping *at, uint64_t pc)
{
    const struct target *target = at->merge->target;
    char code[ARCH_WORD];

    return remote_read(&target->remote, pc - sizeof code, code, sizeof code) &&
           target->arch->call_before((struct span){code, sizeof code}, pc).kind != BRANCH_NONE;
}

/* The caller whose return address ends at `top`, with its frame pointer saved below that. */
static struct caller below(struct stepping *at, uint64_t top)
{
    return (struct caller){word_at(at, top - ARCH_WORD), top, word_at(at, top - ARCH_FRAME_RECORD)};
}

/* The same where the frame pointer has not been touched. */
static struct caller frameless(struct stepping *at, uint64_t top)
{
    return (struct caller){word_at(at, top - ARCH_WORD), top, at->fp};
}

static bool is_interpreted_frame(struct stepping *at, uint64_t sp, uint64_t fp)
{
    if (fp % ARCH_WORD != 0 || fp - sp - FIXED_FRAME > MAX_LOCALS)
        return false;
    return word_at(at, fp - SENDER_SP) + MAX_POPPED - fp <= MAX_LOCALS &&
           find_method(at, word_at(at, fp - METHOD));
}

/* Whether a frame of generated code can be waiting for a call to return there. */
static bool is_plausible(struct stepping *at, struct caller caller)
{
    const struct blob *blob = find_blob(at, caller.pc);

    if (!blob || caller.sp < at->sp)
        return false;
    if (blob->kind == BLOB_INTERPRETER)
        return is_interpreted_frame(at, caller.sp, caller.fp);
    if (caller.pc == at->vm->code.call_stub_return)
        return caller.fp - caller.sp <= MAX_LOCALS;
    if (!is_described_call(blob, caller.pc) && !follows_call(at, caller.pc))
        return false;
    if (blob->frame_size == 0 || blob->kind != BLOB_COMPILED)
        return true;
    return find_blob(at, word_at(at, caller.sp + blob->frame_size - ARCH_WORD)) != NULL;
}

static bool try_caller(struct stepping *at, struct caller caller)
{
    at->caller = caller;
    return is_plausible(at, caller);
}

/* For code that has pushed registers. It may have left the frame pointer alone, or saved it. */
static bool try_above(struct stepping *at, uint64_t lowest)
{
    const uint64_t limit = at->fp > lowest && is_near_top(at, at->fp, MAX_PUSHED)
                               ? at->fp + ARCH_FRAME_RECORD
                               : at->sp + MAX_PUSHED;

    for (uint64_t top = lowest; top <= limit && !at->lacks_memory; top += ARCH_WORD)
        if (try_caller(at, below(at, top)) || try_caller(at, frameless(at, top)))
            return true;
    return false;
}

/*
 * The frame pointer is the code's own unless an interpreted frame further up has left it. The stub
 * of the entry barrier pushes one word before its frame.
 */
static bool try_frame_pointer(struct stepping *at)
{
    return is_near_top(at, at->fp, MAX_PUSHED) && !is_interpreted_frame(at, at->sp, at->fp) &&
           (try_caller(at, below(at, at->fp + ARCH_FRAME_RECORD)) ||
            try_caller(at, below(at, at->fp + ARCH_FRAME_RECORD + ARCH_WORD)));
}

static bool try_top_of_stack(struct stepping *at)
{
    return try_caller(at, frameless(at, at->sp + ARCH_WORD)) ||
           try_caller(at, below(at, at->sp + ARCH_FRAME_RECORD));
}

/*
 * On the way into an interpreted method, or from one into compiled code, %r13 is the caller's
 * stack pointer and %rbx the method. The return address is in %rax while the locals are pushed.
 */
static bool try_method_entry(struct stepping *at)
{
    if (!is_near_top(at, live_register(at, X86_R13) + MAX_POPPED, MAX_LOCALS))
        return false;

    const uint64_t sender_sp = MAX(live_register(at, X86_R13), at->sp);
    const struct caller pushed = below(at, at->sp + ARCH_FRAME_RECORD);

    return try_caller(at, (struct caller){live_register(at, X86_RAX), sender_sp, at->fp}) ||
           try_caller(at, (struct caller){word_at(at, at->sp), sender_sp, at->fp}) ||
           try_caller(at, (struct caller){pushed.pc, sender_sp, pushed.fp});
}

static struct caller interpreted_caller(struct stepping *at)
{
    struct caller caller = below(at, at->fp + ARCH_FRAME_RECORD);

    caller.sp = word_at(at, at->fp - SENDER_SP);
    return caller;
}

/* Then the frame's fixed part is pushed, the caller's stack pointer first. */
static bool try_half_built_frame(struct stepping *at)
{
    return at->is_interrupted && at->fp > at->sp &&
           is_near_top(at, at->fp, FIXED_FRAME - ARCH_WORD) &&
           try_caller(at, interpreted_caller(at));
}

/* On the way out %rbx is the caller's stack pointer, and the return address is popped to %r13. */
static bool try_method_exit(struct stepping *at)
{
    enum { RETURN_ENTRY = 64 };
    const uint64_t sender_sp = live_register(at, X86_RBX), popped = live_register(at, X86_R13);

    if (!is_near_top(at, sender_sp, MAX_LOCALS) || at->pc - popped < RETURN_ENTRY)
        return false;
    return try_caller(at, (struct caller){popped, sender_sp, at->fp}) ||
           try_caller(at, (struct caller){word_at(at, at->sp), sender_sp, at->fp});
}

static bool leave_interpreter(struct stepping *at)
{
    if (try_half_built_frame(at) || try_method_entry(at)) {
        if (find_method(at, live_register(at, X86_RBX)))
            at->activation.method = live_register(at, X86_RBX);
        return true;
    }
    if (try_method_exit(at))
        return true;
    if (!is_interpreted_frame(at, at->sp, at->fp))
        return at->is_interrupted && try_top_of_stack(at);

    const uint64_t live = live_register(at, X86_R13);
    const struct java_method *method = find_method(at, word_at(at, at->fp - METHOD));

    at->activation.method = word_at(at, at->fp - METHOD);
    at->activation.position = method && live - method->bytecode < method->bytecode_length
                                  ? live
                                  : word_at(at, at->fp - BYTECODE_POINTER);
    at->caller = interpreted_caller(at);
    return true;
}

/* After `add $n,%rsp` come `pop %rbp`, `cmp poll(%r15),%rsp`, `ja` and `ret`. */
static bool is_in_epilogue(const struct stepping *at)
{
    char bytes[ARCH_WORD];
    const struct span code = {bytes,
                              remote_copy(&at->merge->target->remote, at->pc, bytes, sizeof bytes)};

    return span_starts_with(code, "\x5d") || span_starts_with(code, "\xc3") ||
           span_starts_with(code, "\x49\x3b\xa7") || span_starts_with(code, "\x49\x3b\x67") ||
           (span_starts_with(code, "\x0f\x87") && span_starts_with(span_skip(code, 6), "\xc3"));
}

static bool leave_nmethod(struct stepping *at, const struct blob *blob)
{
    const uint64_t top = at->sp + blob->frame_size;

    at->activation.method = blob->method;
    if (at->is_interrupted &&
        (at->pc < blob->frame_built || at->pc >= blob->stubs || blob->frame_size == 0 ||
         is_in_epilogue(at)) &&
        try_top_of_stack(at))
        return true;

    /* A frame that awaits deoptimization has had its return address moved into it. */
    at->activation.position =
        is_deopt_handler(blob, at->pc) ? word_at(at, at->sp + blob->original_pc) : at->pc;
    at->caller = below(at, top);
    if (blob->kind == BLOB_COMPILED && !at->is_interrupted && is_described_call(blob, at->pc))
        return true;

    /* A virtual thread's older frames may be on the heap, and then it returns to a stub. */
    const struct blob *next = find_blob(at, at->caller.pc);
    if (blob->frame_size > 0 && ((next && next->kind == BLOB_STUB) || try_caller(at, at->caller)))
        return true;

    /* C2 may save the frame pointer only after it has made the frame. */
    if (at->is_interrupted && (try_caller(at, frameless(at, top)) || try_top_of_stack(at)))
        return true;
    return (blob->kind == BLOB_NATIVE_WRAPPER && try_frame_pointer(at)) || try_above(at, top);
}

static bool leave_by_frame_pointer(struct stepping *at, uint64_t largest)
{
    if (!is_near_top(at, at->fp, largest))
        return false;
    at->caller = below(at, at->fp + ARCH_FRAME_RECORD);
    return true;
}

/* A stub that C++ code has called is left by its frame pointer. */
static bool try_native_caller(struct stepping *at)
{
    if (!leave_by_frame_pointer(at, at->is_interrupted ? FIXED_FRAME : MAX_PUSHED))
        return false;

    const struct mapping *mapping = target_find(at->merge->target, at->caller.pc, false);
    return mapping && mapping->binary;
}

static bool leave_stub(struct stepping *at, const struct blob *blob)
{
    const uint64_t call_stub = at->vm->code.call_stub_return - CALL_STUB_BEFORE;

    if (at->pc - call_stub < CALL_STUB_BEFORE + CALL_STUB_AFTER)
        return leave_by_frame_pointer(at, MAX_LOCALS);
    if (span_starts_with(span_of(blob->name), "flush_icache")) { /* C++ calls this leaf */
        at->caller = frameless(at, at->sp + ARCH_WORD);
        return true;
    }
    if (!at->is_interrupted)
        return (blob->frame_size > 0 && try_caller(at, below(at, at->sp + blob->frame_size))) ||
               (follows_call(at, at->pc) && (try_frame_pointer(at) || try_native_caller(at) ||
                                             try_above(at, at->sp + ARCH_WORD)));
    if (span_starts_with(span_of(blob->name), "I2C/C2I") && try_method_entry(at))
        return true;
    return try_top_of_stack(at) || try_frame_pointer(at) ||
           (blob->frame_size > 0 && try_caller(at, below(at, at->sp + blob->frame_size))) ||
           try_native_caller(at) || try_above(at, at->sp + ARCH_WORD);
}

/* Of a sleeper the kernel tells no frame pointer, but the thread has noted its last Java frame. */
static uint64_t frame_pointer(struct hotspot *vm, const struct merge *merge,
                              const struct registers *registers)
{
    struct java_anchor anchor;

    if (registers_has(registers, REGISTER_FP))
        return registers->value[REGISTER_FP];
    if (merge->snapshot->at_rest &&
        java_thread_anchor(&vm->threads, merge->target, merge->thread, &anchor) &&
        anchor.sp - registers->value[REGISTER_SP] <= MAX_PUSHED)
        return anchor.fp;
    return 0;
}

enum step hotspot_step(void *state, const struct merge *merge, struct registers *registers,
                       bool is_interrupted, struct word_reader stack)
{
    struct hotspot *vm = state;
    const uint64_t pc = registers->value[REGISTER_PC], sp = registers->value[REGISTER_SP];

    if (!code_cache_covers(&vm->code, merge->target, pc))
        return STEP_DECLINED;

    struct blob *blob = code_cache_find(&vm->code, merge->target, pc);
    if (!blob)
        return STEP_LOST;

    struct stepping at = {vm,
                          merge,
                          stack,
                          registers,
                          pc,
                          sp,
                          frame_pointer(vm, merge, registers),
                          is_interrupted,
                          .activation = {sp, pc, is_interrupted, blob}};
    const bool has_left = blob->kind == BLOB_INTERPRETER ? leave_interpreter(&at)
                          : blob->kind == BLOB_STUB      ? leave_stub(&at, blob)
                                                         : leave_nmethod(&at, blob);

    /* The unwinder may have tried another way up from here. */
    while (vm->activations.count > 0 && !ARRAY_LAST(&vm->activations).is_interrupted &&
           ARRAY_LAST(&vm->activations).sp >= sp)
        vm->activations.count--;
    ARRAY_PUSH(&vm->activations, at.activation);

    if (!has_left || at.caller.pc == 0 || at.caller.sp < sp + (is_interrupted ? 0 : ARCH_WORD))
        return at.lacks_memory ? STEP_NEEDS_MEMORY : STEP_LOST;
    registers->known = 0;
    registers_set(registers, REGISTER_PC, at.caller.pc);
    registers_set(registers, REGISTER_SP, at.caller.sp);
    registers_set(registers, REGISTER_FP, at.caller.fp);
    return STEP_DONE;
}
