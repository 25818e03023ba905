/*
 * The rows of the profile for processes and threads. A row lasts as long as the profile, so the
 * more of them have ended, the longer a newcomer shares one with its like before it gets its own.
 */
#ifndef TPROF_SAMPLER_TASKS_ROWS_H
#define TPROF_SAMPLER_TASKS_ROWS_H

#include "sampler/tasks/task.h"

/* The row that the thread's time goes to now. */
thread_id rows_of_task(struct collection *collection, struct task *task);

/* Whether that row is its own, and whether any of the process's threads has to share. */
bool rows_task_has_own(struct collection *collection, struct task *task);
bool rows_are_shared(const struct process *process);

/*
 * The row for those of the collection's charges that name no thread, in the process or, if that is
 * NULL, in processes unknown. A trifle, such as an exit, goes to a thread that is known.
 */
thread_id rows_of_unseen(struct collection *collection, struct process *process);

/* Brings the process's own row up to date, if it has one. */
void rows_update_process(struct collection *collection, struct process *process);

/* Gives the thread's own row the name that its runtime, or else the kernel, has for it. */
void rows_update_task(struct collection *collection, struct task *task);

/* Call it when the process has ended. */
void rows_count_ended(struct collection *collection, const struct process *process);

#endif
