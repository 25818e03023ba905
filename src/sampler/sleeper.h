/* The stack of a sleeping thread, read from outside without waking it. */
#ifndef TPROF_SAMPLER_SLEEPER_H
#define TPROF_SAMPLER_SLEEPER_H

#include "sampler/task.h"

/* How far the reading had got when the thread woke. */
enum sleep_reading { SLEEP_MISSED, SLEEP_CALL_READ, SLEEP_STACK_READ };

/* Sets the thread's call, and then its stack and context. */
enum sleep_reading sleeper_read(struct survey *survey, struct task *task);

#endif
