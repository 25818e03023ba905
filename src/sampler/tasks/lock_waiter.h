/* Gives a sleeping thread the lock that it waits on. */
#ifndef TPROF_SAMPLER_TASKS_LOCK_WAITER_H
#define TPROF_SAMPLER_TASKS_LOCK_WAITER_H

#include "sampler/tasks/task.h"

/* Call it with a thread just unwound, whose last lock was `before`. It adds to its context. */
void lock_waiter_identify(struct collection *collection, struct task *task, lock_id before);

/* The thread of a process that the waiter knows by this number, or NULL. */
struct task *lock_waiter_find(const struct process *process, struct task *waiter, pid_t tid);

#endif
