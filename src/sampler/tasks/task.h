/* The threads and processes of the target, as last seen. */
#ifndef TPROF_SAMPLER_TASKS_TASK_H
#define TPROF_SAMPLER_TASKS_TASK_H

#include "runtime/lock_wait.h"
#include "sampler/account/lean.h"
#include "sampler/account/ledger.h"
#include "sampler/proc/procfs.h"
#include "sampler/tasks/collection.h"

/* A thread younger than this is not settled, so that one which ends can still stand for others. */
#define TASK_YOUTH (250 * NS_PER_MS)

/* The CPU time after which the kernel's steps tell how much a thread works in it. */
#define TASK_HABITS_KNOWN (4 * KERNEL_STEP)

/* For how long a stack that was too much for perf has the thread stopped instead. */
#define TASK_DEEP_SPELL (5 * NS_PER_SECOND)

enum activity {
    ACTIVITY_UNKNOWN, /* not seen yet, or it woke while it was being read */
    ACTIVITY_RUNNING, /* or waiting for a CPU */
    ACTIVITY_ASLEEP,
    ACTIVITY_ENDED,
};

/* The lock that a thread last slept on. */
struct lock_waiter {
    lock_id lock;
    struct lock_wait wait;
    bool is_runtimes;    /* a runtime knows it, and its holder */
    struct task *holder; /* good within the tick `followed_in` */
    uint64_t followed_in;
    pid_t holder_tid;
    int64_t held_since; /* when that thread was first seen in the way */
    uint64_t passed_in; /* the last tick in which the search for cycles came by */
    bool is_deadlocked;
};

struct task {
    struct task_id id;
    pid_t inner_tid; /* its own number in its pid namespace; zero until needed */
    struct process *process;
    thread_id thread; /* its own row, or NO_THREAD while it has none */
    int64_t found_at;
    bool is_born;   /* since sampling began, so that its time counts from its birth */
    bool is_active; /* it is looked at in every tick */
    struct {
        int schedstat, stat, status, call;
    } files; /* of /proc: kept open if they are read often and there are descriptors to spare, else
                -1 */

    enum activity activity;
    int64_t looked_at, moved_at; /* equal if the last look found that it had moved */
    int64_t named_at;
    bool has_runtime_name;
    struct schedstat counters;
    int64_t used;   /* the CPU time that the ledger has got */
    int64_t system; /* its time in the kernel, as far as that has been counted */
    struct task_stat stat;
    struct switches switches; /* at the last settlement */
    uint64_t sleeps_counted;  /* its voluntary switches, as last read */
    int64_t settled_at;
    bool was_seen_asleep; /* since then */
    bool slept_lately;    /* in the time before that */

    /* Its last sleep. */
    struct system_call call;
    uint64_t call_digest; /* of the files that it waited on */
    stack_id sleep_stack;
    context_id sleep_context;
    bool sleeps_elsewhere; /* than in one place */
    int64_t asleep_since;  /* as far as it was seen */
    int64_t reread_at;     /* when a name of what it waits on is worth reading again, or zero */
    struct lock_waiter lock;

    stack_id running_stack; /* where it was last caught */
    struct stack_thread stacks;
    struct ledger ledger;

    /* Its habits, by which an engine is chosen. */
    bool switches_often, has_brief_runs, works_in_kernel;
    int64_t switch_rate; /* a second */
    int64_t habit_since;
    uint64_t habit_sleeps, habit_stops;
    struct schedstat habit_counters;
    int64_t kernel_excess;
    struct lean lean;
    int64_t too_deep_until; /* after a stack was too much for perf */

    struct {
        struct event_group *group;
        int private_event;     /* or -1 */
        struct task_id parent; /* if its birth was seen */
        bool counts;           /* its samples are wanted */
        bool is_alone;         /* no stops are wanted beside them */
        bool sees_kernel;
        bool has_forked;
        bool is_dense;      /* since its birth, its events have had the period of brief threads */
        uint64_t forked_at; /* last, by its arrivals */
        uint32_t samples, ring;  /* since its period was drawn; where the last came from */
        uint64_t sampled_events; /* of its group, by ring */
        int64_t drawn_at;
        bool in_windows;                         /* it has events only at times */
        bool must_reopen;                        /* its events no longer serve it */
        int64_t window_began_at, window_ends_at; /* by its own CPU time, as is the next */
        int64_t pause_ends_at;
    } timer;

