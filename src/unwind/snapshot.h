/* One thread at one moment: what an engine, a look at a sleeper or a file hands to the unwinder. */
#ifndef TPROF_UNWIND_SNAPSHOT_H
#define TPROF_UNWIND_SNAPSHOT_H

#include "arch/arch.h"

#include <sys/types.h>

struct snapshot {
    pid_t tid;
    struct registers registers; /* the pc and the stack pointer at least */
    struct span stack;          /* a copy of the memory from the stack pointer upwards */

    /* A second copy, from other_address upwards, for the stack below a handler on sigaltstack. */
    struct span other_stack;
    uint64_t other_address;
    bool is_planned; /* the copies were made by a struct stack_copy, which learns from them */

    /* The thread is asleep, so more stack may be read from the process; the caller checks after. */
    bool at_rest;
    bool is_in_fault; /* it waits for a page, which it may do at any instruction */

    struct span runtime;  /* what the process's runtime captured; may be empty */
    bool runtime_is_late; /* that was captured after the thread had run on */
    bool is_of_event;     /* such as a page fault, so that a later moment cannot stand in for it */
};

/* Whether a runtime's data must make sense: elsewhere the thread may be between two states. */
static inline bool snapshot_is_settled(const struct snapshot *snapshot)
{
    return snapshot->at_rest && !snapshot->is_in_fault;
}

/* Where the copies have the word at this address, or NULL. It may not be aligned. */
static inline const char *snapshot_find_word(const struct snapshot *snapshot, uint64_t address)
{
    const struct span copies[] = {
        span_skip(snapshot->stack, address - snapshot->registers.value[REGISTER_SP]),
        span_skip(snapshot->other_stack, address - snapshot->other_address)};

    return copies[0].length >= ARCH_WORD   ? copies[0].data
           : copies[1].length >= ARCH_WORD ? copies[1].data
                                           : NULL;
}

/* False unless the copies have the word. */
bool snapshot_read_word(const struct snapshot *snapshot, uint64_t address, uint64_t *word);

#endif
