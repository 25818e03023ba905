/*
 * The kernel gives a traced thread no privileges from a setuid program. A thread that was seized
 * on its way into such an exec stops before the program's first instruction, and makes it again.
 */
#ifndef TPROF_SAMPLER_PTRACE_SETUID_H
#define TPROF_SAMPLER_PTRACE_SETUID_H

#include "arch/host.h"
#include "sampler/proc/procfs.h"

/* Does nothing to any other stopped thread. The thread must be released next. */
void setuid_repeat_exec(struct task_id id, const struct stopped_thread *thread);

#endif
