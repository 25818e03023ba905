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

enum { RULE_MAX_SAVED = 7 };

/* The fields after `kind` are for RULE_OFFSETS and RULE_NEW_STACK. */
struct rule {
    enum rule_kind kind;
    unsigned base; /* plus `offset` is the caller's stack pointer */
    int32_t offset;
    uint64_t kept; /* the registers that the caller has the same */
    uint32_t saved_count;
    struct saved_register {
        uint8_t number;
        int16_t offset; /* from the caller's stack pointer */
    } saved[RULE_MAX_SAVED];
};

/* For a function that has saved nothing, and whose return address is this far up the stack. */
static inline struct rule rule_without_frame(const struct arch *arch, int32_t return_offset)
{
    return (struct rule){.kind = RULE_OFFSETS,
                         .base = REGISTER_SP,
                         .offset = return_offset + ARCH_WORD,
                         .kept = arch->preserved,
                         .saved_count = 1,
                         .saved = {{REGISTER_PC, -ARCH_WORD}}};
}

static inline struct rule rule_by_frame_pointer(void)
{
    return (struct rule){.kind = RULE_OFFSETS,
                         .base = REGISTER_FP,
                         .offset = ARCH_FRAME_RECORD,
                         .saved_count = 2,
                         .saved = {{REGISTER_PC, -ARCH_WORD}, {REGISTER_FP, -ARCH_FRAME_RECORD}}};
}

#endif
