/* The thread that samples. It waits for nothing but its next tick. */
#ifndef TPROF_SAMPLER_COLLECTOR_H
#define TPROF_SAMPLER_COLLECTOR_H

#include "model/feed.h"
#include "sampler/memory/faults.h"
#include "sampler/ptrace/helper.h"
#include "sampler/tasks/discovery.h"
#include "sampler/tasks/lock_watch.h"
#include "sampler/ticker.h"

#include <stdatomic.h>

struct collector {
    struct collection collection; /* first, so that it leads back here */
    struct process_set set;
    struct discovery *discovery;
    struct ticker ticker;
    struct helper *helper;
    struct lock_watch locks;
    struct map explained_users; /* whose processes may not be traced, as a note has said */
    atomic_bool wants_memory;   /* any thread may set it */
    bool has_tried_memory;
    struct faults *faults; /* NULL unless page faults are sampled */
    const char *program;   /* of a launched command, or NULL */
    struct feed *batches;  /* gets the raw profile a few times a second, and is closed at the end */
    int64_t duration;      /* zero for no limit */
    bool outlasts_members; /* others may come */
    int stop;              /* becomes readable to ask for the end */

    bool target_ended;
};

/* Gets the engine ready for the members, and starts the clock, at zero unless it has an origin. */
void collector_begin(struct collector *collector, int64_t clock_origin);

/* The thread's function; its argument is the collector. */
void *collector_run(void *argument);

#endif
