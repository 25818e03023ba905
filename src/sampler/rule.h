/* How to get from the registers at one place in the code to those of its caller. */
#ifndef TPROF_SAMPLER_RULE_H
#define TPROF_SAMPLER_RULE_H

#include "sampler/arch.h"

struct registers {
    uint64_t value[SNAPSHOT_REGISTERS];
    uint32_t known; /* a bit for each */
};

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
    enum arch_register base; /* plus `offset` is the caller's stack pointer */
    int32_t offset;
    uint32_t kept; /* the registers that the caller has the same */
    uint32_t saved_count;
    struct saved_register {
        uint8_t number;
        int16_t offset; /* from the caller's stack pointer */
    } saved[RULE_MAX_SAVED];
};

/* For a function that has saved nothing, and whose return address is this far up the stack. */
static inline struct rule rule_without_frame(int32_t return_offset)
{
    return (struct rule){.kind = RULE_OFFSETS,
                         .base = ARCH_SP,
                         .offset = return_offset + ARCH_WORD,
                         .kept = ARCH_PRESERVED,
                         .saved_count = 1,
                         .saved = {{ARCH_PC, -ARCH_WORD}}};
}

static inline struct rule rule_by_frame_pointer(void)
{
    return (struct rule){.kind = RULE_OFFSETS,
                         .base = ARCH_FP,
                         .offset = ARCH_FRAME_RECORD,
                         .saved_count = 2,
                         .saved = {{ARCH_PC, -ARCH_WORD}, {ARCH_FP, -ARCH_FRAME_RECORD}}};
}

#endif
