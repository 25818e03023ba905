#include "sampler/process.h"

#include <sys/param.h>

/* A thread that has been off a CPU for this long is resting, and not looked at in every tick. */
#define LONG_SLEEP (100 * NS_PER_MS)
#define LONG_QUEUE (30 * NS_PER_MS)

/* Reading the process's clock walks all its threads, so each of them puts the next reading off. */
#define CLOCK_REST_PER_THREAD (40 * NS_PER_US)

#define FEWEST_STRAYS (20 * NS_PER_MS)

enum {
    FEW_THREADS = 32, /* are all looked at in every tick */
    RESTING_PER_TICK = 4,
    MAX_BRIEF_THREADS = 500, /* keep their own rows; later ones share one */
    SWEEP_REST = 50,         /* times a sweep's cost, before the next */
};

static int compare_tasks(const void *a, const void *b, void *context)
{
    (void)context;
    return COMPARE((*(struct task *const *)a)->id.tid, (*(struct task *const *)b)->id.tid);
}

static struct task *find_among(struct task *const *tasks, uint32_t count, pid_t tid)
{
    for (uint32_t low = 0, high = count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (tasks[middle]->id.tid == tid)
            return tasks[middle];
        if (tasks[middle]->id.tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

struct task *process_find(const struct process *process, pid_t tid)
{
    return find_among(process->tasks.items, process->tasks.count, tid);
}

static thread_id thread_of_strays(struct survey *survey, struct strays *strays, thread_id parent)
{
    if (strays->thread == NO_THREAD) {
        const struct thread *like = &survey->raw->threads.items[parent];
        const struct thread row = {
            .pid = like->pid,
            .tid = NO_TASK,
            .name = profile_string(survey->raw, span_of(NAME_SHORT_LIVED)),
            .process_name = like->process_name,
        };
        strays->thread = profile_thread(survey->raw, &row);
    }
    return strays->thread;
}

bool process_shares_rows(const struct process *process)
{
    return process->brief_threads >= MAX_BRIEF_THREADS;
}

static void activate(struct process *process, struct task *task)
{
    if (!task->is_active)
        ARRAY_PUSH(&process->active, task);
    task->is_active = true;
}

static void find_new_threads(struct survey *survey, struct process *process, bool born)
{
    const uint32_t known = process->tasks.count;
    struct index_list tids = {0};

    procfs_list_threads(process->pid, &tids);
    for (uint32_t i = 0; i < tids.count; i++) {
        const pid_t tid = (pid_t)tids.items[i];
        if (find_among(process->tasks.items, known, tid))
            continue;
        struct task *task = task_new(survey, process, tid, born);
        if (!task)
            continue;
        if (process_shares_rows(process))
            task->thread = thread_of_strays(survey, &process->strays, process->first_thread);
        else
            task_take_own_row(survey, task);
        ARRAY_PUSH(&process->tasks, task);
        activate(process, task);
    }
    if (process->tasks.count > known)
        ARRAY_SORT(&process->tasks, compare_tasks, NULL);
    process->listed = tids.count;
    ARRAY_FREE(&tids);
}

int64_t process_cpu_time(const struct process *process)
{
    struct timespec time;

    return clock_gettime(process->clock, &time) == 0 ? pace_nanoseconds(time) : 0;
}

struct process *process_new(struct survey *survey, pid_t pid, bool born)
{
    struct task_stat leader;
    clockid_t clock;

    if (clock_getcpuclockid(pid, &clock) != 0 || !procfs_stat((struct task_id){pid, pid}, &leader))
        return NULL;

    struct process *process = memory_zeroed(1, sizeof *process);
    process->pid = pid;
    process->clock = clock;
    process->name = profile_string(survey->raw, span_of(leader.name));
    find_new_threads(survey, process, born);
    if (process->tasks.count == 0) {
        process_free(process);
        return NULL;
    }
    process->first_thread = process->tasks.items[0]->thread;
    process->stacks = stack_process_new(survey->stacks, target_open(survey->stacks->files, pid));
    if (procfs_has_ended(&leader))
        target_refresh(process->stacks->target, process->tasks.items[0]->id.tid);
    return process;
}

void process_begin(struct survey *survey, struct process *process)
{
    for (uint32_t i = 0; i < process->tasks.count; i++)
        engine_prepare(survey, process->tasks.items[i]);
    survey->began = units_now();
    for (uint32_t i = 0; i < process->tasks.count; i++)
        task_count_from_now(process->tasks.items[i]);
    process->clock_start = process_cpu_time(process);
}

void process_free(struct process *process)
{
    for (uint32_t i = 0; i < process->tasks.count; i++)
        task_free(process->tasks.items[i]);
    ARRAY_FREE(&process->tasks);
    ARRAY_FREE(&process->active);
    stack_process_free(process->stacks);
    free(process);
}

void process_rename(struct survey *survey, struct process *process, string_id name)
{
    process->name = name;
    for (uint32_t i = 0; i < process->tasks.count; i++)
        survey->raw->threads.items[process->tasks.items[i]->thread].process_name = name;
}

static bool is_resting(const struct task *task)
{
    const int64_t still = task->seen_at - task->moved_at;

    return task->activity == ACTIVITY_ASLEEP
               ? still > LONG_SLEEP
               : task->activity == ACTIVITY_RUNNING && still > LONG_QUEUE;
}

static void visit_once(struct survey *survey, struct task *task, int64_t tick)
{
    struct process *process = task->process;

    if (task->visited_in == tick || task->activity == ACTIVITY_ENDED)
        return;
    task->visited_in = tick;
    process->running -= task->activity == ACTIVITY_RUNNING;
    task_visit(survey, task);
    process->running += task->activity == ACTIVITY_RUNNING;
    if (!is_resting(task))
        activate(process, task);
}

static void visit_active(struct survey *survey, struct process *process, int64_t tick)
{
    const uint32_t count = process->tasks.count;

    for (uint32_t i = 0; i < process->active.count; i++)
        visit_once(survey, process->active.items[i], tick);
    for (uint32_t i = 0; i < (count <= FEW_THREADS ? count : RESTING_PER_TICK); i++)
        visit_once(survey, process->tasks.items[process->cursor++ % count], tick);
}

/* Leaves only the threads that need a look in the next tick. True if one has ended. */
static bool prune_active(struct process *process)
{
    uint32_t kept = 0;
    bool ended = false;

    for (uint32_t i = 0; i < process->active.count; i++) {
        struct task *task = process->active.items[i];
        ended |= task->activity == ACTIVITY_ENDED;
        task->is_active = task->activity != ACTIVITY_ENDED && !is_resting(task);
        if (task->is_active)
            process->active.items[kept++] = task;
    }
    process->active.count = kept;
    return ended;
}

/* Looks for who used the CPU time up to `clock`. What nobody used was a thread that is gone. */
static void sweep(struct survey *survey, struct process *process, int64_t clock, int64_t tick)
{
    const int64_t began = pace_own_cpu_time();

    for (uint32_t i = 0; i < process->tasks.count; i++)
        visit_once(survey, process->tasks.items[i], tick);
    if (clock > process->explained)
        find_new_threads(survey, process, true);
    if (clock > process->explained) {
        process->strays.unpaid += clock - process->explained;
        process->explained = clock;
    }

    const int64_t rest = MIN(LONG_SLEEP, SWEEP_REST * (pace_own_cpu_time() - began));
    process->next_check = MAX(process->next_check, tick + rest);
}

static void bury_ended(struct survey *survey, struct process *process)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < process->tasks.count; i++) {
        struct task *task = process->tasks.items[i];
        if (task->activity == ACTIVITY_ENDED) {
            process->brief_threads += task_is_young(task, task->seen_at);
            task_settle(survey, task, true);
            task_free(task);
        } else {
            process->tasks.items[kept++] = task;
        }
    }
    process->tasks.count = kept;
    find_new_threads(survey, process, true);
}

static int64_t clock_rest(const struct process *process)
{
    const int64_t rest = process->tasks.count * CLOCK_REST_PER_THREAD;

    return MIN(LONG_SLEEP, process->active.count ? rest : 2 * rest);
}

/*
 * A resting thread that runs moves the process's clock, which is read before the threads' own
 * counts. While those explain it, the resting threads are still at rest.
 */
void process_visit(struct survey *survey, struct process *process, bool thorough)
{
    const int64_t tick = survey_now(survey);
    const bool checking = thorough || tick >= process->next_check;
    const int64_t reading = checking ? process_cpu_time(process) : 0;
    const int64_t clock = reading - process->clock_start;

    if (checking)
        process->next_check = tick + clock_rest(process);
    else if (process->active.count == 0)
        return;
    if (procfs_count_threads(process->pid) != process->listed)
        find_new_threads(survey, process, true);
    visit_active(survey, process, tick);
    if (checking && (thorough || reading == 0 || clock > process->explained))
        sweep(survey, process, clock, tick);
    if (prune_active(process))
        bury_ended(survey, process);
    survey->engine->running += process->running;
}

void process_pay_strays(struct survey *survey, struct strays *strays, thread_id parent, bool final)
{
    const bool enough = strays->unpaid >= FEWEST_STRAYS || strays->thread != NO_THREAD;

    if (!enough && !final)
        return;
    ledger_add_stackless(survey->raw, enough ? thread_of_strays(survey, strays, parent) : parent,
                         NAME_UNSAMPLED, strays->unpaid, survey->ticked_at);
    strays->unpaid = 0;
}

void process_settle(struct survey *survey, struct process *process, bool final)
{
    for (uint32_t i = 0; i < process->tasks.count; i++)
        task_settle(survey, process->tasks.items[i], final);
    process_pay_strays(survey, &process->strays, process->first_thread, final);
}
