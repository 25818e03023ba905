/*
 * The kernel gives a traced thread no privileges from a setuid program. A thread that was seized
 * on its way into such an exec stops before the program's first instruction, and makes it again.
 */
#ifndef TPROF_SAMPLER_PTRACE_SETUID_H
#define TPROF_SAMPLER_PTRACE_SETUID_H

#include "arch/host.h"
#include "sampler/proc/procfs.h"

/* False for any other stopped thread, which is left alone. The thread must be released next. */
bool setuid_repeat_exec(struct task_id id, const struct stopped_thread *thread);

#endif
