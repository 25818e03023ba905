/* All that the sampler knows of x86-64. */
#ifndef TPROF_SAMPLER_ARCH_H
#define TPROF_SAMPLER_ARCH_H

#include "base/span.h"
#include "sampler/snapshot.h"

/* Part of the path of glibc's dynamic loader. */
#define ARCH_LOADER "ld-linux-x86-64"

/* Where the tid is in glibc's descriptor of a thread, which begins with its own address. */
enum { ARCH_THREAD_TID = 0x2d0 };

/* Registers by their DWARF numbers. */
enum arch_register {
    ARCH_RAX,
    ARCH_RDX,
    ARCH_RCX,
    ARCH_RBX,
    ARCH_RSI,
    ARCH_RDI,
    ARCH_FP,
    ARCH_SP,
    ARCH_R8,
    ARCH_R9,
    ARCH_R10,
    ARCH_R11,
    ARCH_R12,
    ARCH_R13,
    ARCH_R14,
    ARCH_R15,
    ARCH_PC,
};

#define ARCH_BIT(number) (UINT32_C(1) << (number))
#define ARCH_ALL_REGISTERS (ARCH_BIT(SNAPSHOT_REGISTERS) - 1)

/* What a function hands back to its caller unchanged. */
#define ARCH_PRESERVED \
    (ARCH_BIT(ARCH_RBX) | ARCH_BIT(ARCH_FP) | ARCH_BIT(ARCH_R12) | ARCH_BIT(ARCH_R13) | \
     ARCH_BIT(ARCH_R14) | ARCH_BIT(ARCH_R15))

enum {
    ARCH_WORD = 8,
    ARCH_FRAME_RECORD = 16, /* a frame pointer points at its caller's, then the return address */
    ARCH_CODE_AROUND = 16,  /* how much code before and after an address the functions below need */
    ARCH_PROLOGUE = 128,
};

/* Machine code. These match patterns of bytes; they do not disassemble. */

struct arch_branch {
    enum { BRANCH_NONE, BRANCH_DIRECT, BRANCH_THROUGH_SLOT, BRANCH_COMPUTED } kind;
    uint64_t operand; /* the target, or the slot that holds it */
};

/* The call with which `code` ends, at `address`. */
struct arch_branch arch_call_before(struct span code, uint64_t address);

/* The jump with which `code` starts, at `address`, as in a stub that stands for another function.
 */
struct arch_branch arch_jump_at(struct span code, uint64_t address);

/* Whether the next instruction is part of the return from a signal handler. */
bool arch_is_signal_return(struct span before, struct span after);

/* Where that return finds a register of the interrupted code, from the stack pointer. */
size_t arch_signal_slot(enum arch_register number);

/* Where the return address is, from the stack pointer, if the next instruction tells; or -1. */
int arch_return_offset(struct span before, struct span after);

struct arch_prologue {
    bool sets_frame_pointer;
    bool is_variable; /* the frame is aligned or grown at run time */
    uint32_t locals;  /* bytes reserved below the saved registers */
};

/* `code` runs from the start of a function. */
struct arch_prologue arch_prologue(struct span code);

/* Registers, as the kernel hands them over. */

struct system_call {
    int64_t number; /* negative outside of one */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

/* Of a thread in a ptrace stop, with the result of its call. False unless it runs 64-bit code. */
bool arch_read_stopped(pid_t tid, struct snapshot *snapshot, struct system_call *call,
                       int64_t *result);
void arch_set_result(pid_t tid, int64_t result);

/* The registers to ask of a perf event, and its values for them. */
uint64_t arch_perf_mask(void);
void arch_read_perf(const uint64_t values[SNAPSHOT_REGISTERS], struct snapshot *snapshot);

/* The few registers that are known of a sleeper. */
void arch_read_call(const struct system_call *call, struct snapshot *snapshot);

/* The name of a system call in which threads commonly sleep, or NULL. */
const char *arch_call_name(int64_t number);

#endif
