/*
 * What tprof knows of a processor: its registers, its calling convention and a few patterns of
 * machine code. A table is chosen at run time, since a core file may come from another machine.
 */
#ifndef TPROF_ARCH_ARCH_H
#define TPROF_ARCH_ARCH_H

#include "base/span.h"

/* Every architecture numbers these alike. The rest are in its own registers.h. */
enum { REGISTER_PC, REGISTER_SP, REGISTER_FP, REGISTER_FIRST_OTHER, MAX_REGISTERS = 33 };

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct registers {
    uint64_t known; /* a bit for each */
    uint64_t value[MAX_REGISTERS];
};

/* What /proc/PID/syscall says of a thread. */
struct system_call {
    int64_t number; /* negative outside of one */
    uint64_t arguments[6];
    uint64_t sp, pc; /* the pc is after the call's instruction */
};

enum {
    ARCH_WORD = 8,
    ARCH_FRAME_RECORD = 16, /* a frame pointer points at its caller's, then the return address */
    ARCH_CODE_AROUND = 16,  /* how much code before and after an address the patterns need */
};

struct arch_branch {
    enum { BRANCH_NONE, BRANCH_DIRECT, BRANCH_THROUGH_SLOT, BRANCH_COMPUTED } kind;
    uint64_t operand; /* the target, or the slot that holds it */
};

struct arch_prologue {
    bool sets_frame_pointer;
    bool is_leaf;     /* it has neither lowered the stack nor made a call; told only with a link */
    bool is_variable; /* the frame is aligned or grown at run time */
    uint32_t locals;  /* bytes reserved below the saved registers */
};

/* Where the kernel and the unwind tables keep one register. */
struct arch_register {
    uint8_t dwarf;
    uint8_t perf;    /* its bit in sample_regs_user */
    uint8_t status;  /* its word in NT_PRSTATUS, of ptrace and of core files */
    uint16_t signal; /* its bytes above the stack pointer when a signal handler returns */
};

struct arch {
    const char *name; /* as uname gives it */
    uint16_t machine; /* in ELF headers */

    const struct arch_register *registers;
    unsigned register_count;
    uint64_t preserved; /* the registers that a function hands back unchanged */
    unsigned link; /* where a call puts the return address, perhaps signed; zero if it pushes it */
    uint8_t arguments[6]; /* the registers of a system call's arguments */
    const char *system_call_code;
    unsigned system_call_length;
    unsigned instruction_alignment;
    int64_t futex_call;

    const char *glibc_loader; /* part of its path */
    unsigned glibc_tid;       /* where the tid is in glibc's descriptor of a thread */

    /* These match patterns of bytes; they do not disassemble. */

    /* The call with which `code` ends, at `address`. */
    struct arch_branch (*call_before)(struct span code, uint64_t address);
    /* The jump with which `code` starts, at `address`, as in a stub for another function. */
    struct arch_branch (*jump_at)(struct span code, uint64_t address);
    /* Whether the next instruction is part of the return from a signal handler. */
    bool (*is_signal_return)(struct span before, struct span after);
    /* How far a function that has no frame has lowered the stack, if the code tells; or -1. */
    int (*return_offset)(struct span before, struct span after);
    /* The system call that a signal has woken a thread from, by NT_PRSTATUS and its code; or -1. */
    int64_t (*interrupted_call)(struct span status, struct span before, struct span after);
    /* `code` runs from the start of a function. */
    struct arch_prologue (*prologue)(struct span code);
};

extern const struct arch arch_x86_64, arch_aarch64;

/* The table for an ELF header's e_machine, or NULL. */
const struct arch *arch_of_machine(unsigned machine);

/* The same for the machine's name, as uname gives it. */
const struct arch *arch_named(struct span name);

/* That of the machine that tprof runs on, or NULL; never NULL where there is a sampler. */
const struct arch *arch_host(void);

static inline uint64_t arch_all_registers(const struct arch *arch)
{
    return REGISTER_BIT(arch->register_count) - 1;
}

static inline bool registers_has(const struct registers *registers, unsigned number)
{
    return registers->known & REGISTER_BIT(number);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= REGISTER_BIT(number);
}

/* The sample_regs_user to ask of a perf event. */
uint64_t arch_perf_mask(const struct arch *arch);

/* From a perf sample, which has a word for each bit of `mask`. They need not be aligned. */
void arch_read_perf(const struct arch *arch, uint64_t mask, const void *words,
                    struct registers *registers);

/* From the registers of NT_PRSTATUS. False if there are too few. */
bool arch_read_status(const struct arch *arch, struct span words, struct registers *registers);

/* The arguments, stack pointer and pc of a call, but not its number. */
void arch_write_call(const struct arch *arch, const struct registers *registers,
                     struct system_call *call);

/* The few registers that are known of a sleeper. */
void arch_read_call(const struct arch *arch, const struct system_call *call,
                    struct registers *registers);

#endif
