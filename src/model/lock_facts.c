#include "model/lock_facts.h"

#include "base/units.h"

#include <sys/param.h>

#define FACT_CALLS "lock_calls"
#define FACT_LIFETIME "lifetime"
#define FACT_REAL_TIME "real_time"
#define FACT_DEADLOCK "deadlock"

struct teller {
    const struct profile *profile;
    fact_listener *hear;
    void *listener;
};

/* A value that is zero or empty is left out, and reads back the same. */
static void tell(const struct teller *teller, struct fact fact, struct fact_value *values,
                 size_t count)
{
    fact.values = values;
    for (size_t i = 0; i < count; i++)
        if (values[i].text ? values[i].text[0] != '\0' : values[i].number != 0)
            values[fact.value_count++] = values[i];
    teller->hear(teller->listener, &fact);
}

static void tell_count(const struct teller *teller, const struct lock_count *count)
{
    const struct profile *profile = teller->profile;
    struct fact_value values[] = {
        {"function", .text = lock_functions[count->function].name},
        {"caller", .text = profile_text(profile, profile->locks.rows.items[count->lock].caller)},
        {"calls", .number = count->figures.calls},
        {"blocked", .number = count->figures.blocked},
        {"failed", .number = count->figures.failed},
        {"wait", .number = count->figures.wait},
        {"longest", .number = count->figures.longest},
    };

    tell(teller, (struct fact){FACT_CALLS, count->thread, .lock = count->lock}, values,
         COUNT_OF(values));
}

static void tell_time(const struct teller *teller, const char *kind, thread_id thread,
                      struct lifetime time)
{
    struct fact_value values[] = {{"elapsed", .number = time.elapsed},
                                  {"reuses", .number = time.reuses}};

    if (time.elapsed)
        tell(teller, (struct fact){kind, .thread = thread}, values, COUNT_OF(values));
}

static void tell_link(const struct teller *teller, const struct deadlock_link *link)
{
    struct fact_value values[] = {
        {"leader", .number = link->leader},
        {"since", .number = link->since},
        {"ended", .number = link->ended},
    };

    tell(teller, (struct fact){FACT_DEADLOCK, link->thread, link->stack, .lock = link->wants},
         values, COUNT_OF(values));
}

void lock_facts_tell(const struct profile *profile, fact_listener *hear, void *listener)
{
    const struct teller teller = {profile, hear, listener};
    const struct lock_tables *locks = &profile->locks;

    tell_time(&teller, FACT_REAL_TIME, NO_THREAD, (struct lifetime){.elapsed = locks->real_time});
    for (thread_id thread = 0; thread < locks->lifetimes.count; thread++)
        tell_time(&teller, FACT_LIFETIME, thread, locks->lifetimes.items[thread]);
    for (uint32_t row = 0; row < locks->counts.count; row++)
        tell_count(&teller, &locks->counts.items[row]);
    for (uint32_t row = 0; row < locks->deadlocks.count; row++)
        tell_link(&teller, &locks->deadlocks.items[row]);
}

static int64_t amount(const struct fact *fact, const char *key)
{
    return MAX(fact_number(fact, key), 0);
}

static bool take_count(struct profile *profile, const struct fact *fact)
{
    const struct lock_count count = {
        .thread = fact->thread,
        .lock = fact->lock,
        .function = lock_function_named(span_of(fact_text(fact, "function"))),
        .figures = {amount(fact, "calls"), amount(fact, "blocked"), amount(fact, "failed"),
                    amount(fact, "wait"), amount(fact, "longest")},
    };
    struct lock *lock = &profile->locks.rows.items[fact->lock];

    if (count.function == LOCK_FUNCTION_COUNT)
        return false;
    if (fact->lock != NO_LOCK && lock->caller == EMPTY_STRING)
        lock->caller = profile_string(profile, span_of(fact_text(fact, "caller")));
    locks_add_count(&profile->locks, &count);
    return true;
}

static void take_link(struct profile *profile, const struct fact *fact)
{
    const struct deadlock_link link = {
        .leader = fact_number(fact, "leader"),
        .since = amount(fact, "since"),
        .thread = fact->thread,
        .stack = fact->stack,
        .wants = fact->lock,
        .ended = fact_number(fact, "ended") != 0,
    };

    locks_add_deadlock(&profile->locks, &link);
}

bool lock_facts_take(struct profile *profile, const struct fact *fact)
{
    if (strcmp(fact->kind, FACT_CALLS) == 0)
        return take_count(profile, fact);
    if (strcmp(fact->kind, FACT_LIFETIME) == 0)
        locks_add_lifetime(&profile->locks, fact->thread,
                           (struct lifetime){amount(fact, "elapsed"), amount(fact, "reuses")});
    else if (strcmp(fact->kind, FACT_REAL_TIME) == 0)
        units_add(&profile->locks.real_time, amount(fact, "elapsed"));
    else if (strcmp(fact->kind, FACT_DEADLOCK) == 0)
        take_link(profile, fact);
    else
        return false;
    return true;
}
