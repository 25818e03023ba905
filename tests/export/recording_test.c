/* Recordings of random profiles: they lose nothing, and any beginning of one can be read. */
#include "base/units.h"
#include "export/pprof_writer.h"
#include "export/recorder.h"
#include "import/import.h"
#include "lib/random.h"
#include "model/merge.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

enum { FLUSHES = 4, METRICS = 3 };

struct recording {
    struct profile *whole; /* all that was written */
    char *bytes;
    size_t size;
    size_t size_at[FLUSHES];
    uint32_t samples_at[FLUSHES];
};

/* Among them the scheme's own keys, and names that look like its suffixes. */
static string_id random_word(struct profile *profile, uint64_t *seed)
{
    static const char *const words[] = {"main", "f_[k]", "time",   "time_",     "fact",
                                        "a b",  "日本",  "holder", "_ZN1a1bEv", "x=y\n"};

    return profile_string(profile, span_of(words[random_below(seed, COUNT_OF(words))]));
}

static string_id random_word_or_none(struct profile *profile, uint64_t *seed)
{
    return random_below(seed, 2) ? random_word(profile, seed) : EMPTY_STRING;
}

static module_id random_module(struct profile *profile, uint64_t *seed)
{
    if (random_below(seed, 2))
        return NO_MODULE;

    struct module module = {.start = UINT64_C(1) << 63, .limit = UINT64_MAX};
    module.file_offset = random_below(seed, 2);
    module.path = profile_string(profile, span_of("[kernel.kallsyms]"));
    module.build_id = random_word_or_none(profile, seed);
    return profile_module(profile, &module);
}

static stack_id random_stack(struct profile *profile, uint64_t *seed)
{
    stack_id stack = EMPTY_STACK;
    struct frame_info info = {0};

    for (uint32_t depth = random_below(seed, 7); depth > 0; depth--) {
        if (random_below(seed, 2)) {
            info.module = random_module(profile, seed);
            info.address = random_below(seed, 3) * (UINT64_MAX / 2);
        }
        info.kind = random_below(seed, 2) ? FRAME_INLINED : random_below(seed, FRAME_SCRIPT + 1);
        info.name = profile_span(profile, random_word(profile, seed));
        info.file = random_word_or_none(profile, seed);
        info.defined_in = random_word_or_none(profile, seed);
        info.of_interpreter = random_below(seed, 4) == 0;
        info.line = random_below(seed, 3);
        stack = profile_stack(profile, stack, profile_frame(profile, &info));
    }
    return stack;
}

static process_id random_process(struct profile *profile, uint64_t *seed, bool in_base)
{
    struct process_row process = {.in_base = in_base};

    process.pid = random_below(seed, 3) ? 8 : NO_TASK;
    process.generation = random_below(seed, 2);
    process.ppid = random_below(seed, 3);
    process.instances = random_below(seed, 3);
    process.name = random_word(profile, seed);
    process.command = random_word_or_none(profile, seed);
    return profile_process(profile, &process);
}

/* Each tid is one thread, so that a rename never makes two alike. */
static thread_id random_thread(struct profile *profile, uint64_t *seed)
{
    const thread_id id = random_below(seed, profile->threads.count + 1);
    struct thread thread = {.tid = (int64_t)id - 1};

    if (id < profile->threads.count)
        return id;
    thread.pid = random_below(seed, 2) ? NO_TASK : 7;
    thread.name = random_word_or_none(profile, seed);
    thread.process_name = random_word_or_none(profile, seed);
    thread.in_base = random_below(seed, 4) == 0;
    thread.generation = random_below(seed, 2);
    if (random_below(seed, 2))
        thread.process = random_process(profile, seed, thread.in_base);
    else if (thread.pid == NO_TASK)
        thread.process_name = EMPTY_STRING;
    return profile_thread(profile, &thread);
}

static lock_id random_lock(struct profile *profile, uint64_t *seed)
{
    struct lock lock = {.pid = 7};

    lock.address = UINT64_MAX - random_below(seed, 3);
    lock.kind = random_below(seed, LOCK_KIND_COUNT);
    lock.name = random_word_or_none(profile, seed);
    return locks_intern(&profile->locks, &lock);
}

