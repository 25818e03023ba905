/* Follows who holds the locks that threads wait on, and finds the cycles among them. */
#ifndef TPROF_SAMPLER_TASKS_LOCK_WATCH_H
#define TPROF_SAMPLER_TASKS_LOCK_WATCH_H

#include "sampler/tasks/process_set.h"

/* What a link of a deadlock rests on. */
struct lock_evidence {
    struct task_id waiter;
    lock_id lock;
    pid_t holder;
};

/* A zeroed watch is ready. */
struct lock_watch {
    uint64_t tick;
    ARRAY(struct task *) path;
    ARRAY(struct lock_evidence) evidence; /* by link of the profile's deadlocks */
};

void lock_watch_free(struct lock_watch *watch);

/* Call it once in each tick, just after the threads have been visited. */
void lock_watch_visit(struct lock_watch *watch, struct collection *collection,
                      const struct process_set *set);

#endif
