#include "sampler/account/ledger.h"

#include "base/units.h"

#include <sys/param.h>

/* An interval is restless if the thread woke this often, and at least twice. */
#define RESTLESS_CYCLE (3 * NS_PER_MS)

/* Idle threads are looked at less often by design, but never this rarely. */
#define LONGEST_PLANNED_GAP (200 * NS_PER_MS)

void ledger_init(struct ledger *ledger, int64_t start, int64_t period)
{
    *ledger = (struct ledger){.looked_at = start, .period = period};
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < STRATUM_COUNT; i++) {
        account_free(&ledger->strata[i].running);
        account_free(&ledger->strata[i].sleeping);
    }
    account_free(&ledger->kernel);
    account_free(&ledger->long_calls);
    account_free(&ledger->pending.running);
}

void times_move(struct times *to, struct times *from, int64_t parts)
{
    const struct times moved = {from->run / parts, from->wait / parts, from->sleep / parts,
                                from->woken / parts, from->uncounted / parts};

    *to = (struct times){to->run + moved.run, to->wait + moved.wait, to->sleep + moved.sleep,
                         to->woken + moved.woken, to->uncounted + moved.uncounted};
    *from =
        (struct times){from->run - moved.run, from->wait - moved.wait, from->sleep - moved.sleep,
                       from->woken - moved.woken, from->uncounted - moved.uncounted};
}

static int64_t length_of(const struct times *times)
{
    return times->run + times->wait + times->sleep;
}

/* Moves the run, and with it the same fraction of the preempted wait. */
static void move_run(struct times *to, struct times *from, int64_t run)
{
    const int64_t preempted = from->wait - from->woken;
    const int64_t wait = run < from->run ? units_scale(preempted, run, from->run) : preempted;

    to->run += run;
    to->wait += wait;
    from->run -= run;
    from->wait -= wait;
}

static void move_woken(struct times *to, struct times *from)
{
    to->wait += from->woken;
    to->woken += from->woken;
    from->wait -= from->woken;
    from->woken = 0;
}

void ledger_post(struct ledger *ledger, bool is_restless)
{
    struct stratum *steady = &ledger->strata[STRATUM_STEADY];
    struct stratum *stratum = is_restless ? &ledger->strata[STRATUM_RESTLESS] : steady;
    struct times *times = &ledger->pending.times;
    struct observation *sleep = &ledger->pending.sleep;

    if (is_restless || ledger->pending.running.observations.count)
        ledger->untimed = 0;
    else if (!ledger->pending.is_timed)
        ledger->untimed = MIN(ledger->untimed + times->run, MOST_SURPLUS * ledger->period);
    sleep->weight = sleep->length;
    if (sleep->stack != EMPTY_STACK)
        account_observe(&stratum->sleeping, sleep);
    account_merge(ledger->pending.is_timed ? &steady->running : &stratum->running,
                  &ledger->pending.running);
    if (ledger->pending.is_timed)
        move_run(&steady->counted, times, times->run);
    times_move(&stratum->counted, times, 1);
    sleep->start += sleep->length;
    sleep->length = 0;
}

bool ledger_is_unwatched(const struct ledger *ledger, int64_t length)
{
    return length > MAX(LONGEST_PLANNED_GAP, 3 * ledger->period);
}

/* Takes out what is too long for the looks at its ends, or the timer's samples, to stand for. */
static void set_aside_unwatched(struct ledger *ledger, struct times *times)
{
    struct times *unwatched = &ledger->strata[STRATUM_UNWATCHED].counted;

    if (ledger_is_unwatched(ledger, times->run - ledger->timed_weight))
        move_run(unwatched, times, times->run - ledger->timed_weight);
    if (ledger_is_unwatched(ledger, times->sleep)) {
        unwatched->sleep += times->sleep;
        times->sleep = 0;
    }
}

static struct times times_of(const struct ledger *ledger, const struct interval *interval,
                             bool is_restless)
{
    const bool began_asleep = ledger->pending.sleep.stack != EMPTY_STACK;
    const int64_t wakeups = is_restless ? interval->wakeups : began_asleep;

    return (struct times){
        .run = interval->run,
        .wait = interval->wait,
        .sleep = interval->end - ledger->looked_at - interval->run - interval->wait,
        .woken = units_scale(interval->wait, wakeups, MAX(1, interval->arrivals)),
    };
}

/*
 * While a thread is awake, time that is in no counter is a wait for a CPU. The counters catch up
 * when it next may have slept. What they still lack then, a hypervisor has stolen.
 */
static void place_uncounted(struct ledger *ledger, const struct interval *interval,
                            struct times *times)
{
    const int64_t elapsed = interval->end - ledger->looked_at;

