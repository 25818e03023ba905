#include "sampler/perf/timer.h"

#include "base/i18n.h"
#include "sampler/perf/records.h"
#include "sampler/tasks/process_set.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

/* A new thread's first sample comes a whole period after its birth, so brief ones need this one. */
#define BRIEF_PERIOD (400 * NS_PER_US)
#define BRIEF_HOLD_TIME NS_PER_SECOND /* after the last brief thread has ended */

/* Other new events begin with this, since many threads that share few CPUs get too few samples. */
#define FIRST_PERIOD_PER_CPU (1500 * NS_PER_US)

#define REDRAW_INTERVAL (20 * NS_PER_MS)
#define BRIEF_REDRAW_INTERVAL (50 * NS_PER_MS)
#define RETRY_INTERVAL NS_PER_SECOND

enum {
    FIRST_COPY = 8 << 10, /* a sample takes all of this in the ring, so it grows only by need */
    LARGEST_COPY = 65528,
    SAMPLES_PER_RING = 8,
    SWITCHES_PER_FORK = 200,
    MEMBERS_PER_CUT_COPY = 16, /* one deep stack is not worth the events of a crowd */
    MOST_RENEWED_PER_CPU = 32, /* nor are a few brief threads */
    SAMPLES_PER_PERIOD = 3,
    SAMPLES_PER_INHERITED_PERIOD = 40, /* then the thread gets events of its own */
    LARGEST_RING = 4 << 20,
    EAGER_DESCRIPTORS = 256, /* up to here, sleepers get their events before they wake */
    /*
     * An event costs a thread time at every switch, even while it is disabled. One that switches
     * often has its events for one part in so many of its CPU time, at that many times the rate.
     */
    WINDOW_SHARE = 24,
    /* A second. Below it, events that others share are not worth closing. */
    SHARED_SWITCH_RATE = 1000,
};

struct event {
    int descriptor;
    int64_t period;
    int64_t weight;    /* of its owner's samples after a redraw; they tell only the first period */
    int64_t time;      /* that it had run at the last redraw */
    int64_t lately;    /* the same, halved at each redraw */
    int64_t forfeited; /* the part of that in periods that a redraw cut short */
};

/* The events that were opened on one thread, one for each CPU, and those that inherited them. */
struct event_group {
    pid_t owner; /* that thread */
    uint32_t members;
    bool is_inherited; /* by any thread, now or earlier */
    int64_t opened_at, drawn_at;
    int64_t nominal_period;    /* the collection's, when it was opened */
    uint32_t copy, cut_copies; /* its size; the samples for which that was too small */
    bool is_window, wakes_at_each_sample, has_brief_period;
    int64_t brief_until;
    struct event events[];
};

struct timer {
    struct engine engine;
    struct collection *collection;
    struct process_set *set;
    bool sees_kernel, has_fallback;
    int probe; /* while one event is open, opening others does not make the kernel patch itself */
    struct rings rings;
    uint32_t copy; /* the bytes of stack that new groups ask for */
    uint32_t descriptors;
    int64_t retry_at; /* after running short of descriptors or memory */
    struct buffer captured;
    ARRAY(struct task_id) brief_parents; /* to be looked up once the set is whole again */
};

static struct timer *timer_of(struct engine *engine)
{
    return (struct timer *)engine;
}

/* Groups of events */

static bool wants_each_sample(struct task *task)
{
    return stack_process_prefers_stop(task->process->stacks);
}

/* A period cannot be changed once it has been inherited. */
static int64_t period_for(struct timer *timer, const struct event_group *group)
{
    const int64_t nominal = group->nominal_period;
    const int64_t first =
        group->has_brief_period ? BRIEF_PERIOD : FIRST_PERIOD_PER_CPU * timer->collection->cpus;

    if (group->is_window)
        return collection_jitter(timer->collection, nominal / WINDOW_SHARE);
    return collection_jitter(timer->collection, MIN(first, nominal));
}

