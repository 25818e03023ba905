/* The system calls of the machine that tprof runs on, and a thread in a ptrace stop. */
#ifndef TPROF_ARCH_HOST_H
#define TPROF_ARCH_HOST_H

#include "arch/arch.h"

#include <sys/types.h>

/* These are newer than some kernel headers, and have one number on every architecture. */
enum { CALL_EPOLL_PWAIT2 = 441, CALL_FUTEX_WAITV = 449, CALL_FUTEX_WAIT = 455 };

/* The name of a system call, such as "read", or NULL if the build's headers lack it. */
const char *host_call_name(int64_t number);

struct stopped_thread {
    struct registers registers;
    struct system_call call; /* the one that it is entering or leaving */
    int64_t result;          /* of a call that it is leaving; minus errno on failure */
};

/* False if the thread is gone, or does not run 64-bit code. */
bool host_read_stopped(pid_t tid, struct stopped_thread *thread);

/* Whether the next two work here. Without them a stop can harm the thread, so none may be made. */
extern const bool host_can_repeat_calls;

/*
 * Has the thread go on at call->pc as if that call, with those arguments, had given `result`. The
 * kernel still restarts it if the result is one of its ERESTART codes.
 */
bool host_finish_call(pid_t tid, const struct system_call *call, int64_t result);

/* Has the thread step back from call->pc and make that call. */
bool host_repeat_call(pid_t tid, const struct system_call *call);

#endif
