/*
 * Which running threads may be stopped. A stop can cut a large transfer short, and that cannot be
 * undone, so a thread is watched before its first stop and left alone while it makes such calls.
 */
#ifndef TPROF_SAMPLER_CAUTION_H
#define TPROF_SAMPLER_CAUTION_H

#include "sampler/procfs.h"

enum verdict { VERDICT_WATCH, VERDICT_LEAVE_ALONE, VERDICT_MAY_STOP };

/* Zeroed for a thread that has not been watched yet. */
struct caution {
    unsigned looks;
    int64_t first_look;
    bool watched_enough;
    int64_t left_alone_until;
    unsigned relapses;
    int64_t slept_at;
    struct task_io io; /* at the last look */

    /* How the last stretch of its CPU time was spent, and the counts at that stretch's end. */
    enum { LOAD_USER, LOAD_MOSTLY_KERNEL, LOAD_ONLY_KERNEL } load;
    struct task_stat stat;

    unsigned exposures;
    int64_t exposures_until;
};

/* Call it each time that the thread is found running. */
enum verdict caution_judge(struct caution *caution, struct task_id id, const struct task_stat *stat,
                           int64_t now);

/* The thread was found in this call, asleep or by a stop. */
void caution_note_call(struct caution *caution, struct task_id id, const struct system_call *call,
                       bool asleep, int64_t now);

static inline bool caution_objects(const struct caution *caution, int64_t now)
{
    return now < caution->left_alone_until;
}

#endif
