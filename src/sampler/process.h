/* One process of the target: which threads it has, and which of them need a look. */
#ifndef TPROF_SAMPLER_PROCESS_H
#define TPROF_SAMPLER_PROCESS_H

#include "sampler/task.h"

#define NAME_SHORT_LIVED "[short-lived]"

/* CPU time that belongs to no known thread. */
struct strays {
    int64_t unpaid;
    thread_id thread; /* made when first needed */
};

struct process {
    pid_t pid;
    string_id name;
    thread_id first_thread;
    struct stack_process *stacks;
    ARRAY(struct task *) tasks;  /* by tid; none once the process has ended */
    ARRAY(struct task *) active; /* those that are looked at in every tick */
    unsigned running;
    bool has_lock_waiters;  /* that may have a holder to follow */
    uint64_t brief_threads; /* that have died young */
    uint32_t listed;        /* the threads that /proc shows, with an exited leader */
    uint32_t cursor;        /* among the threads that are looked at in turn */
    int64_t next_check;     /* of the clock */

    clockid_t clock;
    int64_t clock_start; /* its reading when sampling began */
    int64_t explained;   /* the CPU time since then that threads and strays account for */
    struct strays strays;
};

/* NULL if it is gone. The time of a process `born` since sampling began counts from its birth. */
struct process *process_new(struct survey *survey, pid_t pid, bool born);
void process_free(struct process *process);

/* Starts the survey's clock on a process that was attached to, once the slow setup is done. */
void process_begin(struct survey *survey, struct process *process);

/* The living thread with this tid, or NULL. */
struct task *process_find(const struct process *process, pid_t tid);

/* Whether so many threads have died young that new ones start in the row NAME_SHORT_LIVED. */
bool process_shares_rows(const struct process *process);

void process_rename(struct survey *survey, struct process *process, string_id name);

/* One tick. With `thorough`, no sleeper is passed over. */
void process_visit(struct survey *survey, struct process *process, bool thorough);

void process_settle(struct survey *survey, struct process *process, bool final);

/* Once there is enough, or at the end, shows the strays' time as [unsampled]. */
void process_pay_strays(struct survey *survey, struct strays *strays, thread_id parent, bool final);

/* The process's own CPU clock, or zero once it has been reaped. */
int64_t process_cpu_time(const struct process *process);

#endif
