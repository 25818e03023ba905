/*
 * An amount of time that the kernel has counted, and the observations that say where it went.
 * Paying spreads the amount over them by their weights, to the nanosecond.
 */
#ifndef TPROF_SAMPLER_ACCOUNT_ACCOUNT_H
#define TPROF_SAMPLER_ACCOUNT_ACCOUNT_H

#include "base/array.h"
#include "model/ids.h"

#include <stdbool.h>

/* A sleeper is seen for a stretch of time. A running thread is seen at `start`, for no length. */
struct observation {
    int64_t start, length;
    int64_t weight; /* the time that it stands for by its chance of being made */
    stack_id stack; /* EMPTY_STACK for time that nobody saw */
    context_id context;
    thread_id thread; /* in a pool */
    bool was_counted; /* likewise: a part of its weight has been paid */
};

enum time_kind {
    TIME_CPU,
    TIME_KERNEL, /* on a CPU, where the timer cannot see */
    TIME_SLEEP,
    TIME_RUNNABLE,
};

/* `amount` nanoseconds, spread over the stretch of `where`, which always has a length. */
struct charge {
    struct observation where;
    int64_t amount;
    enum time_kind kind;
    bool was_asleep;       /* the observation is a sleeper's */
    uint32_t observations; /* zero for time that was inferred */
};

struct charges {
    struct charge *items;
    uint32_t count, capacity;
};

/* A zeroed account is empty. */
struct account {
    int64_t time;                           /* owed, of the account's own kind */
    int64_t wait;                           /* owed, for waiting for a CPU in the same places */
    ARRAY(struct observation) observations; /* since the last payment */
    struct observation latest;
    stack_id last_resort; /* becomes the latest, if that runs out before the next */
    int64_t unobserved;   /* what has been paid since the latest */
};

struct payment {
    int64_t now, period;
    bool final; /* nothing may stay owed */
    struct charges *charges;
};

/*
 * Chance leaves this many periods of a thread's time without an observation too rarely to matter.
 */
enum { ACCOUNT_PATIENCE = 32 };

void account_observe(struct account *account, const struct observation *observation);
int64_t account_weight(const struct account *account);

static inline bool account_is_observed(const struct account *account)
{
    return account->latest.stack != EMPTY_STACK;
}

/*
 * Without a new observation, time goes to the latest, or waits for the first, for
 * ACCOUNT_PATIENCE periods; after that it has no stack.
 */
void account_pay(struct account *account, enum time_kind kind, const struct payment *payment);

/* Whether a payment now would find a stack. */
bool account_has_stack(const struct account *account, const struct payment *payment);

/* Whether it would leave the time owed, for the first observation. */
bool account_may_wait(const struct account *account, const struct payment *payment);

/* For time in the kernel, which is TIME_KERNEL where no stop in a call can stand for it. */
void account_pay_hidden(struct account *calls, const struct payment *payment);

/* Charges its time to its observations, of which it has some, and leaves it as it is. */
void account_spread(const struct account *account, enum time_kind kind,
                    const struct payment *payment);

/* Empties `from`. */
void account_merge(struct account *into, struct account *from);

/* Charges time that no observation can stand for. */
void account_pay_unseen(int64_t time, int64_t wait, enum time_kind kind,
                        const struct payment *payment);

void account_free(struct account *account);

#endif