    times->uncounted =
        interval->is_awake ? times->sleep : -MIN(ledger->uncounted, elapsed - times->sleep);
    times->wait += times->uncounted;
    times->sleep -= times->uncounted;
    ledger->uncounted = interval->is_awake ? ledger->uncounted + times->uncounted : 0;
}

static bool are_many(const struct ledger *ledger, const struct interval *interval, int64_t switches)
{
    return switches >= 2 &&
           interval->end - ledger->looked_at - interval->wait <= switches * RESTLESS_CYCLE;
}

bool ledger_may_be_restless(const struct ledger *ledger, const struct interval *interval)
{
    return are_many(ledger, interval, interval->arrivals);
}

/* A wait for a CPU is counted when it ends, and stays in the stratum in which it began. */
static bool is_restless_in(const struct ledger *ledger, const struct interval *interval)
{
    if (interval->arrivals == 0 && interval->run == 0 && interval->sleep.stack == EMPTY_STACK)
        return ledger->pending.is_restless;
    return are_many(ledger, interval, interval->wakeups);
}

/* Less than this can be the counters' lag, or chance. */
static void note_lost_samples(struct ledger *ledger, int64_t without_samples)
{
    if (without_samples > MAX(COUNTER_LAG, MOST_SURPLUS * ledger->period))
        ledger->lost = without_samples;
}

/*
 * The kernel divides a thread's time by its ticks, which one phase may dodge more than another. So
 * what is hidden follows the room that the timer's samples leave, give or take chance.
 */
static int64_t confirm_hidden(struct ledger *ledger, const struct interval *interval,
                              int64_t hidden)
{
    const int64_t slack = MAX(COUNTER_LAG, MOST_SURPLUS * ledger->period);
    const int64_t left = interval->run - ledger->timed_weight;
    const bool has_gap = left > hidden + slack; /* its samples are lost or late */
    const int64_t room = ledger->room + (has_gap ? hidden : left);
    const int64_t least = interval->may_hide_more ? room - 2 * slack : 0;
    const int64_t confirmed = MAX(0, MIN(MAX(hidden, least), room + slack));

    ledger->room = MIN(MAX(-2 * slack, room - confirmed), 2 * slack);
    return confirmed;
}

/* The first interval has no look before it that could tell whether it was timed. */
static void note_run(struct ledger *ledger, const struct interval *interval)
{
    if (interval->run == 0)
        return;
    ledger->pending.is_timed |= ledger->last_run == NOT_RUN && interval->is_timed;
    ledger->last_run = interval->is_split                      ? SPLIT
                       : interval->is_timed && interval->hides ? TIMED_OUTSIDE_KERNEL
                                                               : SEEN_WHOLE;
}

/* A look stands for half of the interval on either side of it, or all of one spent asleep. */
void ledger_look(struct ledger *ledger, const struct interval *interval)
{
    const int64_t elapsed = interval->end - ledger->looked_at;
    const bool is_restless = is_restless_in(ledger, interval);
    struct times times = times_of(ledger, interval, is_restless);
    const int64_t awaited = interval->awaits_stop ? times.run : 0;
    int64_t hidden = interval->hidden;

    note_run(ledger, interval);
    place_uncounted(ledger, interval, &times);
    ledger->awaited.run += awaited;
    ledger->awaited.hiding_run += interval->hides ? awaited : 0;
    times.run -= awaited;
    if (!interval->is_still)
        set_aside_unwatched(ledger, &times);
    hidden = MAX(0, hidden - (interval->run - awaited - times.run));

    const int64_t length = MAX(0, length_of(&times));
    const int64_t before = interval->is_still ? MIN(elapsed, length) : length - length / 2;
    if (is_restless)
        move_woken(&ledger->strata[STRATUM_RESTLESS].counted, &times);
    if (!interval->is_still) {
        ledger->pending.sleep.length += length / 2;
        times_move(&ledger->pending.times, &times, 2);
    }
    ledger_post(ledger, is_restless && ledger->pending.is_restless);

    ledger->pending.times = times;
    ledger->pending.is_restless = is_restless;
    ledger->pending.is_timed = interval->is_timed;
    ledger->pending.hides = interval->hides;
    ledger->pending.sleep = interval->sleep;
    ledger->pending.sleep.start = interval->end - before;
    ledger->pending.sleep.length = before;
    /* The timer's samples are entered already, so their time must meet the same settlement. */
    if (interval->is_timed)
        move_run(&ledger->strata[STRATUM_STEADY].counted, &ledger->pending.times, times.run);
    if (interval->is_still)
        ledger_post(ledger, false);
    if (interval->is_timed) {
        note_lost_samples(ledger, times.run - hidden - ledger->timed_weight);
        hidden = confirm_hidden(ledger, interval, hidden);
    }
    *(interval->awaits_stop ? &ledger->awaited.hidden : &ledger->kernel.time) += hidden;
    ledger->unobserved += ledger->timed_weight ? 0 : interval->run;
    ledger->surplus -= interval->run;
    ledger->timed_weight = 0;
    ledger->looked_at = interval->end;
}

