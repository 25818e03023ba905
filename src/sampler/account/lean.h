/*
 * How far a thread's stops lean towards system calls. A stop takes microseconds to arrive, and a
 * call that begins meanwhile gets it. That shows as more time in calls than the kernel has counted.
 */
#ifndef TPROF_SAMPLER_ACCOUNT_LEAN_H
#define TPROF_SAMPLER_ACCOUNT_LEAN_H

#include "base/units.h"

#include <stdbool.h>

/* The kernel tells system time in steps of 10 ms, so one step says nothing. */
#define KERNEL_STEP (10 * NS_PER_MS)

struct lean_counters {
    int64_t run, system, faults;
};

/* A zeroed one has seen no stop. */
struct lean {
    struct lean_counters last; /* at the last stop */
    int64_t excess;  /* of late; time in the kernel outside calls, as in faults, lowers it */
    bool is_proven;  /* it has been more than chance would give */
    bool has_faults; /* enough to matter, before the last stop */
};

/* Whether there were enough page faults to matter since the last stop. */
bool lean_has_faults_since(const struct lean *lean, struct lean_counters now);

void lean_add_stop(struct lean *lean, struct lean_counters now, bool in_call);

/* For a stop that is no evidence of a lean. */
void lean_pass_stop(struct lean *lean, struct lean_counters now);

/* Brief runs make it likely until stops show otherwise. The last answer is slow to change. */
bool lean_is_likely(const struct lean *lean, bool has_brief_runs, bool was_likely);

/* Whether the next stop in a call should count for the code before it. */
static inline bool lean_has_excess(const struct lean *lean)
{
    return lean->is_proven && lean->excess > 0;
}

/* Whether stops have found calls for less time than the kernel has counted. */
bool lean_is_short(const struct lean *lean);

#endif
