#include "sampler/tasks/sleeper.h"

#include "sampler/tasks/lock_waiter.h"
#include "sampler/waits/calls.h"
#include "sampler/waits/wait.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

/* A thread that has used less CPU time than this, and one part in so many, does little but wait. */
#define LITTLE_WORK (20 * NS_PER_MS)
enum { LITTLE_WORK_SHARE = 50 };

enum { MAX_KERNEL_FRAMES = 64 };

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
    /* The compiler may have inlined the waits above into these. */
    {"sync_dirty_buffer", IO_WAIT_YES},
    {"sync_mapping_buffers", IO_WAIT_YES},
    {"mmb_sync", IO_WAIT_YES},
    {"bread_gfp", IO_WAIT_YES},
    {"bh_read", IO_WAIT_YES},
    {"ext4_read_bh", IO_WAIT_YES},
    {"ext4_wait_block_bitmap", IO_WAIT_YES},
    {"filemap_fdatawait_range", IO_WAIT_YES},
    {"blkdev_issue_", IO_WAIT_YES},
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

static stack_id call_kernel(struct collection *collection, stack_id caller, struct span name)
{
    return profile_call(collection->raw, caller, name, FRAME_KERNEL);
}

/* Lines such as "[<0>] vfs_read+0xcf/0x320", innermost first, which only root may read. */
static stack_id read_whole_stack(struct collection *collection, struct task_id id)
{
    struct span names[MAX_KERNEL_FRAMES];
    size_t count = 0;
    stack_id stack = EMPTY_STACK;

    if (collection->no_kernel_stacks)
        return stack;
    if (!procfs_load(id, "stack", &collection->text))
        collection->no_kernel_stacks = errno == EPERM || (errno == EACCES && geteuid() != 0);
    for (struct span rest = buffer_span(&collection->text), line, address;
         count < MAX_KERNEL_FRAMES && span_take_until(&rest, '\n', &line);)
        if (span_take_until(&line, ' ', &address))
            count += span_take_until(&line, '+', &names[count]);
    while (count)
        stack = call_kernel(collection, stack, names[--count]);
    return stack;
}

/* Empty if the kernel does not tell. It lasts until the next use of the collection's text. */
static struct span read_blocker(struct collection *collection, struct task_id id)
{
    procfs_load(id, "wchan", &collection->text);

    const struct span function = span_trim(buffer_span(&collection->text));
    return span_is(function, "0") ? (struct span){0} : function;
}

/* Others get the system call and the function that blocked. */
static stack_id read_kernel_stack(struct collection *collection, struct task_id id, int64_t call)
{
    stack_id stack = read_whole_stack(collection, id);

    if (stack != EMPTY_STACK)
        return stack;
    if (call >= 0)
        stack = collection_call_system(collection, stack, call);

    const struct span function = read_blocker(collection, id);
    return function.length ? call_kernel(collection, stack, function) : stack;
}

/* A call that only waits does so in one place of the kernel, which is then read once. Zero for any
 * other. */
static uint64_t kernel_wait_key(const struct task *task, const struct system_call *call)
{
    const enum blocking blocking = blocking_call_of(call->number)->blocking;

    if (task->stat.state != 'S' || blocking < BLOCKS_IN_POLL || blocking == BLOCKS_AGAIN)
        return 0;
    return hash_pair((uint32_t)call->number,
                     blocking == BLOCKS_ON_FUTEX ? (uint8_t)call->arguments[1] : 0);
}

/* The function that blocked, or an empty string if only the system call is known. */
static string_id blocker_of(const struct profile *raw, stack_id kernel, int64_t call)
{
    if (kernel == EMPTY_STACK ||
        (call >= 0 && raw->stacks.nodes.items[kernel].parent == EMPTY_STACK))
        return EMPTY_STRING;
    return raw->functions.items[profile_leaf(raw, kernel)->function].name;
}

static void describe(struct collection *collection, struct task *task, stack_id stack,
                     stack_id kernel, wait_id wait)
{
    struct profile *raw = collection->raw;
    struct context context = {.state = state_from_code((struct span){&task->stat.state, 1}),
                              .blocked_function = blocker_of(raw, kernel, task->call.number),
                              .wait = wait};
    frame_id frames[MAX_KERNEL_FRAMES];
    size_t count = 0;

    for (; kernel != EMPTY_STACK; kernel = raw->stacks.nodes.items[kernel].parent)
        frames[count++] = raw->stacks.nodes.items[kernel].key;
    while (count)
        stack = profile_stack(raw, stack, frames[--count]);
    if (context.state == STATE_UNINTERRUPTIBLE)
        context.io_wait = io_wait_of(profile_span(raw, context.blocked_function));
    task->sleep_stack =
        stack == EMPTY_STACK ? collection_stackless(collection, NAME_KERNEL_TIME) : stack;
    task->sleep_context = profile_context(raw, &context);
    task->lock.lock = NO_LOCK;
}

