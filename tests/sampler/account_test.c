/*
 * The ledger and the pool, on replayed counters and observations. A simulated thread follows a
 * script of runs, sleeps and waits; its counters lag as the kernel's do, and brief states are
 * missed.
 */
#include "base/units.h"
#include "lib/random.h"
#include "sampler/account/settlement.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include <cmocka.h>

#define MS NS_PER_MS
#define US NS_PER_US
#define PERIOD (10 * MS)
#define KERNEL_TICK (4 * MS)

enum { UNSEEN = EMPTY_STACK, FIRST, SECOND, THIRD, FOURTH, STACKS, KINDS = TIME_RUNNABLE + 1 };

struct step {
    enum time_kind kind;
    stack_id stack;
    int64_t length;
    bool is_stolen; /* a wait in no counter, while it seems to have the CPU */
};

struct totals {
    int64_t of[KINDS][STACKS];
};

struct world {
    ARRAY(struct step) script;
    bool is_timed;
    int64_t brief;              /* a state shorter than this is caught only one time in five */
    int64_t gap_start, gap_end; /* no looks are made between these */
    int64_t ring_lasts;         /* for so long into the gap, the timer's samples are kept */
    uint64_t random;

    struct ledger ledger;
    struct totals truth, charged;
    int64_t now, next_look, next_settlement, next_sample;
    struct interval counted; /* since the last look */
    int64_t uncounted_run, queued_since;
    struct settlement switches;
    bool has_moved, was_asleep; /* likewise */
};

static void add(struct world *world, enum time_kind kind, stack_id stack, int64_t length)
{
    ARRAY_PUSH(&world->script, (struct step){kind, stack, length, false});
}

static int64_t draw(struct world *world, int64_t limit)
{
    return random_below(&world->random, (uint32_t)limit);
}

static void take_charges(struct totals *totals, struct charges *charges)
{
    for (uint32_t i = 0; i < charges->count; i++) {
        const struct charge *charge = &charges->items[i];

        assert_true(charge->amount > 0 && charge->where.start >= 0 && charge->where.length > 0);
        totals->of[charge->kind][charge->where.stack] += charge->amount;
    }
    ARRAY_FREE(charges);
}

static void settle(struct world *world, bool final)
{
    struct charges charges = {0};

    world->switches.final = final;
    ledger_settle(&world->ledger, &world->switches, &charges);
    take_charges(&world->charged, &charges);
    world->switches = (struct settlement){0};
    world->next_settlement = world->now + 250 * MS;
}

static void look(struct world *world, const struct step *step)
{
    const bool is_caught = step->length >= world->brief || draw(world, 5) == 0;
    struct interval interval = world->counted;

    interval.end = world->now;
    interval.is_timed = world->is_timed;
    interval.is_still = step->kind == TIME_SLEEP && !world->has_moved;
    interval.is_awake = !world->was_asleep;
    interval.sleep.stack = step->kind == TIME_SLEEP && is_caught ? step->stack : UNSEEN;
    ledger_look(&world->ledger, &interval);
    if (step->kind == TIME_CPU && is_caught && !world->is_timed)
        ledger_saw_running(&world->ledger,
                           &(struct observation){world->now, 0, PERIOD, .stack = step->stack});
    world->counted = (struct interval){0};
    world->has_moved = false;
    world->was_asleep = step->kind == TIME_SLEEP;
    world->next_look = world->now + PERIOD * 3 / 4 + draw(world, PERIOD / 2);
    if (world->next_look > world->gap_start && world->next_look < world->gap_end)
        world->next_look = world->gap_end;
    if (world->now >= world->next_settlement)
        settle(world, false);
}

static bool is_lost(const struct world *world, int64_t time)
{
    return time > world->gap_start + world->ring_lasts && time <= world->gap_end;
}

/* The kernel counts a run at its own ticks and when it ends, and a wait only when that ends. */
static void run_for(struct world *world, const struct step *step, int64_t length)
{
    const int64_t end = world->now + length;

    world->uncounted_run += length;
    if (end / KERNEL_TICK != world->now / KERNEL_TICK) {
        world->counted.run += world->uncounted_run - end % KERNEL_TICK;
        world->uncounted_run = end % KERNEL_TICK;
    }
    for (world->next_sample -= length; world->next_sample <= 0;
         world->next_sample += PERIOD + 137 * US)
        if (world->is_timed && !is_lost(world, end + world->next_sample))
            ledger_saw_timed(&world->ledger, &(struct observation){end, 0, PERIOD + 137 * US,
                                                                   .stack = step->stack});
    world->has_moved = true;
}

static void switch_to(struct world *world, enum time_kind before, enum time_kind kind,
                      bool *has_slept)
{
    if (before == TIME_CPU && kind != TIME_CPU) {
        world->counted.run += world->uncounted_run;
        world->uncounted_run = 0;
        *(kind == TIME_SLEEP ? &world->switches.sleeps : &world->switches.preemptions) += 1;
        *has_slept = kind == TIME_SLEEP;
    }
    if (kind == TIME_RUNNABLE)
        world->queued_since = world->now;
    if (kind == TIME_CPU && before != TIME_CPU) {
        world->counted.wait += world->queued_since < 0 ? 0 : world->now - world->queued_since;
        world->counted.arrivals++;
        world->counted.wakeups += *has_slept;
        world->queued_since = -1;
    }
}

