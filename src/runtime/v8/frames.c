/*
 * V8 chains all its frames by the frame pointer, so the unwinder has found them. Its built-in code
 * often has no frame, and then runs on that of the JavaScript function that called it.
 */
#include "runtime/v8/frames.h"

#include "arch/x86_64/registers.h"

#include <sys/param.h>

/* Below the frame pointer. The first is a small number in a frame that is no function's. */
enum { CONTEXT = 8, CLOSURE = 16, BYTECODE = 32, BYTECODE_OFFSET = 40, FEEDBACK = 48 };

enum { FEEDBACK_SHARED = 24 };

enum { MAX_PUSHED = 12 * ARCH_WORD, MAX_PROLOGUE = 128, MAX_EPILOGUE = 48 };

#define ENTER "\x55\x48\x89\xe5" /* push %rbp; mov %rsp,%rbp */
#define LEAVE "\x48\x8b\xe5\x5d" /* mov %rbp,%rsp; pop %rbp */

/* One frame that is being named. */
struct naming {
    struct js_code_cache *cache;
    struct merge *merge;
    struct native_frame native;
    bool has_perf_map, is_unknown;
    uint64_t shared; /* what its closure says */
};

/* Zero outside the live part of the stack. */
static uint64_t word_at(const struct naming *frame, uint64_t address)
{
    const struct merge *merge = frame->merge;
    uint64_t word = 0;

    if (address >= frame->native.sp && !snapshot_read_word(merge->snapshot, address, &word) &&
        merge->snapshot->at_rest)
        word = peek_word(&merge->target->remote, address);
    return word;
}

static uint64_t slot(const struct naming *frame, uint64_t offset)
{
    return word_at(frame, frame->native.fp - offset);
}

static void add_made_up(const struct naming *frame, const char *name)
{
    merge_add_named(
        frame->merge, frame->native,
        profile_frame(frame->merge->raw, &(struct frame_info){span_of(name), .kind = FRAME_JIT}));
}

static void add_functions(const struct naming *frame, const struct js_code *code, uint32_t offset)
{
    for (struct js_position position = js_code_position(code, offset);;) {
        const struct js_inlined *inlined = &code->functions.items[position.function];

        merge_add_named(
            frame->merge, frame->native,
            js_function_frame(&frame->cache->functions, &inlined->function, position.source));
        if (position.function == 0)
            return;
        position = inlined->call;
    }
}

/* The interpreter saves its offset only before a call. Until then it is in %r9, beside %r12. */
static uint32_t bytecode_offset(const struct naming *frame, const struct js_code *code)
{
    const struct registers *registers = &frame->merge->snapshot->registers;
    const uint64_t first = frame->cache->functions.heap.layout.at.bytecode_start - 1U;

    if (frame->native.sp == registers->value[REGISTER_SP] && registers_has(registers, X86_R9) &&
        registers->value[X86_R12] == slot(frame, BYTECODE) &&
        registers->value[X86_R9] - first < code->size)
        return (uint32_t)(registers->value[X86_R9] - first);

    const uint64_t saved = (uint64_t)v8_integer(slot(frame, BYTECODE_OFFSET)) - first;
    return saved < code->size ? (uint32_t)saved : UINT32_MAX;
}

/* Where the closure is gone, the frame's feedback vector has the function too. */
static const struct js_code *find_bytecode(const struct naming *frame)
{
    const struct v8_heap *heap = &frame->cache->functions.heap;
    const uint64_t bytecode = slot(frame, BYTECODE);
    const struct js_code *code = js_code_of_bytecode(frame->cache, bytecode, frame->shared);
    const uint64_t vector = slot(frame, heap->layout.at.major < 12 ? BYTECODE_OFFSET : FEEDBACK);

    return code ? code
                : js_code_of_bytecode(frame->cache, bytecode,
                                      v8_field(heap, vector, FEEDBACK_SHARED));
}

/*
 * Any other frame may have some old bytecode in that slot, so it is believed only where the closure
 * agrees, or the code does, or there is an offset into it.
 */