    struct {
        bool is_pending;
        unsigned refusals; /* in a row */
        int64_t refused_at;
        int64_t preempts_until;  /* its stops are made from its own CPU */
        bool are_in_crowd;       /* as of the last look; see task_is_split */
        int64_t preempted_used;  /* its CPU time when that last caught it, or was not wanted */
        bool was_to_preempt;     /* the last */
        int64_t due;             /* of the tick that last asked for one */
        uint64_t count, counted; /* all stops; those that the last look knew of */
        int64_t held;            /* since the last look */
        struct schedstat last;   /* its counters at the last */
        stack_id stack;          /* likewise */
    } stops;
};

struct process {
    pid_t pid;
    char name[64];
    process_id row; /* its own, or NO_PROCESS while it has none */
    uint32_t generation;
    int64_t found_at;
    bool is_born;
    struct buffer command; /* as /proc has it */
    uid_t user;
    const char *obstacle; /* the frame that says why it has no stacks, or NULL */
    bool must_describe;   /* the three above may have changed */
    struct stack_process *stacks;

    ARRAY(struct task *) tasks;  /* by tid; none once the process has ended */
    ARRAY(struct task *) active; /* those that are looked at in every tick */
    uint32_t ended_rows;         /* of its threads */
    bool has_moved;              /* since the last settlement */
    bool has_lock_waiters;       /* that may have a holder to follow */

    /* Its CPU clock moves when any thread runs, which spares the looks at resting ones. */
    clockid_t clock;
    int64_t clock_start; /* its reading when sampling began */
    int64_t explained;   /* the CPU time since then that the threads and the pool account for */
    int64_t rested_at;   /* when that was last all of it */
    int64_t next_check;
    struct pool pool; /* the time of threads that no look saw */

    /* From the latest look at any thread. */
    int64_t started;
    pid_t parent;
    bool ignores_children, may_be_32_bit;
    int64_t reaped, resident;
    int64_t user_time, system_time, times_read_at; /* of all its threads; read by need */
    int64_t minor_faults;                          /* that looks at its threads have found */

    /* Where its time goes when it is reaped. */
    enum { REAPER_OUTSIDE, REAPER_INSIDE, REAPER_IGNORES } reaper;
    pid_t reaper_pid;
    int64_t reaped_counted, resident_told;
    int64_t described_at, polled_at;
    uint32_t retitled, reviewed; /* how often */
    struct throttle *throttle;
    pid_t fault_source; /* the process whose events for page faults it has, or zero */
    uint32_t watched;   /* its place among those whose page faults are sampled, plus one */
};

static inline bool lock_waiter_has_holder(const struct lock_waiter *waiter)
{
    return waiter->is_runtimes || lock_wait_has_holder(&waiter->wait);
}

static inline bool task_is_young(const struct task *task, int64_t now)
{
    return task->is_born && now - task->found_at < TASK_YOUTH;
}

/* The news of its birth, and so of the events that it inherited, may then still be on its way. */
static inline bool task_is_first_seen(const struct collection *collection, const struct task *task)
{
    return task->is_born && task->found_at >= collection->ticked_at;
}

/* After so many refusals, a stop is tried only once a second. */
enum { TASK_REFUSALS = 4 };

static inline bool task_refuses_stops(const struct task *task)
{
    return task->stops.refusals >= TASK_REFUSALS &&
           task->looked_at - task->stops.refused_at < NS_PER_SECOND;
}

static inline bool task_has_moved(const struct task *task)
{
    return task->moved_at == task->looked_at;
}

static inline bool task_is_timed(const struct task *task)
{
    return task->timer.counts && (task->timer.group || task->timer.in_windows);
}

/*
 * Whether its stops say only where it is, and the kernel's count how much of it is in calls. Page
 * faults are time in the kernel that no call stands for.
 */
static inline bool task_is_split(const struct task *task)
{
    return task->stops.are_in_crowd && !task_is_timed(task) && !task->lean.has_faults;
}

/* Where a thread with this tid is, or would be, among the process's. */
static inline uint32_t process_place_of(const struct process *process, pid_t tid)
{
    uint32_t low = 0;

    for (uint32_t high = process->tasks.count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (process->tasks.items[middle]->id.tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The thread with this tid, or NULL. */
static inline struct task *process_find(const struct process *process, pid_t tid)
{
    const uint32_t place = process_place_of(process, tid);

    return place < process->tasks.count && process->tasks.items[place]->id.tid == tid
               ? process->tasks.items[place]
               : NULL;
}

/* Whether it has not been on a CPU since the last look began. */
static inline bool task_stands_still(const struct task *task)
{
    struct schedstat counters;

    return procfs_schedstat(task->id, task->files.schedstat, &counters) &&
           counters.arrivals == task->counters.arrivals;
}

#endif