/* Every script ends in a sleep, in which the counters have caught up. */
static void play(struct world *world)
{
    enum time_kind before = TIME_CPU;
    bool has_slept = false;

    add(world, TIME_SLEEP, FOURTH, 3 * PERIOD);
    world->queued_since = -1;
    world->next_sample = PERIOD;
    ledger_init(&world->ledger, 0, PERIOD);
    for (const struct step *step = world->script.items;
         step < world->script.items + world->script.count; step++) {
        const enum time_kind kind = step->is_stolen ? TIME_CPU : step->kind;

        switch_to(world, before, kind, &has_slept);
        before = kind;
        world->was_asleep |= step->kind == TIME_SLEEP;
        world->truth.of[step->kind][step->stack] += step->length;
        for (const int64_t end = world->now + step->length; world->now < end;) {
            const int64_t length = MIN(end, world->next_look) - world->now;

            if (step->kind == TIME_CPU)
                run_for(world, step, length);
            world->now += length;
            if (world->now == world->next_look)
                look(world, step);
        }
    }
    look(world, &ARRAY_LAST(&world->script));
    settle(world, true);
    ledger_free(&world->ledger);
    ARRAY_FREE(&world->script);
}

static int64_t sum_of(const struct totals *totals, enum time_kind kind)
{
    int64_t sum = 0;

    for (size_t stack = 0; stack < STACKS; stack++)
        sum += totals->of[kind][stack];
    return sum;
}

/* Within so many points of all the time of that kind. */
static void assert_placed(const struct world *world, enum time_kind kind, int64_t points)
{
    for (size_t stack = 0; stack < STACKS; stack++)
        assert_in_range(labs(world->charged.of[kind][stack] - world->truth.of[kind][stack]), 0,
                        sum_of(&world->truth, kind) * points / 100);
}

static void all_time_is_charged_once_and_the_cpu_time_exactly(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        struct world world = {.is_timed = seed % 2, .brief = 50 * US, .random = seed};
        const int64_t longest = units_power_of_ten(5 + (unsigned)(seed % 4)) * 3;

        for (int i = 0; i < 300; i++) {
            const stack_id stack = FIRST + (stack_id)draw(&world, 3);

            add(&world, TIME_CPU, stack, 1 + draw(&world, longest));
            if (draw(&world, 2))
                add(&world, TIME_SLEEP, stack, 1 + draw(&world, longest));
            if (draw(&world, 2))
                add(&world, TIME_RUNNABLE, stack, 1 + draw(&world, longest / 10));
        }
        add(&world, TIME_CPU, FIRST, MS);
        play(&world);
        assert_int_equal(sum_of(&world.charged, TIME_CPU), sum_of(&world.truth, TIME_CPU));
        assert_int_equal(sum_of(&world.charged, TIME_SLEEP) + sum_of(&world.charged, TIME_RUNNABLE),
                         world.now - sum_of(&world.truth, TIME_CPU));
        assert_in_range(
            labs(sum_of(&world.charged, TIME_RUNNABLE) - sum_of(&world.truth, TIME_RUNNABLE)), 0,
            world.now / 100);
    }
}

static void phases_get_their_own_time(void **state)
{
    (void)state;
    for (int timed = 0; timed < 2; timed++) {
        struct world world = {.is_timed = timed, .random = 7};

        for (int i = 0; i < 500; i++) {
            add(&world, TIME_CPU, FIRST, 30 * MS);
            add(&world, TIME_SLEEP, FIRST, 70 * MS);
            add(&world, TIME_CPU, SECOND, 11 * MS);
            add(&world, TIME_SLEEP, SECOND, 6 * MS);
        }
        play(&world);
        assert_placed(&world, TIME_CPU, 2);
        assert_placed(&world, TIME_SLEEP, 1);
    }
}

/* Four in five of the brief runs and sleeps are missed, and none of the long ones. */
static void long_runs_and_sleeps_do_not_gain_what_brief_ones_lose(void **state)
{
    struct world world = {.brief = 100 * US, .random = 11};

    (void)state;
    for (int i = 0; i < 300; i++) {
        for (int k = 0; k < 2000; k++) {
            add(&world, TIME_CPU, FIRST, 50 * US);
            add(&world, TIME_SLEEP, FIRST, 47 * US);
        }
        add(&world, TIME_CPU, SECOND, 100 * MS);
        add(&world, TIME_SLEEP, SECOND, 100 * MS);
    }
    play(&world);
    assert_placed(&world, TIME_CPU, 4);
    assert_placed(&world, TIME_SLEEP, 4);
}

