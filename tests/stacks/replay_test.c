/*
 * The unwinder, on snapshots that are replayed after their process has gone. A child is stepped
 * through calls, stubs and a signal handler, and captured before each instruction.
 */
#include "arch/host.h"
#include "lib/random.h"
#include "runtime/stack_reader.h"
#include "unwind/namer.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { MAX_STEPS = 6000 };

struct replay {
    struct buffer captures;
    struct mappings mappings;
    ARRAY(struct snapshot) snapshots;
};

static volatile int sink;

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static __attribute__((noinline)) void on_signal(int number)
{
    sink += number;
}

static __attribute__((noinline)) void exercise(void)
{
    int numbers[] = {3, 1, 2};

    kill(getpid(), SIGSTOP);
    kill(getpid(), SIGUSR1);
    qsort(numbers, COUNT_OF(numbers), sizeof *numbers, compare);
    sink += numbers[0] + (int)strtol("12", NULL, 10);
    kill(getpid(), SIGUSR2);
    sink++;
}

/* On aarch64 glibc's table is wrong for the first instruction of its resolver of lazy calls. */
static void bind_calls(void)
{
    int numbers[] = {sink, 1};

    kill(getpid(), 0);
    qsort(numbers, COUNT_OF(numbers), sizeof *numbers, compare);
    sink += (int)strtol("0", NULL, 10);
}

static void step_through(pid_t child, struct replay *replay)
{
    struct stopped_thread thread;
    struct mappings covered = {0};
    int status;

    waitpid(child, &status, 0);
    if (WIFSTOPPED(status))
        mappings_read(&replay->mappings, &covered, child);
    for (int step = 0; step < MAX_STEPS && WIFSTOPPED(status) && WSTOPSIG(status) != SIGUSR2;
         step++) {
        const intptr_t signal = WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0;

        if (host_read_stopped(child, &thread))
            capture_take(&(struct capture_plan){0}, &(struct remote){.tid = child},
                         &thread.registers, &replay->captures);
        ptrace(PTRACE_SINGLESTEP, child, NULL, (void *)signal);
        waitpid(child, &status, 0);
    }
    if (WIFSTOPPED(status) && kill(child, SIGKILL) == 0)
        waitpid(child, &status, 0);
    mappings_free(&covered);
}

static int record(void **state)
{
    struct replay *replay = *state = memory_zeroed(1, sizeof *replay);
    const pid_t child = fork();
    struct snapshot snapshot;

    if (child == 0) {
        signal(SIGUSR1, on_signal);
        if (arch_host()->link)
            bind_calls();
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            exercise();
        _exit(0);
    }
    step_through(child, replay);
    for (struct span rest = buffer_span(&replay->captures); capture_parse(&rest, &snapshot);)
        ARRAY_PUSH(&replay->snapshots, snapshot);
    return 0;
}

static int forget(void **state)
{
    struct replay *replay = *state;

    buffer_free(&replay->captures);
    mappings_free(&replay->mappings);
    ARRAY_FREE(&replay->snapshots);
    free(replay);
    return 0;
}

/* A process that has ended, and is known only by the events of its mappings. */
static struct stack_process *begin(const struct replay *replay)
{
    if (replay->snapshots.count == 0)
        skip(); /* ptrace is not allowed */

    struct stack_reader *reader = stack_reader_new(profile_new());
    struct target *parent = target_new(reader->files, arch_host(), 1, (struct remote){0}, NULL);

    for (uint32_t i = 0; i < replay->mappings.count; i++)
        target_map(parent, &replay->mappings.items[i]);

    struct stack_process *process = stack_process_new(reader, target_fork(parent, 2));
    target_free(parent);
    return process;
}

static void end(struct stack_process *process)
{
    struct stack_reader *reader = process->reader;

    stack_process_free(process);
    profile_free(reader->raw);
    stack_reader_free(reader);
}

static struct stack_result read_stack(struct stack_process *process,
                                      const struct snapshot *snapshot)
{
    return stack_reader_read(process, &(struct stack_thread){.tid = snapshot->tid}, snapshot);
}

static bool has_frame(const struct stack_reader *reader, const char *symbol)
{
    for (uint32_t depth = 0; depth < reader->unwound.frames.count; depth++)
        if (span_starts_with(stack_reader_symbol(reader, depth), symbol))
            return true;
    return false;
}

