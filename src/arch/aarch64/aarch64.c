/* The table for aarch64. It uses none of the host's headers, so that it builds on any machine. */
#include "arch/aarch64/registers.h"

#include <elf.h>
#include <errno.h>

enum { INSTRUCTION = 4, PAGE_SHIFT = 12 };

/* Whole instructions. */
#define BTI_C 0xd503245fU
#define PACIASP 0xd503233fU
#define AUTIASP 0xd50323bfU
#define RET 0xd65f03c0U
#define PUSH_X16_X30 0xa9bf7bf0U /* begins the stub that calls the dynamic loader */
#define BR_X17 0xd61f0220U
#define MOV_X8_SIGRETURN 0xd2801168U
#define SVC_0 0xd4000001U

/* The bits that make an instruction what it is, and their values. */
struct pattern {
    uint32_t mask, value;
};

static const struct pattern b = {0xfc000000, 0x14000000};
static const struct pattern bl = {0xfc000000, 0x94000000};
static const struct pattern blr = {0xfefff000, 0xd63f0000}; /* with or without authentication */
static const struct pattern adrp_x16 = {0x9f00001f, 0x90000010};
static const struct pattern ldr_x17_x16 = {0xffc003ff, 0xf9400211};
static const struct pattern add_x29_sp = {0xffc003ff, 0x910003fd};
static const struct pattern sub_sp = {0xff8003ff, 0xd10003ff};
static const struct pattern push_one = {0x3b600fe0, 0x38000fe0};
static const struct pattern push_pair = {0x3bc003e0, 0x298003e0};
static const struct pattern push_frame_record = {0xffc07fff, 0xa9807bfd};

static bool is(uint32_t instruction, struct pattern pattern)
{
    return (instruction & pattern.mask) == pattern.value;
}

/* Zero, which is no instruction, past the end. */
static uint32_t instruction_at(struct span code, size_t index)
{
    uint32_t instruction = 0;

    if (index < code.length / INSTRUCTION)
        memcpy(&instruction, code.data + index * INSTRUCTION, INSTRUCTION);
    return instruction;
}

static uint32_t last_instruction(struct span code, size_t back)
{
    const size_t size = back * INSTRUCTION;

    return size <= code.length ? instruction_at(span_skip(code, code.length - size), 0) : 0;
}

static uint64_t sign_extended(uint64_t field, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);

    return ((field & (2 * sign - 1)) ^ sign) - sign;
}

static uint64_t branch_target(uint32_t instruction, uint64_t address)
{
    return address + sign_extended(instruction, 26) * INSTRUCTION;
}

static struct arch_branch call_before(struct span code, uint64_t address)
{
    const uint32_t call = last_instruction(code, 1);

    if (is(call, bl))
        return (struct arch_branch){BRANCH_DIRECT, branch_target(call, address - INSTRUCTION)};
    return (struct arch_branch){is(call, blr) ? BRANCH_COMPUTED : BRANCH_NONE, 0};
}

/* A stub takes its slot's page into x16, and loads x17 from there. */
static struct arch_branch jump_at(struct span code, uint64_t address)
{
    const size_t at = instruction_at(code, 0) == BTI_C;
    const uint32_t first = instruction_at(code, at), second = instruction_at(code, at + 1);

    address += at * INSTRUCTION;
    if (is(first, b))
        return (struct arch_branch){BRANCH_DIRECT, branch_target(first, address)};
    if (!is(first, adrp_x16) || !is(second, ldr_x17_x16))
        return (struct arch_branch){BRANCH_NONE, 0};

    const uint64_t pages = sign_extended((first >> 5) << 2 | (first >> 29 & 3), 21);
    return (struct arch_branch){BRANCH_THROUGH_SLOT,
                                (((address >> PAGE_SHIFT) + pages) << PAGE_SHIFT) +
                                    (uint64_t)(second >> 10 & 0xfff) * ARCH_WORD};
}

static bool is_signal_return(struct span before, struct span after)
{
    for (size_t done = 0; done <= 2; done++) {
        const uint32_t first = done > 0 ? last_instruction(before, done) : instruction_at(after, 0);
        const uint32_t second =
            done > 1 ? last_instruction(before, 1) : instruction_at(after, 1 - done);

        if (first == MOV_X8_SIGRETURN && second == SVC_0)
            return true;
    }
    return false;
}

