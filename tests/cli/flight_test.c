/* The flight recorder on a made-up feed, where time can pass quickly and every figure is exact. */
#include "base/units.h"
#include "flight/flight.h"
#include "import/import.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

#define TICK (100 * NS_PER_MS)
#define SECONDS(count) ((int64_t)((count)*1000) * NS_PER_MS)

enum { PID = 40, MOST_FILES = 16, WALL = 0, CPU = 1 };

struct written {
    char *path;
    struct origin origin;
    int64_t start, end;
};

struct bench {
    char folder[sizeof P_tmpdir "/tprof-XXXXXX"];
    struct flight_options options;
    struct scope scope;
    struct flight *flight;
    struct feed *feed;
    struct profile *batch;
    int64_t now;
    int64_t resident;
    bool new_stacks; /* each sample has a stack that was never seen */
    struct written files[MOST_FILES];
    unsigned file_count;
};

static int64_t run_time;

static int64_t read_run_time(pid_t pid, pid_t tid)
{
    return pid == PID && tid == PID ? run_time : -1;
}

static void connect_sampler(struct bench *bench)
{
    feed_free(bench->feed);
    profile_free(bench->batch);
    bench->feed = feed_new(&(struct error){0});
    bench->batch = profile_new();
    bench->batch->origin.sampled = true;
    profile_metric(bench->batch, span_of(METRIC_WALL), span_of(UNIT_NANOSECONDS));
    profile_metric(bench->batch, span_of(METRIC_CPU), span_of(UNIT_NANOSECONDS));
}

static void open_bench(struct bench *bench, const char *condition, struct folder_limits limits)
{
    struct error error;
    struct trigger trigger;

    *bench = (struct bench){.folder = P_tmpdir "/tprof-XXXXXX",
                            .options = {.keep = SECONDS(10), .limits = limits}};
    assert_non_null(mkdtemp(bench->folder));
    assert_true(trigger_parse(&trigger, condition, &error));
    ARRAY_PUSH(&bench->options.triggers, trigger);
    bench->flight =
        flight_new(&bench->options, bench->folder, &bench->scope, read_run_time, &error);
    connect_sampler(bench);
}

/* Returns how many of the files were still there. */
static unsigned close_bench(struct bench *bench)
{
    unsigned left = 0;

    for (unsigned i = 0; i < bench->file_count; i++) {
        left += unlink(bench->files[i].path) == 0;
        free(bench->files[i].path);
    }
    assert_int_equal(rmdir(bench->folder), 0);
    flight_free(bench->flight);
    feed_free(bench->feed);
    profile_free(bench->batch);
    ARRAY_FREE(&bench->options.triggers);
    return left;
}

static void write_event(struct bench *bench)
{
    struct profile *profile = profile_new();
    struct flight_file file;
    struct error error;

    assert_true(bench->file_count < MOST_FILES);
    assert_true(flight_write_event(bench->flight, bench->now, &file, &error));
    assert_true(import_file(profile, file.path, &(struct import_options){0}, &error));
    assert_int_equal(profile->metrics.items[WALL].total, profile->end - profile->start);
    bench->files[bench->file_count++] =
        (struct written){memory_string(file.path), profile->origin, profile->start, profile->end};
    profile_free(profile);
}

static void add_tick(struct bench *bench, int percent)
{
    struct profile *batch = bench->batch;
    const thread_id thread = profile_thread(batch, &(struct thread){.pid = PID, .tid = PID});
    const stack_id stack = profile_call(
        batch, EMPTY_STACK, span_of(units_exact(bench->new_stacks ? bench->now : percent, 0).text),
        FRAME_USER);
    const sample_id sample = profile_add_sample(
        batch, &(struct sample){bench->now, TICK, stack, thread, .observations = 1});

    profile_add_weight(batch, sample, WALL, TICK);
    profile_add_weight(batch, sample, CPU, TICK * percent / 100);
    profile_add_reading(batch, &(struct resident_reading){bench->now, bench->resident,
                                                          batch->threads.items[thread].process});
    bench->now += TICK;
    run_time += percent;
}