/* What a thread starts during a pause has no events, so one that starts many keeps them. */
static bool wants_windows(const struct task *task)
{
    return task->switches_often &&
           (!task->timer.has_forked ||
            task->counters.arrivals - task->timer.forked_at > SWITCHES_PER_FORK);
}

static struct perf_event_attr attributes_for(struct timer *timer, const struct event_group *group)
{
    struct perf_event_attr event = ring_attributes();

    event.config = PERF_COUNT_SW_CPU_CLOCK;
    event.sample_period = (uint64_t)period_for(timer, group);
    event.sample_type |= RECORDS_SAMPLE_TYPE;
    event.sample_regs_user = arch_perf_mask(arch_host());
    event.sample_stack_user = group->copy;
    event.exclude_kernel = event.exclude_callchain_kernel = !timer->sees_kernel;
    event.exclude_callchain_user = true;
    event.task = true;
    event.inherit = event.comm = event.comm_exec = event.mmap = event.mmap2 = !group->is_window;
    event.wakeup_events = group->wakes_at_each_sample;
    return event;
}

static void close_events(struct timer *timer, struct event_group *group, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        close(group->events[i].descriptor);
    timer->descriptors -= count;
    timer->collection->windows -= group->is_window;
    free(group);
}

static void note_shortage(struct timer *timer)
{
    timer->retry_at = timer->collection->ticked_at + RETRY_INTERVAL;
    if (!timer->has_fallback)
        notes_add(&timer->collection->raw->notes, NOTE_REMARK, "%s",
                  _("too many busy threads for perf events: raise ulimit -l and -n, or use "
                    "--engine auto"));
}

static void join(struct task *task, struct event_group *group)
{
    task->timer.group = group;
    task->timer.samples = 0;
    task->timer.sampled_events = 0;
    task->timer.is_dense &= group->has_brief_period || group->nominal_period <= BRIEF_PERIOD;
    group->is_inherited |= group->members++ > 0;
}

static void open_group(struct timer *timer, struct task *task, int64_t brief_until)
{
    struct collection *collection = timer->collection;

    if (collection->ticked_at < timer->retry_at)
        return;
    if (timer->rings.list.count == 0 && !rings_open(&timer->rings, LARGEST_RING)) {
        note_shortage(timer);
        return;
    }

    struct event_group *group =
        memory_zeroed(1, sizeof *group + timer->rings.list.count * sizeof *group->events);
    *group = (struct event_group){.owner = task->id.tid,
                                  .nominal_period = collection->period,
                                  .copy = timer->copy,
                                  .is_window = wants_windows(task),
                                  .wakes_at_each_sample = wants_each_sample(task),
                                  .has_brief_period = collection->ticked_at < brief_until,
                                  .brief_until = brief_until};

    collection->windows += group->is_window;

    for (uint32_t i = 0; i < timer->rings.list.count; i++) {
        const struct perf_event_attr event = attributes_for(timer, group);
        const struct ring *ring = &timer->rings.list.items[i];
        const int opened = ring_open_event(&event, task->id.tid, ring->cpu);

        if ((group->events[i].descriptor = collection_keep(collection, opened)) < 0) {
            if (opened >= 0 || errno == EMFILE || errno == ENOMEM)
                note_shortage(timer);
            close_events(timer, group, i);
            return;
        }
        timer->descriptors++;
        group->events[i].period = (int64_t)event.sample_period;
        ioctl(opened, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor);
    }
    group->opened_at = group->drawn_at = collection_now(collection);
    join(task, group);
}

/*
 * The kernel switches between a thread and a child that inherited all its events by swapping those.
 * The child then ends with its parent's timer, and a parent of many may never get a sample. One
 * event that is not inherited prevents that, and keeps the first ones where a redraw reaches them.
 * Among threads that last the swaps are welcome, since they keep the samples from falling at the
 * same ages in each.
 */
static void open_private_event(struct timer *timer, struct task *task)
{
    struct perf_event_attr event = ring_attributes();

    event.disabled = true;
    task->timer.private_event =
        collection_keep(timer->collection, ring_open_event(&event, task->id.tid, -1));
}

