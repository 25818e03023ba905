/* All that the sampler knows of x86-64. */
#ifndef TPROF_SAMPLER_ARCH_H
#define TPROF_SAMPLER_ARCH_H

#include "base/span.h"
#include "sampler/snapshot.h"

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

#endif
