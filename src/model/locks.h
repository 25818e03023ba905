/* The locks that threads waited on. */
#ifndef TPROF_MODEL_LOCKS_H
#define TPROF_MODEL_LOCKS_H

#include "base/string_pool.h"
#include "model/ids.h"

struct merger;

struct lock {
    uint64_t address;
    int64_t pid;
    string_id kind, name;
};

struct lock_tables {
    ARRAY(struct lock) rows; /* row NO_LOCK is blank */
    struct hash_index index;
};

void locks_init(struct lock_tables *locks);
void locks_free(struct lock_tables *locks);

/* The row of this lock, added if it is new. */
lock_id locks_intern(struct lock_tables *locks, const struct lock *lock);

/* The merger's two steps for locks: one row, and then all that belongs to no sample. */
lock_id locks_merge_row(struct merger *merger, lock_id lock);
void locks_merge_summaries(struct merger *merger);

#endif
