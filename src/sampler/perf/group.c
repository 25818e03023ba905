#include "sampler/perf/group.h"

#include "base/i18n.h"
#include "sampler/perf/records.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

/* Other new events begin with this, since many threads that share few CPUs get too few samples. */
#define FIRST_PERIOD_PER_CPU (1500 * NS_PER_US)

#define REDRAW_INTERVAL (20 * NS_PER_MS)
#define BRIEF_REDRAW_INTERVAL (50 * NS_PER_MS)
#define RETRY_INTERVAL NS_PER_SECOND

enum {
    SWITCHES_PER_FORK = 200,
    SAMPLES_PER_PERIOD = 3,
    BIRTHS_PER_PERIOD = 16, /* a redraw restarts the timer of the parent, which needs samples too */
    LARGEST_RING = 4 << 20,
};

bool group_wants_each_sample(struct task *task)
{
    return stack_process_prefers_stop(task->process->stacks);
}

static int64_t period_for(struct event_groups *groups, const struct event_group *group)
{
    const int64_t nominal = group->nominal_period;
    const int64_t first =
        group->has_brief_period ? BRIEF_PERIOD : FIRST_PERIOD_PER_CPU * groups->collection->cpus;

    if (group->is_window)
        return collection_jitter(groups->collection, nominal / WINDOW_SHARE);
    return collection_jitter(groups->collection, MIN(first, nominal));
}

bool group_wants_windows(const struct task *task)
{
    return task->switches_often &&
           (!task->timer.has_forked ||
            task->counters.arrivals - task->timer.forked_at > SWITCHES_PER_FORK);
}

static struct perf_event_attr attributes_for(struct event_groups *groups,
                                             const struct event_group *group)
{
    struct perf_event_attr event = ring_attributes();

    event.config = PERF_COUNT_SW_CPU_CLOCK;
    event.sample_period = (uint64_t)period_for(groups, group);
    event.sample_type |= RECORDS_SAMPLE_TYPE;
    event.sample_regs_user = arch_perf_mask(arch_host());
    event.sample_stack_user = group->copy;
    event.exclude_kernel = event.exclude_callchain_kernel = !groups->sees_kernel;
    event.exclude_callchain_user = true;
    event.task = true;
    event.inherit = event.comm = event.comm_exec = event.mmap = event.mmap2 = !group->is_window;
    event.wakeup_events = group->wakes_at_each_sample;
    return event;
}

static void close_events(struct event_groups *groups, struct event_group *group, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        close(group->events[i].descriptor);
    groups->descriptors -= count;
    groups->collection->windows -= group->is_window;
    free(group);
}

static void note_shortage(struct event_groups *groups)
{
    groups->retry_at = groups->collection->ticked_at + RETRY_INTERVAL;
    if (!groups->has_fallback)
        notes_add(&groups->collection->raw->notes, NOTE_REMARK, "%s",
                  _("too many busy threads for perf events: raise ulimit -l and -n, or use "
                    "--engine auto"));
}

void group_join(struct task *task, struct event_group *group)
{
    task->timer.group = group;
    task->timer.samples = 0;
    task->timer.sampled_events = 0;
    task->timer.is_dense &= group->has_brief_period || group->nominal_period <= BRIEF_PERIOD;
    group->is_inherited |= group->members++ > 0;
}

void group_open(struct event_groups *groups, struct task *task, int64_t brief_until)
{
    struct collection *collection = groups->collection;

    if (collection->ticked_at < groups->retry_at)
        return;
    if (groups->rings.list.count == 0 && !rings_open(&groups->rings, LARGEST_RING)) {
        note_shortage(groups);
        return;
    }

    struct event_group *group =
        memory_zeroed(1, sizeof *group + groups->rings.list.count * sizeof *group->events);
    *group = (struct event_group){.owner = task->id.tid,
                                  .nominal_period = collection->period,
                                  .copy = groups->copy,
                                  .is_window = group_wants_windows(task),
                                  .wakes_at_each_sample = group_wants_each_sample(task),
                                  .has_brief_period = collection->ticked_at < brief_until,
                                  .brief_until = brief_until};

    collection->windows += group->is_window;

    for (uint32_t i = 0; i < groups->rings.list.count; i++) {
        const struct perf_event_attr event = attributes_for(groups, group);
        const struct ring *ring = &groups->rings.list.items[i];
        const int opened = ring_open_event(&event, task->id.tid, ring->cpu);

        if ((group->events[i].descriptor = collection_keep(collection, opened)) < 0) {
            if (opened >= 0 || errno == EMFILE || errno == ENOMEM)
                note_shortage(groups);
            close_events(groups, group, i);
            return;
        }
        groups->descriptors++;
        group->events[i].period = (int64_t)event.sample_period;
        ioctl(opened, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor);
    }
    group->opened_at = group->drawn_at = collection_now(collection);
    group_join(task, group);
}

