/*
 * One thread's time. The kernel counts how long it ran and waited for a CPU, and the rest it
 * slept; the sampler's sightings say where. Settling spreads each amount over those sightings.
 */
#ifndef TPROF_SAMPLER_LEDGER_H
#define TPROF_SAMPLER_LEDGER_H

#include "sampler/procfs.h"
#include "sampler/sightings.h"
#include "unwind/raw_frames.h"

/* The metrics, in the order that ledger_prepare adds them. */
enum { LEDGER_WALL, LEDGER_CPU, LEDGER_OFFCPU };

/* Of a sighting on a CPU that there is no reason to doubt. */
enum { LEDGER_FULL_WEIGHT = 100 };

/* The time between two looks at the thread. */
struct interval {
    int64_t start;
    int64_t run, wait, slept;
    int64_t wakeups;      /* zero unless they were many, which makes the thread restless */
    bool timed_by_kernel; /* perf's timer catches brief runs as well as long ones */
};

/* One kind of time. */
struct account {
    int64_t owed;
    int64_t brief;  /* the part of it that belongs to restless spells */
    int64_t unseen; /* what was paid since the last sighting */
};

struct ledger {
    int64_t settled_at;
    bool asleep; /* the last stretch of sleep is still open */
    struct interval last_interval;
    struct sightings running, sleeping;
    struct account cpu, preempted, woken, slept;

    /* The kernel's counts since the last settlement, with what that one left over. */
    int64_t run, wait;
    int64_t hidden_run;  /* the part of `run` that the engine cannot see, in the kernel */
    int64_t wakeup_wait; /* the part of `wait` known to have followed a sleep */
    uint64_t wakeups;    /* the sleeps that this came from */
    int64_t spell_wait, spell_wakeups; /* the parts in restless spells */
    int64_t overdrawn; /* paid beyond the time that has passed, as counts come in lumps */
};

struct settlement {
    struct profile *profile;
    thread_id thread;
    int64_t now;
    int64_t period, patience; /* between sightings: as planned; the most that chance explains */
    struct switches switches; /* since the last settlement */
    int64_t queued;           /* how long it may have been waiting for a CPU, not yet counted */
    bool final;
};

void ledger_prepare(struct profile *profile);
void ledger_free(struct ledger *ledger);

void ledger_saw_running(struct ledger *ledger, stack_id stack, int64_t now, int64_t weight);

/* Begins a stretch of sleep, which lasts until the next call of either of these. */
void ledger_saw_asleep(struct ledger *ledger, stack_id stack, context_id context, int64_t now);
void ledger_saw_awake(struct ledger *ledger, int64_t now);

/* Call it at each look, before telling what was seen. */
void ledger_note_interval(struct ledger *ledger, const struct interval *interval);

/* Adds samples to the profile for the time since the last settlement. */
void ledger_settle(struct ledger *ledger, const struct settlement *settlement);

/* Adds CPU time that has no stack, under a frame that says why, as lasting until `now`. */
void ledger_add_stackless(struct profile *profile, thread_id thread, const char *reason,
                          int64_t amount, int64_t now);

#endif