static void leave(struct timer *timer, struct task *task)
{
    struct event_group *group = task->timer.group;

    if (task->timer.private_event >= 0)
        close(task->timer.private_event);
    task->timer.private_event = -1;
    task->timer.group = NULL;
    if (group && --group->members == 0)
        close_events(timer, group, timer->rings.list.count);
}

static bool can_afford_sleeper(const struct timer *timer)
{
    return timer->descriptors + timer->collection->cpus <= EAGER_DESCRIPTORS;
}

/*
 * No thread can give up inherited events alone. The others get their own, at once or when they run.
 */
static void close_group(struct timer *timer, struct task *cause)
{
    const struct event_group *group = cause->timer.group;
    const int64_t brief_until = group->brief_until;
    ARRAY(struct task *) others = {0};

    for (uint32_t i = 0; i < timer->set->members.count && others.count + 1 < group->members; i++) {
        const struct process *process = timer->set->members.items[i];

        for (uint32_t k = 0; k < process->tasks.count; k++)
            if (process->tasks.items[k]->timer.group == group && process->tasks.items[k] != cause)
                ARRAY_PUSH(&others, process->tasks.items[k]);
    }
    for (uint32_t i = 0; i < others.count; i++)
        leave(timer, others.items[i]);
    leave(timer, cause);
    for (uint32_t i = 0; i < others.count && can_afford_sleeper(timer); i++)
        if (!wants_windows(others.items[i]) && others.items[i]->activity != ACTIVITY_ENDED)
            open_group(timer, others.items[i],
                       others.items[i]->timer.has_forked ||
                               task_is_young(others.items[i], timer->collection->ticked_at)
                           ? brief_until
                           : 0);
    for (uint32_t i = 0; i < others.count; i++)
        others.items[i]->timer.is_dense &= others.items[i]->timer.group != NULL;
    ARRAY_FREE(&others);
}

/* Looks */

static bool is_slowed_by_events(const struct task *task)
{
    return wants_windows(task) &&
           (task->timer.group->members == 1 || task->switch_rate >= SHARED_SWITCH_RATE);
}

static bool is_outdated(struct timer *timer, struct task *task)
{
    const struct event_group *group = task->timer.group;
    const int64_t period = timer->collection->period, now = timer->collection->ticked_at;

    if (group->is_window)
        return !wants_windows(task) || task->counters.run >= task->timer.window_ends_at;
    if (task->timer.has_forked &&
        (group->has_brief_period
             ? now >= group->brief_until
             : now < group->brief_until &&
                   group->members <= MOST_RENEWED_PER_CPU * timer->collection->cpus))
        return true;
    if (group->is_inherited && !group->has_brief_period &&
        task->timer.samples >= SAMPLES_PER_INHERITED_PERIOD &&
        !collection_is_crowded(timer->collection))
        return true;
    if (group->copy != timer->copy && group->cut_copies >= group->members / MEMBERS_PER_CUT_COPY)
        return true;
    return is_slowed_by_events(task) || task->timer.must_reopen ||
           group->nominal_period > 2 * period || period > 2 * group->nominal_period ||
           (wants_each_sample(task) && !group->wakes_at_each_sample);
}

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

/* A steady period would fall in step with a loop of about that length. */
static void redraw_period(struct timer *timer, struct task *task)
{
    struct event_group *group = task->timer.group;

    if (!group || group->is_inherited || group->is_window || group->has_brief_period ||
        task->timer.samples < SAMPLES_PER_PERIOD ||
        task->looked_at - task->timer.drawn_at < REDRAW_INTERVAL)
        return;

    set_period(
        &group->events[task->timer.ring],
        collection_jitter(timer->collection, group->nominal_period - group->nominal_period / 10));
    task->timer.samples = 0;
    task->timer.drawn_at = task->looked_at;
}

