/* What every part of the collector thread works with. */
#ifndef TPROF_SAMPLER_TASKS_COLLECTION_H
#define TPROF_SAMPLER_TASKS_COLLECTION_H

#include "base/command_line.h"
#include "base/units.h"
#include "runtime/stack_reader.h"
#include "sampler/account/pool.h"
#include "sampler/locks/reader.h"
#include "sampler/waits/objects.h"

#include <time.h>

#define NAME_KERNEL_TIME "[kernel]"
#define NAME_SHORT_LIVED "[short-lived]"

struct engine;

struct collection {
    struct profile *raw; /* the samples not yet handed on, whose frames have no names yet */
    struct stack_reader *stacks;
    struct engine *engine;
    struct lock_reader *counts; /* NULL unless calls are counted */
    enum command_line_form arguments;

    int64_t began;         /* by units_now; every other time counts from here */
    int64_t period;        /* between ticks */
    int64_t due;           /* when this tick should have begun, or the next is to */
    int64_t ticked_at;     /* when the last tick's looks ended */
    int64_t idle_until;    /* no tick is needed before this, since every thread rests */
    int64_t moved_at;      /* when any thread was last found to have run */
    int64_t changed_at;    /* likewise, but for one that only switches on as before; see look.c */
    int64_t collected_at;  /* when the samples that had arrived were last taken */
    int64_t settled_at;    /* the tick of the last settlement */
    int64_t overflowed_at; /* when the timer's samples were last found to have filled a ring */
    uint32_t windows; /* threads that have their perf events only at times, and have them now */
    bool is_closing;  /* this tick is the last, and takes no more samples */

    void (*collect)(struct collection *collection);
    bool is_catching_up; /* so no thread or process may be freed */

    /* Threads as of the last tick: all, those looked at in every tick, and those in state R. */
    struct thread_counts {
        uint32_t all, active, running;
    } threads;
    uint32_t crowded_ticks; /* in a row */
    int64_t crowd_ends_at;
    uint32_t process_count;
    unsigned cpus;
    int descriptor_budget; /* descriptors from this number up are not kept open */
    bool no_kernel_stacks; /* they were refused */

    struct objects objects;
    struct map
        kernel_waits;    /* by system call, where that settles it: a stack of the kernel alone */
    struct map owners;   /* by tid, or minus a pid: how many earlier rows have had it */
    uint32_t ended_rows; /* of processes */
    thread_id first_thread;
    unsigned short random[3];
    struct charges charges; /* scratch, as are these */
    struct buffer bytes, text;
};

void collection_init(struct collection *collection, unsigned rate, int descriptor_limit);
void collection_free(struct collection *collection);

static inline int64_t collection_now(const struct collection *collection)
{
    return units_now() - collection->began;
}

/*
 * Takes the samples that have come within a slow tick, before their threads are freed or the rings
 * overflow. Call it between threads. It may add some, and processes too.
 */
void collection_catch_up(struct collection *collection);

/* Whether threads mostly wait for a CPU, and long. */
static inline bool collection_is_crowded(const struct collection *collection)
{
    return collection->threads.running > 2 * collection->cpus;
}

/* Call it after each tick's looks. */
void collection_follow_crowd(struct collection *collection);

/* Whether it has been crowded of late, and for more than a moment. */
bool collection_has_crowd(const struct collection *collection);

enum pool_source collection_pool_source(const struct collection *collection, bool is_timed);

/* Whether every thread could have all its files of /proc and its perf events, with room left. */
static inline bool collection_has_spare_descriptors(const struct collection *collection)
{
    return 4 * (int64_t)collection->threads.all * (collection->cpus + 2) <
           collection->descriptor_budget;
}

/* A length within a quarter of this one, so that nothing falls in step with the target. */
int64_t collection_jitter(struct collection *collection, int64_t length);

/* The descriptor if the budget allows keeping it. Otherwise it is closed, and this is -1. */
int collection_keep(const struct collection *collection, int descriptor);

/* How many earlier threads of the profile have had this tid; there is now one more. */
uint32_t collection_take_generation(struct collection *collection, pid_t tid);

/* A stack of one frame, which says why there is no other. */
stack_id collection_stackless(struct collection *collection, const char *reason);

/* `caller` with a frame such as "sys_read". */
stack_id collection_call_system(struct collection *collection, stack_id caller, int64_t number);

/*
 * Turns the charges into samples and clears them. Those that name no thread are `thread`'s, and
 * `throttled` is how much of the waiting for a CPU was for a cgroup's limit.
 */
void collection_add_charges(struct collection *collection, thread_id thread, int64_t throttled);

#endif