void group_open_private_event(struct event_groups *groups, struct task *task)
{
    struct perf_event_attr event = ring_attributes();

    event.disabled = true;
    task->timer.private_event =
        collection_keep(groups->collection, ring_open_event(&event, task->id.tid, -1));
}

void group_leave(struct event_groups *groups, struct task *task)
{
    struct event_group *group = task->timer.group;

    if (task->timer.private_event >= 0)
        close(task->timer.private_event);
    task->timer.private_event = -1;
    task->timer.group = NULL;
    if (group && --group->members == 0)
        close_events(groups, group, groups->rings.list.count);
}

static bool can_afford_sleeper(const struct event_groups *groups)
{
    return groups->descriptors + groups->collection->cpus <= EAGER_DESCRIPTORS;
}

void group_close(struct event_groups *groups, const struct process_set *set, struct task *cause)
{
    const struct event_group *group = cause->timer.group;
    const int64_t brief_until = group->brief_until;
    ARRAY(struct task *) others = {0};

    for (uint32_t i = 0; i < set->members.count && others.count + 1 < group->members; i++) {
        const struct process *process = set->members.items[i];

        for (uint32_t k = 0; k < process->tasks.count; k++)
            if (process->tasks.items[k]->timer.group == group && process->tasks.items[k] != cause)
                ARRAY_PUSH(&others, process->tasks.items[k]);
    }
    for (uint32_t i = 0; i < others.count; i++)
        group_leave(groups, others.items[i]);
    group_leave(groups, cause);
    for (uint32_t i = 0; i < others.count && can_afford_sleeper(groups); i++)
        if (!group_wants_windows(others.items[i]) && others.items[i]->activity != ACTIVITY_ENDED)
            group_open(groups, others.items[i],
                       others.items[i]->timer.has_forked ||
                               task_is_young(others.items[i], groups->collection->ticked_at)
                           ? brief_until
                           : 0);
    for (uint32_t i = 0; i < others.count; i++)
        others.items[i]->timer.is_dense &= others.items[i]->timer.group != NULL;
    ARRAY_FREE(&others);
}

/* Periods */

/* That restarts the timer, so samples stand for their share of the unfinished periods too. */
static void set_period(struct event *event, int64_t period)
{
    int64_t time;

    if (read(event->descriptor, &time, sizeof time) != sizeof time ||
        time < event->time + event->period ||
        ioctl(event->descriptor, PERF_EVENT_IOC_PERIOD, &period) != 0)
        return;
    event->lately = event->lately / 2 + time - event->time;
    event->forfeited = event->forfeited / 2 + (time - event->time) % event->period;
    event->time = time;
    event->period = period;
    event->weight = units_scale(period, event->lately, event->lately - event->forfeited);
}

void group_redraw_period(struct event_groups *groups, struct task *task)
{
    struct event_group *group = task->timer.group;

    if (!group || group->is_inherited || group->is_window || group->has_brief_period ||
        task->timer.samples < SAMPLES_PER_PERIOD ||
        task->looked_at - task->timer.drawn_at < REDRAW_INTERVAL)
        return;

    set_period(
        &group->events[task->timer.ring],
        collection_jitter(groups->collection, group->nominal_period - group->nominal_period / 10));
    task->timer.samples = 0;
    task->timer.drawn_at = task->looked_at;
}

void group_redraw_brief_period(struct event_groups *groups, struct event_group *group, int64_t time)
{
    if (!group->has_brief_period || ++group->births < BIRTHS_PER_PERIOD ||
        time - group->drawn_at < BRIEF_REDRAW_INTERVAL)
        return;
    group->births = 0;
    group->drawn_at = collection_now(groups->collection);
    for (uint32_t i = 0; i < groups->rings.list.count; i++) {
        struct event *event = &group->events[i];

        event->weight = event->period = period_for(groups, group);
        ioctl(event->descriptor, PERF_EVENT_IOC_PERIOD, &event->period);
    }
}

/* Without a private event, any member may hold the event that was redrawn. */
int64_t group_weigh_sample(const struct event_group *group, const struct task *task, uint32_t ring,
                           int64_t period)
{
    const int64_t weight = group->events[ring].weight;

    return weight && (!group->has_brief_period || group->owner == task->id.tid) ? weight : period;
}
