#include "sampler/tasks/lock_waiter.h"

#include "sampler/tasks/rows.h"
#include "target/identity.h"

static pid_t inner_tid(struct task *task)
{
    struct identity identity;

    if (task->inner_tid == 0) {
        identity_read(task->id.tid, &identity);
        task->inner_tid = identity.inner_id;
    }
    return task->inner_tid;
}

struct task *lock_waiter_find(const struct process *process, struct task *waiter, pid_t tid)
{
    if (inner_tid(waiter) == waiter->id.tid)
        return process_find(process, tid);
    for (uint32_t i = 0; i < process->tasks.count; i++)
        if (inner_tid(process->tasks.items[i]) == tid)
            return process->tasks.items[i];
    return NULL;
}

/* The joins of threads that share a row are one lock, whatever their addresses. */
static void name_lock(struct collection *collection, struct task *task, struct lock *lock,
                      struct buffer *name)
{
    const struct lock_wait *wait = &task->lock.wait;

    if (wait->kind != LOCK_JOIN) {
        target_visit(task->process->stacks->target, task->id.tid);
        target_name_data(task->process->stacks->target, wait->address, name);
        return;
    }

    struct task *joined = lock_waiter_find(task->process, task, wait->joined);
    if (joined && rows_task_has_own(collection, joined)) {
        struct task_stat stat = joined->stat;
        procfs_stat(joined->id, joined->files.stat, &stat);
        buffer_printf(name, "%s (%d)", stat.name, joined->id.tid);
    } else if (rows_are_shared(task->process)) {
        buffer_add_text(name, NAME_SHORT_LIVED);
        lock->address = 0;
    } else {
        buffer_printf(name, "thread %d", wait->joined);
    }
}

static bool find_lock(struct collection *collection, struct task *task, struct lock *lock,
                      struct buffer *name)
{
    struct lock_waiter *waiter = &task->lock;
    struct runtime_wait known;

    waiter->is_runtimes =
        stack_process_wait(task->process->stacks, &task->stacks, &task->call, &known);
    if (waiter->is_runtimes) {
        waiter->wait = (struct lock_wait){.address = known.address, .kind = known.kind};
        buffer_add_text(name, known.name);
    } else if (!lock_wait_read(&waiter->wait, &(struct remote){.tid = task->id.tid}, &task->call,
                               collection->stacks)) {
        return false;
    }
    *lock = (struct lock){
        .address = waiter->wait.address, .pid = task->id.pid, .kind = waiter->wait.kind};
    if (!waiter->is_runtimes)
        name_lock(collection, task, lock, name);
    return true;
}

void lock_waiter_identify(struct collection *collection, struct task *task, lock_id before)
{
    struct profile *raw = collection->raw;
    struct lock_waiter *waiter = &task->lock;
    struct context context = raw->contexts.items[task->sleep_context];
    struct buffer name = {0};
    struct lock lock;

    if (find_lock(collection, task, &lock, &name)) {
        lock.name = profile_string(raw, buffer_span(&name));
        context.lock = waiter->lock = locks_intern(&raw->locks, &lock);
        task->sleep_context = profile_context(raw, &context);
        task->process->has_lock_waiters |= lock_waiter_has_holder(waiter);
        if (waiter->lock != before)
            waiter->holder_tid = 0;
    }
    buffer_free(&name);
}
