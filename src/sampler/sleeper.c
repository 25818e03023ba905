#include "sampler/sleeper.h"

#include "arch/host.h"
#include "sampler/process.h"

#include <errno.h>

#define NAME_FORBIDDEN "[no permission]"

enum { MAX_KERNEL_FRAMES = 64 };

/* Innermost first. */
struct kernel_stack {
    struct span names[MAX_KERNEL_FRAMES];
    size_t count;
    bool whole;
};

/* The kernel does not say who waits for I/O, but the function that blocked often does. */
static const struct {
    const char *prefix;
    enum io_wait io_wait;
} blockers[] = {
    {"io_schedule", IO_WAIT_YES},
    {"blk_", IO_WAIT_YES},
    {"bio_await", IO_WAIT_YES},
    {"submit_bio_wait", IO_WAIT_YES},
    {"submit_dio_bio_wait", IO_WAIT_YES},
    {"rq_qos_wait", IO_WAIT_YES},
    {"bit_wait_io", IO_WAIT_YES},
    {"folio_wait_", IO_WAIT_YES},
    {"folio_lock", IO_WAIT_YES},
    {"wait_on_page_", IO_WAIT_YES},
    {"lock_page", IO_WAIT_YES},
    {"wait_on_buffer", IO_WAIT_YES},
    {"lock_buffer", IO_WAIT_YES},
    {"iomap_dio_rw", IO_WAIT_YES},
    {"blkdev_direct_IO", IO_WAIT_YES},
    {"balance_dirty_pages", IO_WAIT_YES},
    {"kernel_clone", IO_WAIT_NO},
    {"do_fork", IO_WAIT_NO},
    {"wait_for_vfork_done", IO_WAIT_NO},
    {"rwsem_", IO_WAIT_NO},
    {"mutex_", IO_WAIT_NO},
    {"synchronize_", IO_WAIT_NO},
    {"msleep", IO_WAIT_NO},
};

static enum io_wait io_wait_of(struct span function)
{
    while (span_take_prefix(&function, "_"))
        continue;
    for (size_t i = 0; i < COUNT_OF(blockers); i++)
        if (span_starts_with(function, blockers[i].prefix))
            return blockers[i].io_wait;
    return IO_WAIT_UNKNOWN;
}

/* Lines such as "[<0>] vfs_read+0xcf/0x320", which only root may read. */
static bool read_whole_stack(struct survey *survey, struct task_id id, struct kernel_stack *stack)
{
    if (survey->no_kernel_stacks)
        return false;
    if (!procfs_load(id, "stack", &survey->text)) {
        survey->no_kernel_stacks = errno == EACCES || errno == EPERM;
        return false;
    }
    struct span rest = buffer_span(&survey->text), line, address;
    while (stack->count < MAX_KERNEL_FRAMES && span_take_until(&rest, '\n', &line))
        if (span_take_until(&line, ' ', &address))
            stack->count += span_take_until(&line, '+', &stack->names[stack->count]);
    return stack->count > 0;
}

static void read_kernel_stack(struct survey *survey, struct task_id id, struct kernel_stack *stack)
{
    stack->count = 0;
    stack->whole = read_whole_stack(survey, id, stack);
    if (stack->whole || !procfs_load(id, "wchan", &survey->text))
        return;
    const struct span function = span_trim(buffer_span(&survey->text));
    if (function.length && !span_is(function, "0"))
        stack->names[stack->count++] = function;
}

static stack_id call_system(struct profile *raw, stack_id caller, int64_t number)
{
    const char *known = host_call_name(number);
    char *name = known ? memory_format("sys_%s", known) : memory_format("sys_%d", (int)number);
    const stack_id stack = profile_call(raw, caller, span_of(name), FRAME_KERNEL);

    free(name);
    return stack;
}

static void describe(struct survey *survey, struct task *task, stack_id user_stack,
                     const struct kernel_stack *kernel)
{
    struct context context = {.state = state_from_code((struct span){&task->stat.state, 1})};

    task->stack = user_stack;
    if (!kernel->whole && task->call.number >= 0)
        task->stack = call_system(survey->raw, task->stack, task->call.number);
    for (size_t i = kernel->count; i-- > 0;)
        task->stack = profile_call(survey->raw, task->stack, kernel->names[i], FRAME_KERNEL);
    if (kernel->count) {
        context.blocked_function = profile_string(survey->raw, kernel->names[0]);
        if (context.state == STATE_UNINTERRUPTIBLE)
            context.io_wait = io_wait_of(kernel->names[0]);
    }
    task->context = profile_context(survey->raw, &context);
}

static bool has_not_moved(const struct task *task)
{
    struct schedstat counters;

    return procfs_schedstat(task->id, task->schedstat, &counters) &&
           counters.arrivals == task->counters.arrivals;
}

/* The copy is checked before the slow part, so that short sleeps are caught too. */
static bool unwind_sleeper(struct survey *survey, struct task *task, const struct system_call *call,
                           stack_id *stack)
{
    struct snapshot snapshot;
    struct capture_plan plan;

    arch_read_call(arch_host(), call, &snapshot.registers);
    buffer_clear(&survey->bytes);
    stack_reader_plan(task->process->stacks, &task->stacks, &plan);
    capture_take(&plan, &(struct remote){.tid = task->id.tid}, &snapshot.registers, &survey->bytes);
    if (!has_not_moved(task))
        return false;
    capture_parse(&(struct span){survey->bytes.data, survey->bytes.length}, &snapshot);
    snapshot.at_rest = true;

    const struct stack_result read =
        stack_reader_read(task->process->stacks, &task->stacks, &snapshot);
    *stack = read.stack;
    return !read.read_beyond || has_not_moved(task);
}

enum sleep_reading sleeper_read(struct survey *survey, struct task *task)
{
    struct system_call call;
    struct kernel_stack kernel = {0};
    const enum call_status status = procfs_call(task->id, &call);

    if (status == CALL_RUNNING || (status == CALL_UNREADABLE && errno != EPERM && errno != EACCES))
        return SLEEP_MISSED;
    if (status == CALL_UNREADABLE) {
        task->call.number = -1;
        task->lock.lock = NO_LOCK;
        describe(survey, task, survey_stackless(survey, NAME_FORBIDDEN), &kernel);
        return SLEEP_STACK_READ;
    }
    read_kernel_stack(survey, task->id, &kernel);
    stack_id stack;
    const bool whole = unwind_sleeper(survey, task, &call, &stack);
    task->call = call;
    engine_note_sleep(survey->engine, task);
    if (!whole)
        return SLEEP_CALL_READ;
    describe(survey, task, stack, &kernel);
    lock_watch_identify(survey, task);
    return SLEEP_STACK_READ;
}
