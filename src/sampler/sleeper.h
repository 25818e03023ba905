/* The stack of a sleeping thread, read from outside without waking it. */
#ifndef TPROF_SAMPLER_SLEEPER_H
#define TPROF_SAMPLER_SLEEPER_H

#include "sampler/task.h"

/* Sets the thread's call, stack and context. False if it moved meanwhile. */
bool sleeper_read(struct survey *survey, struct task *task);

#endif
