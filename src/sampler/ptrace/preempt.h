/*
 * A stop from another CPU takes microseconds to arrive, and a system call that begins meanwhile
 * gets it. A timer on the thread's own CPU has no such delay, and leaves the thread where it was.
 */
#ifndef TPROF_SAMPLER_PTRACE_PREEMPT_H
#define TPROF_SAMPLER_PTRACE_PREEMPT_H

#include "sampler/proc/procfs.h"

struct preemption {
    int64_t time;    /* by units_now; zero if the CPU was not the caller's to take at that moment */
    uint64_t forced; /* how often the thread lost its CPU while the timer ran, the end included */
};

/*
 * Moves the caller to the thread's CPU, and takes that by a timer. The caller gets its affinity
 * back, but its timers keep no slack.
 */
struct preemption preempt_thread(struct task_id id, int cpu);

#endif