/* One instruction adds or removes one frame at most; a signal adds its return and its handler. */
static void every_instruction_has_a_whole_stack(void **state)
{
    const struct replay *replay = *state;
    struct stack_process *process = begin(replay);
    const struct unwound *unwound = &process->reader->unwound;
    uint32_t depth = 0, in_handler = 0;

    for (uint32_t i = 0; i < replay->snapshots.count; i++) {
        if (read_stack(process, &replay->snapshots.items[i]).result != UNWIND_WHOLE)
            fail_msg("step %u at %#lx is lost at %#lx", i,
                     (unsigned long)unwound->frames.items[0].pc,
                     (unsigned long)ARRAY_LAST(&unwound->frames).pc);
        assert_true(has_frame(process->reader, "exercise"));
        assert_true(has_frame(process->reader, "main"));
        if (i > 0)
            assert_in_range(unwound->frames.count, depth - 1, depth + 2);
        depth = unwound->frames.count;
        in_handler += has_frame(process->reader, "on_signal");
        for (uint32_t at = 0; at + 1 < depth; at++) {
            assert_true(unwound->frames.items[at].sp <= unwound->frames.items[at].end);
            assert_int_equal(unwound->frames.items[at].end, unwound->frames.items[at + 1].sp);
        }
    }
    assert_true(in_handler > 0);
    end(process);
}

/* A stack is whole or marked: what a shorter copy gives is the inner part of the whole. */
static void a_short_copy_gives_the_inner_frames(void **state)
{
    const struct replay *replay = *state;
    struct stack_process *process = begin(replay);
    const struct unwound *unwound = &process->reader->unwound;
    ARRAY(uint64_t) whole = {0};
    uint64_t seed = 1;

    for (uint32_t i = 0; i < replay->snapshots.count; i++) {
        struct snapshot snapshot = replay->snapshots.items[i];
        const size_t used = read_stack(process, &snapshot).used;

        whole.count = 0;
        for (uint32_t at = 0; at < unwound->frames.count; at++)
            ARRAY_PUSH(&whole, unwound->frames.items[at].pc);
        snapshot.stack.length = used;
        assert_int_equal(read_stack(process, &snapshot).result, UNWIND_WHOLE);
        snapshot.stack.length = random_below(&seed, (uint32_t)used);

        const struct stack_result cut = read_stack(process, &snapshot);
        assert_true(cut.result == UNWIND_SHORT_COPY || cut.result == UNWIND_OTHER_STACK);
        assert_true(unwound->frames.count < whole.count);
        for (uint32_t at = 0; at < unwound->frames.count; at++)
            assert_int_equal(unwound->frames.items[at].pc, whole.items[at]);
    }
    ARRAY_FREE(&whole);
    end(process);
}

static void a_damaged_stack_ends_the_walk(void **state)
{
    const struct replay *replay = *state;
    struct stack_process *process = begin(replay);
    struct buffer stack = {0};
    uint64_t seed = 2;

    for (uint32_t i = 0; i < replay->snapshots.count; i++) {
        struct snapshot snapshot = replay->snapshots.items[i];
        const uint32_t words = (uint32_t)(read_stack(process, &snapshot).used / ARCH_WORD);

        buffer_clear(&stack);
        buffer_add(&stack, snapshot.stack);
        for (int swaps = 0; swaps < 40; swaps++)
            memmove(stack.data + (size_t)random_below(&seed, words) * ARCH_WORD,
                    stack.data + (size_t)random_below(&seed, words) * ARCH_WORD, ARCH_WORD);
        snapshot.stack = buffer_span(&stack);
        read_stack(process, &snapshot);
        assert_in_range(process->reader->unwound.frames.count, 1, stack.length / ARCH_WORD);
    }
    buffer_free(&stack);
    end(process);
}

