#include "sampler/account/account.h"

#include "base/units.h"

#include <sys/param.h>

/* A thread among hundreds on one CPU waits for seconds before its first observation. */
#define LONGEST_DEFERRED_WAIT (5 * NS_PER_SECOND)

void account_observe(struct account *account, const struct observation *observation)
{
    struct observation *last =
        account->observations.count ? &ARRAY_LAST(&account->observations) : NULL;

    if (observation->weight <= 0)
        return;
    account->latest = *observation;
    account->last_resort = EMPTY_STACK;
    if (last && last->length && last->start + last->length == observation->start &&
        last->stack == observation->stack && last->context == observation->context) {
        last->length += observation->length;
        last->weight += observation->weight;
    } else {
        ARRAY_PUSH(&account->observations, *observation);
    }
}

int64_t account_weight(const struct account *account)
{
    int64_t weight = 0;

    for (uint32_t i = 0; i < account->observations.count; i++)
        weight += account->observations.items[i].weight;
    return weight;
}

/* A moment becomes a stretch that ends there and lasts as long as it is charged. */
static void charge(struct observation where, int64_t time, int64_t wait, enum time_kind kind,
                   uint32_t observations, struct charges *charges)
{
    const bool was_asleep = kind == TIME_SLEEP;

    if (where.length == 0) {
        where.length = MAX(1, time + wait);
        where.length = MIN(where.length, MAX(1, where.start));
        where.start = MAX(0, where.start - where.length);
    }
    if (time > 0)
        ARRAY_PUSH(charges, (struct charge){where, time, kind, was_asleep, observations});
    if (wait > 0)
        ARRAY_PUSH(charges, (struct charge){where, wait, TIME_RUNNABLE, was_asleep, 0});
}

void account_pay_unseen(int64_t time, int64_t wait, enum time_kind kind,
                        const struct payment *payment)
{
    charge((struct observation){.start = payment->now}, time, wait, kind, 0, payment->charges);
}

/*
 * A long run is preempted more often than a short one, but every sleep ends once. Waits under half
 * a period are added to the next observation's, which halves the charges.
 */
void account_spread(const struct account *account, enum time_kind kind,
                    const struct payment *payment)
{
    const int64_t total = account_weight(account);
    int64_t passed = 0, time_paid = 0, wait_paid = 0;

    for (uint32_t i = 0; i < account->observations.count; i++) {
        const struct observation *observation = &account->observations.items[i];
        const int64_t periods = (observation->length + payment->period / 2) / payment->period;

        passed += observation->weight;

        const int64_t time = units_scale(account->time, passed, total) - time_paid;
        const int64_t due =
            (kind == TIME_SLEEP ? units_scale(account->wait, i + 1, account->observations.count)
                                : units_scale(account->wait, passed, total)) -
            wait_paid;
        const int64_t wait = due >= payment->period / 2 || passed == total ? due : 0;
        charge(*observation, time, wait, kind,
               observation->was_counted ? 0 : (uint32_t)MAX(1, periods), payment->charges);
        time_paid += time;
        wait_paid += wait;
    }
}

bool account_has_stack(const struct account *account, const struct payment *payment)
{
    return account->observations.count ||
           (account->latest.stack != EMPTY_STACK &&
            account->unobserved + account->time <= ACCOUNT_PATIENCE * payment->period);
}

/* A thread that waits for a CPU is still where it was, however long it waits. */
static void pay_latest(struct account *account, enum time_kind kind, const struct payment *payment)
{
    if (!account_has_stack(account, payment)) {
        account->latest = (struct observation){.weight = 1, .stack = account->last_resort};
        account->unobserved = account->last_resort == EMPTY_STACK ? account->unobserved : 0;
        account->last_resort = EMPTY_STACK;
    }
    account->unobserved += account->time;

    struct observation where = account->latest;
    where.start = payment->now;
    where.length = 0;
    charge(where, account->time, account->wait, kind, 0, payment->charges);
}

bool account_may_wait(const struct account *account, const struct payment *payment)
{
    return !payment->final && account->latest.stack == EMPTY_STACK &&
           account->unobserved + account->time <= ACCOUNT_PATIENCE * payment->period &&
           account->wait <= LONGEST_DEFERRED_WAIT;
}

void account_pay(struct account *account, enum time_kind kind, const struct payment *payment)
{
    if (account->observations.count) {
        account_spread(account, kind, payment);
        account->observations.count = 0;
        account->unobserved = 0;
    } else if (account->time + account->wait == 0 || account_may_wait(account, payment)) {
        return;
    } else {
        pay_latest(account, kind, payment);
    }
    account->time = account->wait = 0;
}

void account_pay_hidden(struct account *calls, const struct payment *payment)
{
    if (account_has_stack(calls, payment))
        account_pay(calls, TIME_CPU, payment);
    else
        account_pay_unseen(calls->time, 0, TIME_KERNEL, payment);
    calls->time = 0;
}

void account_merge(struct account *into, struct account *from)
{
    for (uint32_t i = 0; i < from->observations.count; i++)
        account_observe(into, &from->observations.items[i]);
    into->time += from->time;
    from->observations.count = 0;
    from->time = 0;
}

void account_free(struct account *account)
{
    ARRAY_FREE(&account->observations);
}
