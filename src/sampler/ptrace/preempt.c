#include "sampler/ptrace/preempt.h"

#include "base/units.h"

#include <sched.h>
#include <sys/prctl.h>
#include <time.h>

/* What was running gets between one and two of these to go on, after the move has disturbed it. */
#define SETTLING_TIME (120 * NS_PER_US)

#define LONGEST_WAKEUP (80 * NS_PER_US)

int64_t preempt_cpu(int cpu)
{
    cpu_set_t allowed, one;

    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET((size_t)cpu, &allowed) ||
        sched_setaffinity(0, sizeof one, &one) != 0)
        return 0;
    prctl(PR_SET_TIMERSLACK, 1);

    const int64_t now = units_now(), due = now + SETTLING_TIME + now % SETTLING_TIME;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){due / NS_PER_SECOND, due % NS_PER_SECOND}, NULL);

    const int64_t woken = units_now();
    sched_setaffinity(0, sizeof allowed, &allowed);
    return woken - due <= LONGEST_WAKEUP ? woken : 0;
}
