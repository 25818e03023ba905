/*
 * A stop from another CPU takes microseconds to arrive, and a system call that begins meanwhile
 * gets it. A timer on the thread's own CPU has no such delay, and leaves the thread where it was.
 */
#ifndef TPROF_SAMPLER_PTRACE_PREEMPT_H
#define TPROF_SAMPLER_PTRACE_PREEMPT_H

#include <stdint.h>

/*
 * Moves the caller to that CPU, and takes it by a timer. Returns when that was, by units_now; zero
 * if the CPU is not among the caller's, or if the scheduler chose another moment. The
 * caller gets its affinity back, but its timers keep no slack.
 */
int64_t preempt_cpu(int cpu);

#endif