/* A wait is counted only when it ends, so the looks within it take it for a sleep. */
static void long_sleeps_do_not_gain_from_a_busy_machine(void **state)
{
    struct world world = {.brief = 100 * US, .random = 29};

    (void)state;
    for (int i = 0; i < 300; i++) {
        for (int k = 0; k < 600; k++) {
            add(&world, TIME_CPU, FIRST, 50 * US);
            add(&world, TIME_SLEEP, FIRST, 70 * US);
            if (draw(&world, 100) == 0)
                add(&world, TIME_RUNNABLE, FIRST, draw(&world, 3 * PERIOD));
        }
        add(&world, TIME_CPU, SECOND, 50 * MS);
        add(&world, TIME_SLEEP, SECOND, 100 * MS);
    }
    play(&world);
    assert_placed(&world, TIME_SLEEP, 2);
    assert_placed(&world, TIME_RUNNABLE, 3);
}

static void a_wait_for_a_cpu_is_where_the_thread_was(void **state)
{
    struct world world = {.is_timed = true, .random = 13};

    (void)state;
    for (int i = 0; i < 200; i++) {
        for (int k = 0; k < 20; k++) {
            add(&world, TIME_CPU, FIRST, 3 * MS);
            add(&world, TIME_RUNNABLE, FIRST, 3 * MS);
        }
        add(&world, TIME_CPU, FIRST, MS);
        add(&world, TIME_SLEEP, SECOND, 50 * MS);
    }
    play(&world);
    assert_placed(&world, TIME_RUNNABLE, 3);
    assert_placed(&world, TIME_SLEEP, 3);
}

static void time_that_a_hypervisor_steals_is_a_wait_for_a_cpu(void **state)
{
    (void)state;
    for (int timed = 0; timed < 2; timed++) {
        struct world world = {.is_timed = timed, .random = 31};

        for (int i = 0; i < 200; i++) {
            for (int k = 0; k < 10; k++) {
                add(&world, TIME_CPU, FIRST, 10 * MS);
                add(&world, TIME_RUNNABLE, FIRST, draw(&world, k == 5 ? 200 * MS : 10 * MS));
                ARRAY_LAST(&world.script).is_stolen = true;
            }
            add(&world, TIME_CPU, FIRST, 10 * MS);
            add(&world, TIME_SLEEP, SECOND, 150 * MS);
        }
        play(&world);
        assert_placed(&world, TIME_RUNNABLE, 8);
        assert_placed(&world, TIME_SLEEP, 8);
    }
}

static void time_between_distant_looks_has_no_stack(void **state)
{
    (void)state;
    for (int timed = 0; timed < 2; timed++) {
        struct world world = {
            .is_timed = timed, .gap_start = 2000 * MS, .gap_end = 6000 * MS, .random = 17};

        add(&world, TIME_CPU, FIRST, 2000 * MS);
        add(&world, TIME_CPU, SECOND, 2000 * MS);
        add(&world, TIME_SLEEP, SECOND, 1990 * MS);
        add(&world, TIME_CPU, THIRD, 2000 * MS);
        play(&world);
        assert_in_range(world.charged.of[TIME_CPU][FIRST], 1950 * MS, 2050 * MS);
        assert_in_range(world.charged.of[TIME_CPU][THIRD], 1950 * MS, 2050 * MS);
        assert_in_range(world.charged.of[TIME_CPU][UNSEEN], 1950 * MS, 2050 * MS);
        assert_in_range(world.charged.of[TIME_SLEEP][UNSEEN], 1950 * MS, 2050 * MS);
    }
}

static void samples_that_a_ring_kept_in_a_gap_get_all_their_time(void **state)
{
    struct world world = {.is_timed = true,
                          .gap_start = 2000 * MS,
                          .gap_end = 4000 * MS,
                          .ring_lasts = 1000 * MS,
                          .random = 17};

    (void)state;
    add(&world, TIME_CPU, FIRST, 2000 * MS);
    add(&world, TIME_CPU, SECOND, 2000 * MS);
    add(&world, TIME_CPU, THIRD, 1000 * MS);
    play(&world);
    assert_in_range(world.charged.of[TIME_CPU][SECOND], 950 * MS, 1050 * MS);
    assert_in_range(world.charged.of[TIME_CPU][THIRD], 950 * MS, 1050 * MS);
}

static void samples_lost_in_a_short_gap_do_not_swell_the_earlier_ones(void **state)
{
    struct world world = {
        .is_timed = true, .gap_start = 40 * MS, .gap_end = 200 * MS, .random = 17};

    (void)state;
    add(&world, TIME_CPU, FIRST, 40 * MS);
    add(&world, TIME_CPU, SECOND, 500 * MS);
    play(&world);
    assert_in_range(world.charged.of[TIME_CPU][FIRST], 25 * MS, 50 * MS);
}

