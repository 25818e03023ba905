#include "sampler/tasks/lock_watch.h"

#include "base/map.h"
#include "sampler/tasks/lock_waiter.h"
#include "sampler/tasks/look.h"
#include "sampler/tasks/rows.h"

#include <sys/param.h>

/* A mutex may serve as a gate that another thread opens, so a cycle must last. */
#define DEADLOCK_AGE (200 * NS_PER_MS)

void lock_watch_free(struct lock_watch *watch)
{
    ARRAY_FREE(&watch->path);
    ARRAY_FREE(&watch->evidence);
}

/* Holders */

static struct task *find_holder(const struct process_set *set, struct task *waiter, pid_t tid)
{
    struct task *holder = lock_waiter_find(waiter->process, waiter, tid);

    for (uint32_t i = 0; !holder && waiter->lock.wait.is_shared && i < set->members.count; i++)
        holder = lock_waiter_find(set->members.items[i], waiter, tid);
    return holder;
}

static bool is_waiting(const struct task *task)
{
    return task->activity == ACTIVITY_ASLEEP && task->lock.lock != NO_LOCK;
}

static stack_id present_stack(const struct profile *raw, const struct task *task)
{
    const stack_id running = profile_outside_kernel(raw, task->running_stack);

    return task->activity != ACTIVITY_ASLEEP && running != EMPTY_STACK ? running
                                                                       : task->sleep_stack;
}

static void set_holder(struct collection *collection, struct task *task)
{
    struct task *holder = task->lock.holder;
    struct context context = collection->raw->contexts.items[task->sleep_context];
    const thread_id thread = holder ? rows_of_task(collection, holder) : NO_THREAD;
    const stack_id stack = holder ? present_stack(collection->raw, holder) : EMPTY_STACK;

    if (context.holder == thread && context.holder_stack == stack)
        return;
    context.holder = thread;
    context.holder_stack = stack;
    look_set_context(task, profile_context(collection->raw, &context));
}

/* As lock_wait_read_holder. */
static pid_t read_holder(struct task *task)
{
    struct runtime_wait known;

    if (!task->lock.is_runtimes)
        return lock_wait_read_holder(&task->lock.wait, &(struct remote){.tid = task->id.tid});
    return stack_process_wait(task->process->stacks, &task->stacks, &task->call, &known)
               ? known.holder
               : 0;
}

/* `holders` has the locks that were read in this tick. */
static void follow_holder(struct collection *collection, const struct process_set *set,
                          struct task *task, struct map *holders)
{
    struct lock_waiter *waiter = &task->lock;

    waiter->holder = NULL;
    if (!is_waiting(task) || !lock_waiter_has_holder(waiter))
        return;

    task->process->has_lock_waiters = true;

    uint32_t *known = map_slot(holders, waiter->lock);
    if (*known == NO_INDEX)
        *known = (uint32_t)read_holder(task);
    const pid_t tid = (pid_t)*known;
    if (tid != waiter->holder_tid)
        waiter->held_since = collection->ticked_at;
    waiter->holder_tid = tid;
    if (tid > 0)
        waiter->holder = find_holder(set, task, tid);
    /* A cycle through several processes needs all of them visited in one tick. */
    if (waiter->holder && waiter->holder->process != task->process)
        task->process->next_check = 0;
    if (waiter->wait.kind != LOCK_JOIN)
        set_holder(collection, task);
}

/* Deadlocks */

static bool is_stuck(const struct lock_watch *watch, const struct collection *collection,
                     const struct task *task)
{
    return task->lock.holder && task->lock.followed_in == watch->tick &&
           !task->lock.wait.has_deadline && !task->lock.is_deadlocked &&
           collection->ticked_at - task->lock.held_since >= DEADLOCK_AGE;
}

/* The owners were read one by one, so they form a cycle only if none of them has run meanwhile. */
static bool stands_still(struct task *const *cycle, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++)
        if (!task_stands_still(cycle[i]))
            return false;
    return true;
}

