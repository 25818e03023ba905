/* How much of the time a cgroup's CPU limit has kept its threads from running. */
#ifndef TPROF_SAMPLER_PROC_THROTTLE_H
#define TPROF_SAMPLER_PROC_THROTTLE_H

#include "sampler/proc/procfs.h"

/* One cgroup with a limit. */
struct throttle;

/* A zeroed one is empty. */
struct throttles {
    ARRAY(struct throttle *) known;
};

void throttles_free(struct throttles *throttles);

/* The nearest cgroup at or above the thread's that has a limit, or NULL. It lasts with the list. */
struct throttle *throttles_find(struct throttles *throttles, struct task_id id, int64_t now);

/* Call it before each settlement. */
void throttles_update(struct throttles *throttles, int64_t now);

/* How much of so long a stretch, at the rate of the last update. `throttle` may be NULL. */
int64_t throttle_share(const struct throttle *throttle, int64_t length);

#endif
