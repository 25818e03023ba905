#include "sampler/ledger.h"

#include "base/units.h"

#include <sys/param.h>

/* Counts that have stood for less than this may just be waiting for a kernel tick. */
#define COUNTING_LAG (20 * NS_PER_MS)

/* How much time may wait for a thread's first sighting. */
#define MOST_DEFERRED NS_PER_SECOND

/* How one account is paid out. */
struct payment {
    struct account *account;
    struct sightings *sightings;
    enum thread_state state; /* STATE_UNKNOWN for the state that was seen */
    bool is_preemption;      /* which was not in the kernel functions that were seen at work */
};

void ledger_prepare(struct profile *profile)
{
    static const char *const names[] = {
        [LEDGER_WALL] = METRIC_WALL, [LEDGER_CPU] = METRIC_CPU, [LEDGER_OFFCPU] = METRIC_OFFCPU};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        profile_metric(profile, span_of(names[i]), span_of(UNIT_NANOSECONDS));
    profile->default_metric = LEDGER_CPU;
}

void ledger_free(struct ledger *ledger)
{
    ARRAY_FREE(&ledger->running.list);
    ARRAY_FREE(&ledger->sleeping.list);
}

void ledger_saw_running(struct ledger *ledger, stack_id stack, int64_t now, int64_t weight)
{
    sightings_add(&ledger->running,
                  (struct sighting){.start = now, .weight = weight, .stack = stack});
}

void ledger_saw_awake(struct ledger *ledger, int64_t now)
{
    if (!ledger->asleep)
        return;
    struct sighting *stretch = &ARRAY_LAST(&ledger->sleeping.list);
    stretch->length = stretch->weight = MAX(1, now - stretch->start);
    ledger->asleep = false;
}

void ledger_saw_asleep(struct ledger *ledger, stack_id stack, context_id context, int64_t now)
{
    const struct sighting *latest = &ledger->sleeping.latest;

    /* A restless thread's sleeps stay apart, so that no stretch is both brief and long. */
    if (ledger->asleep && latest->stack == stack && latest->context == context &&
        !ledger->last_interval.wakeups)
        return;
    if (ledger->asleep && latest->start == now)
        ledger->sleeping.list.count--; /* this says more of the same moment */
    else
        ledger_saw_awake(ledger, now);
    sightings_add(&ledger->sleeping,
                  (struct sighting){.start = now, .stack = stack, .context = context});
    ledger->asleep = true;
}

/* A look in a restless spell stands for half of the interval on either side of it. */
void ledger_note_interval(struct ledger *ledger, const struct interval *interval)
{
    const struct interval *before = &ledger->last_interval;

    if (interval->wakeups) {
        ledger->spell_wait += interval->wait;
        ledger->spell_wakeups += interval->wakeups;
    }
    if (before->wakeups && interval->wakeups) {
        ledger->sleeping.brief_time += (before->slept + interval->slept) / 2;
        if (ledger->asleep)
            sightings_mark_brief(&ledger->sleeping, ARRAY_LAST(&ledger->sleeping.list).start);
        if (!interval->timed_by_kernel) {
            ledger->running.brief_time += (before->run + interval->run) / 2;
            sightings_mark_brief(&ledger->running, interval->start);
        }
    }
    ledger->last_interval = *interval;
}

static context_id context_of(struct profile *profile, enum thread_state state)
{
    return profile_context(profile, &(struct context){.state = state});
}

/* A sample without a length is taken to end at its start, and to last as long as it weighs. */
static void add_sample(struct profile *profile, struct sample sample, int64_t amount)
{
    const bool on_cpu = profile->contexts.items[sample.context].state == STATE_RUNNING;

    if (amount <= 0)
        return;
    if (sample.length == 0) {
        sample.length = MIN(amount, sample.start);
        sample.start -= sample.length;
    }
    const sample_id id = profile_add_sample(profile, &sample);
    profile_add_weight(profile, id, LEDGER_WALL, amount);
    profile_add_weight(profile, id, on_cpu ? LEDGER_CPU : LEDGER_OFFCPU, amount);
}

void ledger_add_stackless(struct profile *profile, thread_id thread, const char *reason,
                          int64_t amount, int64_t now)
{
    if (amount <= 0)
        return;
    const struct sample sample = {
        .start = now,
        .stack = profile_call(profile, EMPTY_STACK, span_of(reason), FRAME_USER),
        .thread = thread,
        .context = context_of(profile, STATE_RUNNING),
    };
    add_sample(profile, sample, amount);
}

static struct sample sample_of(const struct settlement *settlement, const struct payment *payment,
                               const struct sighting *sighting)
{
    return (struct sample){
        .start = sighting->start,
        .length = sighting->length,
        .stack = payment->is_preemption
                     ? profile_outside_kernel(settlement->profile, sighting->stack)
                     : sighting->stack,
        .thread = settlement->thread,
        .context = payment->state == STATE_UNKNOWN
                       ? sighting->context
                       : context_of(settlement->profile, payment->state),
    };
}

/*
 * Waiting for a CPU is not seen by itself. Its crumbs are gathered into fewer samples, which fill
 * the time from `since` on.
 */