/* It reaches those that are yet to be born, so that brief threads are seen at all ages. */
static void redraw_brief_period(struct timer *timer, struct event_group *group, int64_t time)
{
    if (!group->has_brief_period || time - group->drawn_at < BRIEF_REDRAW_INTERVAL)
        return;
    group->drawn_at = collection_now(timer->collection);
    for (uint32_t i = 0; i < timer->rings.list.count; i++) {
        struct event *event = &group->events[i];

        event->weight = event->period = period_for(timer, group);
        ioctl(event->descriptor, PERF_EVENT_IOC_PERIOD, &event->period);
    }
}

static void timer_visit(struct engine *engine, struct task *task)
{
    struct timer *timer = timer_of(engine);
    struct collection *collection = timer->collection;
    const int64_t run = task->counters.run;
    const int64_t brief_until =
        task->timer.group && task->timer.has_forked ? task->timer.group->brief_until : 0;

    task->timer.counts = true;
    task->timer.sees_kernel = timer->sees_kernel;
    if (task->timer.group && is_outdated(timer, task)) {
        const int64_t window = run - task->timer.window_began_at;

        if (task->timer.group->is_window)
            task->timer.pause_ends_at =
                run +
                collection_jitter(collection, (WINDOW_SHARE - 1) * MIN(window, collection->period));
        close_group(timer, task);
    }
    if (!wants_windows(task))
        task->timer.pause_ends_at = 0;
    task->timer.must_reopen = false;
    if (!task->timer.group && run >= task->timer.pause_ends_at &&
        !task_is_first_seen(collection, task)) {
        task->timer.window_began_at = run;
        task->timer.window_ends_at = run + collection->period / 2;
        open_group(timer, task, brief_until);
    }
    if (task->timer.has_forked && task->timer.private_event < 0 && task->timer.group &&
        !task->timer.group->is_window &&
        (task->timer.group->has_brief_period || engine->brief_catcher == BRIEF_BY_STOPS))
        open_private_event(timer, task);
    redraw_period(timer, task);
    task->timer.in_windows =
        task->timer.group ? task->timer.group->is_window : run < task->timer.pause_ends_at;
}

void timer_pass_over(struct engine *engine, struct task *task)
{
    struct timer *timer = timer_of(engine);
    const struct event_group *group = task->timer.group;

    task->timer.counts = task->timer.in_windows = task->timer.is_dense = false;
    task->timer.pause_ends_at = 0;
    if (group && (is_slowed_by_events(task) || group->is_window ||
                  (group->members == 1 && !task->timer.has_forked &&
                   !task_is_young(task, task->looked_at)))) {
        close_group(timer, task);
    } else if (group && task->timer.has_forked && group->has_brief_period &&
               task->looked_at >= group->brief_until) {
        close_group(timer, task);
        open_group(timer, task, 0);
    }
}

static void timer_prepare(struct engine *engine, struct task *task)
{
    struct timer *timer = timer_of(engine);

    task->timer.counts = true;
    task->timer.sees_kernel = timer->sees_kernel;
    if (!task->process->obstacle &&
        timer->collection->threads.all * timer->collection->cpus <= EAGER_DESCRIPTORS)
        open_group(timer, task, 0);
    if (task->timer.group)
        task->timer.group->opened_at = 0; /* the collection's clock is yet to start */
}

static void note_brief_task(const struct task *task, int64_t now)
{
    if (task && task->timer.group)
        task->timer.group->brief_until = now + BRIEF_HOLD_TIME;
}

/* A thread that mostly slept can be as brief to the timer, and has left its parent's events. */
static void timer_release(struct engine *engine, struct task *task)
{
    struct timer *timer = timer_of(engine);
    const int64_t now = timer->collection->ticked_at;

    if (engine->brief_catcher != BRIEF_BY_STOPS && task_is_young(task, now))
        note_brief_task(task, now);
    if (engine->brief_catcher != BRIEF_BY_STOPS && task->timer.parent.tid &&
        (task_is_young(task, now) || task->counters.run < 2 * timer->collection->period))
        ARRAY_PUSH(&timer->brief_parents, task->timer.parent);
    leave(timer, task);
}

