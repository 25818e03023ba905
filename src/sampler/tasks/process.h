/* One process of the target: which threads it has, and which of them need a look. */
#ifndef TPROF_SAMPLER_TASKS_PROCESS_H
#define TPROF_SAMPLER_TASKS_PROCESS_H

#include "sampler/proc/throttle.h"
#include "sampler/tasks/task.h"

/* From /proc; NULL if it has ended. The time of one that `is_born` counts from its birth. */
struct process *process_open(struct collection *collection, pid_t pid, bool is_born);

/* From the news of a fork, with one thread. It may have ended since. */
struct process *process_fork(struct collection *collection, const struct process *parent, pid_t pid,
                             int64_t time);

void process_free(struct collection *collection, struct process *process);

/* Starts the clock on a process, once the slow setup is done. */
void process_begin(struct collection *collection, struct process *process);

/* Adds a thread that was born at this time, and may have ended since. */
struct task *process_add_task(struct collection *collection, struct process *process, pid_t tid,
                              int64_t time);

/* Adds a thread that /proc shows, unless it is known or ending. */
void process_find_task(struct collection *collection, struct process *process, pid_t tid);

/* Settles and frees a thread whose id another has taken. */
void process_end_task(struct collection *collection, struct task *task);

/* One tick. With `thorough`, no resting thread is passed over. True if its threads were checked. */
bool process_visit(struct collection *collection, struct process *process, bool thorough);

void process_settle(struct collection *collection, struct process *process,
                    struct throttles *throttles, bool final);

/* Whether its brief threads are caught by a timer, and not by stops. */
bool process_times_brief_tasks(const struct collection *collection, const struct process *process);

#endif
