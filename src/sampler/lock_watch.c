#include "sampler/lock_watch.h"

#include "base/map.h"
#include "sampler/family.h"

#include <sys/param.h>

/* A mutex may serve as a gate that another thread opens, so a cycle must last. */
#define DEADLOCK_AGE (200 * NS_PER_MS)

void lock_watch_free(struct lock_watch *watch)
{
    ARRAY_FREE(&watch->path);
    ARRAY_FREE(&watch->evidence);
}

/* Holders */

static pid_t inner_tid(struct survey *survey, struct task *task)
{
    if (task->lock.inner_tid == 0) {
        struct span numbers = {0}, word;
        uint64_t number = (uint64_t)task->id.tid;
        if (procfs_load(task->id, "status", &survey->text))
            numbers = procfs_field(buffer_span(&survey->text), "NSpid");
        while (span_take_word(&numbers, &word))
            span_take_unsigned(&word, 10, &number);
        task->lock.inner_tid = (pid_t)number;
    }
    return task->lock.inner_tid;
}

/* The thread of a process that the waiter knows by this number, or NULL. */
static struct task *find_in(struct survey *survey, const struct process *process,
                            struct task *waiter, pid_t tid)
{
    if (inner_tid(survey, waiter) == waiter->id.tid)
        return process_find(process, tid);
    for (uint32_t i = 0; i < process->tasks.count; i++)
        if (inner_tid(survey, process->tasks.items[i]) == tid)
            return process->tasks.items[i];
    return NULL;
}

static struct task *find_holder(struct survey *survey, const struct family *family,
                                struct task *waiter, pid_t tid)
{
    struct task *holder = find_in(survey, waiter->process, waiter, tid);

    for (uint32_t i = 0; !holder && waiter->lock.wait.is_shared && i < family->members.count; i++)
        holder = find_in(survey, family->members.items[i], waiter, tid);
    return holder;
}

static void name_lock(struct survey *survey, struct task *task, struct buffer *name)
{
    const struct lock_wait *wait = &task->lock.wait;

    if (wait->kind != LOCK_JOIN) {
        target_visit(task->process->stacks->target, task->id.tid);
        target_name_data(task->process->stacks->target, wait->address, name);
        return;
    }
    const struct task *joined = find_in(survey, task->process, task, wait->joined);
    if (joined && joined->has_own_row)
        buffer_printf(name, "%s (%d)", joined->stat.name, joined->id.tid);
    else if (process_shares_rows(task->process))
        buffer_add_text(name, NAME_SHORT_LIVED);
    else
        buffer_printf(name, "thread %d", wait->joined);
}

void lock_watch_identify(struct survey *survey, struct task *task)
{
    struct lock_waiter *waiter = &task->lock;
    const lock_id before = waiter->lock;

    waiter->lock = NO_LOCK;
    const struct unwound *unwound = &survey->stacks->unwound;
    location_id ids[8];
    struct index_list sites = {ids, 0, COUNT_OF(ids)};

    for (; sites.count < sites.capacity && sites.count < unwound->frames.count; sites.count++)
        ids[sites.count] = unwound->frames.items[sites.count].location;
    if (!lock_wait_identify(&waiter->wait, task->id.tid, &task->call, &survey->stacks->locations,
                            &sites))
        return;

    struct context context = survey->raw->contexts.items[task->context];
    struct buffer name = {0};
    name_lock(survey, task, &name);
    const struct lock lock = {.address = waiter->wait.address,
                              .pid = task->id.pid,
                              .kind = waiter->wait.kind,
                              .name = profile_string(survey->raw, buffer_span(&name))};
    context.lock = waiter->lock = locks_intern(&survey->raw->locks, &lock);
    task->context = profile_context(survey->raw, &context);
    task->process->has_lock_waiters |= lock_wait_has_holder(&waiter->wait);
    if (waiter->lock != before)
        waiter->holder_tid = 0;
    buffer_free(&name);
}

static bool is_waiting(const struct task *task)
{
    return task->activity == ACTIVITY_ASLEEP && task->lock.lock != NO_LOCK;
}

/* A running thread's `stack` may still be that of its last sleep. */
static stack_id present_stack(const struct profile *raw, const struct task *task)
{
    const stack_id running = profile_outside_kernel(raw, task->ledger.running.latest.stack);

    return task->activity == ACTIVITY_RUNNING && running != EMPTY_STACK ? running : task->stack;
}

static void blame(struct survey *survey, struct task *task)
{
    const struct task *holder = task->lock.holder;
    struct context context = survey->raw->contexts.items[task->context];
    const thread_id thread = holder ? holder->thread : NO_THREAD;
    const stack_id stack = holder ? present_stack(survey->raw, holder) : EMPTY_STACK;

    if (context.holder == thread && context.holder_stack == stack)
        return;
    context.holder = thread;
    context.holder_stack = stack;
    task_set_context(survey, task, profile_context(survey->raw, &context));
}

/* `holders` has the locks that were read in this tick. */
static void follow_holder(struct survey *survey, const struct family *family, struct task *task,
                          struct map *holders)
{
    struct lock_waiter *waiter = &task->lock;

