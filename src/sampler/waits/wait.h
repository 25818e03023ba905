/* What a sleeper waits on, from its system call. Locks on futexes are told elsewhere. */
#ifndef TPROF_SAMPLER_WAITS_WAIT_H
#define TPROF_SAMPLER_WAITS_WAIT_H

#include "sampler/waits/objects.h"

enum { WAIT_MOST_FILES = 6 };

/* What must be read while the thread still sleeps. */
struct wait_snapshot {
    struct system_call call;
    struct open_file files[WAIT_MOST_FILES];
    uint32_t file_count;
    bool has_more;  /* files than these */
    int64_t length; /* of a sleep, or the time left of one that `has_deadline`; or negative */
    bool has_deadline;
    uint64_t digest;     /* of the files */
    bool is_provisional; /* set by wait_identify: the name may yet change */
};

/* What the sampler knows of the thread. */
struct wait_history {
    int64_t uncertainty; /* it fell asleep at most so long ago; negative if that is not known */
    bool does_little_else;
};

void wait_gather(struct wait_snapshot *snapshot, struct task_id id, const struct system_call *call);

/* NO_WAIT where the call does not tell. */
wait_id wait_identify(struct objects *objects, struct task_id id, struct wait_snapshot *snapshot,
                      struct wait_history history);

#endif
