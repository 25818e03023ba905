/* Who a running process or thread is, by /proc. */
#ifndef TPROF_TARGET_IDENTITY_H
#define TPROF_TARGET_IDENTITY_H

#include <stdbool.h>
#include <sys/types.h>

struct identity {
    pid_t inner_id; /* its number in its own pid namespace */
    uid_t user;     /* the effective one */
    time_t started_at;
};

/* False if it is gone. It is then taken to be in tprof's namespace, and to be the user's own. */
bool identity_read(pid_t tid, struct identity *identity);

#endif