static bool add_unoptimized(const struct naming *frame, const struct js_code *baseline, uint64_t pc)
{
    const struct js_code *code = find_bytecode(frame);

    if (!code)
        return false;

    const uint32_t offset =
        baseline ? (uint32_t)js_code_position(baseline, (uint32_t)(pc - baseline->start)).source
                 : bytecode_offset(frame, code);
    if (!baseline && offset == UINT32_MAX && code->shared != frame->shared)
        return false;
    add_functions(frame, code, offset);
    return true;
}

static bool code_has(const struct naming *frame, uint64_t start, size_t size, const char *pattern)
{
    char bytes[MAX_PROLOGUE];
    const size_t count = remote_copy(&frame->merge->target->remote, start, bytes, size);

    return span_find((struct span){bytes, count}, pattern) != NULL;
}

/* Before its frame is built and after it is left, the frame pointer is the caller's. */
static bool has_frame(const struct naming *frame, const struct js_code *code)
{
    const uint64_t pc = frame->native.pc, offset = pc - code->start;
    const size_t before = MIN(offset, MAX_EPILOGUE);

    return code->shared == frame->shared ||
           ((offset > MAX_PROLOGUE || code_has(frame, code->start, offset, ENTER)) &&
            !code_has(frame, pc - before, before, LEAVE));
}

/* Code may have been replaced since the sample, so once it must not be at odds with a closure. */
static bool add_optimized(const struct naming *frame, struct js_code *code, uint64_t pc)
{
    code->is_confirmed |= code->shared == frame->shared;
    if (!code->is_confirmed &&
        v8_type_of(&frame->cache->functions.heap, frame->shared) == V8_SHARED)
        return false;
    add_functions(frame, code, (uint32_t)(pc - code->start));
    return true;
}

static struct js_code *code_at(const struct naming *frame, uint64_t pc)
{
    const struct mapping *mapping = target_find(frame->merge->target, pc, false);

    return mapping && !mapping->binary ? js_code_at(frame->cache, pc, frame->merge->target->now)
                                       : NULL;
}

static bool runs_frame(const struct naming *frame, const struct js_code *code)
{
    return code && (code->kind == JS_OPTIMIZED ||
                    (code->kind == JS_BASELINE && code->bytecode == slot(frame, BYTECODE)));
}

/* The name of a function of the script's is in a ScopeInfo. */
static bool has_builtin_closure(const struct naming *frame)
{
    struct v8_heap *heap = &frame->cache->functions.heap;

    return v8_type_of(heap, frame->shared) == V8_SHARED &&
           v8_type_of(heap, v8_field(heap, frame->shared, heap->layout.at.shared_name)) !=
               V8_SCOPE_INFO;
}

/*
 * The machine code whose frame this is. If frameless code runs on it, its pc is on the stack,
 * though so may be old ones. Only the top word under a frameless built-in needs no witness.
 */
static struct js_code *find_owner(const struct naming *frame, uint64_t *pc)
{
    const struct native_frame *native = &frame->native;
    struct js_code *code;

    *pc = native->pc - !native->is_interrupted;
    code = code_at(frame, *pc);
    if (runs_frame(frame, code) &&
        (!native->is_interrupted || code->kind == JS_BASELINE || has_frame(frame, code)))
        return code;
    if (!native->is_interrupted)
        return NULL;
    for (uint64_t at = native->sp; at < MIN(native->sp + MAX_PUSHED, native->fp - CLOSURE);
         at += ARCH_WORD) {
        *pc = word_at(frame, at) - 1;
        code = code_at(frame, *pc);
        if (runs_frame(frame, code) &&
            (code->kind == JS_BASELINE || code->shared == frame->shared ||
             (at == native->sp && native->location != GENERATED_LOCATION &&
              !has_builtin_closure(frame))))
            return code;
    }
    return NULL;
}

static void leave_to_perf_map(const struct naming *frame, uint64_t pc)
{
    struct merged_frame merged = {MERGED_NATIVE, .native = frame->native};

    merged.native.pc = pc;
    merged.native.is_interrupted = true;
    merged.native.location = GENERATED_LOCATION;
    ARRAY_PUSH(&frame->merge->spare, merged);
}

