/* How to get from the registers at one place in the code to those of its caller. */
#ifndef TPROF_UNWIND_RULE_H
#define TPROF_UNWIND_RULE_H

#include "arch/arch.h"

enum rule_kind {
    RULE_NONE,
    RULE_ROOT,
    RULE_OFFSETS,
    RULE_EXPRESSION, /* the tables must be interpreted each time */
    RULE_SIGNAL,     /* the kernel has saved every register on the stack */
    RULE_NEW_STACK,  /* the frame pointer leads back to the stack that the caller is on */
};

enum { RULE_MAX_SAVED = 12 };

/* The fields after `kind` are for RULE_OFFSETS and RULE_NEW_STACK. */
struct rule {
    enum rule_kind kind;
    unsigned base; /* plus `offset` is the caller's stack pointer */
    int32_t offset;
    uint64_t kept;        /* the registers that the caller has the same */
    bool returns_by_link; /* the return address is still in the link register */
    bool is_estimate;     /* the caller's stack pointer is at least this, but may be higher */
    uint8_t saved_count;
    struct saved_register {
        uint32_t number;
        int32_t offset; /* from the caller's stack pointer */
    } saved[RULE_MAX_SAVED];
};

/* How the stack is read by code that follows no plain rule. */
struct word_reader {
    bool (*read)(void *context, uint64_t address, uint64_t *word);
    void *context;
};

/*
 * For a function that has saved nothing, and has lowered the stack pointer by this much. The return
 * address is above that, or in the link register.
 */
static inline struct rule rule_without_frame(const struct arch *arch, int32_t lowered)
{
    return (struct rule){.kind = RULE_OFFSETS,
                         .base = REGISTER_SP,
                         .offset = lowered + (arch->link ? 0 : ARCH_WORD),
                         .kept = arch->preserved,
                         .returns_by_link = arch->link != 0,
                         .saved_count = !arch->link,
                         .saved = {{REGISTER_PC, -ARCH_WORD}}};
}

/* Where calls push no return address, the frame record need not be at the top of the frame. */
static inline struct rule rule_by_frame_pointer(const struct arch *arch)
{
    return (struct rule){.kind = RULE_OFFSETS,
                         .base = REGISTER_FP,
                         .offset = ARCH_FRAME_RECORD,
                         .is_estimate = arch->link != 0,
                         .saved_count = 2,
                         .saved = {{REGISTER_PC, -ARCH_WORD}, {REGISTER_FP, -ARCH_FRAME_RECORD}}};
}

#endif