static context_id random_context(struct profile *profile, uint64_t *seed)
{
    struct context context = {0};

    context.state = random_below(seed, STATE_COUNT);
    context.io_wait = random_below(seed, IO_WAIT_YES + 1);
    context.blocked_function = random_word_or_none(profile, seed);
    context.throttled = random_below(seed, 2);
    if (random_below(seed, 2)) {
        struct wait wait = {.kind = random_below(seed, WAIT_KIND_COUNT)};
        wait.name = random_word_or_none(profile, seed);
        wait.idle = random_below(seed, 2);
        context.wait = profile_wait(profile, &wait);
    }
    if (random_below(seed, 3) == 0) {
        context.lock = random_lock(profile, seed);
        context.holder = random_thread(profile, seed);
        context.holder_stack = random_stack(profile, seed);
    }
    while (random_below(seed, 2)) {
        struct label label = {.next = context.labels};
        label.key = random_word(profile, seed);
        label.text = random_word_or_none(profile, seed);
        label.number = label.text ? 0 : (int64_t)random_below(seed, 5) - 2;
        label.unit = label.text ? EMPTY_STRING : random_word_or_none(profile, seed);
        context.labels = profile_label(profile, &label);
    }
    return profile_context(profile, &context);
}

static void add_random_batch(struct profile *profile, uint64_t *seed)
{
    const thread_id renamed = random_thread(profile, seed);

    if (renamed != NO_THREAD)
        profile_rename_thread(profile, renamed, random_word(profile, seed));
    const process_id process = random_process(profile, seed, false);
    profile_add_reading(profile, &(struct resident_reading){3, random_below(seed, 9), process});
    profile->origin.rate = 1 + random_below(seed, 3);
    notes_count(&profile->notes, NOTE_LOST_SAMPLES, random_below(seed, 3));
    notes_add(&profile->notes, NOTE_RATE_LOWERED, "to %u = less", profile->origin.rate);
    for (uint32_t count = 1 + random_below(seed, 12); count > 0; count--) {
        struct sample sample = {.start = (int64_t)random_below(seed, 4) - 1};
        sample.length = random_below(seed, 3);
        sample.stack = random_stack(profile, seed);
        sample.thread = random_thread(profile, seed);
        sample.context = random_context(profile, seed);
        sample.observations = random_below(seed, 3);

        const sample_id id = profile_add_sample(profile, &sample);
        for (metric_id metric = 0; metric < METRICS; metric++)
            profile_add_weight(
                profile, id, metric,
                ((int64_t)random_below(seed, 3) - profile->metrics.items[metric].is_level) *
                    (INT64_C(1) << 40));
    }
}

static struct profile *new_sampled_profile(void)
{
    struct profile *profile = profile_new();

    profile_metric(profile, span_of(METRIC_WALL), span_of(UNIT_NANOSECONDS));
    profile->default_metric = profile_metric(profile, span_of("cycles"), span_of(UNIT_TICKS));
    profile_rescale(profile, profile_metric(profile, span_of("share"), span_of(UNIT_COUNT)), 3);
    profile->origin = (struct origin){
        .sampled = true, .event_end = 2, .pid = 7, .began_at = 1700000000 * NS_PER_SECOND};
    profile->origin.title = profile_string(profile, span_of("server --port=80"));
    profile->origin.engine = profile_string(profile, span_of("perf"));
    profile->origin.event = profile_string(profile, span_of("cpu>90"));
    return profile;
}

static void record_at_random(struct recording *recording, uint64_t seed)
{
    struct profile *batch = new_sampled_profile();
    struct merger merger = {.into = recording->whole = profile_new(), .from = batch};
    FILE *out = open_memstream(&recording->bytes, &recording->size);
    struct pprof_writer *writer = pprof_writer_new(out, batch);

    batch->clock_hz = random_below(&seed, 3) * NS_PER_SECOND;
    batch->metrics.items[METRICS - 1].is_level = random_below(&seed, 2);
    for (int i = 0; i < FLUSHES; i++) {
        add_random_batch(batch, &seed);
        pprof_writer_flush(writer);
        merger_copy_all(&merger);
        profile_clear_samples(batch);
        notes_clear(&batch->notes);
        recording->size_at[i] = recording->size;
        recording->samples_at[i] = recording->whole->samples.count;
    }
    pprof_writer_finish(writer);
    fclose(out);
    merger_free(&merger);
    profile_free(batch);
}

static void free_recording(struct recording *recording)
{
    profile_free(recording->whole);
    free(recording->bytes);
}

static void describe_stack(const struct profile *profile, stack_id stack, struct buffer *out)
{
    for (; stack != EMPTY_STACK; stack = profile->stacks.nodes.items[stack].parent) {
        const struct frame *frame = profile_leaf(profile, stack);
        const struct module *module = &profile->modules.items[frame->module];
        buffer_printf(out,
                      " frame %s %d %s:%u %" PRIx64 " in %s %s %" PRIx64 "-%" PRIx64 "+%" PRIx64,
                      profile_function_name(profile, frame->function), frame->kind,
                      profile_text(profile, frame->file), frame->line, frame->address,
                      profile_text(profile, module->path), profile_text(profile, module->build_id),
                      module->start, module->limit, module->file_offset);
        buffer_printf(out, " of %s %d",
                      profile_text(profile, profile->functions.items[frame->function].file),
                      frame->of_interpreter);
    }
}