/* For a thread with no stack of its own that may be read. */
static enum sleep_reading describe_without_stack(struct collection *collection, struct task *task)
{
    const char *obstacle = task->process->obstacle;

    task->call.number = -1;
    describe(collection, task, obstacle ? collection_stackless(collection, obstacle) : EMPTY_STACK,
             read_kernel_stack(collection, task->id, -1), NO_WAIT);
    return SLEEP_READ;
}

static bool is_last_sleep(const struct task *task, const struct wait_snapshot *awaited)
{
    const struct system_call *a = &task->call, *b = &awaited->call;

    return a->number >= 0 && a->number == b->number && a->sp == b->sp && a->pc == b->pc &&
           a->arguments[0] == b->arguments[0] && task->call_digest == awaited->digest;
}

static wait_id identify_wait(struct collection *collection, struct task *task,
                             struct wait_snapshot *awaited, int64_t since)
{
    const int64_t now = collection_now(collection);

    task->sleeps_elsewhere |=
        task->call.number >= 0 && task->stat.state == 'S' &&
        collection->raw->contexts.items[task->sleep_context].state == STATE_SLEEPING &&
        (task->call.sp != awaited->call.sp || task->call.pc != awaited->call.pc);

    const struct wait_history history = {
        .uncertainty = since < 0 ? -1 : now - since,
        .does_little_else = !task->sleeps_elsewhere &&
                            task->used < LITTLE_WORK + (now - task->found_at) / LITTLE_WORK_SHARE,
    };
    const wait_id wait = wait_identify(&collection->objects, task->id, awaited, history);

    if (since >= 0)
        task->asleep_since = now;

    const int64_t age = now - task->asleep_since;
    task->reread_at = awaited->is_provisional && age < OBJECTS_LAST_DOUBT
                          ? collection_now(collection) + MAX(OBJECTS_FIRST_DOUBT, age)
                          : 0;
    return wait;
}

/* Everything is copied before anything is unwound, so that brief sleeps are caught too. */
enum sleep_reading sleeper_read(struct collection *collection, struct task *task, int64_t since)
{
    struct stack_process *stacks = task->process->stacks;
    struct system_call call;
    struct capture_plan plan;
    struct wait_snapshot awaited;
    struct snapshot snapshot;

    if (task->process->obstacle || task->stat.is_kernel_thread)
        return describe_without_stack(collection, task);
    stack_reader_plan(stacks, &task->stacks, &plan);

    const enum call_status status = procfs_call(task->id, task->files.call, &call);
    if (status != CALL_AT_REST || call.sp == 0) {
        task->process->must_describe |=
            status == CALL_UNREADABLE && (errno == EPERM || errno == EACCES);
        return SLEEP_MISSED;
    }
    arch_read_call(arch_host(), &call, &snapshot.registers);
    buffer_clear(&collection->bytes);
    capture_take(&plan, &(struct remote){.tid = task->id.tid}, &snapshot.registers,
                 &collection->bytes);

    const uint64_t key = kernel_wait_key(task, &call);
    if (blocking_call_of(call.number)->blocking == BLOCKS_AGAIN)
        call.number = blocking_call_restarted(&call, read_blocker(collection, task->id));
    wait_gather(&awaited, task->id, &call);

    const stack_id known = map_get(&collection->kernel_waits, key);
    const stack_id kernel =
        known != NO_INDEX ? known : read_kernel_stack(collection, task->id, call.number);
    if (!task_stands_still(task))
        return is_last_sleep(task, &awaited) ? SLEEP_RECOGNISED : SLEEP_MISSED;
    if (key && known == NO_INDEX &&
        blocker_of(collection->raw, kernel, call.number) != EMPTY_STRING)
        *map_slot(&collection->kernel_waits, key) = kernel;

    capture_parse(&(struct span){collection->bytes.data, collection->bytes.length}, &snapshot);
    snapshot.at_rest = true;
    snapshot.is_in_fault = call.number < 0;

    const struct stack_result read = stack_reader_read(stacks, &task->stacks, &snapshot);
    if (read.read_beyond && !task_stands_still(task))
        return SLEEP_MISSED;

    const lock_id lock_before = task->lock.lock;
    const wait_id wait = identify_wait(collection, task, &awaited, since);
    task->call = call;
    task->call_digest = awaited.digest;
    describe(collection, task, read.stack, kernel, wait);
    lock_waiter_identify(collection, task, lock_before);
    return SLEEP_READ;
}
