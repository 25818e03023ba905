/* Stops that lean towards system calls, on simulated threads. */
#include "sampler/account/lean.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#define KERNEL_TICK (4 * NS_PER_MS)

struct thread {
    unsigned short random[3];
    int64_t run, ticked, system;
    struct lean lean;
};

/* In percent of the stops. */
struct outcome {
    int64_t in_calls, between_calls, likely;
};

static bool happens(struct thread *thread, int percent)
{
    return nrand48(thread->random) % 100 < percent;
}

/* The kernel has so many percent of the time, and calls get so many percent of the stops. */
static struct outcome live(struct thread *thread, int in_kernel, int in_calls, int64_t period,
                           int64_t seconds)
{
    const int64_t stops = seconds * NS_PER_SECOND / period;
    struct outcome sum = {0};

    for (int64_t i = 0; i < stops; i++) {
        for (thread->run += period; thread->ticked < thread->run; thread->ticked += KERNEL_TICK)
            thread->system += happens(thread, in_kernel) ? KERNEL_TICK : 0;

        const bool is_in_call = happens(thread, in_calls);
        const bool is_excess = is_in_call && lean_has_excess(&thread->lean);
        lean_add_stop(
            &thread->lean,
            (struct lean_counters){thread->run, thread->system / KERNEL_STEP * KERNEL_STEP, 0},
            is_in_call && !is_excess);
        sum.in_calls += is_in_call && !is_excess;
        sum.between_calls += is_excess;
        sum.likely += lean_is_likely(&thread->lean, true, false);
    }
    return (struct outcome){100 * sum.in_calls / stops, 100 * sum.between_calls / stops,
                            100 * sum.likely / stops};
}

static void calls_get_what_the_kernel_has_counted(void **state)
{
    (void)state;
    for (int64_t period = NS_PER_MS; period <= 100 * NS_PER_MS; period *= 10)
        for (int in_kernel = 10; in_kernel <= 80; in_kernel += 10)
            assert_in_range(live(&(struct thread){0}, in_kernel, 95, period, 100).in_calls,
                            in_kernel - 3, in_kernel + 3);
}

static void stops_without_a_lean_are_left_alone(void **state)
{
    (void)state;
    for (int in_kernel = 0; in_kernel <= 100; in_kernel += 10)
        assert_int_equal(
            live(&(struct thread){0}, in_kernel, in_kernel, 10 * NS_PER_MS, 1000).between_calls, 0);
}

static void faults_soon_outweigh_brief_runs_and_an_earlier_lean(void **state)
{
    struct thread thread = {0};

    (void)state;
    assert_int_equal(live(&thread, 30, 90, 10 * NS_PER_MS, 10).likely, 100);

    const struct outcome outcome = live(&thread, 80, 10, 10 * NS_PER_MS, 10);
    assert_in_range(outcome.likely, 0, 3);
    assert_int_equal(outcome.between_calls, 0);
}

static void the_life_before_the_first_stop_proves_nothing(void **state)
{
    struct lean lean = {0};

    (void)state;
    lean_add_stop(&lean, (struct lean_counters){1000 * NS_PER_SECOND, 10 * NS_PER_SECOND, 0}, true);
    assert_false(lean_has_excess(&lean));
    assert_false(lean_is_likely(&lean, false, false));
}

static void calls_that_get_too_little_are_noticed_and_so_are_faults(void **state)
{
    (void)state;
    for (int64_t faults = 0; faults <= 2000; faults += 2000) {
        struct lean lean = {0};

        for (int64_t i = 1; i <= 20; i++)
            lean_add_stop(&lean,
                          (struct lean_counters){i * KERNEL_STEP, i / 2 * KERNEL_STEP, i * faults},
                          false);
        assert_true(lean_is_short(&lean));
        assert_int_equal(lean.has_faults, faults != 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_get_what_the_kernel_has_counted),
        cmocka_unit_test(stops_without_a_lean_are_left_alone),
        cmocka_unit_test(faults_soon_outweigh_brief_runs_and_an_earlier_lean),
        cmocka_unit_test(the_life_before_the_first_stop_proves_nothing),
        cmocka_unit_test(calls_that_get_too_little_are_noticed_and_so_are_faults),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
