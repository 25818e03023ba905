/* The system calls in which threads sleep, and which of their arguments say what for. */
#ifndef TPROF_SAMPLER_WAITS_CALLS_H
#define TPROF_SAMPLER_WAITS_CALLS_H

#include "arch/arch.h"
#include "base/span.h"

enum blocking {
    /* These do work of their own, and may sleep on the way. */
    BLOCKS_OTHERWISE,
    BLOCKS_READING,
    BLOCKS_WRITING, /* or in any other use of a descriptor */
    BLOCKS_SPLICING,
    BLOCKS_LOCKING,
    BLOCKS_ON_PATH,

    /* These do little else than wait. */
    BLOCKS_IN_POLL,
    BLOCKS_IN_SELECT,
    BLOCKS_IN_EPOLL,
    BLOCKS_IN_SLEEP,
    BLOCKS_ON_CHILD,
    BLOCKS_ON_SIGNAL,
    BLOCKS_ON_FUTEX,
    BLOCKS_ON_SEMAPHORE,
    BLOCKS_AGAIN, /* the kernel has restarted one of these */
};

enum timeout_form { NO_TIMEOUT, TIMEOUT_MILLISECONDS, TIMEOUT_TIMESPEC, TIMEOUT_TIMEVAL };

struct blocking_call {
    int64_t number;
    enum blocking blocking;
    uint8_t object, timeout; /* which argument holds each */
    enum timeout_form timeout_form;
};

/* Never NULL. */
const struct blocking_call *blocking_call_of(int64_t number);

/* The call that goes on as restart_syscall after a stop, given the function in which it sleeps.
 * Without that, restart_syscall itself. */
int64_t blocking_call_restarted(const struct system_call *call, struct span blocker);

static inline bool blocking_call_only_waits(int64_t number)
{
    return blocking_call_of(number)->blocking >= BLOCKS_IN_POLL;
}

#endif