/* One thread uses this share of a CPU for so long. */
static void play(struct bench *bench, int64_t length, int percent)
{
    for (const int64_t until = bench->now + length; bench->now < until;) {
        add_tick(bench, percent);
        feed_put(bench->feed, bench->batch);
        profile_clear_samples(bench->batch);
        flight_take(bench->flight, bench->feed, bench->now);
        flight_poll(bench->flight, bench->now);
        if (flight_due(bench->flight) <= bench->now)
            write_event(bench);
        if (flight_needs_renewal(bench->flight)) {
            flight_renew(bench->flight);
            connect_sampler(bench);
        }
    }
}

static void assert_event(const struct written *file, int64_t start, int64_t end)
{
    assert_int_equal(file->origin.event_start, start);
    assert_int_equal(file->origin.event_end, end);
    assert_int_equal(file->start, start - SECONDS(10));
    assert_true(file->end >= start + SECONDS(3));
}

static const struct folder_limits roomy = {MOST_FILES, INT64_MAX};

static void cpu_counts_over_a_whole_second(void **state)
{
    struct bench bench;

    (void)state;
    open_bench(&bench, "cpu>50", roomy);
    play(&bench, SECONDS(30), 50);
    play(&bench, SECONDS(2), 0);
    play(&bench, SECONDS(0.5), 100);
    play(&bench, SECONDS(7.5), 0);
    assert_int_equal(bench.file_count, 0);
    play(&bench, SECONDS(1.5), 100);
    play(&bench, SECONDS(60), 5);
    assert_int_equal(bench.file_count, 1);
    assert_event(&bench.files[0], SECONDS(40), SECONDS(41.5));
    close_bench(&bench);
}

static void a_condition_that_stays_true_is_one_event(void **state)
{
    struct bench bench;

    (void)state;
    open_bench(&bench, "cpu > 50%", roomy);
    play(&bench, SECONDS(20), 0);
    play(&bench, SECONDS(100), 100);
    assert_int_equal(bench.file_count, 1);
    assert_event(&bench.files[0], SECONDS(20), 0);
    close_bench(&bench);
}

static void an_event_in_the_pause_is_written_after_it(void **state)
{
    struct bench bench;

    (void)state;
    open_bench(&bench, "cpu>50", roomy);
    play(&bench, SECONDS(20), 0);
    for (int burst = 0; burst < 2; burst++) {
        play(&bench, SECONDS(1), 100);
        play(&bench, SECONDS(4), 0);
    }
    assert_int_equal(bench.file_count, 1);
    play(&bench, SECONDS(20), 0);
    assert_int_equal(bench.file_count, 2);
    assert_event(&bench.files[1], SECONDS(25), SECONDS(26));
    assert_int_equal(bench.files[1].end - bench.files[0].end, SECONDS(10));
    close_bench(&bench);
}

static void a_stall_longer_than_the_kept_time_still_has_its_calm(void **state)
{
    struct bench bench;

    (void)state;
    open_bench(&bench, "stall>20", roomy);
    play(&bench, SECONDS(5), 1);
    play(&bench, SECONDS(20), 0);
    play(&bench, SECONDS(15), 1);
    assert_int_equal(bench.file_count, 0);
    play(&bench, SECONDS(21), 0);
    play(&bench, SECONDS(30), 1);
    assert_int_equal(bench.file_count, 1);
    assert_in_range(bench.files[0].origin.event_start, SECONDS(40), SECONDS(40.3));
    assert_in_range(bench.files[0].origin.event_end, SECONDS(60.7), SECONDS(61));
    assert_int_equal(bench.files[0].start, bench.files[0].origin.event_start - SECONDS(10));
    close_bench(&bench);
}

