#include "sampler/account/pool.h"

#include "base/units.h"

#include <sys/param.h>

#define FAINTEST_WEIGHT (200 * NS_PER_US)
#define LONGEST_COUNTED (10 * NS_PER_MS)

/* Threads that use less mostly end before their first dense sample. */
#define SHORTEST_LIFE (450 * NS_PER_US)

enum { SPARSE_SCALE = 2, STOP_SCALE = 6, ONE_THREAD = 64 /* before it fades */ };

static void add_census(struct census *to, struct census from, int64_t parts)
{
    *to = (struct census){to->threads + from.threads / parts, to->dense + from.dense / parts,
                          to->run + from.run / parts, to->hidden + from.hidden / parts};
}

static struct census take_census(struct pool *pool)
{
    const struct census census = pool->ended;

    pool->ended = (struct census){0};
    return census;
}

/* Only a thread's last moments are in the pool, so a long one counts for no more than a brief. */
void pool_count_thread(struct pool *pool, bool is_dense, int64_t run, int64_t hidden)
{
    const int64_t counted = MIN(run, LONGEST_COUNTED);

    add_census(&pool->ended,
               (struct census){ONE_THREAD, is_dense ? ONE_THREAD : 0, counted,
                               units_scale(counted, MIN(hidden, run), MAX(1, run))},
               1);
}

/* What the last payment did not need of the observations fades, and then goes. */
static void keep_unspent(struct account *account, int64_t unspent, int64_t worth)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < account->observations.count; i++) {
        struct observation observation = account->observations.items[i];

        observation.weight = units_scale(observation.weight, unspent, worth) * 3 / 4;
        observation.was_counted |= unspent < worth;
        if (observation.weight >= FAINTEST_WEIGHT)
            account->observations.items[kept++] = observation;
    }
    account->observations.count = kept;
}

/* As the threads' own time was divided, but for no more than the samples show to be watched. */
static int64_t hidden_beside_sparse(struct census ended, int64_t time, int64_t worth)
{
    return MIN(units_scale(time, ended.hidden, MAX(1, ended.run)),
               units_scale(worth, ended.hidden, MAX(1, ended.run - ended.hidden)));
}

/* Some threads end just as their events are renewed, so two in three with dense samples do. */
void pool_pay(struct pool *pool, enum pool_source source, const struct payment *payment)
{
    struct account *running = &pool->running;
    const struct census ended = take_census(pool);
    const bool is_timed = source != POOL_OF_STOPS;
    const bool is_dense = source == POOL_OF_SAMPLES && 3 * ended.dense > 2 * ended.threads;
    const bool is_too_brief =
        is_dense && running->time + ended.run < ended.threads / ONE_THREAD * SHORTEST_LIFE;
    int64_t worth = account_weight(running), hidden = 0;

    if (!is_timed) {
        worth *= STOP_SCALE;
    } else if (!is_dense) {
        worth *= SPARSE_SCALE;
        hidden = hidden_beside_sparse(ended, running->time, worth);
    } else if (!is_too_brief) {
        hidden = MAX(0, running->time - worth);
    }

    const int64_t rest = MAX(0, running->time - hidden - worth);
    add_census(&pool->ended, ended, 4);
    running->time -= hidden + rest;
    if (running->time > 0)
        account_spread(running, TIME_CPU, payment);
    keep_unspent(running, is_timed || running->time == 0 ? worth - running->time : 0, worth);
    running->time = rest;
    if (payment->final || is_too_brief || rest > ACCOUNT_PATIENCE * payment->period) {
        account_pay_unseen(rest, 0, TIME_CPU, payment);
        running->time = 0;
    }
    pool->calls.time += hidden;
    account_pay_hidden(&pool->calls, payment);
}

void pool_merge(struct pool *into, struct pool *from)
{
    account_merge(&into->running, &from->running);
    account_merge(&into->calls, &from->calls);
    add_census(&into->ended, take_census(from), 1);
}

void pool_free(struct pool *pool)
{
    account_free(&pool->running);
    account_free(&pool->calls);
}
