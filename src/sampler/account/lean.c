#include "sampler/account/lean.h"

#include <sys/param.h>

enum {
    TOLERANCE = 32, /* one part in so many of the CPU time, until a lean is proven */
    /* In the kernel's steps: the most that one stop stands for, and levels of the excess. */
    LONGEST_STOP = 4,
    LEAST = -12,
    DISPROVEN = -6,
    HYSTERESIS = 2,
    LIKELY = 4,
    PROVEN = 12,
    MOST = 16,
};

void lean_add_stop(struct lean *lean, int64_t run, int64_t system, bool in_call)
{
    const int64_t more_run = MAX(0, run - lean->run), more_system = MAX(0, system - lean->system);
    const int64_t tolerated = lean->is_proven ? 0 : more_run / TOLERANCE;
    const int64_t parts = 1 + MAX(more_run, more_system) / (LONGEST_STOP * KERNEL_STEP);

    lean->run = run;
    lean->system = system;
    lean->excess += ((in_call ? more_run : 0) - more_system - tolerated) / parts;
    lean->excess = MIN(MAX(LEAST * KERNEL_STEP, lean->excess), MOST * KERNEL_STEP);
    lean->is_proven = lean->excess > (lean->is_proven ? DISPROVEN : PROVEN) * KERNEL_STEP;
}

bool lean_is_likely(const struct lean *lean, bool has_brief_runs, bool was_likely)
{
    const int level = (has_brief_runs ? -LIKELY : LIKELY) - (was_likely ? HYSTERESIS : 0);

    return lean->excess > level * KERNEL_STEP;
}