static void record_deadlock(struct lock_watch *watch, struct collection *collection,
                            struct task *const *cycle, uint32_t length)
{
    uint32_t first = 0;
    int64_t since = 0;

    for (uint32_t i = 0; i < length; i++) {
        first = cycle[i]->id.tid < cycle[first]->id.tid ? i : first;
        since = MAX(since, cycle[i]->lock.held_since);
    }
    for (uint32_t i = 0; i < length; i++) {
        struct task *task = cycle[(first + i) % length];
        const struct deadlock_link link = {cycle[first]->id.tid, since,
                                           rows_of_task(collection, task), task->sleep_stack,
                                           .wants = task->lock.lock};
        locks_add_deadlock(&collection->raw->locks, &link);
        ARRAY_PUSH(&watch->evidence,
                   (struct lock_evidence){task->id, task->lock.lock, task->lock.holder_tid});
        task->lock.is_deadlocked = true;
    }
}

/* Each thread waits for at most one other, so no thread need be passed twice in a tick. */
static void seek_cycle(struct lock_watch *watch, struct collection *collection, struct task *task)
{
    watch->path.count = 0;
    for (; is_stuck(watch, collection, task) && task->lock.passed_in != watch->tick;
         task = task->lock.holder) {
        task->lock.passed_in = watch->tick;
        ARRAY_PUSH(&watch->path, task);
    }
    for (uint32_t start = 0; start < watch->path.count; start++) {
        struct task *const *cycle = &watch->path.items[start];
        if (cycle[0] == task && stands_still(cycle, watch->path.count - start))
            record_deadlock(watch, collection, cycle, watch->path.count - start);
    }
}

static bool has_changed_holder(const struct process_set *set, const struct lock_evidence *evidence)
{
    struct task *waiter = process_set_find_task(set, evidence->waiter);

    if (!waiter || waiter->stat.is_exiting)
        return false;

    const pid_t holder = waiter->lock.lock == evidence->lock ? read_holder(waiter) : 0;
    return holder >= 0 && holder != evidence->holder;
}

/* A deadlock stays on record when its process is killed, but not when a lock changes hands. */
static void review(const struct lock_watch *watch, struct lock_tables *locks,
                   const struct process_set *set, struct deadlock deadlock)
{
    const struct lock_evidence *evidence = &watch->evidence.items[deadlock.first];
    bool ended = false;

    for (uint32_t i = 0; i < deadlock.count && !ended; i++)
        ended = has_changed_holder(set, &evidence[i]);
    for (uint32_t i = 0; i < deadlock.count && ended; i++) {
        struct task *task = process_set_find_task(set, evidence[i].waiter);
        locks->deadlocks.items[deadlock.first + i].ended = true;
        if (task)
            task->lock = (struct lock_waiter){task->lock.lock, task->lock.wait,
                                              .is_runtimes = task->lock.is_runtimes};
    }
}

void lock_watch_visit(struct lock_watch *watch, struct collection *collection,
                      const struct process_set *set)
{
    struct map holders = {0};

    watch->tick++;
    for (struct deadlock deadlock = {0}; locks_next_deadlock(&collection->raw->locks, &deadlock);)
        review(watch, &collection->raw->locks, set, deadlock);
    for (uint32_t member = 0; member < set->visited.count; member++) {
        struct process *process = set->visited.items[member];
        if (!process->has_lock_waiters)
            continue;
        process->has_lock_waiters = false;
        for (uint32_t i = 0; i < process->tasks.count; i++) {
            process->tasks.items[i]->lock.followed_in = watch->tick;
            follow_holder(collection, set, process->tasks.items[i], &holders);
        }
    }
    for (uint32_t member = 0; member < set->visited.count; member++) {
        const struct process *process = set->visited.items[member];
        for (uint32_t i = 0; process->has_lock_waiters && i < process->tasks.count; i++)
            seek_cycle(watch, collection, process->tasks.items[i]);
    }
    map_free(&holders);
}
