#include "sampler/tasks/process.h"

#include "sampler/tasks/engine.h"
#include "sampler/tasks/look.h"
#include "sampler/tasks/rows.h"
#include "sampler/tasks/sleeper.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define NAME_32_BIT "[32-bit program]"

/* Among many, a thread that has not moved for so long rests, and is not looked at in every tick. */
#define REST_WHEN_BUSY (100 * NS_PER_MS)
#define REST_WHEN_IDLE (2 * NS_PER_SECOND)

/* A check of a process's clock is put off by 200 times what all such checks cost. */
#define CHECK_DELAY_PER_PROCESS (400 * NS_PER_US)
#define CHECK_DELAY_PER_THREAD (60 * NS_PER_US)
#define LONGEST_CHECK_DELAY (150 * NS_PER_MS)

#define DESCRIBE_INTERVAL NS_PER_SECOND
#define POLL_INTERVAL NS_PER_SECOND
#define LONG_AGO (-1000 * NS_PER_SECOND)

enum {
    FEW_THREADS = 32,
    SWEEP_DELAY = 50,     /* times a sweep's cost, before the next */
    MAX_TITLES = 64,      /* the profile keeps each for good */
    THROTTLE_REVIEWS = 8, /* between looks at which cgroup it is in */
};

/* Threads */

static void activate(struct task *task)
{
    if (!task->is_active)
        ARRAY_PUSH(&task->process->active, task);
    task->is_active = true;
}

static struct task *new_task(struct collection *collection, struct process *process, pid_t tid,
                             int64_t time, bool is_born)
{
    struct task *task = memory_zeroed(1, sizeof *task);

    *task = (struct task){
        .id = {process->pid, tid},
        .process = process,
        .found_at = time,
        .is_born = is_born,
        .files = {-1, -1, -1, -1},
        .looked_at = LONG_AGO - 1,
        .moved_at = is_born ? time : LONG_AGO,
        .settled_at = time,
        .habit_since = time,
        .call.number = -1,
        .stacks.tid = tid,
        .timer.private_event = -1,
    };
    snprintf(task->stat.name, sizeof task->stat.name, "%s", process->name);
    ledger_init(&task->ledger, time, collection->period);
    if (collection->counts) {
        lock_reader_add_thread(collection->counts, process->pid, tid);
        rows_of_task(collection, task);
    }
    return task;
}

static void insert(struct task *task)
{
    struct process *process = task->process;
    const uint32_t place = process_place_of(process, task->id.tid);

    ARRAY_PUSH(&process->tasks, task);
    memmove(&process->tasks.items[place + 1], &process->tasks.items[place],
            (process->tasks.count - 1 - place) * sizeof task);
    process->tasks.items[place] = task;
    activate(task);
}

static void free_task(struct collection *collection, struct task *task)
{
    collection->engine->release(collection->engine, task);
    if (collection->counts && task->activity == ACTIVITY_ENDED)
        lock_reader_end_thread(collection->counts, task->id.tid);
    look_close_files(task);
    ledger_free(&task->ledger);
    free(task);
}

struct task *process_add_task(struct collection *collection, struct process *process, pid_t tid,
                              int64_t time)
{
    struct task *task = new_task(collection, process, tid, time, true);

    insert(task);
    return task;
}

/* A leader that started at another time has taken the pid of a process that is gone. */
void process_find_task(struct collection *collection, struct process *process, pid_t tid)
{
    struct task_stat stat;

    if (process_find(process, tid) ||
        !procfs_stat((struct task_id){process->pid, tid}, -1, &stat) || stat.is_exiting ||
        procfs_has_ended(&stat) ||
        (tid == process->pid && process->started && stat.started != process->started))
        return;
    process_add_task(collection, process, tid, collection_now(collection));
}

static void find_tasks(struct collection *collection, struct process *process)
{
    struct index_list tids = {0};

    procfs_list_threads(process->pid, &tids);
    for (uint32_t i = 0; i < tids.count; i++)
        process_find_task(collection, process, (pid_t)tids.items[i]);
    ARRAY_FREE(&tids);
}

