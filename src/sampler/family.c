#include "sampler/family.h"

#include <sys/param.h>

static struct process *find_member(const struct family *family, pid_t pid)
{
    for (uint32_t i = 0; i < family->members.count; i++)
        if (family->members.items[i]->pid == pid)
            return family->members.items[i];
    return NULL;
}

struct task *family_find(const struct family *family, struct task_id id)
{
    const struct process *process = find_member(family, id.pid);

    return process ? process_find(process, id.tid) : NULL;
}

static void admit(struct survey *survey, struct family *family, pid_t pid)
{
    struct process *process = process_new(survey, pid, family->reaper != 0);

    if (process)
        ARRAY_PUSH(&family->members, process);
}

void family_init(struct survey *survey, struct family *family, pid_t pid, pid_t reaper)
{
    *family = (struct family){.reaper = reaper};
    survey->began = units_now();
    admit(survey, family, pid);
    if (family->members.count == 0)
        return;
    family->first_thread = family->members.items[0]->first_thread;
    if (!reaper)
        process_begin(survey, family->members.items[0]);
}

void family_free(struct family *family)
{
    for (uint32_t i = 0; i < family->members.count; i++)
        process_free(family->members.items[i]);
    ARRAY_FREE(&family->members);
}

static void admit_children(struct survey *survey, struct family *family, struct task_id parent)
{
    struct index_list pids = {0};

    procfs_list_children(parent, &pids);
    for (uint32_t i = 0; i < pids.count; i++)
        if (!find_member(family, (pid_t)pids.items[i]))
            admit(survey, family, (pid_t)pids.items[i]);
    ARRAY_FREE(&pids);
}

/* Only a thread that ran can have forked. One that exits leaves its children to the first. */
static void follow_forks(struct survey *survey, struct family *family,
                         const struct process *process, int64_t since)
{
    for (uint32_t i = 0; i < process->tasks.count; i++) {
        const struct task *task = process->tasks.items[i];
        if (task->moved_at >= since || task->activity == ACTIVITY_RUNNING ||
            (task->id.tid == task->id.pid && process->tasks.count > 1))
            admit_children(survey, family, task->id);
    }
}

static void bury_ended(struct survey *survey, struct family *family)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < family->members.count; i++) {
        struct process *process = family->members.items[i];
        if (process->tasks.count) {
            family->members.items[kept++] = process;
            continue;
        }
        process_settle(survey, process, true);
        family->departed += process->explained;
        process_free(process);
    }
    family->members.count = kept;
}

void family_visit(struct survey *survey, struct family *family, bool thorough)
{
    const int64_t began = survey_now(survey);

    if (family->reaper)
        admit_children(survey, family, (struct task_id){family->reaper, family->reaper});
    for (uint32_t i = 0; i < family->members.count; i++) {
        process_visit(survey, family->members.items[i], thorough);
        if (family->reaper)
            follow_forks(survey, family, family->members.items[i], began);
    }
    survey->ticked_at = survey_now(survey);
    bury_ended(survey, family);
}

static int64_t reaped_by(pid_t pid)
{
    struct task_stat stat;

    return procfs_stat((struct task_id){pid, pid}, &stat) ? stat.children : 0;
}

/* A process that came and went between two ticks still adds to its reaper's count. */
static void count_unseen_children(struct family *family, int64_t reaped)
{

    for (uint32_t i = 0; i < family->members.count; i++) {
        const struct process *process = family->members.items[i];
        /* A member that has been reaped since the last tick would be counted twice. */
        if (process_cpu_time(process) == 0)
            return;
        reaped += reaped_by(process->pid);
    }
    if (reaped > family->departed) {
        family->strays.unpaid += reaped - family->departed;
        family->departed = reaped;
    }
}

void family_settle(struct survey *survey, struct family *family, int64_t reaped, bool final)
{
    if (family->reaper) {
        count_unseen_children(family, MAX(reaped, reaped_by(family->reaper)));
        process_pay_strays(survey, &family->strays, family->first_thread, final);
    }
    for (uint32_t i = 0; i < family->members.count; i++)
        process_settle(survey, family->members.items[i], final);
}
