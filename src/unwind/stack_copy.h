/* How much of a thread's stack to copy, as learnt from unwinding the last copies. */
#ifndef TPROF_UNWIND_STACK_COPY_H
#define TPROF_UNWIND_STACK_COPY_H

#include "unwind/unwound.h"

/* A zeroed one is the one to start with. */
struct stack_copy {
    uint64_t root;  /* where the stack ended last; zero if that is not known */
    uint64_t other; /* where it went on below a handler on sigaltstack; zero if it never did */
    unsigned growth;
};

/* Appends the stack from `address` up, which ends early at an unmapped page. Returns the count. */
size_t stack_copy_take(const struct stack_copy *copy, const struct remote *remote, uint64_t address,
                       struct buffer *bytes);

/* True if the stack was cut short, but the next copy will go further. */
bool stack_copy_learn(struct stack_copy *copy, const struct snapshot *snapshot,
                      const struct unwound *unwound);

#endif
