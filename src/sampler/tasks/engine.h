/*
 * An engine catches threads as they run; sleepers are read without one. Each begins with this
 * struct, and enters what it catches in the thread's ledger.
 */
#ifndef TPROF_SAMPLER_TASKS_ENGINE_H
#define TPROF_SAMPLER_TASKS_ENGINE_H

#include "base/array.h"

#include <poll.h>
#include <stdbool.h>

struct process_set;
struct task;

/* How brief threads are caught, which decides what their observations are worth; see pool.h. */
enum brief_catcher { BRIEF_BY_STOPS, BRIEF_BY_TIMER_UNLESS_SCRIPT, BRIEF_BY_TIMER };

struct engine_waits {
    struct pollfd *items;
    uint32_t count, capacity;
};

struct engine {
    const char *name; /* of what it has used so far */
    enum brief_catcher brief_catcher;

    /* For each thread that is there at the start. */
    void (*prepare)(struct engine *engine, struct task *task);
    /* After each look that finds the thread running, or finds that it has run. */
    void (*visit)(struct engine *engine, struct task *task);
    /* The thread is about to be freed. */
    void (*release)(struct engine *engine, struct task *task);

    /* Takes what has arrived, as far as it happened by that time of units_now. */
    void (*collect)(struct engine *engine, struct process_set *set, int64_t until);
    /* Appends the descriptors that tell of something which cannot wait for the next tick. */
    void (*list_waits)(const struct engine *engine, struct engine_waits *waits);

    void (*close)(struct engine *engine);
};

#endif
