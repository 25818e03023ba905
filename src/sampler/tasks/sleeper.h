/* The stack of a sleeping thread, read from outside without waking it. */
#ifndef TPROF_SAMPLER_TASKS_SLEEPER_H
#define TPROF_SAMPLER_TASKS_SLEEPER_H

#include "sampler/tasks/task.h"

#define NAME_FORBIDDEN "[no permission]"

enum sleep_reading {
    SLEEP_MISSED,
    SLEEP_RECOGNISED, /* it woke meanwhile, from the very call in which it was last read */
    SLEEP_READ,
};

/* Sets the thread's last sleep if it can be read whole. That began after `since`, unless this is
 * negative. */
enum sleep_reading sleeper_read(struct collection *collection, struct task *task, int64_t since);

#endif