static void memory_must_fall_before_it_is_an_event_again(void **state)
{
    static const int64_t steps[] = {1 << 20, 3 << 19, 2 << 20, 3 << 20, 1 << 20, 2 << 20};
    struct bench bench;

    (void)state;
    open_bench(&bench, "rss>1.5M", roomy);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        bench.resident = steps[i];
        play(&bench, SECONDS(20), 1);
    }
    assert_int_equal(bench.file_count, 2);
    assert_event(&bench.files[0], SECONDS(39), 0);
    assert_event(&bench.files[1], SECONDS(99), 0);
    close_bench(&bench);
}

static unsigned files_left_of_five(struct folder_limits limits)
{
    struct bench bench;

    open_bench(&bench, "cpu>50", limits);
    for (int burst = 0; burst < 5; burst++) {
        play(&bench, SECONDS(1), 100);
        play(&bench, SECONDS(20), 0);
    }
    assert_int_equal(access(bench.files[4].path, F_OK), 0);
    return close_bench(&bench);
}

static void the_oldest_files_go_but_never_the_newest(void **state)
{
    (void)state;
    assert_int_equal(files_left_of_five(roomy), 5);
    assert_int_equal(files_left_of_five((struct folder_limits){3, INT64_MAX}), 3);
    assert_int_equal(files_left_of_five((struct folder_limits){3, 1}), 1);
}

static void three_hours_of_new_stacks_leave_the_tables_bounded(void **state)
{
    struct bench bench;

    (void)state;
    open_bench(&bench, "cpu>50", roomy);
    bench.new_stacks = true;
    for (int minute = 0; minute < 180; minute++) {
        play(&bench, SECONDS(60), 1);
        assert_true(flight_profile(bench.flight)->samples.count < 140);
        assert_true(flight_profile(bench.flight)->readings.count < 140);
        assert_true(flight_profile(bench.flight)->stacks.nodes.count < 40000);
    }
    play(&bench, SECONDS(5), 100);
    assert_event(&bench.files[0], SECONDS(10800), 0);
    close_bench(&bench);
}

/* Of a file that is written now. The text lasts until the next call. */
static const char *remark_of_file(struct bench *bench)
{
    static char text[200];
    struct profile *profile = profile_new();
    struct flight_file file;
    struct error error;

    assert_true(flight_write_now(bench->flight, &file, &error));
    assert_true(import_file(profile, file.path, &(struct import_options){0}, &error));
    assert_int_equal(unlink(file.path), 0);

    const struct note *remarks = &profile->notes.of[NOTE_REMARK];
    snprintf(text, sizeof text, "%s", remarks->detail_count ? remarks->details[0] : "");
    profile_free(profile);
    return text;
}

static void a_renewal_is_noted_in_the_files_that_span_it(void **state)
{
    struct bench bench;

    (void)state;
    open_bench(&bench, "cpu>50", roomy);
    play(&bench, SECONDS(30), 1);
    flight_renew(bench.flight);
    connect_sampler(&bench);
    bench.now += SECONDS(0.2);
    play(&bench, SECONDS(2.8), 1);
    assert_string_equal(remark_of_file(&bench),
                        "tprof attached afresh 7.00s into this recording, and missed 200ms");
    play(&bench, SECONDS(8), 1);
    assert_string_equal(remark_of_file(&bench), "");
    close_bench(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_counts_over_a_whole_second),
        cmocka_unit_test(a_condition_that_stays_true_is_one_event),
        cmocka_unit_test(an_event_in_the_pause_is_written_after_it),
        cmocka_unit_test(a_stall_longer_than_the_kept_time_still_has_its_calm),
        cmocka_unit_test(memory_must_fall_before_it_is_an_event_again),
        cmocka_unit_test(the_oldest_files_go_but_never_the_newest),
        cmocka_unit_test(a_renewal_is_noted_in_the_files_that_span_it),
        cmocka_unit_test(three_hours_of_new_stacks_leave_the_tables_bounded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
