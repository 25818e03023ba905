/* Comparisons of simulated runs: equal ones raise few alarms, and a slowdown is found. */
#include "analysis/example.h"
#include "analysis/gate.h"
#include "analysis/statistics.h"
#include "lib/random.h"

#include <math.h>
#include <stdio.h>

enum { FUNCTIONS = 12, PAIRS = 100, RATE = 99 };

struct program {
    double seconds;
    double noise;    /* the standard deviation of its time, as a part of it */
    double busy;     /* the part of the time that it is on a CPU */
    double slowdown; /* the time that its first function gains, as a part of the whole */
    bool sampled;    /* by tprof, which knows its totals; otherwise as perf does it */
    bool folded;     /* it has neither times nor observations */
};

static double uniform(uint64_t *seed)
{
    return (random_below(seed, 1U << 30) + 0.5) / (1U << 30);
}

static double normal(uint64_t *seed)
{
    const double size = sqrt(-2 * log(uniform(seed)));

    return size * cos(2 * M_PI * uniform(seed));
}

/* Each function takes two thirds as long as the one before. */
static unsigned random_function(const struct program *program, uint64_t *seed)
{
    unsigned function = 0;

    if (uniform(seed) < program->slowdown / (1 + program->slowdown))
        return 0;
    while (function + 1 < FUNCTIONS && random_below(seed, 3) > 0)
        function++;
    return function;
}

static struct profile *run(struct program program, uint64_t *seed)
{
    const double seconds =
        program.seconds * (1 + program.slowdown) * (1 + program.noise * normal(seed));
    const int64_t period = NS_PER_SECOND / RATE;
    struct profile *profile = example_new(METRIC_CPU);

    profile->origin.sampled = program.sampled;
    for (int64_t tick = 0; (double)tick < seconds * RATE; tick++) {
        const unsigned function = random_function(&program, seed);
        char stack[32];
        snprintf(stack, sizeof stack, "main;part%u;f%u", function % 3, function);
        if (uniform(seed) < program.busy)
            example_add(profile, stack,
                        program.folded ? (struct sample){.start = NO_TIME}
                                       : (struct sample){tick * period, period, .observations = 1},
                        period);
    }
    return profile;
}

static struct profile *runs(struct program program, unsigned count, uint64_t *seed)
{
    struct profile *profile = run(program, seed);

    while (--count > 0)
        example_merge(profile, run(program, seed), false);
    return profile;
}

/* Of PAIRS comparisons, how many had each outcome. */
struct outcomes {
    unsigned any_row, total, gate, first_function_named;
};

static bool any_row_is_marked(const struct analysis *analysis)
{
    for (node_id node = 0; node < tree_size(&analysis->tree); node++) {
        const struct tally tally = tree_tally(&analysis->tree, node);
        if (change_noise(analysis, change_of_total(&tally), analysis->comparison.mode) ==
            NOISE_BEYOND)
            return true;
    }
    return false;
}

static struct outcomes compare(struct program before, struct program after, unsigned count)
{
    const struct query query = example_query();
    struct outcomes outcomes = {0};
    uint64_t seed = 1;

    for (unsigned pair = 0; pair < PAIRS; pair++) {
        struct profile *profile = runs(after, count, &seed);
        example_merge(profile, runs(before, count, &seed), true);
        profile->origin.is_window = before.seconds != after.seconds;

        struct analysis *analysis = example_analyse(profile, &query);
        struct gate gate;
        gate_init(&gate, analysis, 2);
        outcomes.any_row += any_row_is_marked(analysis);
        outcomes.total += gate.total_failed;
        outcomes.gate += gate.failed;
        for (uint32_t i = 0; i < gate.functions.count; i++)
            outcomes.first_function_named +=
                strcmp(profile_function_name(profile, gate.functions.items[i].function), "f0") == 0;
        gate_free(&gate);
        analysis_free(analysis);
        profile_free(profile);
    }
    return outcomes;
}

static struct program slower(struct program program, double slowdown)
{
    program.slowdown = slowdown;
    return program;
}

static void equal_runs_raise_few_alarms(void **state)
{
    static const struct program programs[] = {{5, 0.01, 1, .sampled = true},
                                              {0.3, 0.01, 1, .sampled = true},
                                              {5, 0.01, 1, .sampled = false},
                                              {10, 0, 0.1, .sampled = false}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const struct outcomes outcomes = compare(programs[i], programs[i], 1);
        assert_in_range(outcomes.any_row, 0, 2);
        assert_in_range(outcomes.gate, 0, 2);
    }
}