static void remove_ended(struct collection *collection, struct process *process)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < process->active.count; i++)
        if (process->active.items[i]->activity != ACTIVITY_ENDED)
            process->active.items[kept++] = process->active.items[i];
    process->active.count = kept;
    kept = 0;
    for (uint32_t i = 0; i < process->tasks.count; i++) {
        struct task *task = process->tasks.items[i];

        if (task->activity != ACTIVITY_ENDED) {
            process->tasks.items[kept++] = task;
            continue;
        }
        look_settle(collection, task, true);
        process->ended_rows += task->thread != NO_THREAD;
        free_task(collection, task);
    }
    process->tasks.count = kept;
}

void process_end_task(struct collection *collection, struct task *task)
{
    collection->threads.running -= task->activity == ACTIVITY_RUNNING;
    task->activity = ACTIVITY_ENDED;
    remove_ended(collection, task->process);
}

/* The process itself */

static const char *obstacle_of(const struct task *task)
{
    struct system_call call;

    if (procfs_call(task->id, -1, &call) == CALL_UNREADABLE && (errno == EPERM || errno == EACCES))
        return NAME_FORBIDDEN;
    return task->process->may_be_32_bit && procfs_is_32_bit(task->id) ? NAME_32_BIT : NULL;
}

/* A process has no command line for a moment during an exec, and none once it is exiting. */
static void read_title(struct collection *collection, struct process *process)
{
    struct buffer *text = &collection->text;

    process->described_at = collection->ticked_at;
    if (process->retitled >= MAX_TITLES ||
        !procfs_load(process->tasks.items[0]->id, "cmdline", text) || text->length == 0 ||
        span_equal(buffer_span(text), buffer_span(&process->command)))
        return;
    buffer_clear(&process->command);
    buffer_add(&process->command, buffer_span(text));
    process->retitled++;
    rows_update_process(collection, process);
}

static void describe(struct collection *collection, struct process *process)
{
    const struct task *task = process->tasks.items[0];

    process->must_describe = false;
    process->obstacle = obstacle_of(task);
    if (procfs_load(task->id, "status", &collection->text))
        process->user = (uid_t)procfs_number(buffer_span(&collection->text), "Uid");
    read_title(collection, process);
}

static struct process *new_process(pid_t pid, const char *name, int64_t time, bool is_born)
{
    struct process *process = memory_zeroed(1, sizeof *process);

    *process = (struct process){
        .pid = pid, .found_at = time, .is_born = is_born, .rested_at = time, .polled_at = time};
    snprintf(process->name, sizeof process->name, "%s", name);
    if (clock_getcpuclockid(pid, &process->clock) != 0)
        process->clock = -1;
    return process;
}

/* Their files are opened now, since that is slow. */
static void add_present_tasks(struct collection *collection, struct process *process,
                              const struct task_stat *leader)
{
    struct index_list tids = {0};

    procfs_list_threads(process->pid, &tids);
    for (uint32_t i = 0; i < tids.count; i++) {
        const pid_t tid = (pid_t)tids.items[i];

        if (tid == process->pid && procfs_has_ended(leader))
            continue;

        struct task *task = new_task(collection, process, tid, process->found_at, false);
        task->files.schedstat = collection_keep(collection, procfs_open(task->id, "schedstat"));
        task->stat.is_kernel_thread = leader->is_kernel_thread;
        insert(task);
    }
    ARRAY_FREE(&tids);
}

struct process *process_open(struct collection *collection, pid_t pid, bool is_born)
{
    struct task_stat leader;

    if (!procfs_stat((struct task_id){pid, pid}, -1, &leader))
        return NULL;

    struct process *process = new_process(pid, leader.name, collection_now(collection), is_born);
    process->parent = leader.parent;
    process->started = leader.started;
    process->reaped = leader.reaped;
    process->resident = leader.resident;
    process->may_be_32_bit = leader.may_be_32_bit;
    if (is_born)
        find_tasks(collection, process);
    else
        add_present_tasks(collection, process, &leader);
    if (process->tasks.count == 0) {
        process_free(collection, process);
        return NULL;
    }

    struct target *target = target_open(collection->stacks->files, pid);
    if (procfs_has_ended(&leader))
        target_refresh(target, process->tasks.items[0]->id.tid);
    process->stacks = stack_process_new(collection->stacks, target);
    process->tasks.items[0]->stat.image = leader.image;
    process->must_describe = true;
    if (!is_born)
        describe(collection, process);
    return process;
}