static void samples_that_are_read_after_their_look_get_their_time(void **state)
{
    (void)state;
    for (int64_t gap = 15; gap <= 40; gap += 25) {
        struct ledger ledger;
        struct charges charges = {0};
        struct totals totals = {0};

        ledger_init(&ledger, 0, PERIOD);
        ledger_look(&ledger, &(struct interval){gap * PERIOD, gap * PERIOD, .is_timed = true});
        for (int64_t i = 0; i < 2 * gap; i++) {
            ledger_saw_timed(&ledger, &(struct observation){i * PERIOD + MS, 0, PERIOD,
                                                            .stack = i < gap ? FIRST : SECOND});
            if (i >= gap)
                ledger_look(&ledger,
                            &(struct interval){(i + 1) * PERIOD, PERIOD, .is_timed = true});
        }
        ledger_settle(&ledger, &(struct settlement){.final = true}, &charges);
        take_charges(&totals, &charges);
        assert_int_equal(totals.of[TIME_CPU][FIRST], gap * PERIOD);
        assert_int_equal(totals.of[TIME_CPU][SECOND], gap * PERIOD);
        ledger_free(&ledger);
    }
}

static void a_sleeper_that_never_moved_keeps_its_stack_across_a_gap(void **state)
{
    struct world world = {.gap_start = 1000 * MS, .gap_end = 9000 * MS, .random = 19};

    (void)state;
    add(&world, TIME_SLEEP, FOURTH, 10000 * MS);
    play(&world);
    assert_int_equal(world.charged.of[TIME_SLEEP][FOURTH], world.now);
}

/* The thread is restless for four looks in eight, and every window is among the same four. */
static void a_stratum_that_no_window_meets_has_the_stacks_of_the_other(void **state)
{
    (void)state;
    for (int64_t window = 2; window < 8; window += 4) {
        struct ledger ledger;
        struct charges charges = {0};
        struct totals charged = {0};

        ledger_init(&ledger, 0, PERIOD);
        for (int64_t i = 1; i <= 480; i++) {
            const int64_t wakeups = i % 8 < 4 ? 50 : 1;

            ledger_look(&ledger,
                        &(struct interval){
                            .end = i * PERIOD, .run = PERIOD, .arrivals = 50, .wakeups = wakeups});
            if (i % 24 == window)
                ledger_saw_running(&ledger,
                                   &(struct observation){i * PERIOD, 0, PERIOD, .stack = FIRST});
            if (i % 20 == 0)
                ledger_settle(&ledger, &(struct settlement){.in_windows = true, .final = i == 480},
                              &charges);
        }
        take_charges(&charged, &charges);
        assert_int_equal(charged.of[TIME_CPU][FIRST], 480 * PERIOD);
        ledger_free(&ledger);
    }
}

/* If the thread has not run since it was told to stop, the helper was late instead. */
static void a_stop_that_a_long_call_holds_up_gets_the_time_that_it_ran(void **state)
{
    (void)state;
    for (int64_t ran = 0; ran <= 15 * PERIOD; ran += 15 * PERIOD) {
        struct ledger ledger;
        struct charges charges = {0};
        struct totals totals = {0};

        ledger_init(&ledger, 0, PERIOD);
        for (int64_t i = 1; i <= 20; i++) {
            ledger_look(&ledger,
                        &(struct interval){i * PERIOD, .run = PERIOD, .awaits_stop = i > 5});
            if (i <= 5)
                ledger_saw_running(&ledger,
                                   &(struct observation){i * PERIOD, 0, PERIOD, .stack = FIRST});
            if (i % 10 == 0)
                ledger_settle(&ledger, &(struct settlement){0}, &charges);
        }
        ledger_saw_awaited(&ledger, &(struct observation){20 * PERIOD, 0, ran, .stack = SECOND});
        ledger_settle(&ledger, &(struct settlement){.final = true}, &charges);
        take_charges(&totals, &charges);
        assert_int_equal(totals.of[TIME_CPU][SECOND], ran);
        assert_int_equal(totals.of[TIME_CPU][FIRST], 20 * PERIOD - ran);
        ledger_free(&ledger);
    }
}

/* Of three looks, one finds its own code, one a call, and one the rest of that call. */
static void a_look_at_the_rest_of_a_call_counts_like_any_other(void **state)
{
    struct ledger ledger;
    struct charges charges = {0};
    struct totals totals = {0};

    (void)state;
    ledger_init(&ledger, 0, PERIOD);
    for (int64_t now = PERIOD; now < 30 * PERIOD; now += 3 * PERIOD) {
        ledger_look(&ledger, &(struct interval){now, .run = 3 * MS});
        ledger_saw_running(&ledger, &(struct observation){now, 0, PERIOD, .stack = FIRST});
        ledger_look(&ledger, &(struct interval){now + PERIOD, .run = 3 * MS});
        ledger_look(&ledger, &(struct interval){now + 2 * PERIOD, .awaits_stop = true});

        const int64_t end = now + 2 * PERIOD + MS;
        ledger_saw_awaited(&ledger, &(struct observation){end, 0, 2 * MS, .stack = SECOND});
        ledger_saw_running(&ledger, &(struct observation){end, 0, PERIOD, .stack = SECOND});
    }
    ledger_settle(&ledger, &(struct settlement){.final = true}, &charges);
    take_charges(&totals, &charges);
    assert_int_equal(totals.of[TIME_CPU][FIRST], 20 * MS);
    assert_int_equal(totals.of[TIME_CPU][SECOND], 40 * MS);
    ledger_free(&ledger);
}

