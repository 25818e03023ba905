/*
 * Whether a thread is really leaving the call that was inferred for it. The kernel still has the
 * first argument of the thread's latest call, and that is this one unless the registers have been
 * put back since: by the return from a signal handler, or by the helper.
 *
 * Either leaves a trace in memory, which is intact for as long as the thread has not moved. The
 * handler's is its signal frame, below the stack pointer or at the top of the thread's signal
 * stack. The helper's is a mark. Only the thread can ask where its signal stack is, so it is made
 * to call sigaltstack: that is the query.
 *
 * The kernel keeps nothing that tells a trace from an old one. So a frame counts only if every
 * register matches and its top is untouched, and it is spoiled once it has counted.
 */
#ifndef TPROF_SAMPLER_PTRACE_UNCERTAIN_H
#define TPROF_SAMPLER_PTRACE_UNCERTAIN_H

#include "arch/host.h"
#include "sampler/proc/procfs.h"

/* False if a seccomp filter might kill the thread for the query. It must then not be stopped. */
bool uncertain_may_query(struct task_id id);

/* Whether host_read_first_argument works on this kernel. If not, no thread must be stopped. */
bool uncertain_kernel_tells_argument(void);

/* Has the thread make the query. False if there is a mark already, or the query cannot be made. */
bool uncertain_begin_query(struct task_id id, const struct stopped_thread *thread);

/* Takes the query's result. True if the thread was leaving its call. */
bool uncertain_end_query(struct task_id id, const struct stopped_thread *thread, int64_t result);

/*
 * For a thread whose registers the helper has put back. A call that `may_go_on` was not ended by
 * the kernel itself, and needs no mark if its first argument is still the kernel's.
 */
void uncertain_leave_mark(struct task_id id, const struct stopped_thread *thread, bool may_go_on);

#endif
