#include "sampler/account/lean.h"

#include <sys/param.h>

#define FAULT_TIME (2 * NS_PER_US)

enum {
    TOLERANCE = 32,   /* one part in so many of the CPU time, until a lean is proven */
    FAULT_SHARE = 16, /* likewise */
    /* In the kernel's steps: the most that one stop stands for, and levels of the excess. */
    LONGEST_STOP = 4,
    LEAST = -12,
    UNLIKELY = -7,
    DISPROVEN = -6,
    SHORTFALL = -3,
    HYSTERESIS = 2,
    LIKELY = 4,
    PROVEN = 12,
    MOST = 16,
};

bool lean_has_faults_since(const struct lean *lean, struct lean_counters now)
{
    return (now.faults - lean->last.faults) * FAULT_TIME >
           MAX(0, now.run - lean->last.run) / FAULT_SHARE;
}

void lean_pass_stop(struct lean *lean, struct lean_counters now)
{
    lean->has_faults = lean_has_faults_since(lean, now);
    lean->last = now;
}

void lean_add_stop(struct lean *lean, struct lean_counters now, bool in_call)
{
    const int64_t run = MAX(0, now.run - lean->last.run);
    const int64_t system = MAX(0, now.system - lean->last.system);
    const int64_t tolerated = lean->is_proven || lean->excess < 0 ? 0 : run / TOLERANCE;
    const int64_t parts = 1 + MAX(run, system) / (LONGEST_STOP * KERNEL_STEP);

    lean_pass_stop(lean, now);
    lean->excess += ((in_call ? run : 0) - system - tolerated) / parts;
    lean->excess = MIN(MAX(LEAST * KERNEL_STEP, lean->excess), MOST * KERNEL_STEP);
    lean->is_proven = lean->excess > (lean->is_proven ? DISPROVEN : PROVEN) * KERNEL_STEP;
}

bool lean_is_short(const struct lean *lean)
{
    return lean->excess < SHORTFALL * KERNEL_STEP;
}

bool lean_is_likely(const struct lean *lean, bool has_brief_runs, bool was_likely)
{
    const int level = (has_brief_runs ? UNLIKELY : LIKELY) - (was_likely ? HYSTERESIS : 0);

    return lean->excess > level * KERNEL_STEP;
}
