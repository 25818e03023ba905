/* What a thread asleep in futex waits on, told from outside by its call, its stack and memory. */
#ifndef TPROF_RUNTIME_LOCK_WAIT_H
#define TPROF_RUNTIME_LOCK_WAIT_H

#include "model/lock_functions.h"
#include "runtime/stack_reader.h"

struct lock_wait {
    uint64_t address; /* of the whole object, not only of its futex */
    enum lock_kind kind;
    bool is_glibc;  /* and so has glibc's layout */
    bool is_shared; /* perhaps with other processes */
    bool has_deadline;
    pid_t joined;
};

/* False if the call is no wait on a futex. The thread's stack is the one that was read last. */
bool lock_wait_read(struct lock_wait *wait, const struct remote *remote,
                    const struct system_call *call, const struct stack_reader *stacks);

static inline bool lock_wait_has_holder(const struct lock_wait *wait)
{
    return wait->is_glibc &&
           (wait->kind == LOCK_MUTEX || wait->kind == LOCK_RWLOCK || wait->kind == LOCK_JOIN);
}

/*
 * The thread that is in the way now, by the number that it has in its own namespace: a mutex's
 * owner, a rwlock's writer or the thread being joined. Zero for none; -1 if memory is unreadable.
 */
pid_t lock_wait_read_holder(const struct lock_wait *wait, const struct remote *remote);

#endif
