/* Holds time in state against counting every microsecond, on random traces and profiles. */
#include "analysis/states.h"
#include "base/units.h"
#include "import/import.h"
#include "lib/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROUNDS = 60, THREADS = 3, TICKS = 3000, NAMES = 4, CALLERS = 5, MOST_DEPTH = 12 };
enum { FIRST_TID = 100, EXCLUDED_NAME = 0 };

/* A state with its reason as one number: the last kinds are "D" with each caller and io_wait. */
enum kind { UNKNOWN, RUNNING, RUNNABLE, PREEMPTED, SLEEPING, BLOCKED, REASONS };
enum { KINDS = REASONS + 2 * CALLERS };

struct call {
    unsigned thread, name, depth, start, end;
};

/* What really happened. */
struct world {
    uint64_t seed;
    struct buffer text;
    struct {
        unsigned kind;
        bool excluded;
    } ticks[THREADS][TICKS];
    ARRAY(struct call) calls;
};

struct actor {
    unsigned thread, kind, since, depth;
    struct call open[MOST_DEPTH];
};

static void begin_line(struct world *world, const struct actor *actor, unsigned tick)
{
    buffer_printf(&world->text, "t-%u [%u] .... 1.%06u: ", FIRST_TID + actor->thread, actor->thread,
                  tick);
}

static void fill(struct world *world, const struct actor *actor, unsigned from, unsigned to,
                 unsigned kind)
{
    while (from < to)
        world->ticks[actor->thread][from++].kind = kind;
}

/* A state is written down once it has ended, so the last stays unknown. */
static void become(struct world *world, struct actor *actor, unsigned tick, unsigned kind)
{
    fill(world, actor, actor->since, tick, actor->kind);
    actor->kind = kind;
    actor->since = tick;
}

static void switch_cpu(struct world *world, struct actor *actor, unsigned tick)
{
    static const char *const letters[] = {"", "R", "R", "R+", "S", "D"};
    const unsigned tid = FIRST_TID + actor->thread;
    const bool leaves = actor->kind == RUNNING;
    const unsigned kind = leaves ? RUNNABLE + random_below(&world->seed, 4) : RUNNING;

    begin_line(world, actor, tick);
    buffer_printf(&world->text, "sched_switch: t:%u [1] %s ==> t:%u [1]\n", leaves ? tid : 0,
                  letters[kind], leaves ? 0 : tid);
    become(world, actor, tick, kind);
}

static void wake(struct world *world, struct actor *actor, unsigned tick)
{
    const unsigned from = actor->since, kind = actor->kind;
    const unsigned reason = random_below(&world->seed, 2 * CALLERS + 1);

    begin_line(world, actor, tick);
    buffer_printf(&world->text, "sched_waking: comm=t pid=%u prio=1\n", FIRST_TID + actor->thread);
    if (kind == UNKNOWN || kind >= SLEEPING)
        become(world, actor, tick, RUNNABLE);
    if (kind != BLOCKED || reason == 2 * CALLERS)
        return;
    begin_line(world, actor, tick);
    buffer_printf(&world->text, "sched_blocked_reason: pid=%u iowait=%u caller=%u\n",
                  FIRST_TID + actor->thread, reason % 2, reason / 2);
    fill(world, actor, from, tick, REASONS + reason);
}

static void enter(struct world *world, struct actor *actor, unsigned tick)
{
    const unsigned name = random_below(&world->seed, NAMES);

    begin_line(world, actor, tick);
    buffer_printf(&world->text, "tracing_mark_write: B|1|%u\n", name);
    actor->open[actor->depth] = (struct call){actor->thread, name, actor->depth, tick, 0};
    actor->depth++;
}

static void leave(struct world *world, struct actor *actor, unsigned tick)
{
    struct call call = actor->open[--actor->depth];

    begin_line(world, actor, tick);
    buffer_add_text(&world->text, "tracing_mark_write: E\n");
    call.end = tick;
    ARRAY_PUSH(&world->calls, call);
    for (unsigned at = call.start; call.name == EXCLUDED_NAME && at < tick; at++)
        world->ticks[actor->thread][at].excluded = true;
}