/* Before a function has made its frame, after it has left it, and in a stub. */
static int return_offset(struct span before, struct span after)
{
    const uint32_t next = instruction_at(after, 0);

    for (size_t back = 1; back <= ARCH_CODE_AROUND / INSTRUCTION; back++)
        if (last_instruction(before, back) == PUSH_X16_X30)
            return 2 * ARCH_WORD;
    return next == PUSH_X16_X30 || jump_at(after, 0).kind == BRANCH_THROUGH_SLOT || next == BTI_C ||
                   next == PACIASP || is(next, push_frame_record) || next == AUTIASP ||
                   next == RET || next == BR_X17 || instruction_at(after, 1) == BR_X17 ||
                   is(next, ldr_x17_x16)
               ? 0
               : -1;
}

/* The frame record may lie anywhere in the frame, so the frame's size does not tell where it is. */
static struct arch_prologue read_prologue(struct span code)
{
    struct arch_prologue prologue = {.is_leaf = true, .is_variable = true};

    for (size_t i = 0; i < code.length / INSTRUCTION; i++) {
        const uint32_t next = instruction_at(code, i);

        prologue.sets_frame_pointer |= is(next, add_x29_sp);
        prologue.is_leaf &= !is(next, sub_sp) && !is(next, push_one) && !is(next, push_pair) &&
                            !is(next, bl) && !is(next, blr);
    }
    return prologue;
}

/* The kernel has put the pc back on a call that it would restart. The others end with EINTR. */
static int64_t interrupted_call(struct span status, struct span before, struct span after)
{
    int64_t x[AARCH64_CALL_NUMBER + 1];

    memcpy(x, status.data, sizeof x);
    return instruction_at(after, 0) == SVC_0 ||
                   (last_instruction(before, 1) == SVC_0 && x[0] == -EINTR)
               ? x[AARCH64_CALL_NUMBER]
               : -1;
}

/*
 * DWARF, perf and the kernel all count x0 to x30, sp and pc. A handler returns to a siginfo_t and
 * a ucontext_t, in which they begin 312 bytes up.
 */
#define PLACES(index) \
    { \
        index, index, index, 312 + 8 * (index) \
    }
#define X(n) [AARCH64_X(n)] = PLACES(n)

/* clang-format off */
static const struct arch_register registers[AARCH64_REGISTER_COUNT] = {
    X(0),  X(1),  X(2),  X(3),  X(4),  X(5),  X(6),  X(7),  X(8),  X(9),
    X(10), X(11), X(12), X(13), X(14), X(15), X(16), X(17), X(18), X(19),
    X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27), X(28),
    [REGISTER_FP] = PLACES(29), [AARCH64_LR] = PLACES(30),
    [REGISTER_SP] = PLACES(31), [REGISTER_PC] = PLACES(32),
};
/* clang-format on */

const struct arch arch_aarch64 = {
    .name = "aarch64",
    .machine = EM_AARCH64,
    .registers = registers,
    .register_count = AARCH64_REGISTER_COUNT,
    .preserved =
        REGISTER_BIT(REGISTER_FP) | (REGISTER_BIT(AARCH64_X(28) + 1) - REGISTER_BIT(AARCH64_X(19))),
    .link = AARCH64_LR,
    .arguments = {AARCH64_X(0), AARCH64_X(1), AARCH64_X(2), AARCH64_X(3), AARCH64_X(4),
                  AARCH64_X(5)},
    .system_call_code = "\x01\x00\x00\xd4",
    .system_call_length = INSTRUCTION,
    .instruction_alignment = INSTRUCTION,
    .futex_call = 98,
    .glibc_loader = "ld-linux-aarch64",
    .glibc_tid = 0xd0,
    .call_before = call_before,
    .jump_at = jump_at,
    .is_signal_return = is_signal_return,
    .return_offset = return_offset,
    .interrupted_call = interrupted_call,
    .prologue = read_prologue,
};
