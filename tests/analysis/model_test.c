/* Namesakes, levels, processes, waits and modules, on profiles small enough to work out by hand. */
#include "analysis/example.h"
#include "analysis/matching.h"
#include "analysis/modules.h"
#include "analysis/processes.h"
#include "analysis/waits.h"
#include "model/coarsen.h"
#include "model/feed.h"

#include <inttypes.h>

static int by_text(const void *left, const void *right, void *context)
{
    (void)context;
    return strcmp(*(char *const *)left, *(char *const *)right);
}

struct rows {
    char **items;
    uint32_t count, capacity;
};

static void add_row(struct rows *rows, struct span name, const struct tally *tally)
{
    const int64_t now = tally->of[LAYER_NOW].total, base = tally->of[LAYER_BASE].total;

    if (base > 0)
        ARRAY_PUSH(rows, memory_format("%s %" PRId64 ">%" PRId64, name.data, base, now));
    else if (now > 0)
        ARRAY_PUSH(rows, memory_format("%s %" PRId64, name.data, now));
}

/* Frees the rows. */
static void assert_rows(struct rows *rows, const char *expected)
{
    struct buffer text = {0};

    ARRAY_SORT(rows, by_text, NULL);
    for (uint32_t i = 0; i < rows->count; i++) {
        buffer_printf(&text, "%s%s", i ? ", " : "", rows->items[i]);
        free(rows->items[i]);
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    ARRAY_FREE(rows);
}

/* Each function as "NAME TOTAL" or "NAME BASE>TOTAL", in order. */
static void assert_functions(struct profile *profile, struct query query, const char *expected)
{
    struct analysis *analysis = example_analyse(profile, &query);
    struct functions functions;
    struct rows rows = {0};

    functions_init(&functions, analysis);
    for (function_id function = 0; function < profile->functions.count; function++)
        add_row(&rows, profile_display_name(profile, function), &functions.tallies[function]);
    assert_rows(&rows, expected);
    functions_free(&functions);
    analysis_free(analysis);
}

/* The stacks weigh 1, 2, 4... */
#define STACKS(...) stacks_of((const char *[]){__VA_ARGS__, NULL})

static struct profile *stacks_of(const char *const *stacks)
{
    struct profile *profile = example_new(METRIC_CPU);

    for (unsigned i = 0; stacks[i]; i++)
        example_add(profile, stacks[i], (struct sample){.start = NO_TIME}, 1 << i);
    return profile;
}

static void check(struct profile *profile, struct profile *base, const char *expected)
{
    if (base)
        example_merge(profile, base, true);
    assert_functions(profile, example_query(), expected);
    profile_free(profile);
}

static void namesakes_show_just_enough_of_their_owners(void **state)
{
    (void)state;
    check(STACKS("f|/lib/a.so;f|/lib/b.so", "g|/lib/a.so"), NULL, "f (a.so) 1, f (b.so) 1, g 2");
    check(STACKS("f|app|/src/a.c", "f|app|/src/b.c"), NULL, "f (a.c) 1, f (b.c) 2");
    check(STACKS("f||/x/a/m.py", "f||/x/b/m.py", "f||/x/n.py"), NULL,
          "f (a/m.py) 1, f (b/m.py) 2, f (n.py) 4");
    check(STACKS("f|/one/app", "f|/two/app"), NULL, "f (one/app) 1, f (two/app) 2");
    check(STACKS("f|app|/src/a/../f.h", "f|app|/src/./f.h"), NULL, "f 3");
}

static void a_partly_known_owner_joins_the_only_one_that_fits(void **state)
{
    (void)state;
    check(STACKS("f", "f|app", "f|app|a.c", "f||a.c"), NULL, "f 15");
    check(STACKS("f|app", "f|app|a.c", "f|lib|b.c"), NULL, "f (app) 3, f (lib) 4");
    check(STACKS("f", "f|a.so", "f|b.so"), NULL, "f (a.so) 2, f (b.so) 4, f 1");
    check(STACKS("[unknown]", "[unknown]|a.so"), NULL, "[unknown] (a.so) 2, [unknown] 1");
}

static void a_namesake_without_weight_is_no_collision(void **state)
{
    struct profile *profile = STACKS("main|app;work|app");

    (void)state;
    example_add(profile, "main|sh;wait|sh", (struct sample){.start = NO_TIME}, 0);
    assert_functions(profile, example_query(), "main 1, work 1");
    example_add(profile, "main|sh", (struct sample){.start = NO_TIME}, 100);
    check(profile, NULL, "main (app) 1, main 100, work 1");
}

static void a_match_is_revised_as_a_profile_grows(void **state)
{
    struct profile *profile = STACKS("f", "f|a.so");

    (void)state;
    assert_functions(profile, example_query(), "f 3");
    example_add(profile, "f|b.so", (struct sample){.start = NO_TIME}, 4);
    check(profile, NULL, "f (a.so) 2, f (b.so) 4, f 1");
}

static void builds_are_compared_by_name(void **state)
{
    (void)state;
    check(STACKS("main|new|new.c"), STACKS("main|old|old.c"), "main 1>1");
    check(STACKS("f|v2|/2/a.c", "f|v2|/2/b.c"), STACKS("f|v1|/1/b.c", "f|v1|/1/a.c"),
          "f (a.c) 2>1, f (b.c) 1>2");
    check(STACKS("f|a.so", "f|b.so"), STACKS("f"), "f 1>3");
    check(STACKS("f|a.so", "f|b.so"), STACKS("f|a.so"), "f (a.so) 1>1, f (b.so) 2");
}

static void one_namesake_can_be_chosen_and_is_no_recursion(void **state)
{
    struct profile *profile = STACKS("f|a.so;g;f|b.so", "f|a.so");
    struct query query = example_query();

    (void)state;
    query_add_transform(&query, TRANSFORM_FOLD, NULL);
    assert_functions(profile, query, "f (a.so) 3, f (b.so) 1, g 1");

    const function_id inner = profile_leaf(profile, example_stack(profile, "f|b.so"))->function;
    query_add_transform(&query, TRANSFORM_HIDE,
                        matching_only_function(profile, inner, &(struct error){0}));
    assert_functions(profile, query, "f (a.so) 3, g 1");
    query_free(&query);
    profile_free(profile);
}

static void an_interpreter_is_hidden_unless_asked_for(void **state)
{
    struct profile *profile = STACKS("_PyEval;run;_PyCall;read");
    struct query query = example_query();

    (void)state;
    assert_functions(profile, query, "read 1, run 1");
    query.native = true;
    assert_functions(profile, query, "_PyCall 1, _PyEval 1, read 1, run 1");
    profile_free(profile);
}

static struct query between(int64_t from, int64_t to)
{
    struct query query = example_query();

    query.scope.from = from;
    query.scope.to = to;
    return query;
}

static struct profile *growing_memory(void)
{
    struct profile *profile = example_new("resident");

    profile->metrics.items[0].is_level = true;
    example_add(profile, "leak", (struct sample){.start = 0, .length = 10}, 100);
    example_add(profile, "cache", (struct sample){.start = 10, .length = 10}, 500);
    example_add(profile, "leak", (struct sample){.start = 20, .length = 10}, 100);
    example_add(profile, "cache", (struct sample){.start = 30, .length = 10}, -500);
    return profile;
}

static void a_level_is_as_it_stands_at_the_end_of_the_range(void **state)
{
    struct profile *profile = growing_memory();
    const struct query query = between(12, 15);

    (void)state;
    assert_functions(profile, example_query(), "leak 200");
    assert_functions(profile, query, "cache 500, leak 100");
    assert_functions(profile, between(35, 36), "leak 200");

    struct analysis *analysis = example_analyse(profile, &query);
    check(analysis_extract(analysis), NULL, "cache 500, leak 100");
    analysis_free(analysis);

    profile_forget_before(profile, 25);
    assert_functions(profile, between(0, 1), "cache 500, leak 200");
    coarsen(&(struct coarsener){.budget = 1}, profile);
    assert_int_equal(profile->samples.count, 2);
    check(profile, NULL, "leak 200");
}

static void a_restart_keeps_the_base_and_cuts_late_samples(void **state)
{
    struct profile *batch = example_new(METRIC_CPU), *live = profile_new(), *base = STACKS("old");
    struct feed *feed = feed_new(&(struct error){0});

    (void)state;
    example_add(batch, "early", (struct sample){.start = 0, .length = 99}, 99);
    locks_add_count(&batch->locks, &(struct lock_count){.figures.calls = 3});
    locks_add_count(&base->locks, &(struct lock_count){.figures.calls = 7});
    feed_put(feed, batch);
    feed_take(feed, live);
    example_merge(live, base, true);
    profile_restart(live);

    profile_clear_samples(batch);
    example_add(batch, "early", (struct sample){.start = 50, .length = 20}, 20);
    example_add(batch, "across", (struct sample){.start = 90, .length = 40}, 400);
    feed_put(feed, batch);
    feed_take(feed, live);
    assert_int_equal(live->locks.counts.count, 1);
    assert_int_equal(live->locks.counts.items[0].figures.calls, 7);
    check(live, NULL, "across 300, old 1>0");
    feed_free(feed);
    profile_free(batch);
}

static void a_feed_passes_more_stacks_than_it_keeps(void **state)
{
    struct profile *batch = example_new(METRIC_CPU), *live = profile_new();
    struct feed *feed = feed_new(&(struct error){0});
    stack_id deep = EMPTY_STACK;

    (void)state;
    for (unsigned round = 0; round < 3; round++) {
        for (unsigned depth = 0; depth < 20000; depth++)
            deep = profile_call(batch, deep, span_of("f"), FRAME_USER);

        const struct context held = {.holder_stack = deep};
        example_add(batch, round ? "g" : "h",
                    (struct sample){.context = profile_context(batch, &held)}, 1);
        feed_put(feed, batch);
        profile_clear_samples(batch);
        feed_take(feed, live);
    }
    assert_int_equal(live->stacks.nodes.count, batch->stacks.nodes.count);
    check(live, NULL, "g 2, h 1");
    feed_free(feed);
    profile_free(batch);
}

static thread_id add_process(struct profile *profile, struct process_row process, const char *name,
                             const char *command)
{
    process.name = profile_string(profile, span_of(name));
    process.command = profile_string(profile, span_of(command));
    return profile_thread(profile, &(struct thread){.tid = process.pid,
                                                    .process = profile_process(profile, &process)});
}

static struct profile *server(void)
{
    struct profile *profile = example_new(METRIC_CPU);
    const thread_id threads[] = {
        add_process(profile, (struct process_row){.pid = 10}, "nginx", "nginx: master"),
        add_process(profile, (struct process_row){.pid = 11}, "nginx", "nginx: worker"),
        add_process(profile, (struct process_row){.pid = 12}, "nginx", "nginx: worker"),
        add_process(profile, (struct process_row){.pid = 12, .generation = 1}, "sh", "sh"),
    };

    add_process(profile, (struct process_row){.pid = 12, .generation = 1}, "cc1", "cc1 11/a.c");
    for (unsigned i = 0; i < COUNT_OF(threads); i++) {
        const process_id process = profile->threads.items[threads[i]].process;
        example_add(profile, "f", (struct sample){0, 40, .thread = threads[i]}, 1 << i);
        profile_add_reading(profile, &(struct resident_reading){10, 100, process});
        profile_add_reading(profile, &(struct resident_reading){25, 10, process});
    }
    return profile;
}

static void assert_process_weighs(struct profile *profile, const char *pattern,
                                  const char *expected)
{
    struct query query = example_query();

    scope_set_processes(&query.scope, pattern_new(pattern, &(struct error){0}));
    assert_functions(profile, query, expected);
    query_free(&query);
}

static void processes_are_chosen_and_grouped(void **state)
{
    struct profile *profile = server();
    struct query query = example_query();

    (void)state;
    assert_process_weighs(profile, "worker", "f 6");
    assert_process_weighs(profile, "11", "f 2");
    assert_process_weighs(profile, "a\\.c", "f 8");
    query.grouping = GROUP_BY_PROCESS;
    assert_functions(profile, query,
                     "cc1 8, f 15, nginx: master 1, nginx: worker/11 2, nginx: worker/12 4");
    query.grouping = GROUP_BY_PROCESS_NAME;
    assert_functions(profile, query, "cc1 8, f 15, nginx 7");
    profile_free(profile);
}

static void workers_add_up_to_one_row(void **state)
{
    struct profile *profile = server();
    const struct query query = example_query();
    struct analysis *analysis = example_analyse(profile, &query);
    struct processes processes;

    (void)state;
    profile_add_reading(profile, &(struct resident_reading){30, 0, profile->processes.count - 1});
    processes_init(&processes, analysis, true);
    assert_int_equal(processes.rows.count, 2);
    assert_int_equal(processes.rows.items[0].resident, 10);
    assert_int_equal(processes.rows.items[1].processes, 3);
    assert_int_equal(processes.rows.items[1].total, 7);
    assert_int_equal(processes.rows.items[1].resident, 30);

    int64_t *strip = processes_memory_strip(&processes, 1, (struct window){0, 40}, 4);
    assert_memory_equal(strip, ((int64_t[]){NO_READING, 300, 300, 30}), 4 * sizeof *strip);
    free(strip);
    processes_free(&processes);
    analysis_free(analysis);
    profile_free(profile);
}

/* An hour of 100 short processes a second, in one row whose memory changes ten times a second. */
static void a_live_profile_stays_flat_while_processes_come_and_go(void **state)
{
    struct profile *batch = example_new(METRIC_CPU), *live = profile_new();
    struct feed *feed = feed_new(&(struct error){0});
    struct coarsener coarsener = {.budget = 2000};
    const int64_t step = NS_PER_SECOND / 10;

    (void)state;
    for (uint32_t tick = 0; tick < 36000; tick++) {
        const thread_id thread = add_process(
            batch, (struct process_row){.pid = NO_TASK, .instances = 10 * (tick + 1)}, "sh", "");
        example_add(batch, "main", (struct sample){tick * step, step, .thread = thread}, 1);
        profile_add_reading(batch, &(struct resident_reading){
                                       tick * step, tick, batch->threads.items[thread].process});
        feed_put(feed, batch);
        profile_clear_samples(batch);
        feed_take(feed, live);
        coarsen(&coarsener, live);
        assert_in_range(live->samples.count + live->readings.count, 1, 10002);
    }
    assert_int_equal(live->processes.count + live->threads.count, 4);
    assert_int_equal(ARRAY_LAST(&live->processes).instances, 360000);
    assert_int_equal(ARRAY_LAST(&live->readings).bytes, 35999);
    check(live, NULL, "main 36000");
    feed_free(feed);
    profile_free(batch);
}

static void add_wait(struct profile *profile, const char *stack, struct wait wait, const char *name,
                     int64_t time)
{
    struct context context = {.state = STATE_SLEEPING};

    wait.name = profile_string(profile, span_of(name));
    context.wait = profile_wait(profile, &wait);
    example_add(profile, stack, (struct sample){.context = profile_context(profile, &context)},
                time);
}

static void waits_in_the_middle_of_work_come_first(void **state)
{
    struct profile *profile = example_new(METRIC_WALL);
    const struct query query = example_query();
    const struct context throttled = {.state = STATE_RUNNABLE, .throttled = 1};
    struct waits waits;
    int64_t time;

    (void)state;
    add_wait(profile, "accept", (struct wait){WAIT_LISTENER, .idle = true}, "*:80", 900);
    add_wait(profile, "serve;log", (struct wait){WAIT_PIPE, .idle = true}, "to logger", 3);
    add_wait(profile, "serve;log", (struct wait){.kind = WAIT_PIPE}, "to logger", 17);
    add_wait(profile, "serve;load", (struct wait){.kind = WAIT_SOCKET}, "127.0.0.1:5432", 10);
    add_wait(profile, "serve;save", (struct wait){.kind = WAIT_SOCKET}, "127.0.0.1:5432", 30);
    add_wait(profile, "serve;other", (struct wait){0}, "", 35);
    example_add(profile, "serve", (struct sample){.context = profile_context(profile, &throttled)},
                5);

    struct analysis *analysis = example_analyse(profile, &query);
    waits_init(&waits, analysis);
    assert_int_equal(waits.working, 100);
    assert_int_equal(waits.unexplained, 35);
    assert_int_equal(waits.entries.count, 4);
    assert_int_equal(waits.entries.items[0].wait, 40);
    assert_int_equal(waits.entries.items[0].waiter_count, 2);
    assert_int_equal(waits.waiters.items[waits.entries.items[0].first_waiter].wait, 30);
    assert_int_equal(waits.entries.items[2].what.kind, WAIT_THROTTLED);
    assert_int_equal(waits.entries.items[3].what.kind, WAIT_LISTENER);

    const node_id log = analysis_node(analysis, NO_THREAD, example_stack(profile, "serve;log"));
    assert_int_equal(waits_longest_below(&waits, log, &time), 1);
    assert_int_equal(waits_longest_below(&waits, tree_parent(&analysis->tree, log), &time), 0);
    assert_int_equal(time, 40);
    waits_free(&waits);
    analysis_free(analysis);
    profile_free(profile);
}

static void check_modules(struct profile *profile, const char *expected)
{
    const struct query query = example_query();
    struct analysis *analysis = example_analyse(profile, &query);
    struct functions functions;
    struct modules modules;
    struct rows rows = {0};

    functions_init(&functions, analysis);
    modules_init(&modules, &functions);
    for (uint32_t row = 0; row < modules.rows.count; row++)
        add_row(&rows, modules.rows.items[row].name, &modules.rows.items[row].tally);
    assert_rows(&rows, expected);
    modules_free(&modules);
    functions_free(&functions);
    analysis_free(analysis);
    profile_free(profile);
}

static void a_module_is_a_library_or_a_package(void **state)
{
    (void)state;
    check_modules(STACKS("main|/bin/app;sort|/lib/libc.so;less|/bin/app", "[libz.so+0x10]", "f"),
                  "[unknown] 4, app 1, libc.so 1, libz.so 2");
    check_modules(STACKS("f||/v/lib/python3.12/site-packages/flask/app.py",
                         "g||/usr/lib/python3.12/json/decoder.py",
                         "h||/usr/lib/python3.12/socket.py", "i||/srv/shop.py"),
                  "flask 1, json 2, shop.py 8, socket 4");
    check_modules(STACKS("java.util.HashMap.get||HashMap.java", "java/util/List.of", "a.b.C$1.run"),
                  "a.b 4, java.util 3");
    check_modules(
        STACKS("net/http.(*conn).serve|app|server.go", "example.com/a/b.F[x/y.Z]|app|b.go"),
        "example.com/a/b 2, net/http 1");
    check_modules(STACKS("f||/a/node_modules/x/node_modules/@s/p/i.js", "g||node:fs"),
                  "@s/p 1, node 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(namesakes_show_just_enough_of_their_owners),
        cmocka_unit_test(a_partly_known_owner_joins_the_only_one_that_fits),
        cmocka_unit_test(a_namesake_without_weight_is_no_collision),
        cmocka_unit_test(a_match_is_revised_as_a_profile_grows),
        cmocka_unit_test(builds_are_compared_by_name),
        cmocka_unit_test(one_namesake_can_be_chosen_and_is_no_recursion),
        cmocka_unit_test(an_interpreter_is_hidden_unless_asked_for),
        cmocka_unit_test(a_level_is_as_it_stands_at_the_end_of_the_range),
        cmocka_unit_test(a_restart_keeps_the_base_and_cuts_late_samples),
        cmocka_unit_test(a_feed_passes_more_stacks_than_it_keeps),
        cmocka_unit_test(processes_are_chosen_and_grouped),
        cmocka_unit_test(workers_add_up_to_one_row),
        cmocka_unit_test(a_live_profile_stays_flat_while_processes_come_and_go),
        cmocka_unit_test(waits_in_the_middle_of_work_come_first),
        cmocka_unit_test(a_module_is_a_library_or_a_package),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
