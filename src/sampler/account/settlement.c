#include "sampler/account/settlement.h"

#include <sys/param.h>

/* Decides how much of the time off a CPU was spent waiting for one. */
static struct times divide(struct ledger *ledger, const struct settlement *settlement)
{
    struct times sum = {0};
    bool has_slept = settlement->sleeps > 0;

    for (size_t i = 0; i < STRATUM_COUNT; i++) {
        struct times copy = ledger->strata[i].counted;
        times_move(&sum, &copy, 1);
        has_slept |= ledger->strata[i].sleeping.observations.count > 0;
    }

    const int64_t left = sum.wait + sum.sleep - ledger->overdrawn;
    const int64_t off_cpu = MAX(0, left);
    const int64_t counted = sum.wait + ledger->wait_carried;
    const int64_t wait = has_slept ? MIN(off_cpu, MAX(0, counted)) : off_cpu;
    const int64_t woken = settlement->preemptions == 0 ? wait - sum.uncounted : sum.woken;

    ledger->overdrawn = off_cpu - left;
    ledger->wait_carried = MAX(counted - wait, has_slept ? -COUNTER_LAG : 0);
    return (struct times){
        .run = sum.run,
        .wait = wait,
        .sleep = off_cpu - wait,
        .woken = has_slept ? MIN(wait, MAX(0, woken)) : 0,
    };
}

/* Adds to each account its part of the amount, by the counts; the steady one gets the rest. */
static void apportion(int64_t amount, const int64_t counts[STRATUM_COUNT],
                      int64_t *const owed[STRATUM_COUNT])
{
    int64_t whole = 0, rest = amount;

    if (amount == 0)
        return;
    for (size_t i = 0; i < STRATUM_COUNT; i++)
        whole += MAX(0, counts[i]);
    for (size_t i = STRATUM_STEADY + 1; i < STRATUM_COUNT; i++) {
        const int64_t part = units_scale(MIN(amount, whole), MAX(0, counts[i]), MAX(1, whole));
        *owed[i] += part;
        rest -= part;
    }
    *owed[STRATUM_STEADY] += rest;
}

static void assign(struct ledger *ledger, const struct times *total)
{
    enum { SLEEP, WOKEN, PREEMPTED, AMOUNTS };
    const int64_t amounts[AMOUNTS] = {total->sleep, total->woken, total->wait - total->woken};
    int64_t counts[AMOUNTS][STRATUM_COUNT], *owed[AMOUNTS][STRATUM_COUNT];

    for (size_t i = 0; i < STRATUM_COUNT; i++) {
        struct stratum *stratum = &ledger->strata[i];
        const struct times counted = stratum->counted;

        counts[SLEEP][i] = counted.sleep;
        counts[WOKEN][i] = counted.woken;
        counts[PREEMPTED][i] = counted.wait - counted.woken;
        owed[SLEEP][i] = &stratum->sleeping.time;
        owed[WOKEN][i] = &stratum->sleeping.wait;
        owed[PREEMPTED][i] = &stratum->running.wait;
        stratum->running.time += counted.run;
        stratum->counted = (struct times){0};
    }
    for (size_t i = 0; i < AMOUNTS; i++)
        apportion(amounts[i], counts[i], owed[i]);
}

/* A thread waits for a CPU at the end of a run or of a sleep, so either can stand for the other. */
static void move_wait_to_observed(struct account *from, struct account *to)
{
    if (account_is_observed(from) || !account_is_observed(to))
        return;
    to->wait += from->wait;
    from->wait = 0;
}

/* Without a stop of its own in the kernel, it waits for one, and in the end those of others do. */
static void place_hidden(struct ledger *ledger, int64_t hidden, bool expects_stops,
                         struct account *pooled_calls, const struct payment *payment)
{
    ledger->kernel.time = hidden + ledger->unplaced;
    ledger->unplaced = 0;

    const bool has_call = account_has_stack(&ledger->kernel, payment);
    if (!has_call && pooled_calls && (expects_stops || account_has_stack(pooled_calls, payment)))
        pooled_calls->time += ledger->kernel.time;
    else if (expects_stops && account_may_wait(&ledger->kernel, payment))
        ledger->unplaced = ledger->kernel.time;
    else
        account_pay_hidden(&ledger->kernel, payment);
}

/* The kernel counts hidden time in lumps, so some of it may have to wait for more CPU time. */
static void pay_hidden(struct ledger *ledger, bool expects_stops, struct account *pooled_calls,
                       const struct payment *payment)
{
    const bool must_wait =
        ledger->last_run == SPLIT && !account_has_stack(&ledger->kernel, payment);
    int64_t *steady = &ledger->strata[STRATUM_STEADY].running.time;
    int64_t *restless = &ledger->strata[STRATUM_RESTLESS].running.time;
    const int64_t hidden = must_wait ? 0 : MIN(MAX(0, ledger->kernel.time), *steady + *restless);
    const int64_t rest = ledger->kernel.time - hidden;
    const int64_t of_restless = units_scale(hidden, *restless, MAX(1, *steady + *restless));

    for (size_t i = 0; i < STRATUM_UNWATCHED && ledger->last_run == SPLIT; i++) {
        int64_t *wait = &ledger->strata[i].running.wait;
        const int64_t in_calls = units_scale(*wait, hidden, MAX(1, *steady + *restless));

        *wait -= in_calls;
        ledger->kernel.wait += in_calls;
    }
    *restless -= of_restless;
    *steady -= hidden - of_restless;
    place_hidden(ledger, hidden, expects_stops, pooled_calls, payment);
    ledger->kernel.time = MIN(MAX(-COUNTER_LAG, rest), COUNTER_LAG);
}