/* Every other look finds the helper late, while the thread goes on with its brief calls. */
static void hidden_time_is_kept_while_a_stop_is_awaited(void **state)
{
    struct ledger ledger;
    struct charges charges = {0};
    struct totals totals = {0};

    (void)state;
    ledger_init(&ledger, 0, PERIOD);
    for (int64_t i = 1; i <= 200; i++) {
        const struct observation own = {i * PERIOD, 0, PERIOD / 2, .stack = FIRST};

        ledger_saw_timed(&ledger, &own);
        ledger_look(&ledger,
                    &(struct interval){i * PERIOD, .run = PERIOD, .hidden = PERIOD / 2,
                                       .hides = true, .is_timed = true, .awaits_stop = i % 2 == 0});
        if (i % 2 == 0) {
            ledger_saw_awaited(&ledger, &(struct observation){i * PERIOD, .stack = SECOND});
            ledger_saw_in_call(&ledger,
                               &(struct observation){i * PERIOD, 0, PERIOD, .stack = SECOND});
        }
        if (i % 25 == 0)
            ledger_settle(&ledger, &(struct settlement){.final = i == 200}, &charges);
    }
    take_charges(&totals, &charges);
    assert_int_equal(totals.of[TIME_CPU][FIRST], 100 * PERIOD);
    assert_int_equal(totals.of[TIME_CPU][SECOND], 100 * PERIOD);
    ledger_free(&ledger);
}

/* One settlement in three has a stop, until they cease. */
static void hidden_time_goes_to_the_latest_call_while_stops_are_few(void **state)
{
    struct ledger ledger;
    struct charges charges = {0};
    struct totals totals = {0};

    (void)state;
    ledger_init(&ledger, 0, PERIOD);
    for (int64_t i = 1; i <= 400; i++) {
        ledger_saw_timed(&ledger, &(struct observation){i * PERIOD, 0, PERIOD / 2, .stack = FIRST});
        ledger_look(&ledger, &(struct interval){i * PERIOD, .run = PERIOD, .hidden = PERIOD / 2,
                                                .hides = true, .is_timed = true});
        if (i % 75 == 1 && i < 300)
            ledger_saw_in_call(&ledger,
                               &(struct observation){i * PERIOD, 0, PERIOD, .stack = SECOND});
        if (i % 25 == 0)
            ledger_settle(&ledger, &(struct settlement){.final = i == 400}, &charges);
    }
    take_charges(&totals, &charges);
    assert_int_equal(totals.of[TIME_CPU][SECOND], 150 * PERIOD);
    assert_int_equal(totals.of[TIME_KERNEL][UNSEEN], 50 * PERIOD);
    ledger_free(&ledger);
}

/* Half of a second is hidden, and the first stop in a call comes at that look, if at all. */
static struct totals wait_for_a_call(int64_t call_look, struct pool *pool)
{
    struct ledger ledger;
    struct charges charges = {0};
    struct totals totals = {0};

    ledger_init(&ledger, 0, PERIOD);
    for (int64_t i = 1; i <= 50; i++) {
        ledger_saw_timed(&ledger, &(struct observation){i * PERIOD, 0, PERIOD / 2, .stack = FIRST});
        ledger_look(&ledger, &(struct interval){i * PERIOD, .run = PERIOD, .hidden = PERIOD / 2,
                                                .hides = true, .is_timed = true});
        if (i == call_look)
            ledger_saw_in_call(&ledger,
                               &(struct observation){i * PERIOD, 0, PERIOD, .stack = SECOND});
        if (i % 10 == 0)
            ledger_settle(&ledger, &(struct settlement){.expects_stops = true}, &charges);
    }
    ledger_close(&ledger, &(struct settlement){.expects_stops = true, .final = true}, pool, 1,
                 &charges);
    take_charges(&totals, &charges);
    ledger_free(&ledger);
    assert_int_equal(totals.of[TIME_CPU][FIRST], 25 * PERIOD);
    assert_int_equal(totals.of[TIME_KERNEL][UNSEEN], 0);
    return totals;
}

static void hidden_time_waits_for_a_stop_and_else_goes_to_the_pool(void **state)
{
    struct pool pool = {0}, other = {0};

    (void)state;
    assert_int_equal(wait_for_a_call(45, &pool).of[TIME_CPU][SECOND], 25 * PERIOD);
    assert_int_equal(pool.calls.time, 0);
    wait_for_a_call(0, &other);
    assert_int_equal(other.calls.time, 25 * PERIOD);
    pool_free(&pool);
    pool_free(&other);
}

