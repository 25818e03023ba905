/* The system calls of the machine that tprof runs on, and a thread in a ptrace stop. */
#ifndef TPROF_ARCH_HOST_H
#define TPROF_ARCH_HOST_H

#include "arch/arch.h"

#include <sys/types.h>

/* These are newer than some kernel headers, and have one number on every architecture. */
enum { CALL_EPOLL_PWAIT2 = 441, CALL_FUTEX_WAITV = 449, CALL_FUTEX_WAIT = 455 };

/* The name of a system call, such as "read", or NULL if the build's headers lack it. */
const char *host_call_name(int64_t number);

enum {
    HOST_RED_ZONE = 128,               /* below the stack pointer, and the program's own */
    HOST_RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
};

/*
 * Whether the kernel knows a thread's call only at the stops on entry and on exit. The result then
 * also takes the register of the first argument.
 */
extern const bool host_forgets_calls;

/* Whether a stop can tell that a thread is returning from a page fault. */
extern const bool host_tells_faults;

enum fault_sign { FAULT_NONE, FAULT_POSSIBLE, FAULT_CERTAIN };

struct stopped_thread {
    struct registers registers;
    struct system_call call; /* the one that it is entering or leaving */
    int64_t result;          /* of a call that it is leaving; minus errno on failure */
    enum fault_sign fault;
    bool is_uncertain; /* it is just after the call's instruction, but may not be leaving it */
};

/* False if the thread is gone, or does not run 64-bit code. */
bool host_read_stopped(pid_t tid, struct stopped_thread *thread);

/* That of the latest call that the thread has made, which a result may have replaced. */
bool host_read_first_argument(pid_t tid, uint64_t *argument);

/*
 * Has the thread go on at call->pc as if that call, with those arguments, had given `result`. The
 * kernel still restarts it if the result is one of its ERESTART codes, unless it has forgotten it.
 */
bool host_finish_call(pid_t tid, const struct system_call *call, int64_t result);

/* Has the thread step back from call->pc and make that call. */
bool host_repeat_call(pid_t tid, const struct system_call *call);

#endif
