/* The old names of what is now in arch/arch.h, until sampler/locks uses the new ones. */
#include "arch/arch.h"

#define ARCH_LOADER (arch_host()->glibc_loader)
#define ARCH_THREAD_TID (arch_host()->glibc_tid)
