/*
 * The processes being sampled. One that came and went between two looks still adds to the time
 * that its parent has reaped, so that time is paid from a pool, as that of brief threads is.
 */
#ifndef TPROF_SAMPLER_TASKS_PROCESS_SET_H
#define TPROF_SAMPLER_TASKS_PROCESS_SET_H

#include "sampler/tasks/process.h"

/* Set the first two fields and zero the rest. */
struct process_set {
    pid_t reaper; /* the parent of a launched command and of its orphans, or zero */
    bool follows_children;

    ARRAY(struct process *) members; /* by pid */
    ARRAY(struct process *) visited; /* those that the last tick did not pass over */
    int64_t departed_at;             /* when a member last ended */
    pid_t last_spawner;              /* of a thread */
    struct pool pool;
    int64_t unexplained; /* the time that members have reaped, less that of those that ended */
    int64_t reaper_counted;
    struct throttles throttles;
};

void process_set_free(struct collection *collection, struct process_set *set);

/* These are NULL for one that is not a member. */
struct process *process_set_find(const struct process_set *set, pid_t pid);
struct task *process_set_find_task(const struct process_set *set, struct task_id id);

/* Adds a process that /proc shows. NULL if it has ended. */
struct process *process_set_admit(struct collection *collection, struct process_set *set, pid_t pid,
                                  bool is_born);

/* Whether the news of that birth would end a thread or a process that had its id. */
bool process_set_has_former_owner(const struct process_set *set, const struct task *parent,
                                  struct task_id id, int64_t time);

/* Takes the news that `parent` made a thread or a process. NULL if that is not followed. */
struct task *process_set_note_birth(struct collection *collection, struct process_set *set,
                                    const struct task *parent, struct task_id id, int64_t time);

/* One tick. With `thorough`, no resting thread is passed over. */
void process_set_visit(struct collection *collection, struct process_set *set, bool thorough);

/* `reaped` is what the reaper is known to have reaped; /proc tells it only in steps of 10 ms. */
void process_set_settle(struct collection *collection, struct process_set *set, int64_t reaped,
                        bool final);

#endif
