/* The numbers of aarch64's registers in a struct registers. x29 is REGISTER_FP. */
#ifndef TPROF_ARCH_AARCH64_REGISTERS_H
#define TPROF_ARCH_AARCH64_REGISTERS_H

#include "arch/arch.h"

/* For x0 to x28. */
#define AARCH64_X(number) (REGISTER_FIRST_OTHER + (number))

/* A system call has its number in x8. */
enum { AARCH64_CALL_NUMBER = 8 };

enum { AARCH64_LR = AARCH64_X(29), AARCH64_REGISTER_COUNT };

#endif