static void describe_process(const struct profile *profile, process_id id, struct buffer *out)
{
    const struct process_row *process = &profile->processes.items[id];

    buffer_printf(out, " process %" PRId64 ".%u of %" PRId64 " %s (%s) x%u", process->pid,
                  process->generation, process->ppid, profile_text(profile, process->name),
                  profile_text(profile, process->command), process->instances);
}

static void describe_thread(const struct profile *profile, thread_id id, struct buffer *out)
{
    const struct thread *thread = &profile->threads.items[id];

    buffer_printf(out, " thread %" PRId64 "/%" PRId64 " %s of %s %d", thread->pid, thread->tid,
                  profile_text(profile, thread->name),
                  profile_text(profile, profile_process_name(profile, id)), thread->in_base);
    buffer_printf(out, " generation %u", thread->generation);
    describe_process(profile, thread->process, out);
}

static void describe_context(const struct profile *profile, context_id id, struct buffer *out)
{
    const struct context *context = &profile->contexts.items[id];
    const struct lock *lock = &profile->locks.rows.items[context->lock];
    const struct wait *wait = &profile->waits.items[context->wait];

    buffer_printf(out, " state %d %d %s lock %" PRIx64 " %" PRId64 " %d %s", context->state,
                  context->io_wait, profile_text(profile, context->blocked_function), lock->address,
                  lock->pid, lock->kind, profile_text(profile, lock->name));
    buffer_printf(out, " wait %d %s %d throttled %u", wait->kind, profile_text(profile, wait->name),
                  wait->idle, context->throttled);
    describe_thread(profile, context->holder, out);
    describe_stack(profile, context->holder_stack, out);
    for (label_id at = context->labels; at != NO_LABELS; at = profile->labels.items[at].next) {
        const struct label *label = &profile->labels.items[at];
        buffer_printf(out, " label %s=%s %" PRId64 " %s", profile_text(profile, label->key),
                      profile_text(profile, label->text), label->number,
                      profile_text(profile, label->unit));
    }
}

static void describe_heading(const struct profile *profile, struct buffer *out)
{
    const struct origin *origin = &profile->origin;

    buffer_printf(out, "%s by %s pid %" PRId64 " at %" PRId64 " rate %u clock %" PRId64 " on %u\n",
                  profile_text(profile, origin->title), profile_text(profile, origin->engine),
                  origin->pid, origin->began_at, origin->rate, profile->clock_hz,
                  profile->default_metric);
    buffer_printf(out, "%d %s until %" PRId64 "\n", origin->sampled,
                  profile_text(profile, origin->event), origin->event_end);
    for (metric_id id = 0; id < METRICS; id++)
        buffer_printf(out, "%s in %s scale %u level %d\n",
                      profile_text(profile, profile->metrics.items[id].name),
                      profile_text(profile, profile->metrics.items[id].unit),
                      profile->metrics.items[id].scale, profile->metrics.items[id].is_level);
    for (enum note_kind kind = 0; kind < NOTE_KIND_COUNT; kind++) {
        const struct note *note = &profile->notes.of[kind];
        buffer_printf(out, "%s %" PRIu64 "\n", notes_code(kind), note->count);
        for (unsigned i = 0; i < note->detail_count; i++)
            buffer_printf(out, "%s\n", note->details[i]);
    }
}

/* All that the profile says, without its numbering of rows. */
static struct buffer describe(const struct profile *profile)
{
    struct buffer out = {0};

    describe_heading(profile, &out);
    for (sample_id id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        buffer_printf(&out, "\n%" PRId64 "+%" PRId64 " seen %u", sample->start, sample->length,
                      sample->observations);
        for (metric_id metric = 0; metric < METRICS; metric++)
            buffer_printf(&out, " %" PRId64, profile_weight(profile, id, metric));
        describe_thread(profile, sample->thread, &out);
        describe_stack(profile, sample->stack, &out);
        describe_context(profile, sample->context, &out);
    }
    for (uint32_t row = 0; row < profile->readings.count; row++) {
        const struct resident_reading *reading = &profile->readings.items[row];
        buffer_printf(&out, "\n%" PRId64 " bytes at %" PRId64, reading->bytes, reading->time);
        describe_process(profile, reading->process, &out);
    }
    return out;
}

/* NULL if the import fails. */
static struct profile *read_back(const char *bytes, size_t size)
{
    struct profile *profile = profile_new();
    struct error error = {0};

