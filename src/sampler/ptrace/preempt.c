#include "sampler/ptrace/preempt.h"

#include "base/units.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* What was running gets between one and two of these to go on, after the move has disturbed it. */
#define SETTLING_TIME (120 * NS_PER_US)

#define LONGEST_WAKEUP (80 * NS_PER_US)

struct preemption preempt_thread(struct task_id id, int cpu)
{
    struct switches before = {0}, after = {0};
    cpu_set_t allowed, one;

    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET((size_t)cpu, &allowed) ||
        sched_setaffinity(0, sizeof one, &one) != 0)
        return (struct preemption){0};
    prctl(PR_SET_TIMERSLACK, 1);

    const int status = procfs_open(id, "status");
    procfs_switches(id, status, &before);

    const int64_t now = units_now(), due = now + SETTLING_TIME + now % SETTLING_TIME;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){due / NS_PER_SECOND, due % NS_PER_SECOND}, NULL);

    const int64_t woken = units_now();
    procfs_switches(id, status, &after);
    close(status);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return (struct preemption){woken - due <= LONGEST_WAKEUP ? woken : 0,
                               after.forced - MIN(after.forced, before.forced)};
}