    waiter->holder = NULL;
    if (!is_waiting(task) || !lock_wait_has_holder(&waiter->wait))
        return;

    task->process->has_lock_waiters = true;

    uint32_t *known = map_slot(holders, waiter->lock);
    if (*known == NO_INDEX)
        *known = (uint32_t)lock_wait_holder(&waiter->wait, task->id.tid);
    const pid_t tid = (pid_t)*known;
    if (tid != waiter->holder_tid)
        waiter->held_since = survey->ticked_at;
    waiter->holder_tid = tid;
    if (tid > 0)
        waiter->holder = find_holder(survey, family, task, tid);
    if (waiter->wait.kind != LOCK_JOIN)
        blame(survey, task);
}

/* Deadlocks */

static bool is_stuck(const struct survey *survey, const struct task *task)
{
    return task->lock.holder && !task->lock.wait.has_deadline && !task->lock.is_deadlocked &&
           survey->ticked_at - task->lock.held_since >= DEADLOCK_AGE;
}

/* The owners were read one by one, so they form a cycle only if none of them has run meanwhile. */
static bool stands_still(struct task *const *cycle, uint32_t length)
{
    struct schedstat counters;

    for (uint32_t i = 0; i < length; i++)
        if (!procfs_schedstat(cycle[i]->id, cycle[i]->schedstat, &counters) ||
            counters.arrivals != cycle[i]->counters.arrivals)
            return false;
    return true;
}

static void announce(struct lock_watch *watch, struct survey *survey, struct task *const *cycle,
                     uint32_t length)
{
    uint32_t first = 0;
    int64_t since = 0;

    for (uint32_t i = 0; i < length; i++) {
        first = cycle[i]->id.tid < cycle[first]->id.tid ? i : first;
        since = MAX(since, cycle[i]->lock.held_since);
    }
    for (uint32_t i = 0; i < length; i++) {
        struct task *task = cycle[(first + i) % length];
        const struct deadlock_link link = {cycle[first]->id.tid, since, task->thread, task->stack,
                                           .wants = task->lock.lock};
        locks_add_deadlock(&survey->raw->locks, &link);
        ARRAY_PUSH(&watch->evidence,
                   (struct lock_evidence){task->id, task->lock.wait, task->lock.holder_tid});
        task->lock.is_deadlocked = true;
    }
}

/* Each thread waits for at most one other, so no thread need be passed twice in a tick. */
static void seek_cycle(struct lock_watch *watch, struct survey *survey, struct task *task)
{
    watch->path.count = 0;
    for (; is_stuck(survey, task) && task->lock.passed_in != watch->tick;
         task = task->lock.holder) {
        task->lock.passed_in = watch->tick;
        ARRAY_PUSH(&watch->path, task);
    }
    for (uint32_t start = 0; start < watch->path.count; start++) {
        struct task *const *cycle = &watch->path.items[start];
        if (cycle[0] == task && stands_still(cycle, watch->path.count - start))
            announce(watch, survey, cycle, watch->path.count - start);
    }
}

static bool has_opened(const struct family *family, const struct lock_evidence *evidence)
{
    if (!family_find(family, evidence->waiter))
        return false;

    const pid_t holder = lock_wait_holder(&evidence->wait, evidence->waiter.tid);
    return holder >= 0 && holder != evidence->holder;
}

/* A deadlock stays on record when its process is killed, but not when a lock changes hands. */
static void review(const struct lock_watch *watch, struct lock_tables *locks,
                   const struct family *family, struct deadlock deadlock)
{
    const struct lock_evidence *evidence = &watch->evidence.items[deadlock.first];
    bool ended = false;

    for (uint32_t i = 0; i < deadlock.count && !ended; i++)
        ended = has_opened(family, &evidence[i]);
    for (uint32_t i = 0; i < deadlock.count && ended; i++) {
        struct task *task = family_find(family, evidence[i].waiter);
        locks->deadlocks.items[deadlock.first + i].ended = true;
        if (task)
            task->lock = (struct lock_waiter){task->lock.lock, task->lock.wait, .holder_tid = 0};
    }
}

void lock_watch_visit(struct lock_watch *watch, struct survey *survey, const struct family *family)
{
    struct map holders = {0};

    watch->tick++;
    for (struct deadlock deadlock = {0}; locks_next_deadlock(&survey->raw->locks, &deadlock);)
        review(watch, &survey->raw->locks, family, deadlock);
    for (uint32_t member = 0; member < family->members.count; member++) {
        struct process *process = family->members.items[member];
        if (!process->has_lock_waiters)
            continue;
        process->has_lock_waiters = false;
        for (uint32_t i = 0; i < process->tasks.count; i++)
            follow_holder(survey, family, process->tasks.items[i], &holders);
    }
    for (uint32_t member = 0; holders.entries.count && member < family->members.count; member++) {
        const struct process *process = family->members.items[member];
        for (uint32_t i = 0; i < process->tasks.count; i++)
            seek_cycle(watch, survey, process->tasks.items[i]);
    }
    map_free(&holders);
}
