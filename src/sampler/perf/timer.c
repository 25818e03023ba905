#include "sampler/perf/timer.h"

#include "sampler/perf/group.h"
#include "sampler/perf/records.h"
#include "sampler/tasks/process_set.h"

#include <sys/param.h>
#include <unistd.h>

#define BRIEF_HOLD_TIME NS_PER_SECOND /* after the last brief thread has ended */

enum {
    FIRST_COPY = 8 << 10, /* a sample takes all of this in the ring, so it grows only by need */
    LARGEST_COPY = 65528,
    SAMPLES_PER_RING = 8,
    MEMBERS_PER_CUT_COPY = 16,         /* one deep stack is not worth the events of a crowd */
    MOST_RENEWED_PER_CPU = 32,         /* nor are a few brief threads */
    SAMPLES_PER_INHERITED_PERIOD = 40, /* then the thread gets events of its own */
    /* A second. Below it, events that others share are not worth closing. */
    SHARED_SWITCH_RATE = 1000,
};

struct timer {
    struct engine engine;
    struct collection *collection;
    struct process_set *set;
    struct event_groups groups;
    int probe; /* while one event is open, opening others does not make the kernel patch itself */
    struct buffer captured;
    ARRAY(struct task_id) brief_parents; /* to be looked up once the set is whole again */
};

static struct timer *timer_of(struct engine *engine)
{
    return (struct timer *)engine;
}

/* Looks */

static bool is_slowed_by_events(const struct task *task)
{
    return group_wants_windows(task) &&
           (task->timer.group->members == 1 || task->switch_rate >= SHARED_SWITCH_RATE);
}

static bool is_outdated(struct timer *timer, struct task *task)
{
    const struct event_group *group = task->timer.group;
    const int64_t period = timer->collection->period, now = timer->collection->ticked_at;

    if (group->is_window)
        return !group_wants_windows(task) || task->counters.run >= task->timer.window_ends_at;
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
    if (group->copy != timer->groups.copy &&
        group->cut_copies >= group->members / MEMBERS_PER_CUT_COPY)
        return true;
    return is_slowed_by_events(task) || task->timer.must_reopen ||
           group->nominal_period > 2 * period || period > 2 * group->nominal_period ||
           (group_wants_each_sample(task) && !group->wakes_at_each_sample);
}

static void timer_visit(struct engine *engine, struct task *task)
{
    struct timer *timer = timer_of(engine);
    struct collection *collection = timer->collection;
    const int64_t run = task->counters.run;
    const int64_t brief_until =
        task->timer.group && task->timer.has_forked ? task->timer.group->brief_until : 0;

    task->timer.counts = true;
    task->timer.sees_kernel = timer->groups.sees_kernel;
    if (task->timer.group && is_outdated(timer, task)) {
        const int64_t window = run - task->timer.window_began_at;

        if (task->timer.group->is_window)
            task->timer.pause_ends_at =
                run +
                collection_jitter(collection, (WINDOW_SHARE - 1) * MIN(window, collection->period));
        group_close(&timer->groups, timer->set, task);
    }
    if (!group_wants_windows(task))
        task->timer.pause_ends_at = 0;
    task->timer.must_reopen = false;
    if (!task->timer.group && run >= task->timer.pause_ends_at &&
        !task_is_first_seen(collection, task)) {
        task->timer.window_began_at = run;
        task->timer.window_ends_at = run + collection->period / 2;
        group_open(&timer->groups, task, brief_until);
    }
    if (task->timer.has_forked && task->timer.private_event < 0 && task->timer.group &&
        !task->timer.group->is_window &&
        (task->timer.group->has_brief_period || engine->brief_catcher == BRIEF_BY_STOPS))
        group_open_private_event(&timer->groups, task);
    group_redraw_period(&timer->groups, task);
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
        group_close(&timer->groups, timer->set, task);
    } else if (group && task->timer.has_forked && group->has_brief_period &&
               task->looked_at >= group->brief_until) {
        group_close(&timer->groups, timer->set, task);
        group_open(&timer->groups, task, 0);
    }
}

static void timer_prepare(struct engine *engine, struct task *task)
{
    struct timer *timer = timer_of(engine);

    task->timer.counts = true;
    task->timer.sees_kernel = timer->groups.sees_kernel;
    if (!task->process->obstacle &&
        timer->collection->threads.all * timer->collection->cpus <= EAGER_DESCRIPTORS)
        group_open(&timer->groups, task, 0);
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
    group_leave(&timer->groups, task);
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
    child->timer.sees_kernel = timer->groups.sees_kernel;
    if (!parent->timer.group || parent->timer.group->is_window ||
        time < parent->timer.group->opened_at)
        return;
    child->timer.is_dense = true;
    group_join(child, parent->timer.group);
    group_redraw_brief_period(&timer->groups, parent->timer.group, time);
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
    const uint32_t largest =
        (uint32_t)MIN(LARGEST_COPY, timer->groups.rings.size / SAMPLES_PER_RING);
    if (is_too_deep && sample->snapshot.stack.length < largest / 8 * 7) {
        timer->groups.copy =
            MAX(timer->groups.copy, MIN(largest, 4 * (uint32_t)sample->snapshot.stack.length));
        if (task->timer.group)
            task->timer.group->cut_copies++;
        return false;
    }
    if (!timer->groups.has_fallback || task_refuses_stops(task) ||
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
    if (timer->groups.has_fallback && group_wants_each_sample(task) && !task_refuses_stops(task))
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
    if (task->timer.group)
        sample.period = group_weigh_sample(task->timer.group, task, record->ring, sample.period);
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
    if (rings_lack_room(&timer->groups.rings, 2 * timer->groups.copy))
        collection->overflowed_at = collection_now(collection);
    for (struct ring_record record; rings_take(&timer->groups.rings, until, &record);) {
        const int64_t time = record.time - collection->began;
        struct task *task;

        if (must_wait_for_tick(timer, &record, time)) {
            rings_put_back(&timer->groups.rings, &record);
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
    rings_list_waits(&((const struct timer *)engine)->groups.rings, waits);
}

static void timer_close(struct engine *engine)
{
    struct timer *timer = timer_of(engine);

    rings_close(&timer->groups.rings);
    close(timer->probe);
    buffer_free(&timer->captured);
    ARRAY_FREE(&timer->brief_parents);
    free(timer);
}

bool timer_sees_kernel(const struct engine *engine)
{
    return ((const struct timer *)engine)->groups.sees_kernel;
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
        .groups = {collection, .sees_kernel = !event.exclude_kernel, .has_fallback = has_fallback,
                   .copy = FIRST_COPY},
        .probe = probe,
    };
    return &timer->engine;
}
