/* The table for x86-64. It uses none of the host's headers, so that it builds on any machine. */
#include "arch/x86_64/registers.h"

#include "base/memory.h"

#include <elf.h>
#include <errno.h>

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_RBP "\x55"
#define RET "\xc3"

enum { CALL_RELATIVE = 0xe8, GROUP_FF = 0xff, PROBE_STEP = 4096, LONGEST_PROLOGUE = 128 };

static unsigned byte_at(struct span code, size_t index)
{
    return index < code.length ? (unsigned char)code.data[index] : 0;
}

static int32_t number_at(struct span code, size_t index)
{
    int32_t number = 0;

    if (index + sizeof number <= code.length)
        memcpy(&number, code.data + index, sizeof number);
    return number;
}

/* The length of `call *operand` that `code` starts with, or zero. */
static size_t computed_call_length(struct span code)
{
    const unsigned operand = byte_at(code, 1), mode = operand >> 6, base = operand & 7;
    const bool has_index = mode != 3 && base == 4;
    const bool is_absolute = mode == 0 && (has_index ? byte_at(code, 2) & 7 : base) == 5;

    if (byte_at(code, 0) != GROUP_FF || (operand >> 3 & 7) != 2)
        return 0;
    return 2U + has_index + (mode == 1 ? 1U : mode == 2 || is_absolute ? 4U : 0U);
}

static struct span last_bytes(struct span code, size_t count)
{
    return span_skip(code, count <= code.length ? code.length - count : code.length);
}

static struct arch_branch call_before(struct span code, uint64_t address)
{
    const uint64_t operand = address + (uint64_t)number_at(last_bytes(code, 4), 0);

    if (span_starts_with(last_bytes(code, 6), "\xff\x15"))
        return (struct arch_branch){BRANCH_THROUGH_SLOT, operand};
    if (byte_at(last_bytes(code, 5), 0) == CALL_RELATIVE)
        return (struct arch_branch){BRANCH_DIRECT, operand};
    for (size_t length = 2; length <= 7; length++)
        if (computed_call_length(last_bytes(code, length)) == length)
            return (struct arch_branch){BRANCH_COMPUTED, 0};
    return (struct arch_branch){BRANCH_NONE, 0};
}

static struct arch_branch jump_at(struct span code, uint64_t address)
{
    struct span rest = code;
    struct arch_branch jump = {BRANCH_NONE, 0};

    span_take_prefix(&rest, ENDBR64);
    span_take_prefix(&rest, "\xf2"); /* bnd */
    if (span_take_prefix(&rest, "\xff\x25"))
        jump.kind = BRANCH_THROUGH_SLOT;
    else if (span_take_prefix(&rest, "\xe9"))
        jump.kind = BRANCH_DIRECT;
    jump.operand = address + (code.length - rest.length) + 4 + (uint64_t)number_at(rest, 0);
    return jump;
}

