/* Each program says "ready" on standard error when it has got to where it stays. */
#ifndef TPROF_TESTS_READY_H
#define TPROF_TESTS_READY_H

#include <sys/syscall.h>

/* A frame of its own on the stack. Compile with -fno-optimize-sibling-calls. */
#define FRAME __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

/* Makes no call, so that no sample finds the program in another function from here on. */
static INLINED void say_ready(void)
{
#ifdef __aarch64__
    __asm__ volatile("mov x0, 2; mov x1, %0; mov x2, 6; mov x8, 64; svc 0"
                     :
                     : "r"("ready\n")
                     : "x0", "x1", "x2", "x8", "memory");
#else
    long result = SYS_write;

    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(2), "S"("ready\n"), "d"(6)
                     : "rcx", "r11", "memory");
#endif
}

static INLINED void spin(void)
{
    say_ready();
    for (volatile int forever = 1; forever;)
        continue;
}

#endif
