#include "sampler/process.h"

#include <sys/param.h>

#define NAME_STRAYS "[short-lived]"

/* A thread that has been off a CPU for this long is resting, and not looked at in every tick. */
#define LONG_SLEEP (100 * NS_PER_MS)
#define LONG_QUEUE (30 * NS_PER_MS)
#define FEWEST_STRAYS (20 * NS_PER_MS)

enum {
    RESTING_PER_TICK = 16,
    SWEEP_REST = 50, /* times a sweep's cost, before the next */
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
        if (task)
            ARRAY_PUSH(&process->tasks, task);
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
    process->space = space_open(survey->images, pid);
    if (procfs_has_ended(&leader))
        space_refresh(process->space, process->tasks.items[0]->id.tid);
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
    if (process->space)
        space_close(process->space);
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
    if (task->visited_in != tick && task->activity != ACTIVITY_ENDED) {
        task->visited_in = tick;
        task_visit(survey, task);
    }
}

static void visit_active(struct survey *survey, struct process *process, int64_t tick)
{
    const uint32_t count = process->tasks.count;

    for (uint32_t i = 0; i < count; i++) {
        struct task *task = process->tasks.items[i];
        if (!is_resting(task))
            visit_once(survey, task, tick);
        survey->engine->running += task->activity == ACTIVITY_RUNNING;
    }
    for (uint32_t i = 0; i < MIN(count, RESTING_PER_TICK); i++)
        visit_once(survey, process->tasks.items[process->cursor++ % count], tick);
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
    process->next_sweep = tick + MIN(LONG_SLEEP, SWEEP_REST * (pace_own_cpu_time() - began));
}

static void bury_ended(struct survey *survey, struct process *process)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < process->tasks.count; i++) {
        struct task *task = process->tasks.items[i];
        if (task->activity == ACTIVITY_ENDED) {
            task_settle(survey, task, true);
            task_free(task);
        } else {
            process->tasks.items[kept++] = task;
        }
    }
    if (kept == process->tasks.count)
        return;
    process->tasks.count = kept;
    find_new_threads(survey, process, true);
}

/*
 * A resting thread that runs moves the process's clock, which is read before the threads' own
 * counts. While those explain it, the resting threads are still at rest.
 */
void process_visit(struct survey *survey, struct process *process, bool thorough)
{
    const int64_t tick = survey_now(survey);
    const int64_t clock = process_cpu_time(process) - process->clock_start;

    if (procfs_count_threads(process->pid) != process->listed)
        find_new_threads(survey, process, true);
    visit_active(survey, process, tick);
    if (thorough || clock <= -process->clock_start ||
        (clock > process->explained && tick >= process->next_sweep))
        sweep(survey, process, clock, tick);
    bury_ended(survey, process);
}

void process_pay_strays(struct survey *survey, struct strays *strays, thread_id parent, bool final)
{
    if (strays->unpaid >= FEWEST_STRAYS && strays->thread == NO_THREAD) {
        const struct thread *like = &survey->raw->threads.items[parent];
        const struct thread row = {
            .pid = like->pid,
            .tid = NO_TASK,
            .name = profile_string(survey->raw, span_of(NAME_STRAYS)),
            .process_name = like->process_name,
        };
        strays->thread = profile_thread(survey->raw, &row);
    }
    if (strays->thread == NO_THREAD && !final)
        return;
    ledger_add_stackless(survey->raw, strays->thread == NO_THREAD ? parent : strays->thread,
                         NAME_UNSAMPLED, strays->unpaid, survey->ticked_at);
    strays->unpaid = 0;
}

void process_settle(struct survey *survey, struct process *process, bool final)
{
    for (uint32_t i = 0; i < process->tasks.count; i++)
        task_settle(survey, process->tasks.items[i], final);
    process_pay_strays(survey, &process->strays, process->first_thread, final);
}