static void spread(const struct settlement *settlement, const struct payment *payment,
                   int64_t since)
{
    const bool observed = payment->state != STATE_RUNNABLE;
    const uint32_t count = payment->sightings->list.count;
    const struct sighting *sightings = payment->sightings->list.items;
    const int64_t amount = payment->account->owed;
    int64_t total = 0, passed = 0, paid = 0;

    sightings_balance(payment->sightings, payment->account->brief, amount);
    for (uint32_t i = 0; i < count; i++)
        total += sightings[i].share;
    for (uint32_t i = 0; i < count; i++) {
        passed += sightings[i].share;
        const int64_t share = units_scale(amount, passed, total) - paid;
        if (!observed && share < settlement->period / 2 && i + 1 < count)
            continue;
        struct sample sample = sample_of(settlement, payment, &sightings[i]);
        if (observed) {
            sample.observations =
                (uint32_t)MAX(1, (sample.length + settlement->period / 2) / settlement->period);
        } else if (sample.length == 0) {
            const int64_t until =
                since + units_scale(settlement->now - since, share, MAX(1, amount - paid));
            sample.start = since;
            sample.length = until - since;
            since = until;
        }
        add_sample(settlement->profile, sample, share);
        paid += share;
    }
    *payment->account = (struct account){0};
}

/*
 * Without a sighting, time goes to the latest one as far as chance explains the gap, and then to
 * [unsampled]. A thread that waits for a CPU is still where it was, however long it waits.
 */
static void pay_unseen(const struct settlement *settlement, const struct payment *payment)
{
    struct account *account = payment->account;
    struct sighting sighting = payment->sightings->latest;
    const bool known = sighting.stack != EMPTY_STACK;

    if (!known && !settlement->final && account->owed < MOST_DEFERRED)
        return;
    account->unseen += account->owed;
    if (!known || (payment->state != STATE_RUNNABLE && account->unseen > settlement->patience))
        sighting = sightings_unsampled(settlement->profile);
    sighting.start = settlement->now;
    sighting.length = 0;
    add_sample(settlement->profile, sample_of(settlement, payment, &sighting), account->owed);
    account->owed = account->brief = 0;
}

/* Takes from `wait` the part of the time off a CPU that was spent waiting for one. */
static int64_t take_runnable(struct ledger *ledger, const struct settlement *settlement,
                             int64_t off_cpu)
{
    const bool slept = ledger->sleeping.list.count || settlement->switches.voluntary;
    const int64_t uncounted = settlement->queued > COUNTING_LAG ? settlement->queued : 0;
    const int64_t runnable = slept ? MIN(off_cpu, MAX(0, ledger->wait + uncounted)) : off_cpu;

    ledger->wait = MAX(ledger->wait - runnable, -settlement->queued);
    return runnable;
}

/* The part outside spells that followed a sleep: what is known, and a share by kinds of switch. */
static int64_t woken_part(const struct ledger *ledger, struct switches switches, int64_t runnable)
{
    const int64_t known = MIN(runnable, ledger->wakeup_wait);
    const int64_t sleeps =
        MAX(0, (int64_t)switches.voluntary - (int64_t)ledger->wakeups - ledger->spell_wakeups);

    if (ledger->sleeping.latest.stack == EMPTY_STACK)
        return 0;
    if (ledger->running.latest.stack == EMPTY_STACK && switches.forced == 0)
        return runnable;
    if (sleeps == 0)
        return known;
    return known + units_scale(runnable - known, sleeps, sleeps + (int64_t)switches.forced);
}

static void divide_time(struct ledger *ledger, const struct settlement *settlement)
{
    const int64_t left = settlement->now - ledger->settled_at - ledger->run - ledger->overdrawn;
    const int64_t off_cpu = MAX(0, left);
    const int64_t hidden = MIN(ledger->hidden_run, ledger->run);
    const int64_t runnable = take_runnable(ledger, settlement, off_cpu);
    const int64_t in_spells =
        ledger->sleeping.latest.stack == EMPTY_STACK ? 0 : MIN(runnable, ledger->spell_wait);
    const int64_t woken =
        in_spells + woken_part(ledger, settlement->switches, runnable - in_spells);

    ledger_add_stackless(settlement->profile, settlement->thread, NAME_KERNEL, hidden,
                         settlement->now);
    ledger->cpu.owed += ledger->run - hidden;
    ledger->woken.owed += woken;
    ledger->woken.brief += in_spells;
    ledger->preempted.owed += runnable - woken;
    ledger->slept.owed += off_cpu - runnable;

    ledger->overdrawn = off_cpu - left;
    ledger->hidden_run -= hidden;
    ledger->run = ledger->wakeup_wait = ledger->spell_wait = ledger->spell_wakeups = 0;
    ledger->wakeups = 0;
    ledger->settled_at = settlement->now;
}

void ledger_settle(struct ledger *ledger, const struct settlement *settlement)
{
    const struct payment payments[] = {
        {&ledger->cpu, &ledger->running, STATE_RUNNING, false},
        {&ledger->preempted, &ledger->running, STATE_RUNNABLE, true},
        {&ledger->slept, &ledger->sleeping, STATE_UNKNOWN, false},
        {&ledger->woken, &ledger->sleeping, STATE_RUNNABLE, false},
    };
    const bool asleep = ledger->asleep;
    const int64_t since = MAX(0, ledger->settled_at - ledger->preempted.owed);

    ledger_saw_awake(ledger, settlement->now);
    divide_time(ledger, settlement);
    ledger->cpu.brief = sightings_take_brief_time(&ledger->running, settlement->profile,
                                                  settlement->now, settlement->patience);
    ledger->slept.brief = sightings_take_brief_time(&ledger->sleeping, settlement->profile,
                                                    settlement->now, settlement->patience);
    for (size_t i = 0; i < COUNT_OF(payments); i++) {
        if (payments[i].sightings->list.count)
            spread(settlement, &payments[i], since);
        else if (payments[i].account->owed > 0)
            pay_unseen(settlement, &payments[i]);
    }
    ledger->running.list.count = ledger->sleeping.list.count = 0;
    if (asleep)
        ledger_saw_asleep(ledger, ledger->sleeping.latest.stack, ledger->sleeping.latest.context,
                          settlement->now);
}
