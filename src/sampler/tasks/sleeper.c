#include "sampler/tasks/sleeper.h"

#include "sampler/tasks/lock_waiter.h"

#include <errno.h>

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
static bool read_whole_stack(struct collection *collection, struct task_id id,
                             struct kernel_stack *stack)
{
    if (collection->no_kernel_stacks)
        return false;
    if (!procfs_load(id, "stack", &collection->text)) {
        collection->no_kernel_stacks = errno == EACCES || errno == EPERM;
        return false;
    }
    struct span rest = buffer_span(&collection->text), line, address;
    while (stack->count < MAX_KERNEL_FRAMES && span_take_until(&rest, '\n', &line))
        if (span_take_until(&line, ' ', &address))
            stack->count += span_take_until(&line, '+', &stack->names[stack->count]);
    return stack->count > 0;
}

static void read_kernel_stack(struct collection *collection, struct task_id id,
                              struct kernel_stack *stack)
{
    stack->count = 0;
    stack->whole = read_whole_stack(collection, id, stack);
    if (stack->whole || !procfs_load(id, "wchan", &collection->text))
        return;
    const struct span function = span_trim(buffer_span(&collection->text));
    if (function.length && !span_is(function, "0"))
        stack->names[stack->count++] = function;
}

static void describe(struct collection *collection, struct task *task, stack_id stack,
                     const struct kernel_stack *kernel)
{
    struct profile *raw = collection->raw;
    struct context context = {.state = state_from_code((struct span){&task->stat.state, 1})};

    if (!kernel->whole && task->call.number >= 0)
        stack = collection_call_system(collection, stack, task->call.number);
    for (size_t i = kernel->count; i-- > 0;)
        stack = profile_call(raw, stack, kernel->names[i], FRAME_KERNEL);
    if (kernel->count) {
        context.blocked_function = profile_string(raw, kernel->names[0]);
        if (context.state == STATE_UNINTERRUPTIBLE)
            context.io_wait = io_wait_of(kernel->names[0]);
    }
    task->sleep_stack =
        stack == EMPTY_STACK ? collection_stackless(collection, NAME_KERNEL_TIME) : stack;
    task->sleep_context = profile_context(raw, &context);
    task->lock.lock = NO_LOCK;
}

/* For a thread with no stack of its own that may be read. */
static enum sleep_reading describe_without_stack(struct collection *collection, struct task *task)
{
    const char *obstacle = task->process->obstacle;
    struct kernel_stack kernel;

    task->call.number = -1;
    read_kernel_stack(collection, task->id, &kernel);
    describe(collection, task, obstacle ? collection_stackless(collection, obstacle) : EMPTY_STACK,
             &kernel);
    return SLEEP_READ;
}

static bool is_same_call(const struct system_call *a, const struct system_call *b)
{
    return a->number >= 0 && a->number == b->number && a->sp == b->sp && a->pc == b->pc &&
           a->arguments[0] == b->arguments[0];
}

/* Everything is copied before anything is unwound, so that brief sleeps are caught too. */
enum sleep_reading sleeper_read(struct collection *collection, struct task *task)
{
    struct stack_process *stacks = task->process->stacks;
    struct system_call call;
    struct capture_plan plan;
    struct kernel_stack kernel;
    struct snapshot snapshot;

    if (task->process->obstacle || task->stat.is_kernel_thread)
        return describe_without_stack(collection, task);
    stack_reader_plan(stacks, &task->stacks, &plan);

    const enum call_status status = procfs_call(task->id, &call);
    if (status != CALL_AT_REST || call.sp == 0) {
        task->process->must_describe |=
            status == CALL_UNREADABLE && (errno == EPERM || errno == EACCES);
        return SLEEP_MISSED;
    }
    arch_read_call(arch_host(), &call, &snapshot.registers);
    buffer_clear(&collection->bytes);
    capture_take(&plan, &(struct remote){.tid = task->id.tid}, &snapshot.registers,
                 &collection->bytes);
    read_kernel_stack(collection, task->id, &kernel);
    if (!task_stands_still(task))
        return is_same_call(&call, &task->call) ? SLEEP_RECOGNISED : SLEEP_MISSED;

    capture_parse(&(struct span){collection->bytes.data, collection->bytes.length}, &snapshot);
    snapshot.at_rest = true;

    const struct stack_result read = stack_reader_read(stacks, &task->stacks, &snapshot);
    if (read.read_beyond && !task_stands_still(task))
        return SLEEP_MISSED;

    const lock_id lock_before = task->lock.lock;
    task->call = call;
    describe(collection, task, read.stack, &kernel);
    lock_waiter_identify(collection, task, lock_before);
    return SLEEP_READ;
}
