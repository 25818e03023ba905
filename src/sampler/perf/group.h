/* The timer's perf events: opening them on a thread, who has inherited them, and their periods. */
#ifndef TPROF_SAMPLER_PERF_GROUP_H
#define TPROF_SAMPLER_PERF_GROUP_H

#include "sampler/perf/ring.h"
#include "sampler/tasks/process_set.h"

/* A new thread's first sample comes a whole period after its birth, so brief ones need this one. */
#define BRIEF_PERIOD (400 * NS_PER_US)

enum {
    EAGER_DESCRIPTORS = 256, /* up to here, sleepers get their events before they wake */
    /*
     * An event costs a thread time at every switch, even while it is disabled. One that switches
     * often has its events for one part in so many of its CPU time, at that many times the rate.
     */
    WINDOW_SHARE = 24,
};

struct event {
    int descriptor;
    int64_t period;
    int64_t weight;    /* of a sample after a redraw, since samples tell only the first period */
    int64_t time;      /* that it had run at the last redraw */
    int64_t lately;    /* the same, halved at each redraw */
    int64_t forfeited; /* the part of that in periods that a redraw cut short */
};

/* The events that were opened on one thread, one for each CPU, and those that inherited them. */
struct event_group {
    pid_t owner; /* that thread */
    uint32_t members;
    bool is_inherited; /* by any thread, now or earlier */
    int64_t opened_at, drawn_at;
    uint32_t births;           /* since then */
    int64_t nominal_period;    /* the collection's, when it was opened */
    uint32_t copy, cut_copies; /* its size; the samples for which that was too small */
    bool is_window, wakes_at_each_sample, has_brief_period;
    int64_t brief_until;
    struct event events[];
};

/* What all groups share. */
struct event_groups {
    struct collection *collection;
    bool sees_kernel, has_fallback;
    uint32_t copy; /* the bytes of stack that new groups ask for */
    struct rings rings;
    uint32_t descriptors;
    int64_t retry_at; /* after running short of descriptors or memory */
};

/* What a thread starts during a pause has no events, so one that starts many keeps them. */
bool group_wants_windows(const struct task *task);

/* Whether tprof must be woken for each, to read a script's frames in time. */
bool group_wants_each_sample(struct task *task);

/* Until `brief_until` it has the period of brief threads. The thread gets none in a shortage. */
void group_open(struct event_groups *groups, struct task *task, int64_t brief_until);
void group_join(struct task *task, struct event_group *group);
void group_leave(struct event_groups *groups, struct task *task);

/*
 * No thread can give up inherited events alone. The others get their own, at once or when they run.
 */
void group_close(struct event_groups *groups, const struct process_set *set, struct task *cause);

/*
 * The kernel switches between a thread and a child that inherited all its events by swapping those.
 * The child then ends with its parent's timer, and a parent of many may never get a sample. One
 * event that is not inherited prevents that, and keeps the first ones where a redraw reaches them.
 * Among threads that last the swaps are welcome, since they keep the samples from falling at the
 * same ages in each.
 */
void group_open_private_event(struct event_groups *groups, struct task *task);

/* A steady period would fall in step with a loop of about that length. */
void group_redraw_period(struct event_groups *groups, struct task *task);

/* Call it at each birth. It reaches later ones, so that brief threads are seen at all ages. */
void group_redraw_brief_period(struct event_groups *groups, struct event_group *group,
                               int64_t time);

/* The time that a member's sample stands for, given the period that it tells. */
int64_t group_weigh_sample(const struct event_group *group, const struct task *task, uint32_t ring,
                           int64_t period);

#endif
