/* Which processes to sample. Their descendants are followed too, unless `no_children`. */
#ifndef TPROF_SAMPLER_TASKS_SELECTION_H
#define TPROF_SAMPLER_TASKS_SELECTION_H

#include "base/array.h"

#include <stdbool.h>
#include <sys/types.h>

struct process_selection {
    ARRAY(pid_t) pids;
    ARRAY(const char *) names; /* as `pgrep -x` takes them */
    const char *cgroup;        /* a folder, a path in the hierarchy, or the name of a unit */
    bool all;
    bool no_children;
};

/* Whether processes that start later may match, so that sampling outlasts those of now. */
static inline bool selection_is_open(const struct process_selection *selection)
{
    return selection->names.count || selection->cgroup || selection->all;
}

static inline bool selection_is_empty(const struct process_selection *selection)
{
    return selection->pids.count == 0 && !selection_is_open(selection);
}

#endif