static bool is_signal_return(struct span before, struct span after)
{
    static const char bytes[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"; /* mov $15,%rax; syscall */
    static const size_t boundaries[] = {0, 7, 9};
    const struct span whole = {bytes, sizeof bytes - 1};

    for (size_t i = 0; i < COUNT_OF(boundaries); i++) {
        const struct span done = span_head(whole, boundaries[i]);
        const struct span left = span_skip(whole, boundaries[i]);

        if (span_equal(last_bytes(before, done.length), done) &&
            span_equal(span_head(after, left.length), left))
            return true;
    }
    return false;
}

/* mov %rsp,%rbp has two encodings. */
static bool starts_with_frame_setup(struct span code)
{
    return span_starts_with(code, "\x48\x89\xe5") || span_starts_with(code, "\x48\x8b\xec");
}

static int return_offset(struct span before, struct span after)
{
    if (span_ends_with(before, PUSH_RBP) && starts_with_frame_setup(after))
        return ARCH_WORD;
    if (jump_at(after, 0).kind == BRANCH_THROUGH_SLOT)
        return 0;
    span_take_prefix(&after, ENDBR64);
    if (span_take_prefix(&after, PUSH_RBP))
        return starts_with_frame_setup(after) ? 0 : -1;
    return span_starts_with(after, RET) || span_starts_with(after, "\xc2") ? 0 : -1;
}

/* What the instruction subtracts from the stack pointer, if it is a constant. */
static int32_t reservation(struct span code)
{
    if (span_starts_with(code, "\x48\x83\xec"))
        return (int8_t)byte_at(code, 3);
    if (span_starts_with(code, "\x48\x83\xc4\x80")) /* add $-128 */
        return 128;
    return span_starts_with(code, "\x48\x81\xec") ? number_at(code, 3) : 0;
}

/* Against stack clashes a large frame is reserved page by page, in a row or in a loop. */
static uint32_t locals_reserved(struct span code)
{
    uint32_t total = 0;

    for (; code.length > 0; code = span_skip(code, 1)) {
        const int32_t size = reservation(code);

        if (span_starts_with(code, "\x4c\x8d\x9c\x24")) /* lea -N(%rsp),%r11, the loop's end */
            total -= (uint32_t)number_at(code, 4) + PROBE_STEP;
        if (size <= 0)
            continue;
        total += (uint32_t)size;
        if (size != PROBE_STEP)
            break;
    }
    return total;
}

/* Whether the instruction aligns %rsp, subtracts a register from it or moves one into it. */
static bool computes_stack_pointer(struct span code)
{
    const unsigned opcode = byte_at(code, 1), operand = byte_at(code, 2);

    if ((byte_at(code, 0) & ~4U) != 0x48)
        return false;
    if (opcode == 0x81 || opcode == 0x83)
        return operand == 0xe4;
    return (opcode == 0x29 || opcode == 0x89) && (operand & 0xc7) == 0xc4;
}

static struct arch_prologue read_prologue(struct span code)
{
    struct arch_prologue prologue = {0};
    struct span start = span_head(code, LONGEST_PROLOGUE), skipped;

    if (span_take_until(&start, PUSH_RBP[0], &skipped))
        while (start.length > 0 && !starts_with_frame_setup(start))
            start = span_skip(start, 1);
    else
        start.length = 0;
    prologue.sets_frame_pointer = start.length > 0;
    prologue.locals = locals_reserved(start);
    for (; code.length > 0 && !prologue.is_variable; code = span_skip(code, 1))
        prologue.is_variable = computes_stack_pointer(code);
    return prologue;
}

/* The kernel keeps the call's number in orig_rax, and in rax EINTR or a code for a restart. */
static int64_t interrupted_call(struct span status, struct span before, struct span after)
{
    enum { RAX = 10, ORIG_RAX = 15, FIRST_RESTART = 512, LAST_RESTART = 516 };
    int64_t words[ORIG_RAX + 1];

    (void)before;
    (void)after;
    memcpy(words, status.data, sizeof words);
    return words[RAX] == -EINTR || (words[RAX] <= -FIRST_RESTART && words[RAX] >= -LAST_RESTART)
               ? words[ORIG_RAX]
               : -1;
}

/* A handler returns to a ucontext_t, whose registers come after its flags, link and stack. */
#define GREG(index) (40 + 8 * (index))

/* The columns are DWARF's number, PERF_REG_X86_*, user_regs_struct and mcontext_t. */
static const struct arch_register registers[X86_REGISTER_COUNT] = {
    [REGISTER_PC] = {16, 8, 16, GREG(16)}, [REGISTER_SP] = {7, 7, 19, GREG(15)},
    [REGISTER_FP] = {6, 6, 4, GREG(10)},   [X86_RBX] = {3, 1, 5, GREG(11)},
    [X86_R12] = {12, 20, 3, GREG(4)},      [X86_R13] = {13, 21, 2, GREG(5)},
    [X86_R14] = {14, 22, 1, GREG(6)},      [X86_R15] = {15, 23, 0, GREG(7)},
    [X86_RAX] = {0, 0, 10, GREG(13)},      [X86_RCX] = {2, 2, 11, GREG(14)},
    [X86_RDX] = {1, 3, 12, GREG(12)},      [X86_RSI] = {4, 4, 13, GREG(9)},
    [X86_RDI] = {5, 5, 14, GREG(8)},       [X86_R8] = {8, 16, 9, GREG(0)},
    [X86_R9] = {9, 17, 8, GREG(1)},        [X86_R10] = {10, 18, 7, GREG(2)},
    [X86_R11] = {11, 19, 6, GREG(3)},
};

const struct arch arch_x86_64 = {
    .name = "x86_64",
    .machine = EM_X86_64,
    .registers = registers,
    .register_count = X86_REGISTER_COUNT,
    .preserved = REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(X86_RBX) | REGISTER_BIT(X86_R12) |
                 REGISTER_BIT(X86_R13) | REGISTER_BIT(X86_R14) | REGISTER_BIT(X86_R15),
    .arguments = {X86_RDI, X86_RSI, X86_RDX, X86_R10, X86_R8, X86_R9},
    .system_call_code = "\x0f\x05",
    .system_call_length = 2,
    .instruction_alignment = 1,
    .futex_call = 202,
    .glibc_loader = "ld-linux-x86-64",
    .glibc_tid = 0x2d0,
    .call_before = call_before,
    .jump_at = jump_at,
    .is_signal_return = is_signal_return,
    .return_offset = return_offset,
    .interrupted_call = interrupted_call,
    .prologue = read_prologue,
};
