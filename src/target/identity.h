/* Who a running process or thread is, by /proc. */
#ifndef TPROF_TARGET_IDENTITY_H
#define TPROF_TARGET_IDENTITY_H

#include "base/owner.h"

struct identity {
    pid_t inner_id; /* its number in its own pid namespace */
    struct owner owner;
    bool is_any_user;   /* its own user is not known, and `owner` is whoever has recorded it */
    int64_t started_at; /* nanoseconds since the epoch; zero where unknown */
};

/* For one that was never looked at: in tprof's namespace, and of a user who owns nothing. */
struct identity identity_unknown(pid_t tid);

/* False if it is gone, which leaves *identity as it is. */
bool identity_read(pid_t tid, struct identity *identity);

#endif