/* A second in the kernel, and then one in its own code, of which the kernel claims a fifth. */
static void no_more_is_hidden_than_the_timers_samples_leave_room_for(void **state)
{
    struct ledger ledger;
    struct charges charges = {0};
    struct totals totals = {0};

    (void)state;
    ledger_init(&ledger, 0, PERIOD);
    for (int64_t i = 1; i <= 200; i++) {
        if (i > 100)
            ledger_saw_timed(&ledger, &(struct observation){i * PERIOD, 0, PERIOD, .stack = FIRST});
        ledger_look(&ledger, &(struct interval){i * PERIOD, .run = PERIOD,
                                                .hidden = i <= 100 || i % 5 == 0 ? PERIOD : 0,
                                                .is_timed = true});
        if (i % 25 == 0)
            ledger_settle(&ledger, &(struct settlement){.final = i == 200}, &charges);
    }
    take_charges(&totals, &charges);
    assert_in_range(totals.of[TIME_KERNEL][UNSEEN], 100 * PERIOD, 104 * PERIOD);
    ledger_free(&ledger);
}

/* Every other sample is missing, though the kernel's ticks have all fallen in its own code. */
static int64_t hidden_beyond_the_kernels_count(bool may_hide_more)
{
    struct ledger ledger;
    struct charges charges = {0};
    struct totals totals = {0};

    ledger_init(&ledger, 0, PERIOD);
    for (int64_t i = 1; i <= 200; i++) {
        if (i % 2)
            ledger_saw_timed(&ledger, &(struct observation){i * PERIOD, 0, PERIOD, .stack = FIRST});
        ledger_look(&ledger, &(struct interval){i * PERIOD, .run = PERIOD, .hides = true,
                                                .may_hide_more = may_hide_more, .is_timed = true});
        if (i % 25 == 0)
            ledger_settle(&ledger, &(struct settlement){.final = i == 200}, &charges);
    }
    take_charges(&totals, &charges);
    ledger_free(&ledger);
    return totals.of[TIME_KERNEL][UNSEEN];
}

static void the_timer_tells_of_time_in_the_kernel_that_its_ticks_miss(void **state)
{
    (void)state;
    assert_in_range(hidden_beyond_the_kernels_count(true), 92 * PERIOD, 100 * PERIOD);
    assert_int_equal(hidden_beyond_the_kernels_count(false), 0);
}

static void time_hidden_from_a_timer_in_windows_is_not_put_on_its_samples(void **state)
{
    struct ledger ledger;
    struct charges charges = {0};
    struct totals totals = {0};

    (void)state;
    ledger_init(&ledger, 0, PERIOD);
    for (int64_t now = PERIOD; now <= 20 * PERIOD; now += PERIOD) {
        ledger_saw_running(&ledger, &(struct observation){now, 0, PERIOD, .stack = FIRST});
        ledger_look(&ledger, &(struct interval){now, .run = 5 * MS, .arrivals = 100, .wakeups = 100,
                                                .hidden = 4 * MS});
    }
    ledger_settle(&ledger, &(struct settlement){.sleeps = 2000, .final = true}, &charges);
    take_charges(&totals, &charges);
    assert_int_equal(totals.of[TIME_KERNEL][UNSEEN], 80 * MS);
    assert_int_equal(totals.of[TIME_CPU][FIRST], 20 * MS);
    ledger_free(&ledger);
}

/* A thread of so long a life is seen, after half of it, if a tick falls into that. */
static void live_briefly(struct world *world, struct pool *pool, stack_id stack, int64_t life)
{
    struct charges charges = {0};
    struct ledger ledger;

    world->truth.of[TIME_CPU][stack] += life;
    pool->running.time += life;
    if (draw(world, PERIOD) >= life)
        return;
    pool->running.time -= life / 2;
    ledger_init(&ledger, 0, PERIOD);
    ledger_look(&ledger, &(struct interval){.end = life / 2, .run = life / 2, .arrivals = 1});
    ledger_saw_running(&ledger, &(struct observation){life / 2, 0, PERIOD, .stack = stack});
    ledger_close(&ledger, &(struct settlement){.final = true}, pool, 1, &charges);
    take_charges(&world->charged, &charges);
    ledger_free(&ledger);
}

static void brief_threads_that_were_seen_stand_for_those_that_were_not(void **state)
{
    struct world world = {.random = 23};
    struct pool pool = {0};
    struct charges charges = {0};

    (void)state;
    for (int batch = 1; batch <= 400; batch++) {
        for (int i = 0; i < 30; i++) {
            live_briefly(&world, &pool, FIRST, MS);
            live_briefly(&world, &pool, SECOND, 7 * MS);
        }
        pool_pay(&pool, POOL_OF_STOPS,
                 &(struct payment){250 * MS * batch, PERIOD, batch == 400, &charges});
    }
    take_charges(&world.charged, &charges);
    assert_int_equal(sum_of(&world.charged, TIME_CPU), sum_of(&world.truth, TIME_CPU));
    assert_placed(&world, TIME_CPU, 1);
    pool_free(&pool);
}

/* The pool has 100 ms, samples of 30, and four threads that were a tenth in the kernel. */
static struct totals pay_timed_pool(enum pool_source source, int dense_threads, stack_id call)
{
    struct pool pool = {.running.time = 100 * MS};
    struct charges charges = {0};
    struct totals totals = {0};

