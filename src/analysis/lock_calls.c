#include "analysis/lock_calls.h"

#include "base/units.h"

#include <sys/param.h>

/* The ends of the lives that were lived at one address. */
struct lives {
    bool used;
    int64_t begun, ended;
};

static void count_threads(struct lock_calls *calls, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const metric_id cpu = profile_find_metric(profile, METRIC_CPU);
    const bool *chosen = analysis->selection.threads[SIDE_NOW];

    for (thread_id thread = 0; thread < profile->locks.lifetimes.count; thread++) {
        const struct lifetime lifetime = profile->locks.lifetimes.items[thread];
        if (!chosen[thread] || lifetime.elapsed == 0)
            continue;
        units_add(&calls->threads, 1);
        units_add(&calls->threads, lifetime.reuses);
        units_add(&calls->lifetimes, lifetime.elapsed);
    }
    for (sample_id id = 0; cpu != NO_INDEX && id < profile->samples.count; id++)
        if (chosen[profile->samples.items[id].thread])
            calls->cpu_time += profile_weight(profile, id, cpu);
}

static void add_count(struct lock_calls *calls, const struct lock_tables *locks,
                      const struct lock_count *count, struct lives *lives)
{
    const enum lock_role role = lock_functions[count->function].role;
    const struct lifetime lifetime = count->thread < locks->lifetimes.count
                                         ? locks->lifetimes.items[count->thread]
                                         : (struct lifetime){0};
    const int64_t succeeded = count->figures.calls - count->figures.failed;

    locks_add_figures(&calls->functions[count->function], &count->figures);
    if (lifetime.elapsed)
        calls->lifetime_shares[count->function] +=
            (double)count->figures.wait / (double)lifetime.elapsed * (1 + (double)lifetime.reuses) /
            (double)calls->threads;
    lives->used = true;
    if (succeeded > 0 && (role == ROLE_INIT || role == ROLE_DESTROY))
        units_add(role == ROLE_INIT ? &lives->begun : &lives->ended, succeeded);
}

static void count_successes(struct lock_calls *calls)
{
    for (uint32_t row = 0; row < LOCK_FUNCTION_COUNT; row++) {
        const struct lock_function *function = &lock_functions[row];
        const int64_t succeeded =
            MAX(calls->functions[row].calls - calls->functions[row].failed, 0);
        units_add(&calls->succeeded[function->kind][function->role], succeeded);
        if (function->kind == LOCK_JOIN && function->role != ROLE_INIT)
            units_add(&calls->joined, succeeded);
    }
}

void lock_calls_count(struct lock_calls *calls, const struct analysis *analysis)
{
    const struct lock_tables *locks = &analysis->profile->locks;

    *calls = (struct lock_calls){.present = locks->real_time > 0, .real_time = locks->real_time};
    if (!calls->present)
        return;

    struct lives *lives = memory_zeroed(locks->rows.count, sizeof *lives);
    count_threads(calls, analysis);
    for (uint32_t row = 0; row < locks->counts.count; row++) {
        const struct lock_count *count = &locks->counts.items[row];
        if (analysis->selection.threads[SIDE_NOW][count->thread])
            add_count(calls, locks, count, &lives[count->lock]);
    }
    for (lock_id lock = 1; lock < locks->rows.count; lock++)
        units_add(&calls->used[locks->rows.items[lock].kind],
                  MAX(lives[lock].used, MAX(lives[lock].begun, lives[lock].ended)));
    count_successes(calls);
    free(lives);
}

double lock_calls_overlap(const struct lock_calls *calls)
{
    return calls->threads
               ? (double)calls->lifetimes / (double)calls->threads / (double)calls->real_time
               : 0;
}
