/*
 * Counting inside the target. Nothing here allocates, takes a lock or changes errno, and all of
 * it may be interrupted by a signal handler that counts too.
 */
#ifndef TPROF_PRELOAD_TALLY_H
#define TPROF_PRELOAD_TALLY_H

#include "preload/counters.h"

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

/* Other models of thread-local storage may allocate. */
#define INITIAL_EXEC __attribute__((tls_model("initial-exec")))

/* These are here only for the inline functions below. */
extern struct counters *tally_counters;
extern _Atomic uint32_t *tally_process; /* its row, in a page that every kind of fork zeroes */
extern _Thread_local struct tally_self {
    uint32_t process, row;
} tally_self INITIAL_EXEC;

/* Finds tprof's memory. Without it the rest still works, and the counts go nowhere. */
void tally_attach(void);

/* Notes that the process is leaving through exit or _exit. */
void tally_end_process(void);

/* Whether the thread has its row in this process. */
static inline bool tally_is_enrolled(void)
{
    return tally_self.process == atomic_load_explicit(tally_process, memory_order_relaxed);
}

static inline uint64_t tally_hash(enum counted_function function, uint64_t object)
{
    return (object ^ (uint64_t)tally_self.row << 24 ^ (uint64_t)function << 48) *
           0x9e3779b97f4a7c15U;
}

static inline _Atomic uint64_t *tally_slot(uint64_t hash, uint64_t step)
{
    return &tally_counters
                ->index[(hash / (UINT64_MAX / COUNTERS_INDEX + 1) + step) % COUNTERS_INDEX];
}

/* An enrolled thread's tally, or NULL. */
static inline struct counted_tally *tally_find(enum counted_function function, uint64_t object)
{
    const uint64_t hash = tally_hash(function, object);

    for (uint64_t step = 0;; step++) {
        const uint64_t slot = atomic_load_explicit(tally_slot(hash, step), memory_order_relaxed);
        if (__builtin_expect(slot == 0, 0))
            return NULL;
        struct counted_tally *tally = &tally_counters->tallies[(uint32_t)slot];
        if (__builtin_expect((slot ^ hash) >> 32 == 0 && tally->object == object &&
                                 tally->function == function && tally->thread == tally_self.row,
                             1))
            return tally;
    }
}

/* Counts a call for which tally_find has no tally. */
struct counted_tally *tally_first_call(enum counted_function function, uint64_t object);

void tally_failure(struct counted_tally *tally);

enum wait_end { WAIT_BLOCKED, WAIT_FAILED, WAIT_NEEDLESS };

/*
 * These go around a call that is going to wait, and pass on its start. A wait that is cancelled
 * or jumped out of ends with the thread, or at its next wait.
 */
int64_t tally_begin_wait(struct counted_tally *tally, const void *caller);
void tally_end_wait(struct counted_tally *tally, int64_t start, enum wait_end end);

/* A row for a thread about to be created, or NULL; tally_run_thread is then its start routine. */
struct counted_thread *tally_new_thread(void *(*start)(void *), void *argument);
void *tally_run_thread(void *row);

#pragma GCC visibility pop

#endif