/* Records */

static bool must_wait_for_tick(const struct timer *timer, const struct ring_record *record,
                               int64_t time)
{
    const struct task *parent =
        timer->collection->is_catching_up && record->type == PERF_RECORD_FORK
            ? process_set_find_task(timer->set, records_parent(record))
            : NULL;

    return parent && process_set_has_former_owner(timer->set, parent, records_task(record), time);
}

static void take_birth(struct timer *timer, const struct ring_record *record, int64_t time)
{
    struct task *parent = process_set_find_task(timer->set, records_parent(record));
    const struct task_id id = records_task(record);
    struct task *child =
        parent ? process_set_note_birth(timer->collection, timer->set, parent, id, time) : NULL;

    if (!child || child->timer.group)
        return;
    parent->timer.has_forked = true;
    parent->timer.forked_at = parent->counters.arrivals;
    child->timer.parent = parent->id;
    child->timer.counts = true;
    child->timer.sees_kernel = timer->sees_kernel;
    if (!parent->timer.group || parent->timer.group->is_window ||
        time < parent->timer.group->opened_at)
        return;
    child->timer.is_dense = true;
    join(child, parent->timer.group);
    redraw_brief_period(timer, parent->timer.group, time);
    if (id.pid != parent->id.pid)
        target_follow_events(child->process->stacks->target);
}

/* False if the copy was too small for it, and a larger one or a stop will do better. */
static bool read_stack(struct timer *timer, struct task *task, struct perf_sample *sample,
                       stack_id *stack)
{
    struct target *target = task->process->stacks->target;

    target_set_behind(target, !task->timer.in_windows);
    const struct stack_result read = records_read_stack(task, sample, &timer->captured);
    target_set_behind(target, false);
    *stack = read.stack;
    if (read.has_moved_on)
        sample->kernel_chain.length = 0;

    const bool is_too_deep = read.result == UNWIND_SHORT_COPY && sample->is_filled;
    const uint32_t largest = (uint32_t)MIN(LARGEST_COPY, timer->rings.size / SAMPLES_PER_RING);
    if (is_too_deep && sample->snapshot.stack.length < largest / 8 * 7) {
        timer->copy = MAX(timer->copy, MIN(largest, 4 * (uint32_t)sample->snapshot.stack.length));
        if (task->timer.group)
            task->timer.group->cut_copies++;
        return false;
    }
    if (!timer->has_fallback || task_refuses_stops(task) ||
        !(is_too_deep || read.result == UNWIND_OTHER_STACK))
        return true;
    task->too_deep_until = timer->collection->ticked_at + TASK_DEEP_SPELL;
    return false;
}

/*
 * A sample stands for half a period on either side of it, and the first for all before it too. In
 * a brief life that matters for the first of each CPU's event.
 */
static void observe(struct task *task, uint32_t ring, struct observation observation)
{
    const uint64_t event = UINT64_C(1) << ring % 64;
    const bool is_first = task->timer.is_dense
                              ? !(task->timer.sampled_events & event)
                              : task->is_born && !ledger_is_observed(&task->ledger);

    task->timer.sampled_events |= event;
    if (task->timer.in_windows) {
        ledger_saw_running(&task->ledger, &observation);
        return;
    }
    if (is_first)
        observation.weight += observation.weight / 2;
    ledger_saw_timed(&task->ledger, &observation);
}