    if (import_memory(profile, (struct span){bytes, size}, "test", &(struct import_options){0},
                      &error))
        return profile;
    assert_true(error_is_set(&error));
    profile_free(profile);
    return NULL;
}

static void nothing_is_lost(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        struct recording recording;
        record_at_random(&recording, seed);

        struct profile *copy = read_back(recording.bytes, recording.size);
        assert_non_null(copy);
        struct buffer written = describe(recording.whole), found = describe(copy);
        assert_string_equal(buffer_text(&found), buffer_text(&written));
        buffer_free(&written);
        buffer_free(&found);
        profile_free(copy);
        free_recording(&recording);
    }
}

static void a_metric_may_come_late(void **state)
{
    struct profile *batch = new_sampled_profile();
    char *bytes;
    size_t size;
    FILE *out = open_memstream(&bytes, &size);
    struct pprof_writer *writer = pprof_writer_new(out, batch);

    (void)state;
    pprof_writer_flush(writer);

    const metric_id late = profile_metric(batch, span_of("green threads"), span_of(UNIT_COUNT));
    batch->metrics.items[late].is_level = true;
    profile_add_weight(batch, profile_add_sample(batch, &(struct sample){.observations = 1}), late,
                       7);
    profile_add_weight(batch, profile_add_sample(batch, &(struct sample){.start = 1}), late, -2);
    pprof_writer_flush(writer);
    pprof_writer_finish(writer);
    fclose(out);

    struct profile *copy = read_back(bytes, size);
    const struct metric *found = &copy->metrics.items[profile_find_metric(copy, "green threads")];
    assert_true(found->is_level);
    assert_int_equal(found->total, 5);
    assert_int_equal(copy->metrics.items[profile_find_metric(copy, "samples")].total, 1);
    assert_int_equal(copy->labels.count, 1);
    profile_free(copy);
    profile_free(batch);
    free(bytes);
}

static void any_cut_keeps_what_was_flushed_and_says_so(void **state)
{
    struct recording recording;
    uint32_t flushed = 0;

    (void)state;
    record_at_random(&recording, 1);
    for (size_t size = 0, flushes = 0; size < recording.size; size++) {
        struct profile *part = read_back(recording.bytes, size);
        if (flushes < FLUSHES && size == recording.size_at[flushes])
            flushed = recording.samples_at[flushes++];
        assert_in_range(part ? part->samples.count : 0, flushed, recording.whole->samples.count);
        assert_true(!part || part->notes.of[NOTE_CUT_SHORT].count == 1);
        profile_free(part);
    }
    assert_int_equal(flushed, recording.whole->samples.count);
    free_recording(&recording);
}

/* Two threads take turns, each for ten ticks on end in one place: one asleep, the other running. */
static void put_ticks(struct feed *feed)
{
    struct profile *batch = new_sampled_profile();
    const stack_id stack = profile_call(batch, EMPTY_STACK, span_of("main"), FRAME_USER);

    for (int64_t tick = 0; tick < 20; tick++) {
        const struct context context = {.state = tick % 2 ? STATE_RUNNING : STATE_SLEEPING};
        struct sample sample = {.start = tick / 2, .length = 1, .stack = stack, .observations = 1};
        sample.thread = profile_thread(batch, &(struct thread){.pid = 7, .tid = tick % 2});
        sample.context = profile_context(batch, &context);
        profile_add_weight(batch, profile_add_sample(batch, &sample), 0, 1);
    }
    feed_put(feed, batch);
    profile_free(batch);
}

static void a_sleeper_is_one_sample_for_each_flush(void **state)
{
    char path[] = P_tmpdir "/tprof-XXXXXX";
    struct error error = {0};
    struct feed *feed = feed_new(&error);
    struct profile *profile = profile_new();
    struct output output;

    (void)state;
    close(mkstemp(path));
    assert_true(output_open(&output, path, &error) && output_publish(&output, &error));
    struct recorder *recorder = recorder_new(&output, feed, &error);
    put_ticks(feed);
    feed_close(feed);
    assert_true(recorder_finish(recorder, &error));
    assert_true(import_file(profile, path, &(struct import_options){0}, &error));
    unlink(path);

    assert_int_equal(profile->samples.count, 11);
    assert_int_equal(profile->samples.items[0].length, 10);
    assert_int_equal(profile->samples.items[0].observations, 10);
    assert_int_equal(profile_weight(profile, 0, 0), 10);
    assert_int_equal(profile->metrics.items[0].total, 20);
    profile_free(profile);
    feed_free(feed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_lost),
        cmocka_unit_test(a_metric_may_come_late),
        cmocka_unit_test(any_cut_keeps_what_was_flushed_and_says_so),
        cmocka_unit_test(a_sleeper_is_one_sample_for_each_flush),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
