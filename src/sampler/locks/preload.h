/* Getting the counting library into a command, with the memory that it counts in. */
#ifndef TPROF_SAMPLER_LOCKS_PRELOAD_H
#define TPROF_SAMPLER_LOCKS_PRELOAD_H

#include "base/error.h"
#include "preload/counters.h"

/* A zeroed one does nothing. */
struct lock_preload {
    struct counters *counters;
    int memory_id;
    char *library;         /* as LD_PRELOAD can take it */
    int descriptor;        /* that `library` may go through, or -1 */
    struct error obstacle; /* why the command will not load it, if it will not */
    bool is_foreign;       /* the command's loader would even complain of it */
};

/* `program` is the file that the command will execute. */
bool lock_preload_open(struct lock_preload *preload, const char *program, struct error *error);
void lock_preload_close(struct lock_preload *preload);

/* Sets the environment, in the process that is about to become the command. */
void lock_preload_enter(const struct lock_preload *preload);

#endif