struct process *process_fork(struct collection *collection, const struct process *parent, pid_t pid,
                             int64_t time)
{
    struct process *process = new_process(pid, parent->name, time, true);

    process->parent = parent->pid;
    process->user = parent->user;
    buffer_add(&process->command, buffer_span(&parent->command));
    process->stacks =
        stack_process_new(collection->stacks, target_fork(parent->stacks->target, pid));
    process_add_task(collection, process, pid, time);
    return process;
}

void process_begin(struct collection *collection, struct process *process)
{
    process->found_at = process->rested_at = process->polled_at = collection->ticked_at;
    for (uint32_t i = 0; i < process->tasks.count; i++) {
        struct task *task = process->tasks.items[i];

        if (task->is_born)
            task->moved_at = process->found_at;
        else
            look_take_baseline(collection, task);
        task->found_at = task->habit_since = task->settled_at = task->named_at =
            task->ledger.looked_at = process->found_at;
    }
    process->clock_start = process->is_born ? 0 : units_clock(process->clock);
    process->reaped_counted = process->is_born ? 0 : process->reaped;
}

void process_free(struct collection *collection, struct process *process)
{
    for (uint32_t i = 0; i < process->tasks.count; i++)
        free_task(collection, process->tasks.items[i]);
    ARRAY_FREE(&process->tasks);
    ARRAY_FREE(&process->active);
    pool_free(&process->pool);
    buffer_free(&process->command);
    stack_process_free(process->stacks);
    free(process);
}

/* Ticks */

static bool may_rest(const struct collection *collection, const struct task *task)
{
    const int64_t limit =
        collection->threads.active > FEW_THREADS ? REST_WHEN_BUSY : REST_WHEN_IDLE;

    return collection->threads.all > FEW_THREADS && task->activity != ACTIVITY_UNKNOWN &&
           task->looked_at - task->moved_at > limit;
}

static void look_once(struct collection *collection, struct task *task, int64_t tick)
{
    if (task->looked_at >= tick || task->activity == ACTIVITY_ENDED)
        return;
    collection->threads.running -= task->activity == ACTIVITY_RUNNING;
    look_at(collection, task);
    collection->threads.running += task->activity == ACTIVITY_RUNNING;
    if (task->activity == ACTIVITY_ENDED || !may_rest(collection, task))
        activate(task);
    collection_catch_up(collection);
}

/* Those that are born meanwhile wait for the next tick, or this one might never end. */
static void look_at_all(struct collection *collection, struct process *process, int64_t tick)
{
    for (uint32_t i = 0, count = process->tasks.count; i < count; i++)
        look_once(collection, process->tasks.items[i], tick);
}

/* Looks for who used the CPU time up to `clock`. What nobody used was a thread that is gone. */
static void sweep(struct collection *collection, struct process *process, int64_t clock,
                  int64_t tick)
{
    const int64_t began = units_clock(CLOCK_THREAD_CPUTIME_ID);

    look_at_all(collection, process, tick);
    if (clock > process->explained) {
        find_tasks(collection, process);
        look_at_all(collection, process, tick);
    }
    if (clock > process->explained) {
        process->pool.running.time += clock - process->explained;
        process->explained = clock;
    }

    const int64_t cost = units_clock(CLOCK_THREAD_CPUTIME_ID) - began;
    process->next_check =
        MAX(process->next_check, tick + MIN(LONGEST_CHECK_DELAY, SWEEP_DELAY * cost));
}

/* Leaves only the threads that need a look in the next tick. True if one has ended. */
static bool prune_active(const struct collection *collection, struct process *process)
{
    uint32_t kept = 0;
    bool has_ended = false;

    for (uint32_t i = 0; i < process->active.count; i++) {
        struct task *task = process->active.items[i];

        has_ended |= task->activity == ACTIVITY_ENDED;
        task->is_active = task->activity != ACTIVITY_ENDED && !may_rest(collection, task);
        if (task->is_active)
            process->active.items[kept++] = task;
    }
    process->active.count = kept;
    return has_ended;
}