/* The same addresses mean nothing after an exec, and earlier stacks keep their names. */
static void names_outlast_the_mappings(void **state)
{
    const struct replay *replay = *state;
    struct stack_process *process = begin(replay);
    struct profile *raw = process->reader->raw, *named = profile_new();
    struct namer *namer = namer_new(process->reader->raw_frames, raw, named);
    struct sample sample = {.thread = profile_thread(raw, &(struct thread){.pid = 2, .tid = 2})};

    sample.stack = read_stack(process, &replay->snapshots.items[0]).stack;
    profile_add_sample(raw, &sample);
    stack_process_exec(process);
    assert_int_equal(read_stack(process, &replay->snapshots.items[0]).result, UNWIND_LOST);
    namer_copy_all(namer, 0);
    assert_int_not_equal(string_pool_find(&named->strings, span_of("exercise")), NO_INDEX);
    namer_free(namer);
    profile_free(named);
    end(process);
}

static stack_id name_as_told(void *name, struct profile *profile, stack_id caller, uint64_t key,
                             uint64_t detail)
{
    (void)key;
    (void)detail;
    return profile_call(profile, caller, span_of(name), FRAME_USER);
}

/* As when debug information comes late. */
static void memory_follows_a_stack_whose_name_changes(void **state)
{
    struct profile *raw = profile_new(), *named = profile_new();
    struct raw_frames *frames = raw_frames_new();
    struct namer *namer = namer_new(frames, raw, named);
    char *name = memory_string("a");
    const struct raw_frame frame = {
        .type = RAW_SCRIPT,
        .source = raw_frames_add_source(frames, (struct frame_source){name_as_told, free, name})};
    const metric_id resident = profile_metric(raw, span_of(METRIC_RESIDENT), span_of(UNIT_BYTES));
    const struct sample sample = {
        .stack = profile_stack(raw, EMPTY_STACK, raw_frames_add(frames, raw, &frame)),
        .thread = profile_thread(raw, &(struct thread){.pid = 2, .tid = 2})};
    int64_t bytes[2] = {0};

    (void)state;
    raw->metrics.items[resident].is_level = true;
    profile_add_weight(raw, profile_add_sample(raw, &sample), resident, 100);
    namer_copy_all(namer, 0);
    profile_clear_samples(raw);
    name[0] = 'b';
    profile_add_weight(raw, profile_add_sample(raw, &sample), resident, -70);
    namer_copy_all(namer, 0);
    for (sample_id id = 0; id < named->samples.count; id++)
        bytes[named->samples.items[id].stack != named->samples.items[0].stack] +=
            profile_weight(named, id, resident);
    assert_int_equal(bytes[0], 0);
    assert_int_equal(bytes[1], 30);
    namer_free(namer);
    raw_frames_free(frames);
    profile_free(named);
    profile_free(raw);
}

/* Each page is compared with a plain table of who mapped it last. */
static void a_mapping_replaces_what_it_overlaps(void **state)
{
    enum { PAGES = 64, PAGE = 4096 };
    struct mappings mappings = {0};
    struct {
        uint64_t inode, offset;
    } pages[PAGES] = {0};
    uint64_t seed = 3;

    (void)state;
    for (uint64_t inode = 1; inode < 2000; inode++) {
        const uint64_t first = random_below(&seed, PAGES);
        const uint64_t count =
            random_below(&seed, (uint32_t)((PAGES - first) / (inode % 4 + 1) + 1));

        mappings_insert(&mappings, &(struct mapping){first * PAGE, (first + count) * PAGE,
                                                     .inode = inode, .path = "file"});
        for (uint64_t i = 0; i < count; i++) {
            pages[first + i].inode = inode;
            pages[first + i].offset = i * PAGE;
        }
        for (uint64_t i = 0; i < PAGES; i++) {
            const struct mapping *found = mappings_find(&mappings, i * PAGE);

            assert_int_equal(found ? found->inode : 0, pages[i].inode);
            assert_int_equal(found ? found->offset + i * PAGE - found->start : 0, pages[i].offset);
        }
    }
    mappings_free(&mappings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_has_a_whole_stack),
        cmocka_unit_test(a_short_copy_gives_the_inner_frames),
        cmocka_unit_test(a_damaged_stack_ends_the_walk),
        cmocka_unit_test(names_outlast_the_mappings),
        cmocka_unit_test(memory_follows_a_stack_whose_name_changes),
        cmocka_unit_test(a_mapping_replaces_what_it_overlaps),
    };

    return cmocka_run_group_tests(tests, record, forget);
}