    account_observe(&pool.running, &(struct observation){MS, 0, 30 * MS, .stack = FIRST});
    account_observe(&pool.calls, &(struct observation){MS, 0, call ? MS : 0, .stack = call});
    for (int i = 0; i < 4; i++)
        pool_count_thread(&pool, i < dense_threads, 10 * MS, MS);
    pool_pay(&pool, source, &(struct payment){250 * MS, PERIOD, true, &charges});
    take_charges(&totals, &charges);
    pool_free(&pool);
    return totals;
}

static void a_pool_gives_a_timers_sample_no_more_than_its_period(void **state)
{
    (void)state;
    assert_int_equal(pay_timed_pool(POOL_OF_SAMPLES, 4, UNSEEN).of[TIME_KERNEL][UNSEEN], 70 * MS);
    assert_int_equal(pay_timed_pool(POOL_OF_SAMPLES, 3, SECOND).of[TIME_CPU][FIRST], 30 * MS);
    assert_int_equal(pay_timed_pool(POOL_OF_SAMPLES, 3, SECOND).of[TIME_CPU][SECOND], 70 * MS);
}

static void what_sparse_samples_leave_of_a_pool_is_not_put_in_the_kernel(void **state)
{
    const struct totals cases[] = {pay_timed_pool(POOL_OF_SAMPLES, 2, SECOND),
                                   pay_timed_pool(POOL_OF_SOME_SAMPLES, 4, SECOND)};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(cases[i].of[TIME_CPU][FIRST], 60 * MS);
        assert_int_equal(cases[i].of[TIME_CPU][SECOND], 60 * MS / 9);
        assert_int_equal(cases[i].of[TIME_CPU][UNSEEN], 40 * MS - 60 * MS / 9);
    }
}

static void threads_that_end_before_a_first_sample_are_not_put_in_the_kernel(void **state)
{
    struct pool pool = {.running.time = 100 * MS};
    struct charges charges = {0};
    struct totals totals = {0};

    (void)state;
    account_observe(&pool.running, &(struct observation){MS, 0, 10 * MS, .stack = FIRST});
    for (int i = 0; i < 400; i++)
        pool_count_thread(&pool, true, 0, 0);
    pool_pay(&pool, POOL_OF_SAMPLES, &(struct payment){250 * MS, PERIOD, false, &charges});
    take_charges(&totals, &charges);
    assert_int_equal(totals.of[TIME_CPU][FIRST], 10 * MS);
    assert_int_equal(totals.of[TIME_CPU][UNSEEN], 90 * MS);
    pool_free(&pool);
}

/* The kernel has a tenth of the time, and every stop but the one at `own_look` is in a call. */
static struct totals live_split(int64_t own_look)
{
    struct ledger ledger;
    struct charges charges = {0};
    struct totals totals = {0};

    ledger_init(&ledger, 0, PERIOD);
    for (int64_t i = 1; i <= 20; i++) {
        ledger_look(&ledger,
                    &(struct interval){2 * i * PERIOD, PERIOD, PERIOD, .hidden = PERIOD / 10,
                                       .hides = true, .is_split = true});
        if (i == own_look) {
            ledger_saw_running(&ledger,
                               &(struct observation){2 * i * PERIOD, 0, 1, .stack = FIRST});
        } else {
            ledger_saw_in_call(&ledger,
                               &(struct observation){2 * i * PERIOD, 0, 1, .stack = SECOND});
            ledger_offer_last_resort(&ledger, THIRD);
        }
        if (i % 5 == 0)
            ledger_settle(&ledger, &(struct settlement){.final = i == 20}, &charges);
    }
    take_charges(&totals, &charges);
    ledger_free(&ledger);
    assert_int_equal(totals.of[TIME_CPU][SECOND], 2 * PERIOD);
    assert_in_range(totals.of[TIME_RUNNABLE][SECOND], PERIOD, 3 * PERIOD);
    return totals;
}

static void the_calls_of_a_split_thread_get_what_the_kernel_has_counted(void **state)
{
    (void)state;
    assert_int_equal(live_split(12).of[TIME_CPU][FIRST], 18 * PERIOD);
    assert_int_equal(live_split(0).of[TIME_CPU][THIRD], 18 * PERIOD);
}

static void dense_samples_tell_the_kernel_time_of_a_brief_thread(void **state)
{
    struct ledger ledger;
    struct pool pool = {0};
    struct charges charges = {0};
    struct totals totals = {0};

    (void)state;
    ledger_init(&ledger, 0, PERIOD);
    for (int64_t i = 1; i <= 5; i++)
        ledger_saw_timed(&ledger, &(struct observation){i * 400 * US, 0, 400 * US, .stack = FIRST});
    ledger_look(&ledger, &(struct interval){9 * MS, 9 * MS, .hides = true, .is_timed = true});
    ledger_close(&ledger, &(struct settlement){.is_dense = true, .final = true}, &pool, 1,
                 &charges);
    take_charges(&totals, &charges);
    assert_int_equal(totals.of[TIME_CPU][FIRST], 2 * MS);
    assert_int_equal(totals.of[TIME_KERNEL][UNSEEN], 7 * MS);
    ledger_free(&ledger);
    pool_free(&pool);
}