static void a_slowdown_of_a_tenth_is_found(void **state)
{
    (void)state;
    for (int sampled = 0; sampled <= 1; sampled++) {
        const struct program program = {5, 0.01, 1, .sampled = sampled};
        const struct outcomes outcomes = compare(program, slower(program, 0.1), 1);
        assert_in_range(outcomes.total, 97, PAIRS);
        assert_in_range(outcomes.first_function_named, 85, PAIRS);
        assert_in_range(compare(program, slower(program, 0.3), 1).first_function_named, 97, PAIRS);
    }
}

static void a_longer_window_is_no_change(void **state)
{
    const struct outcomes outcomes = compare((struct program){1, 0, 1, .sampled = true},
                                             (struct program){4, 0, 1, .sampled = true}, 1);

    (void)state;
    assert_in_range(outcomes.any_row, 0, 2);
    assert_in_range(outcomes.gate, 0, 2);
}

/* One run a side cannot know that runs differ by 8%. */
static void several_runs_tell_their_own_noise(void **state)
{
    (void)state;
    for (int folded = 0; folded <= 1; folded++) {
        const struct program program = {1.5, 0.08, 1, .sampled = !folded, .folded = folded};
        assert_in_range(compare(program, program, 1).gate, 20, PAIRS);
        assert_in_range(compare(program, program, 4).gate, 0, 2);
        assert_in_range(compare(program, slower(program, 0.5), 4).gate, 97, PAIRS);
    }
}

static struct profile *steady(int64_t seconds)
{
    struct profile *profile = example_new(METRIC_CPU);

    example_add(profile, "main", (struct sample){0, seconds * NS_PER_SECOND, .observations = 500},
                seconds * NS_PER_SECOND);
    return profile;
}

static void assert_change(struct profile *profile, const struct query *query, enum change_mode mode,
                          int64_t size)
{
    struct analysis *analysis = example_analyse(profile, query);
    const struct tally root = tree_tally(&analysis->tree, TRIE_ROOT);

    assert_int_equal(analysis->comparison.mode, mode);
    assert_int_equal(llround(change_size(analysis, change_of_total(&root), mode)), size);
    assert_int_equal(change_noise(analysis, change_of_total(&root), mode),
                     size ? NOISE_BEYOND : NOISE_WITHIN);
    analysis_free(analysis);
}

static void whole_runs_go_by_amount_and_windows_by_rate(void **state)
{
    struct profile *profile = steady(10);
    struct query query = example_query();

    (void)state;
    example_merge(profile, steady(10), false);
    example_merge(profile, steady(5), true);
    assert_change(profile, &query, CHANGE_AMOUNT, 5 * NS_PER_SECOND);
    query.scope.to = 2 * NS_PER_SECOND;
    assert_change(profile, &query, CHANGE_RATE, 0);
    query.scope.to = OPEN_END;
    profile->origin.is_window = true;
    assert_change(profile, &query, CHANGE_RATE, 0);
    profile_free(profile);
}

static void an_event_is_compared_with_the_time_before_it(void **state)
{
    struct profile *profile = steady(10);
    struct query query = example_query();

    (void)state;
    example_add(profile, "burst",
                (struct sample){8 * NS_PER_SECOND, NS_PER_SECOND, .observations = 99},
                NS_PER_SECOND);
    assert_false(selection_choose_event(profile, &query));
    profile->origin.event = profile_string(profile, span_of("cpu>150"));
    profile->origin.event_start = 8 * NS_PER_SECOND;
    profile->origin.event_end = 9 * NS_PER_SECOND;
    assert_true(selection_choose_event(profile, &query));
    assert_change(profile, &query, CHANGE_RATE, NS_PER_SECOND);
    profile_free(profile);
}

static void quantiles_are_those_of_the_tables(void **state)
{
    (void)state;
    assert_float_equal(statistics_critical(0.05, 1), 12.706, 0.002);
    assert_float_equal(statistics_critical(0.01, 3), 5.841, 0.002);
    assert_float_equal(statistics_critical(0.01, 8), 3.355, 0.002);
    assert_float_equal(statistics_critical(0.05, STATISTICS_NORMAL), 1.960, 0.002);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_runs_raise_few_alarms),
        cmocka_unit_test(a_slowdown_of_a_tenth_is_found),
        cmocka_unit_test(a_longer_window_is_no_change),
        cmocka_unit_test(several_runs_tell_their_own_noise),
        cmocka_unit_test(whole_runs_go_by_amount_and_windows_by_rate),
        cmocka_unit_test(an_event_is_compared_with_the_time_before_it),
        cmocka_unit_test(quantiles_are_those_of_the_tables),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
