/* The processes being sampled: one that was attached to, or a command and its descendants. */
#ifndef TPROF_SAMPLER_FAMILY_H
#define TPROF_SAMPLER_FAMILY_H

#include "sampler/process.h"

struct family {
    ARRAY(struct process *) members; /* parents before their children */
    pid_t reaper;                    /* the parent of the command and its orphans, or zero */
    thread_id first_thread;
    int64_t departed; /* the CPU time accounted for that is no living member's */
    struct strays strays;
};

/*
 * Starts the survey's clock. With a reaper, `pid` is a command about to run, and its descendants
 * are followed.
 */
void family_init(struct survey *survey, struct family *family, pid_t pid, pid_t reaper);
void family_free(struct family *family);

/* The living thread with this id, or NULL. */
struct task *family_find(const struct family *family, struct task_id id);

/* One tick. With `thorough`, no sleeper is passed over. */
void family_visit(struct survey *survey, struct family *family, bool thorough);

/* `reaped` is what the reaper is known to have reaped of CPU time; /proc tells it only in ticks. */
void family_settle(struct survey *survey, struct family *family, int64_t reaped, bool final);

#endif