/* Gives how much of a late sample's time the last look had given up as unwatched or lost. */
static int64_t reclaim(struct ledger *ledger, int64_t weight)
{
    struct times *unwatched = &ledger->strata[STRATUM_UNWATCHED].counted;
    const int64_t set_aside = MIN(weight, unwatched->run);
    const int64_t lost = MIN(weight - set_aside, ledger->lost);

    if (set_aside > 0)
        move_run(&ledger->strata[STRATUM_STEADY].counted, unwatched, set_aside);
    ledger->lost -= lost;
    return set_aside + lost;
}

/* Where the sampler is held up between reading samples and its look, those of the gap come late. */
void ledger_saw_timed(struct ledger *ledger, const struct observation *observation)
{
    struct observation weighted = *observation;

    if (observation->start < ledger->looked_at) {
        ledger->timed_weight -= reclaim(ledger, observation->weight);
    } else {
        weighted.weight += ledger->lost;
        ledger->lost = 0;
    }
    weighted.weight += ledger->untimed;
    ledger->untimed = 0;
    account_observe(&ledger->strata[STRATUM_STEADY].running, &weighted);
    ledger->timed_weight += observation->weight;
    ledger->surplus += observation->weight;
    ledger->unobserved = 0;
}

void ledger_saw_running(struct ledger *ledger, const struct observation *observation)
{
    struct observation weighted = *observation;

    weighted.weight += ledger->lost;
    ledger->lost = 0;
    account_observe(&ledger->pending.running, &weighted);
    ledger->surplus += observation->weight;
    ledger->unobserved = 0;
}

void ledger_saw_in_call(struct ledger *ledger, const struct observation *observation)
{
    account_observe(&ledger->kernel, observation);
    ledger->surplus += ledger->last_run == SPLIT ? observation->weight : 0;
}

void ledger_offer_last_resort(struct ledger *ledger, stack_id stack)
{
    for (size_t i = 0; i < STRATUM_UNWATCHED; i++)
        ledger->strata[i].running.last_resort = stack;
}

/* A look that fell into the call stands for a period, however little of that was awaited. */
static void weigh_look_in_call(struct ledger *ledger, struct observation call, int64_t ran)
{
    call.weight = ledger->period - call.weight;
    if (call.weight > 0 && !ledger->pending.is_timed && !ledger->pending.hides &&
        ledger->looked_at > call.start - ran && ledger->looked_at <= call.start)
        ledger_saw_running(ledger, &call);
}

void ledger_saw_awaited(struct ledger *ledger, const struct observation *observation)
{
    struct observation call = *observation;

    call.weight = MIN(MAX(0, call.weight), ledger->awaited.run);
    account_observe(&ledger->long_calls, &call);
    ledger->long_calls.time += call.weight;
    ledger->surplus += call.weight;
    weigh_look_in_call(ledger, call, observation->weight);

    const int64_t rest = ledger->awaited.run - call.weight;
    const bool is_restless = ledger->pending.is_restless && !ledger->pending.is_timed;
    const enum stratum_index stratum = ledger_is_unwatched(ledger, rest) ? STRATUM_UNWATCHED
                                       : is_restless                     ? STRATUM_RESTLESS
                                                                         : STRATUM_STEADY;
    ledger->strata[stratum].counted.run += rest;
    if (stratum != STRATUM_UNWATCHED)
        ledger->kernel.time +=
            ledger->awaited.hidden - MIN(call.weight, ledger->awaited.hiding_run);
    ledger->awaited = (struct awaited){0};
}

void ledger_saw_waking(struct ledger *ledger, stack_id stack, int64_t time)
{
    account_observe(&ledger->strata[STRATUM_RESTLESS].sleeping,
                    &(struct observation){.start = time, .weight = 1, .stack = stack});
}

void ledger_correct_sleep(struct ledger *ledger, context_id before, context_id context)
{
    struct account *sleeping = &ledger->strata[STRATUM_STEADY].sleeping;

    if (sleeping->observations.count && ARRAY_LAST(&sleeping->observations).context == before)
        ARRAY_LAST(&sleeping->observations).context = context;
    ledger->pending.sleep.context = context;
}

bool ledger_is_observed(const struct ledger *ledger)
{
    return account_is_observed(&ledger->strata[STRATUM_STEADY].running) ||
           account_is_observed(&ledger->strata[STRATUM_RESTLESS].running) ||
           ledger->pending.running.observations.count > 0;
}