/* Stops that come seldom or never, lost samples, and an end at any moment. */
static void any_order_of_events_keeps_the_cpu_time(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 2000; seed++) {
        struct world world = {.random = seed};
        struct pool pool = {0};
        struct charges charges = {0};
        const int64_t rarity = 1 + draw(&world, 80);
        int64_t used = 0;

        ledger_init(&world.ledger, 0, PERIOD);
        for (int64_t looks = draw(&world, 300); looks > 0; looks--) {
            const int64_t length = 1 + draw(&world, draw(&world, 50) ? 2 * PERIOD : 400 * MS);
            const struct observation seen = {world.now, 0, PERIOD, .stack = FIRST};
            struct interval interval = {.end = world.now += length,
                                        .run = draw(&world, length),
                                        .arrivals = draw(&world, 20),
                                        .is_timed = draw(&world, 2)};

            interval.wakeups = draw(&world, interval.arrivals + 1);
            interval.hides = seed % 2;
            interval.may_hide_more = interval.hides && draw(&world, 2);
            interval.is_split = interval.hides && !interval.is_timed;
            interval.hidden = interval.hides ? draw(&world, interval.run + 1) : 0;
            if (draw(&world, rarity) == 0)
                ledger_saw_in_call(&world.ledger, &seen);
            if (draw(&world, 30) == 0)
                ledger_offer_last_resort(&world.ledger, THIRD);
            used += interval.run;
            if (draw(&world, rarity) == 0 && interval.is_timed)
                ledger_saw_timed(&world.ledger, &seen);
            else if (draw(&world, rarity) == 0)
                ledger_saw_running(&world.ledger, &seen);
            ledger_look(&world.ledger, &interval);
            if (draw(&world, 25) == 0)
                ledger_settle(&world.ledger,
                              &(struct settlement){.sleeps = 1, .expects_stops = draw(&world, 2)},
                              &charges);
        }
        account_observe(&pool.calls,
                        &(struct observation){.weight = draw(&world, 2), .stack = SECOND});
        ledger_close(&world.ledger,
                     &(struct settlement){.is_dense = draw(&world, 2), .final = true}, &pool, 1,
                     &charges);
        take_charges(&world.charged, &charges);
        assert_int_equal(sum_of(&world.charged, TIME_CPU) + sum_of(&world.charged, TIME_KERNEL) +
                             pool.running.time + pool.calls.time,
                         used);
        ledger_free(&world.ledger);
        pool_free(&pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_time_is_charged_once_and_the_cpu_time_exactly),
        cmocka_unit_test(phases_get_their_own_time),
        cmocka_unit_test(long_runs_and_sleeps_do_not_gain_what_brief_ones_lose),
        cmocka_unit_test(long_sleeps_do_not_gain_from_a_busy_machine),
        cmocka_unit_test(a_wait_for_a_cpu_is_where_the_thread_was),
        cmocka_unit_test(time_that_a_hypervisor_steals_is_a_wait_for_a_cpu),
        cmocka_unit_test(time_between_distant_looks_has_no_stack),
        cmocka_unit_test(samples_that_a_ring_kept_in_a_gap_get_all_their_time),
        cmocka_unit_test(samples_lost_in_a_short_gap_do_not_swell_the_earlier_ones),
        cmocka_unit_test(samples_that_are_read_after_their_look_get_their_time),
        cmocka_unit_test(a_sleeper_that_never_moved_keeps_its_stack_across_a_gap),
        cmocka_unit_test(time_hidden_from_a_timer_in_windows_is_not_put_on_its_samples),
        cmocka_unit_test(a_stratum_that_no_window_meets_has_the_stacks_of_the_other),
        cmocka_unit_test(a_stop_that_a_long_call_holds_up_gets_the_time_that_it_ran),
        cmocka_unit_test(a_look_at_the_rest_of_a_call_counts_like_any_other),
        cmocka_unit_test(hidden_time_is_kept_while_a_stop_is_awaited),
        cmocka_unit_test(hidden_time_goes_to_the_latest_call_while_stops_are_few),
        cmocka_unit_test(hidden_time_waits_for_a_stop_and_else_goes_to_the_pool),
        cmocka_unit_test(the_timer_tells_of_time_in_the_kernel_that_its_ticks_miss),
        cmocka_unit_test(no_more_is_hidden_than_the_timers_samples_leave_room_for),
        cmocka_unit_test(brief_threads_that_were_seen_stand_for_those_that_were_not),
        cmocka_unit_test(a_pool_gives_a_timers_sample_no_more_than_its_period),
        cmocka_unit_test(what_sparse_samples_leave_of_a_pool_is_not_put_in_the_kernel),
        cmocka_unit_test(threads_that_end_before_a_first_sample_are_not_put_in_the_kernel),
        cmocka_unit_test(the_calls_of_a_split_thread_get_what_the_kernel_has_counted),
        cmocka_unit_test(dense_samples_tell_the_kernel_time_of_a_brief_thread),
        cmocka_unit_test(any_order_of_events_keeps_the_cpu_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
