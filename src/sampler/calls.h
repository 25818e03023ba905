/* What a ptrace stop does to each system call. */
#ifndef TPROF_SAMPLER_CALLS_H
#define TPROF_SAMPLER_CALLS_H

#include "sampler/procfs.h"

/* The kinds of open file on which a stop can shorten a large transfer. */
enum exposure {
    EXPOSURE_DEVICE = 1, /* reading /dev/zero, /dev/urandom and their like */
    EXPOSURE_PIPE = 2,   /* writing; these three only while the descriptor blocks */
    EXPOSURE_TERMINAL = 4,
    EXPOSURE_SOCKET = 8, /* writing, or reading with MSG_WAITALL */
};

/* Up to this size a transfer is whole or has not begun. */
enum { CALLS_ATOMIC_SIZE = 4096 };

/* Whether a stop makes the call fail with EINTR, where starting it again is harmless. */
bool calls_can_restart(int64_t number);

/* Whether the call does little else than wait. */
bool calls_only_wait(int64_t number);

/* Whether a stop could make the call return early, with only a part of its work done. */
bool calls_can_fall_short(struct task_id id, const struct system_call *call, bool asleep);

/* The exposures of the thread's first few hundred descriptors, other than standard error. */
unsigned calls_exposures(struct task_id id);

#endif
