/*
 * The locks that threads waited on, and what is known of them beyond the samples. Counts and
 * lifetimes are like weights: a batch holds what is new, merging adds, and clearing the samples
 * clears them. Deadlocks are facts, and merging the same one again changes nothing.
 */
#ifndef TPROF_MODEL_LOCKS_H
#define TPROF_MODEL_LOCKS_H

#include "base/string_pool.h"
#include "model/ids.h"
#include "model/lock_functions.h"

struct lock {
    uint64_t address;
    int64_t pid;
    enum lock_kind kind;
    string_id name;   /* the variable, or the thread that is joined; empty where there is none */
    string_id caller; /* the function that made the first counted wait */
};

/* None is negative. A call is blocked if it waited and then succeeded, so never both. */
struct lock_figures {
    int64_t calls, blocked, failed;
    int64_t wait, longest; /* in nanoseconds */
};

struct lock_count {
    thread_id thread;
    lock_id lock; /* NO_LOCK for calls on threads, and on objects that did not fit the table */
    uint32_t function;
    struct lock_figures figures;
};

/* One thread of a deadlock. Its links follow each other, and each holds what the last wants. */
struct deadlock_link {
    int64_t leader; /* the tid of the first; with `since` it tells one deadlock from another */
    int64_t since;  /* in the profile's clock */
    thread_id thread;
    stack_id stack;
    lock_id wants;
    bool ended; /* another thread came and opened the lock, so that it was none after all */
};

struct lifetime {
    int64_t elapsed;
    int64_t reuses; /* the later threads that got the same tid, and so the same row */
};

struct deadlock {
    uint32_t first, count; /* of its links */
};

struct lock_tables {
    ARRAY(struct lock) rows; /* row NO_LOCK is blank */
    ARRAY(struct lock_count) counts;
    ARRAY(struct lifetime) lifetimes; /* by thread, of those whose calls were counted */
    int64_t real_time;                /* for how long calls were counted */
    ARRAY(struct deadlock_link) deadlocks;
    struct hash_index index, count_index, deadlock_index;
};

void locks_init(struct lock_tables *locks);
void locks_free(struct lock_tables *locks);

/* Forgets counts and times. */
void locks_clear(struct lock_tables *locks);

/* Forgets the counts and lifetimes of the threads that are not marked. */
void locks_keep_threads(struct lock_tables *locks, const bool *kept);

/* The row of this lock, added if it is new. A caller that it lacked is filled in. */
lock_id locks_intern(struct lock_tables *locks, const struct lock *lock);

void locks_add_count(struct lock_tables *locks, const struct lock_count *count);
void locks_add_lifetime(struct lock_tables *locks, thread_id thread, struct lifetime lifetime);
void locks_add_deadlock(struct lock_tables *locks, const struct deadlock_link *link);

/*
 * Finds the next deadlock that has not ended. Begin with a zeroed one.
 *
 *     for (struct deadlock deadlock = {0}; locks_next_deadlock(locks, &deadlock);)
 */
bool locks_next_deadlock(const struct lock_tables *locks, struct deadlock *deadlock);

/* Each sum stops at INT64_MAX. */
void locks_add_figures(struct lock_figures *total, const struct lock_figures *figures);

#endif