/* Several events may share a time. The fewer the markers, the longer the slices. */
static void act(struct world *world, unsigned thread)
{
    const unsigned calm = 1U << random_below(&world->seed, 9);
    struct actor actor = {.thread = thread};

    for (unsigned tick = 0; tick < TICKS; tick += random_below(&world->seed, 3)) {
        const bool marks = random_below(&world->seed, calm + 1) == 0;
        const bool heads = random_below(&world->seed, 2);
        if (marks && heads && actor.depth < MOST_DEPTH)
            enter(world, &actor, tick);
        else if (marks && actor.depth > 0)
            leave(world, &actor, tick);
        else if (heads)
            switch_cpu(world, &actor, tick);
        else
            wake(world, &actor, tick);
    }
    while (actor.depth > 0)
        leave(world, &actor, TICKS);
}

static unsigned number_in(const char *text)
{
    return (unsigned)strtoul(text, NULL, 10);
}

static unsigned kind_of(const struct profile *profile, const struct portion *portion)
{
    static const unsigned kinds[STATE_COUNT] = {
        [STATE_RUNNING] = RUNNING,         [STATE_RUNNABLE] = RUNNABLE,
        [STATE_PREEMPTED] = PREEMPTED,     [STATE_SLEEPING] = SLEEPING,
        [STATE_UNINTERRUPTIBLE] = BLOCKED,
    };

    if (portion->io_wait == IO_WAIT_UNKNOWN)
        return kinds[portion->state];
    assert_int_equal(portion->state, STATE_UNINTERRUPTIBLE);
    return REASONS + 2 * number_in(profile_text(profile, portion->blocked_function)) +
           (portion->io_wait == IO_WAIT_YES);
}

/* Both of the index's sums must give `expected`. */
static void check_stretches(const struct profile *profile, struct state_index *index,
                            const struct stretch_list *stretches, const int64_t expected[KINDS])
{
    struct state_times by_portion = {0}, by_group = {0};
    struct breakdown breakdown = {0};
    int64_t found[KINDS] = {0};

    state_index_break_down(index, stretches->items, stretches->count, &breakdown);
    for (uint32_t i = 0; i < breakdown.count; i++) {
        const struct portion *portion = &breakdown.items[i];
        assert_int_equal(found[kind_of(profile, portion)], 0);
        found[kind_of(profile, portion)] = portion->time;
        by_portion.of[state_group_of(portion->state)] += portion->time;
    }
    for (uint32_t i = 0; i < stretches->count; i++)
        state_index_add_times(index, stretches->items[i], &by_group);
    assert_memory_equal(found, expected, sizeof found);
    assert_memory_equal(&by_group, &by_portion, sizeof by_group);
    ARRAY_FREE(&breakdown);
}

static void check_functions(const struct analysis *analysis, int64_t expected[NAMES][KINDS])
{
    const int64_t nothing[NAMES][KINDS] = {0};
    struct states states;

    states_init(&states, analysis);
    for (uint32_t row = 0; row < states.rows.count; row++) {
        const struct function_states *function = &states.rows.items[row];
        const unsigned name =
            number_in(profile_function_name(analysis->profile, function->function));
        check_stretches(analysis->profile, states.index, &function->stretches, expected[name]);
        memset(expected[name], 0, sizeof expected[name]);
    }
    assert_memory_equal(expected, nothing, sizeof nothing);
    states_free(&states);
}

static int64_t time_of(unsigned tick)
{
    return NS_PER_SECOND + tick * NS_PER_US;
}

static void count_ticks(const struct world *world, const struct analysis *analysis,
                        const struct call *call, int64_t times[KINDS])
{
    const struct window window = analysis->selection.window[SIDE_NOW];
    const bool excludes = analysis->query->transforms.count > 0;

    for (unsigned tick = call->start; tick < call->end; tick++)
        if (time_of(tick) >= window.from && time_of(tick) < window.to &&
            !(excludes && world->ticks[call->thread][tick].excluded))
            times[world->ticks[call->thread][tick].kind] += NS_PER_US;
}

/* Slices and calls are both in the order of their threads, and then of their ends. */
static void check_slices(const struct world *world, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct state_index *index = state_index_new(analysis);
    int64_t by_name[NAMES][KINDS] = {0};

    assert_int_equal(profile->slices.count, world->calls.count);
    for (slice_id id = 0; id < world->calls.count; id++) {
        const struct slice *slice = &profile->slices.items[id];
        const struct call *call = &world->calls.items[id];
        struct stretch stretch = state_index_slice(index, slice);
        int64_t expected[KINDS] = {0};
        assert_int_equal(profile->threads.items[slice->thread].tid, FIRST_TID + call->thread);
        assert_int_equal(slice->start, time_of(call->start));
        assert_int_equal(slice->start + slice->length, time_of(call->end));
        assert_int_equal(slice->depth, call->depth);
        count_ticks(world, analysis, call, expected);
        count_ticks(world, analysis, call, by_name[call->name]);
        check_stretches(profile, index, &(struct stretch_list){&stretch, 1, 1}, expected);
    }
    state_index_free(index);
    if (world->calls.count > 0)
        check_functions(analysis, by_name);
}

