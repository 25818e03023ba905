/* When the next tick is due, and how many of them the collector can afford. */
#ifndef TPROF_SAMPLER_PACE_H
#define TPROF_SAMPLER_PACE_H

#include "base/units.h"
#include "model/notes.h"

#include <time.h>

struct pace {
    unsigned wanted, rate;
    int64_t due;
    int64_t gap; /* between ticks lately; longer than the period while tprof is short of CPU */
    unsigned short random[3];
    unsigned lowest_noted;
    int64_t reviewed_at, cpu_at_review;
    unsigned ticks, slow_reviews;
};

void pace_init(struct pace *pace, unsigned rate);

/* Call it after each tick, on the thread that ticks. It notes a rate that could not be kept. */
void pace_advance(struct pace *pace, int64_t now, struct notes *notes);

/* A length near the period, so that ticks cannot fall in step with a cycle of the target's. */
int64_t pace_jittered(struct pace *pace);

/* The CPU time of the calling thread. */
int64_t pace_own_cpu_time(void);

/* Gets the calling thread a CPU sooner: by short time slices, and by priority if it may. */
void pace_ask_for_prompt_wakeups(void);

static inline int64_t pace_period(const struct pace *pace)
{
    return NS_PER_SECOND / pace->rate;
}

static inline int64_t pace_nanoseconds(struct timespec time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline struct timespec pace_timespec(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / NS_PER_SECOND, nanoseconds % NS_PER_SECOND};
}

#endif
