/* Gives sleeping threads their lock and its holder, and finds the cycles among them. */
#ifndef TPROF_SAMPLER_LOCK_WATCH_H
#define TPROF_SAMPLER_LOCK_WATCH_H

#include "model/ids.h"
#include "sampler/locks/wait.h"
#include "sampler/procfs.h"

struct family;
struct survey;
struct task;

/* A thread's part. It is zero at first. */
struct lock_waiter {
    lock_id lock; /* of its last sleep */
    struct lock_wait wait;
    struct task *holder; /* good within one visit */
    pid_t holder_tid;
    int64_t held_since; /* when that thread was first seen in the way */
    uint64_t passed_in; /* the last tick in which the search for cycles came by */
    bool is_deadlocked;
    pid_t inner_tid; /* its own number in its namespace, once needed */
};

/* What a link of a deadlock rests on. */
struct lock_evidence {
    struct task_id waiter;
    struct lock_wait wait;
    pid_t holder;
};

/* A zeroed watch is ready. */
struct lock_watch {
    uint64_t tick;
    ARRAY(struct task *) path;
    ARRAY(struct lock_evidence) evidence; /* by link of the profile's deadlocks */
};

void lock_watch_free(struct lock_watch *watch);

/* Call it with a thread just found asleep and unwound. It adds the lock to its context. */
void lock_watch_identify(struct survey *survey, struct task *task);

/* Call it once in each tick, when the threads have been visited. */
void lock_watch_visit(struct lock_watch *watch, struct survey *survey, const struct family *family);

#endif