static int64_t check_delay(const struct collection *collection, const struct process *process)
{
    const int64_t delay =
        collection->process_count * CHECK_DELAY_PER_PROCESS +
        process->tasks.count * CHECK_DELAY_PER_THREAD * (process->active.count ? 1 : 2);

    return MIN(LONGEST_CHECK_DELAY, delay);
}

/*
 * A resting thread that runs moves the process's clock, which is read before the threads' own
 * counters. While those explain it, the resting threads are still at rest.
 */
bool process_visit(struct collection *collection, struct process *process, bool thorough)
{
    if (!thorough && process->active.count == 0 && collection->due < process->next_check)
        return false;

    const int64_t tick = collection_now(collection);
    const bool is_checking = thorough || collection->due >= process->next_check;
    const int64_t reading = is_checking ? units_clock(process->clock) : 0;

    target_catch_up(process->stacks->target);
    if (is_checking)
        process->next_check = collection->due + check_delay(collection, process);
    for (uint32_t i = 0, count = process->active.count; i < count; i++)
        look_once(collection, process->active.items[i], tick);
    if (is_checking &&
        (thorough || reading == 0 || reading - process->clock_start > process->explained ||
         reading < process->clock_start))
        sweep(collection, process, reading - process->clock_start, tick);
    if (is_checking)
        process->rested_at = tick;
    if (prune_active(collection, process)) {
        remove_ended(collection, process);
        if (process->tasks.count == 0)
            find_tasks(collection, process);
    }
    if (process->must_describe && process->tasks.count)
        describe(collection, process);
    return true;
}

/* Settlements */

bool process_times_brief_tasks(const struct collection *collection, const struct process *process)
{
    const enum brief_catcher catcher = collection->engine->brief_catcher;

    return catcher == BRIEF_BY_TIMER || (catcher == BRIEF_BY_TIMER_UNLESS_SCRIPT &&
                                         !stack_process_prefers_stop(process->stacks));
}

static void tell_resident(struct collection *collection, struct process *process)
{
    if (process->row == NO_PROCESS || process->resident == process->resident_told)
        return;
    profile_add_reading(collection->raw,
                        &(struct resident_reading){process->resident_told ? collection->ticked_at
                                                                          : process->found_at,
                                                   process->resident, process->row});
    process->resident_told = process->resident;
}

static void poll_runtimes(struct collection *collection, struct process *process, bool final)
{
    const int64_t elapsed = collection->ticked_at - process->polled_at;

    if (process->obstacle || (elapsed < POLL_INTERVAL && !final))
        return;
    stack_process_poll(process->stacks, rows_of_task(collection, process->tasks.items[0]),
                       collection->ticked_at, elapsed);
    process->polled_at = collection->ticked_at;
}

/* What only a process that lasts is worth asking about. */
static void review(struct collection *collection, struct process *process,
                   struct throttles *throttles)
{
    struct target *target = process->stacks->target;

    target->follows_events = false;
    if (!process->has_moved)
        return;
    process->has_moved = false;
    if (process->reviewed && collection->ticked_at - process->described_at < DESCRIBE_INTERVAL)
        return;
    if (process->reviewed++ % THROTTLE_REVIEWS == 0)
        process->throttle =
            throttles_find(throttles, process->tasks.items[0]->id, collection->ticked_at);
    read_title(collection, process);
    if (procfs_count_threads(process->pid) != process->tasks.count)
        find_tasks(collection, process);
}

void process_settle(struct collection *collection, struct process *process,
                    struct throttles *throttles, bool final)
{
    const struct payment payment = {collection->ticked_at, collection->period, final,
                                    &collection->charges};

    if (process->is_born && collection->ticked_at - process->found_at < TASK_YOUTH && !final)
        return;
    review(collection, process, throttles);
    for (uint32_t i = 0, count = process->tasks.count; i < count; i++) {
        look_settle(collection, process->tasks.items[i], final);
        collection_catch_up(collection);
    }
    pool_pay(&process->pool,
             collection_pool_source(collection, process_times_brief_tasks(collection, process)),
             &payment);
    if (collection->charges.count)
        collection_add_charges(collection, rows_of_unseen(collection, process), 0);
    tell_resident(collection, process);
    poll_runtimes(collection, process, final);
}