/* False if the frame is no function's. One that cannot be named is shown as such. */
static bool add_function_frame(struct naming *frame)
{
    struct v8_heap *heap = &frame->cache->functions.heap;
    const uint64_t closure = slot(frame, CLOSURE);
    uint64_t pc;

    if (!v8_is_object(slot(frame, CONTEXT)) || !v8_is_object(closure))
        return false;

    /* The collector leaves this field in a closure that it has moved. */
    frame->shared = v8_field(heap, closure, heap->layout.at.closure_shared);

    struct js_code *code = find_owner(frame, &pc);
    if (code && frame->has_perf_map) {
        leave_to_perf_map(frame, pc);
        return true;
    }

    const struct js_code *builtin = code ? NULL : js_code_of_builtin(frame->cache, frame->shared);
    if (builtin) {
        add_functions(frame, builtin, 0);
        return true;
    }
    if (code && code->kind == JS_OPTIMIZED ? add_optimized(frame, code, pc)
                                           : add_unoptimized(frame, code, pc))
        return true;
    if (!code && has_builtin_closure(frame))
        return false;
    add_made_up(frame, NAME_UNKNOWN);
    frame->is_unknown = true;
    return true;
}

static bool owns_frame_pointer(const struct native_frame *native)
{
    return native->fp >= native->sp && (native->end == 0 || native->fp < native->end);
}

/* Puts in the frames for generated or built-in code. True if one is a JavaScript function. */
static bool add_v8_frame(struct naming *frame, struct merged_frame native)
{
    const struct native_frame *at = &frame->native;
    const bool is_generated = at->location == GENERATED_LOCATION;
    const bool is_wasm =
        owns_frame_pointer(at) &&
        slot(frame, CONTEXT) == 2U * frame->cache->functions.heap.layout.wasm_frame;
    const bool is_function = owns_frame_pointer(at) && v8_is_object(slot(frame, CONTEXT));

    if (is_generated && frame->has_perf_map) {
        ARRAY_PUSH(&frame->merge->spare, native);
        return is_function;
    }
    if (is_wasm) {
        add_made_up(frame, "[WebAssembly]");
        return false;
    }

    const struct js_code *code = is_generated ? code_at(frame, at->pc - !at->is_interrupted) : NULL;
    if (code && code->kind == JS_REGEXP) {
        add_made_up(frame, "[regular expression]");
        return false;
    }

    /* Built-in code is kept for --native. It comes first, as it runs on behalf of the function. */
    native.of_interpreter = !frame->has_perf_map;
    if (!is_generated)
        ARRAY_PUSH(&frame->merge->spare, native);
    if (is_function && add_function_frame(frame))
        return true;
    native.of_interpreter = code || !is_function;
    if (is_generated)
        ARRAY_PUSH(&frame->merge->spare, native);
    return false;
}

/* What Node does for a function stays in view. How it calls one is hidden. */
bool v8_merge_frames(struct js_code_cache *cache, struct merge *merge, bool has_perf_map)
{
    bool is_calling_script = false, has_name = false, has_unknown = false;

    for (uint32_t i = 0; i < merge->frames.count; i++) {
        struct merged_frame frame = merge->frames.items[i];
        const bool is_in_node = merge_binary(merge, i) == cache->library;

        if (frame.type == MERGED_NATIVE &&
            (frame.native.location == GENERATED_LOCATION ||
             (is_in_node && merge_location(merge, i)->evidence != EVIDENCE_TABLE))) {
            struct naming naming = {cache, merge, frame.native, .has_perf_map = has_perf_map};
            const bool is_function = add_v8_frame(&naming, frame);

            is_calling_script |= is_function;
            has_name |= is_function && !naming.is_unknown;
            has_unknown |= naming.is_unknown;
        } else {
            frame.of_interpreter |= is_in_node && is_calling_script && !has_perf_map;
            ARRAY_PUSH(&merge->spare, frame);
        }
    }

    /* Without a function, the native frames are all there is to show. */
    if (is_calling_script)
        merge_swap(merge);
    return has_name || !has_unknown;
}
