#include "sampler/tasks/process_set.h"

#include "sampler/tasks/engine.h"
#include "sampler/tasks/rows.h"

#include <sys/param.h>

static uint32_t place_of(const struct process_set *set, pid_t pid)
{
    uint32_t low = 0;

    for (uint32_t high = set->members.count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (set->members.items[middle]->pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct process *process_set_find(const struct process_set *set, pid_t pid)
{
    const uint32_t place = place_of(set, pid);

    return place < set->members.count && set->members.items[place]->pid == pid
               ? set->members.items[place]
               : NULL;
}

struct task *process_set_find_task(const struct process_set *set, struct task_id id)
{
    const struct process *process = process_set_find(set, id.pid);

    return process ? process_find(process, id.tid) : NULL;
}

void process_set_free(struct collection *collection, struct process_set *set)
{
    for (uint32_t i = 0; i < set->members.count; i++)
        process_free(collection, set->members.items[i]);
    ARRAY_FREE(&set->members);
    ARRAY_FREE(&set->visited);
    pool_free(&set->pool);
    throttles_free(&set->throttles);
}

/* Arrivals and departures */

/* The parent may end first, so this is settled while it is still known. */
static void find_reaper(const struct process_set *set, struct process *process)
{
    if (process->reaper_pid == process->parent)
        return;

    const struct process *parent = process_set_find(set, process->parent);
    if (parent && process->is_born && process->fault_source == 0)
        process->fault_source = parent->fault_source;
    process->reaper_pid = process->parent;
    if (parent && set->follows_children)
        process->reaper = parent->ignores_children ? REAPER_IGNORES : REAPER_INSIDE;
    else
        process->reaper = process->parent == set->reaper ? REAPER_INSIDE : REAPER_OUTSIDE;
}

static void insert(struct process_set *set, struct process *process)
{
    const uint32_t place = place_of(set, process->pid);

    ARRAY_PUSH(&set->members, process);
    memmove(&set->members.items[place + 1], &set->members.items[place],
            (set->members.count - 1 - place) * sizeof process);
    set->members.items[place] = process;
}

struct process *process_set_admit(struct collection *collection, struct process_set *set, pid_t pid,
                                  bool is_born)
{
    struct process *process = process_open(collection, pid, is_born);

    if (process)
        insert(set, process);
    return process;
}

static void count_reaped(struct process_set *set, struct process *process)
{
    set->unexplained += set->follows_children ? process->reaped - process->reaped_counted : 0;
    process->reaped_counted = process->reaped;
}

/* Where nobody counts a child's time, the observations that stand for others are all there is. */
static void depart(struct collection *collection, struct process_set *set, struct process *process)
{
    count_reaped(set, process);
    if (process->reaper == REAPER_INSIDE)
        set->unexplained -= process->clock_start + process->explained + process->reaped;
    else if (process->reaper == REAPER_IGNORES)
        process->pool.running.time =
            MAX(process->pool.running.time, account_weight(&process->pool.running));
    pool_merge(&set->pool, &process->pool);
    if (process->resident_told)
        profile_add_reading(collection->raw,
                            &(struct resident_reading){collection->ticked_at, 0, process->row});
    rows_count_ended(collection, process);
    process_free(collection, process);
    set->departed_at = collection->ticked_at;
}

static void remove_ended(struct collection *collection, struct process_set *set)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < set->members.count; i++) {
        if (set->members.items[i]->tasks.count)
            set->members.items[kept++] = set->members.items[i];
        else
            depart(collection, set, set->members.items[i]);
    }
    set->members.count = kept;
}

/* A look may have come upon the newcomer first. One that is older has lost its id to it. */
bool process_set_has_former_owner(const struct process_set *set, const struct task *parent,
                                  struct task_id id, int64_t time)
{
    const struct task *known = process_set_find_task(set, id);

    return known ? known->found_at < time && known != parent
                 : id.pid != parent->id.pid && process_set_find(set, id.pid);
}

struct task *process_set_note_birth(struct collection *collection, struct process_set *set,
                                    const struct task *parent, struct task_id id, int64_t time)
{
    struct task *known = process_set_find_task(set, id);
    struct process *process = process_set_find(set, id.pid);

    if (known && !process_set_has_former_owner(set, parent, id, time))
        return known;
    if (id.pid == parent->id.pid) {
        if (known)
            process_end_task(collection, known);
        set->last_spawner = id.pid;
        return process_add_task(collection, parent->process, id.tid, time);
    }
    if (!set->follows_children)
        return NULL;
    if (process) {
        while (process->tasks.count)
            process_end_task(collection, process->tasks.items[0]);
        remove_ended(collection, set);
    }
    process = process_fork(collection, parent->process, id.pid, time);
    insert(set, process);
    find_reaper(set, process);
    return process->tasks.items[0];
}

/* Ticks */

void process_set_visit(struct collection *collection, struct process_set *set, bool thorough)
{
    const int64_t began = collection_now(collection);
    struct thread_counts counts = {0};
    int64_t next_check = INT64_MAX;
    bool has_ended = false;

    set->visited.count = 0;
    collection->process_count = set->members.count;
    for (uint32_t i = 0; i < set->members.count; i++) {
        struct process *process = set->members.items[i];

        if (process->found_at <= began && process_visit(collection, process, thorough)) {
            i = place_of(set, process->pid); /* others may have been added before it */
            find_reaper(set, process);
            has_ended |= process->tasks.count == 0;
            if (process->tasks.count)
                ARRAY_PUSH(&set->visited, process);
        }
        next_check = MIN(next_check, process->active.count ? 0 : process->next_check);
        counts.all += process->tasks.count;
        counts.active += process->active.count;
    }
    collection->idle_until = set->members.count ? next_check : 0;
    collection->threads.all = counts.all;
    collection->threads.active = counts.active;
    collection->ticked_at = collection_now(collection);
    collection_follow_crowd(collection);
    if (has_ended)
        remove_ended(collection, set);
}

/* A member that was reaped since its last look must depart first, or it would count twice. */
static void count_unseen_children(struct collection *collection, struct process_set *set,
                                  int64_t reaped)
{
    struct task_stat reaper;

    if (set->reaper && procfs_stat((struct task_id){set->reaper, set->reaper}, -1, &reaper)) {
        reaped = MAX(MAX(reaped, reaper.reaped), set->reaper_counted);
        set->unexplained += reaped - set->reaper_counted;
        set->reaper_counted = reaped;
    }
    for (uint32_t i = 0; i < set->members.count; i++)
        count_reaped(set, set->members.items[i]);
    if (set->unexplained <= 0)
        return;
    for (uint32_t i = 0, count = set->members.count; i < count; i++)
        if (units_clock(set->members.items[i]->clock) == 0)
            process_visit(collection, set->members.items[i], true);
    remove_ended(collection, set);
    set->pool.running.time += MAX(0, set->unexplained);
    set->unexplained = MIN(0, set->unexplained);
}

void process_set_settle(struct collection *collection, struct process_set *set, int64_t reaped,
                        bool final)
{
    const struct payment payment = {collection->ticked_at, collection->period, final,
                                    &collection->charges};

    count_unseen_children(collection, set, reaped);
    throttles_update(&set->throttles, collection->ticked_at);
    for (uint32_t i = 0, count = set->members.count; i < count; i++)
        process_settle(collection, set->members.items[i], &set->throttles, final);
    pool_pay(
        &set->pool,
        collection_pool_source(collection, collection->engine->brief_catcher != BRIEF_BY_STOPS),
        &payment);
    if (collection->charges.count)
        collection_add_charges(collection, rows_of_unseen(collection, NULL), 0);
    collection->settled_at = collection->ticked_at;
}