static void total_up(struct ledger *ledger, const struct settlement *settlement)
{
    if (settlement->final) {
        ledger_saw_awaited(ledger, &(struct observation){0});
        ledger_post(ledger, ledger->pending.is_restless);
    }

    const struct times total = divide(ledger, settlement);
    assign(ledger, &total);
    for (size_t i = 0; i < STRATUM_UNWATCHED; i++) {
        struct stratum *stratum = &ledger->strata[i];
        move_wait_to_observed(&stratum->sleeping, &stratum->running);
        if (settlement->final)
            move_wait_to_observed(&stratum->running, &stratum->sleeping);
    }
}

/* Windows are so far apart that a stratum may go without any. */
static void share_windows(struct account *from, struct account *to, const struct payment *payment)
{
    if (account_has_stack(from, payment) || !account_has_stack(to, payment))
        return;
    account_merge(to, from);
    to->wait += from->wait;
    from->wait = 0;
}

static void pay(struct ledger *ledger, const struct settlement *settlement,
                struct account *pooled_calls, struct charges *charges)
{
    struct payment payment = {ledger->looked_at, ledger->period, settlement->final, charges};
    struct account *steady = &ledger->strata[STRATUM_STEADY].running;
    struct account *restless = &ledger->strata[STRATUM_RESTLESS].running;

    pay_hidden(ledger, settlement->expects_stops, pooled_calls, &payment);
    account_pay(&ledger->long_calls, TIME_CPU, &payment);
    if (settlement->in_windows) {
        share_windows(steady, restless, &payment);
        share_windows(restless, steady, &payment);
    }
    for (size_t i = 0; i < STRATUM_COUNT; i++) {
        payment.final |= i == STRATUM_UNWATCHED;
        account_pay(&ledger->strata[i].running, TIME_CPU, &payment);
        account_pay(&ledger->strata[i].sleeping, TIME_SLEEP, &payment);
    }
    ledger->lost = 0;
    ledger->has_settled = true;
}

void ledger_settle(struct ledger *ledger, const struct settlement *settlement,
                   struct charges *charges)
{
    total_up(ledger, settlement);
    pay(ledger, settlement, NULL, charges);
}

/*
 * A brief thread is seen by luck, and so stands for others that were not: for as much time as its
 * observations weigh beyond its own. One that lasted stands for its own last moments.
 */
static int64_t surplus_of(const struct ledger *ledger)
{
    if (!ledger->has_settled)
        return ledger->surplus +
               (ledger->last_run == TIMED_OUTSIDE_KERNEL ? ledger->kernel.time : 0);
    if (ledger->unobserved > 2 * ledger->period)
        return 0;
    return MIN(MAX(ledger->surplus, ledger->period / 2), MOST_SURPLUS * ledger->period);
}

static void share_account(const struct account *seen, int64_t amount, struct account *pool,
                          thread_id thread)
{
    const struct observation *observations =
        seen->observations.count ? seen->observations.items : &seen->latest;
    const int64_t weight = MAX(account_weight(seen), observations[0].weight);

    for (uint32_t i = 0; i < MAX(1, seen->observations.count); i++) {
        struct observation share = observations[i];

        share.weight = units_scale(amount, share.weight, weight);
        share.thread = thread;
        account_observe(pool, &share);
    }
}

/* Its calls stand for a part of the pool's time if it was split, and else for what is hidden. */
static void share_with_pool(const struct ledger *ledger, struct pool *pool, thread_id thread)
{
    const struct account *steady = &ledger->strata[STRATUM_STEADY].running;
    const struct account *restless = &ledger->strata[STRATUM_RESTLESS].running;
    const int64_t run = MAX(1, steady->time + restless->time);
    int64_t in_calls = 0;

    if (ledger->last_run == SPLIT && account_is_observed(&ledger->kernel) &&
        ledger->kernel.time > 0) {
        in_calls = units_scale(surplus_of(ledger), MIN(ledger->kernel.time, run), run);
        share_account(&ledger->kernel, in_calls, &pool->running, thread);
    }
    share_account(account_is_observed(steady) ? steady : restless, surplus_of(ledger) - in_calls,
                  &pool->running, thread);
}

/* The kernel's steps are too coarse for a brief thread. Dense samples tell what they missed. */
static void hide_unsampled(struct ledger *ledger)
{
    if (!ledger->has_settled && ledger->last_run == TIMED_OUTSIDE_KERNEL)
        ledger->kernel.time = MIN(MAX(0, -ledger->surplus), ledger->kernel.time + COUNTER_LAG);
}

void ledger_close(struct ledger *ledger, const struct settlement *settlement, struct pool *pool,
                  thread_id thread, struct charges *charges)
{
    const stack_id last_resort = ledger->strata[STRATUM_STEADY].running.last_resort;

    if (last_resort != EMPTY_STACK && !ledger_is_observed(ledger))
        ledger_saw_running(ledger,
                           &(struct observation){ledger->looked_at, .weight = ledger->period / 2,
                                                 .stack = last_resort});
    total_up(ledger, settlement);
    if (settlement->is_dense)
        hide_unsampled(ledger);
    if (ledger->last_run != SPLIT && ledger->kernel.observations.count)
        share_account(&ledger->kernel, account_weight(&ledger->kernel), &pool->calls, thread);
    if (ledger_is_observed(ledger)) {
        share_with_pool(ledger, pool, thread);
    } else if (!ledger->has_settled || ledger->unobserved > ledger->period) {
        for (size_t i = 0; i < STRATUM_UNWATCHED; i++)
            account_merge(&pool->running, &ledger->strata[i].running);
    }
    pay(ledger, settlement, &pool->calls, charges);
}