static void take_sample(struct timer *timer, struct task *task, const struct ring_record *record,
                        int64_t time)
{
    struct collection *collection = timer->collection;
    const bool is_young = task_is_young(task, time);
    struct perf_sample sample;
    stack_id stack = EMPTY_STACK;

    if (!task->timer.counts || task->process->obstacle || time < 0 ||
        (is_young && !process_times_brief_tasks(collection, task->process)))
        return;
    /* It came before the look that hands a script to stops, and its frames have changed since. */
    if (timer->has_fallback && wants_each_sample(task) && !task_refuses_stops(task))
        return;
    records_read_sample(record, RECORDS_SAMPLE_TYPE, &sample);
    if (sample.has_user_part && !read_stack(timer, task, &sample, &stack))
        return;
    if ((stack = records_call_kernel(collection, stack, &sample)) == EMPTY_STACK)
        return;
    task->running_stack = stack;
    task->timer.samples++;
    task->timer.ring = record->ring;
    /* It inherited the period of brief threads, and has lasted. */
    task->timer.must_reopen |= !is_young && task->timer.group &&
                               task->timer.group->has_brief_period && !task->timer.has_forked;
    if (task->timer.group && task->timer.group->owner == task->id.tid &&
        task->timer.group->events[record->ring].weight)
        sample.period = task->timer.group->events[record->ring].weight;
    observe(task, record->ring,
            (struct observation){.start = time, .weight = sample.period, .stack = stack});
}

static void timer_collect(struct engine *engine, struct process_set *set, int64_t until)
{
    struct timer *timer = timer_of(engine);
    struct collection *collection = timer->collection;

    timer->set = set;
    for (uint32_t i = 0; i < timer->brief_parents.count; i++)
        note_brief_task(process_set_find_task(set, timer->brief_parents.items[i]),
                        collection->ticked_at);
    timer->brief_parents.count = 0;
    if (rings_lack_room(&timer->rings, 2 * timer->copy))
        collection->overflowed_at = collection_now(collection);
    for (struct ring_record record; rings_take(&timer->rings, until, &record);) {
        const int64_t time = record.time - collection->began;
        struct task *task;

        if (must_wait_for_tick(timer, &record, time)) {
            rings_put_back(&timer->rings, &record);
            break;
        }
        if (record.type == PERF_RECORD_LOST)
            notes_count(&collection->raw->notes, NOTE_LOST_SAMPLES, records_lost_count(&record));
        else if (record.type == PERF_RECORD_FORK)
            take_birth(timer, &record, MAX(0, time));
        else if (!(task = process_set_find_task(set, records_task(&record))))
            continue;
        else if (record.type == PERF_RECORD_SAMPLE)
            take_sample(timer, task, &record, time);
        else if (record.type == PERF_RECORD_COMM)
            records_apply_name(collection, task, &record);
        else if (record.type == PERF_RECORD_MMAP2)
            records_apply_mapping(task, &record);
    }
}

static void timer_list_waits(const struct engine *engine, struct engine_waits *waits)
{
    rings_list_waits(&((const struct timer *)engine)->rings, waits);
}

static void timer_close(struct engine *engine)
{
    struct timer *timer = timer_of(engine);

    rings_close(&timer->rings);
    close(timer->probe);
    buffer_free(&timer->captured);
    ARRAY_FREE(&timer->brief_parents);
    free(timer);
}

bool timer_sees_kernel(const struct engine *engine)
{
    return ((const struct timer *)engine)->sees_kernel;
}

struct engine *timer_open(struct collection *collection, bool has_fallback)
{
    struct perf_event_attr event = ring_attributes();
    int probe;

    event.disabled = true;
    event.exclude_kernel = false;
    if ((probe = ring_open_event(&event, 0, -1)) < 0) {
        event.exclude_kernel = true;
        probe = ring_open_event(&event, 0, -1);
    }
    if (probe < 0)
        return NULL;

    const enum brief_catcher brief_catcher =
        has_fallback ? BRIEF_BY_TIMER_UNLESS_SCRIPT : BRIEF_BY_TIMER;
    struct timer *timer = memory_zeroed(1, sizeof *timer);
    *timer = (struct timer){
        .engine = {"perf", brief_catcher, timer_prepare, timer_visit, timer_release, timer_collect,
                   timer_list_waits, timer_close},
        .collection = collection,
        .sees_kernel = !event.exclude_kernel,
        .has_fallback = has_fallback,
        .probe = probe,
        .copy = FIRST_COPY,
    };
    return &timer->engine;
}
