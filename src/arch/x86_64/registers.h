/* The numbers of x86-64's registers in a struct registers. */
#ifndef TPROF_ARCH_X86_64_REGISTERS_H
#define TPROF_ARCH_X86_64_REGISTERS_H

#include "arch/arch.h"

enum {
    X86_RBX = REGISTER_FIRST_OTHER,
    X86_R12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_RAX,
    X86_RCX,
    X86_RDX,
    X86_RSI,
    X86_RDI,
    X86_R8,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_REGISTER_COUNT,
};

#endif
