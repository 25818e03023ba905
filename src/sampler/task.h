/* One thread of the target, as last seen. */
#ifndef TPROF_SAMPLER_TASK_H
#define TPROF_SAMPLER_TASK_H

#include "sampler/engine.h"
#include "sampler/haunts.h"
#include "sampler/ledger.h"
#include "sampler/lock_watch.h"
#include "sampler/survey.h"

enum activity {
    ACTIVITY_UNKNOWN, /* not seen yet, or it moved while it was being read */
    ACTIVITY_RUNNING, /* or waiting for a CPU */
    ACTIVITY_ASLEEP,
    ACTIVITY_ENDED,
};

struct task {
    struct task_id id;
    struct process *process;
    thread_id thread;
    bool has_own_row; /* or shares one for as long as it is young */
    int schedstat;    /* kept open while there are descriptors to spare, else -1 */

    enum activity activity;
    int64_t seen_at, moved_at; /* equal if the last look found that it had moved */
    struct schedstat counters;
    struct task_stat stat;
    stack_id stack;          /* where it sleeps, or was last caught running */
    struct system_call call; /* of its last sleep */
    context_id context;      /* likewise */
    struct haunts haunts;

    bool is_active;     /* in the process's list */
    int64_t visited_in; /* the time of that tick */
    int64_t found_at, named_at;
    struct switches switches; /* at the last settlement */
    uint64_t sleeps_counted;  /* its voluntary switches, as last read */
    struct ledger ledger;
    struct stack_thread stacks;
    struct quarry quarry;
    struct lock_waiter lock;
};

/* NULL if it is gone. The time of a thread `born` since sampling began counts from its birth. */
struct task *task_new(struct survey *survey, struct process *process, pid_t tid, bool born);
void task_free(struct task *task);

void task_take_own_row(struct survey *survey, struct task *task);
void task_count_from_now(struct task *task);

static inline bool task_is_young(const struct task *task, int64_t now)
{
    return now - task->found_at < NS_PER_SECOND / 4;
}

/* Brings the thread's state and counts up to date, and samples it. */
void task_visit(struct survey *survey, struct task *task);

/* From now on, counts a sleeping thread's time under this context. */
void task_set_context(struct survey *survey, struct task *task, context_id context);

/* Turns the time since the last settlement into samples. */
void task_settle(struct survey *survey, struct task *task, bool final);

#endif
