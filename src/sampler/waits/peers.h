/* Which process a sleeper waits for. Each is zero where /proc does not tell, and all are slow. */
#ifndef TPROF_SAMPLER_WAITS_PEERS_H
#define TPROF_SAMPLER_WAITS_PEERS_H

#include "sampler/proc/procfs.h"

#include <sys/stat.h>

/*
 * A process with a descriptor that links to this, as "pipe:[123]" does, and allows `access`:
 * S_IRUSR or S_IWUSR. It is the waiter's own only where no other is found among the
 * first `allowance` descriptors.
 */
pid_t peers_find_holder(pid_t waiter, const char *link, mode_t access, int64_t allowance);

/* The holder of a lock on the file behind the descriptor. */
pid_t peers_find_locker(struct task_id id, int descriptor);

/* The thread's child, if it has exactly one. */
pid_t peers_find_only_child(struct task_id id);

/* The child that the thread knows by this number, which in another pid namespace is not tprof's. */
pid_t peers_find_child(struct task_id id, pid_t named);

#endif