static struct pattern *excluded_pattern(void)
{
    struct error error = {0};
    struct pattern *pattern = pattern_new("^0$", &error);

    assert_non_null(pattern);
    return pattern;
}

static void choose_query(struct world *world, struct query *query)
{
    query_init(query);
    if (random_below(&world->seed, 2)) {
        query->scope.from = random_below(&world->seed, TICKS / 2) * NS_PER_US;
        query->scope.to = query->scope.from + (1 + random_below(&world->seed, TICKS)) * NS_PER_US;
    }
    if (random_below(&world->seed, 2))
        query_add_transform(query, TRANSFORM_EXCLUDE, excluded_pattern());
}

static void slices_match_counting(void **unused)
{
    (void)unused;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct world *world = memory_zeroed(1, sizeof *world);
        struct profile *profile = profile_new();
        struct error error = {0};
        struct query query;

        world->seed = round;
        for (unsigned thread = 0; thread < THREADS; thread++)
            act(world, thread);
        assert_true(import_memory(profile, buffer_span(&world->text), "random",
                                  &(struct import_options){0}, &error));
        choose_query(world, &query);

        struct analysis *analysis = analysis_new(profile, &query, &error);
        assert_non_null(analysis);
        check_slices(world, analysis);
        analysis_free(analysis);
        query_free(&query);
        profile_free(profile);
        buffer_free(&world->text);
        ARRAY_FREE(&world->calls);
        free(world);
    }
}

static context_id context_of(struct profile *profile, unsigned kind)
{
    static const enum thread_state states[REASONS] = {STATE_UNKNOWN,  STATE_RUNNING,
                                                      STATE_RUNNABLE, STATE_PREEMPTED,
                                                      STATE_SLEEPING, STATE_UNINTERRUPTIBLE};
    struct context context = {.state = kind < REASONS ? states[kind] : STATE_UNINTERRUPTIBLE};

    if (kind >= REASONS) {
        context.io_wait = (kind - REASONS) % 2 ? IO_WAIT_YES : IO_WAIT_NO;
        context.blocked_function =
            profile_string(profile, span_of(units_exact((kind - REASONS) / 2, 0).text));
    }
    return profile_context(profile, &context);
}

static void add_random_sample(struct profile *profile, uint64_t *seed, int64_t times[NAMES][KINDS])
{
    const unsigned kind = random_below(seed, KINDS);
    const int64_t weight = random_below(seed, 1000);
    struct sample sample = {.start = NO_TIME, .context = context_of(profile, kind)};
    bool on_stack[NAMES] = {0};

    for (unsigned depth = 1 + random_below(seed, MOST_DEPTH); depth > 0; depth--) {
        const unsigned name = random_below(seed, NAMES);
        sample.stack =
            profile_call(profile, sample.stack, span_of(units_exact(name, 0).text), FRAME_USER);
        on_stack[name] = true;
    }
    profile_add_weight(profile, profile_add_sample(profile, &sample), 0, weight);
    for (unsigned name = 0; name < NAMES; name++)
        times[name][kind] += on_stack[name] ? weight : 0;
}

static void sampled_functions_count_recursion_once(void **unused)
{
    (void)unused;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct profile *profile = profile_new();
        int64_t expected[NAMES][KINDS] = {0};
        uint64_t seed = round;
        struct error error = {0};
        struct query query;

        profile_metric(profile, span_of(METRIC_WALL), span_of(UNIT_NANOSECONDS));
        for (unsigned i = 0; i <= round * round; i++)
            add_random_sample(profile, &seed, expected);
        query_init(&query);

        struct analysis *analysis = analysis_new(profile, &query, &error);
        assert_non_null(analysis);
        check_functions(analysis, expected);
        analysis_free(analysis);
        query_free(&query);
        profile_free(profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_match_counting),
        cmocka_unit_test(sampled_functions_count_recursion_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
