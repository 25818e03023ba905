/*
 * One thread's time: the kernel's counters and the sampler's observations, until they are settled.
 * It does no I/O and reads no clock. doc/accounting.md has the equations and invariants.
 */
#ifndef TPROF_SAMPLER_ACCOUNT_LEDGER_H
#define TPROF_SAMPLER_ACCOUNT_LEDGER_H

#include "base/units.h"
#include "sampler/account/account.h"

/* A running thread's counters stand still for up to one tick of the kernel. */
#define COUNTER_LAG (20 * NS_PER_MS)

enum { MOST_SURPLUS = 4 /* periods */ };

/* What the counters say of the time since the last look, and what the new look found. */
struct interval {
    int64_t end;
    int64_t run, wait;
    int64_t arrivals;         /* on a CPU, other than after the sampler's own stops */
    int64_t wakeups;          /* those after a sleep; needed only if ledger_may_be_restless */
    int64_t hidden;           /* the part of `run` in the kernel, if it `hides` */
    bool hides;               /* its timer cannot see the kernel, or it is split */
    bool may_hide_more;       /* it has worked there of late, and its timer misses nothing else */
    bool is_split;            /* its stops say where, but not how much is in the kernel */
    bool is_timed;            /* a timer was sampling it throughout */
    bool awaits_stop;         /* one was asked for before it, and has not come */
    bool is_still;            /* it slept throughout */
    bool is_awake;            /* it is known not to have slept */
    struct observation sleep; /* its stack and context at the end; no stack unless it is asleep */
};

struct times {
    int64_t run, wait, sleep;
    int64_t woken;     /* the part of `wait` that followed a sleep */
    int64_t uncounted; /* and the part that is in no counter */
};

/* Moves one part in so many of each time. */
void times_move(struct times *to, struct times *from, int64_t parts);

/*
 * Brief runs and sleeps are easily missed. Their time is kept from the long ones, which never are.
 */
enum stratum_index { STRATUM_STEADY, STRATUM_RESTLESS, STRATUM_UNWATCHED, STRATUM_COUNT };

struct stratum {
    struct times counted; /* since the last settlement */
    struct account running, sleeping;
};

struct ledger {
    int64_t period;
    int64_t looked_at;
    struct stratum strata[STRATUM_COUNT];
    struct account kernel; /* hidden time, and the stops that found the thread in a system call */
    int64_t unplaced;      /* hidden time that has left the runs, and waits for such a stop */
    struct account long_calls; /* stops that came late, with the time that they were awaited */
    int64_t uncounted;         /* the time in no counter since it last may have slept */
    int64_t unobserved;        /* the CPU time since the thread was last caught running */
    int64_t surplus;           /* the weight of all its observations on a CPU, less its CPU time */
    int64_t timed_weight;      /* of the timer's samples since the last look */
    int64_t room;    /* the recent time that has no such samples, and is not counted as hidden */
    int64_t untimed; /* a steady run before the timer began, which its first sample stands for */
    int64_t lost;    /* a run whose samples were lost, which the next observation stands for */

    enum { NOT_RUN, SEEN_WHOLE, TIMED_OUTSIDE_KERNEL, SPLIT } last_run;

    /* What is kept for the next stop. */
    struct awaited {
        int64_t run, hiding_run; /* all CPU time; that of intervals which hide */
        int64_t hidden;
    } awaited;

    /* The last look, whose stratum depends on the next interval too. */
    struct {
        struct times times; /* the half of the interval before it */
        bool is_restless, is_timed, hides;
        struct observation sleep;
        struct account running;
    } pending;

    /* The counters lag behind the clock, so a settlement leaves these to the next. */
    int64_t overdrawn, wait_carried;
    bool has_settled;
};

void ledger_init(struct ledger *ledger, int64_t start, int64_t period);
void ledger_free(struct ledger *ledger);

/* Whether so long a time is more than the looks at its ends can stand for. */
bool ledger_is_unwatched(const struct ledger *ledger, int64_t length);

bool ledger_may_be_restless(const struct ledger *ledger, const struct interval *interval);
void ledger_look(struct ledger *ledger, const struct interval *interval);

/* Enters the pending look, with the time that it stands for. */
void ledger_post(struct ledger *ledger, bool is_restless);

/* A sample by the kernel's timer, which favours no run over another. */
void ledger_saw_timed(struct ledger *ledger, const struct observation *observation);

/* Any other since the last look: by a stop, or by a timer that runs only at times. */
void ledger_saw_running(struct ledger *ledger, const struct observation *observation);

/* A stop in a system call, which can stand for the time that is hidden from the timer. */
void ledger_saw_in_call(struct ledger *ledger, const struct observation *observation);

/* Where its own code goes if no stop finds any. */
void ledger_offer_last_resort(struct ledger *ledger, stack_id stack);

/*
 * The stop that was awaited has come. Its weight is how long the thread ran after it was told to
 * stop, which it did at that stack, in the kernel. Zero for a stop that failed.
 */
void ledger_saw_awaited(struct ledger *ledger, const struct observation *observation);

/* A stop on its way out of a brief sleep. It counts only where no look saw one. */
void ledger_saw_waking(struct ledger *ledger, stack_id stack, int64_t time);

/* The present sleep, as far as it is not settled, was under another context than was thought. */
void ledger_correct_sleep(struct ledger *ledger, context_id before, context_id context);

/* Whether it has an observation that can still stand for its runs. */
bool ledger_is_observed(const struct ledger *ledger);

#endif
