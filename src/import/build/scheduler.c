#include "import/build/scheduler.h"

#include "base/i18n.h"
#include "base/sort.h"
#include "import/build/timeline.h"
#include "import/io/work_ahead.h"

enum { WORTH_A_THREAD = 20000 }; /* events to sort */

/* A state that began at `time`, and where the task stood meanwhile. */
struct period {
    int64_t time;
    enum thread_state state;
    enum io_wait io_wait;
    string_id blocked_function;
    stack_id stack;
    bool is_split; /* it only divides the state before it, and counts only if it ends */
};

/* One thread's replay. Later events amend a state, so those since it last ran are held back. */
struct replay {
    struct profile *profile;
    struct timeline *timeline;
    const struct sched_log *sched;
    thread_id thread;
    ARRAY(struct period) held;
    context_id context_of_state[STATE_COUNT];
};

enum thread_state scheduler_state_of_letters(struct span letters)
{
    const bool uninterruptible = span_starts_with(letters, "D");

    if (span_ends_with(letters, "+"))
        return STATE_PREEMPTED;
    if (uninterruptible && span_find(letters, "N"))
        return STATE_IDLE;
    if (uninterruptible && (span_find(letters, "K") || span_find(letters, "W")))
        return STATE_KILLABLE;
    return state_from_code(span_head(letters, 1));
}

enum thread_state scheduler_state_of_bits(uint64_t bits, bool before_4_14)
{
    static const char modern[] = "SDTtXZPI+", old[] = "SDTtXZxKWPN++";
    static const enum thread_state commonest[] = {STATE_RUNNABLE, STATE_SLEEPING,
                                                  STATE_UNINTERRUPTIBLE};

    if (bits < COUNT_OF(commonest))
        return commonest[bits];

    const bool is_modern = !before_4_14 && bits <= 0x100 && (bits & (bits - 1)) == 0;
    const char *meanings = is_modern ? modern : old;
    char letters[sizeof old];
    size_t count = 0;

    for (unsigned bit = 0; meanings[bit]; bit++)
        if (bits >> bit & 1)
            letters[count++] = meanings[bit];
    return scheduler_state_of_letters((struct span){letters, count});
}

static bool is_dead(enum thread_state state)
{
    return state == STATE_DEAD || state == STATE_TASK_DEAD || state == STATE_ZOMBIE;
}

static bool is_blocked(enum thread_state state)
{
    return state != STATE_UNKNOWN && state != STATE_RUNNING && state != STATE_RUNNABLE &&
           state != STATE_PREEMPTED;
}

static enum thread_state current_state(const struct replay *replay)
{
    return replay->held.count ? ARRAY_LAST(&replay->held).state : STATE_UNKNOWN;
}

/* Nearly all periods have a state and nothing else, and those need no hashing. */
static context_id context_of(struct replay *replay, const struct period *period)
{
    const bool is_plain =
        period->io_wait == IO_WAIT_UNKNOWN && period->blocked_function == EMPTY_STRING;
    context_id *plain = &replay->context_of_state[period->state];

    if (is_plain && *plain != NO_CONTEXT)
        return *plain;

    const context_id context = profile_context(
        replay->profile, &(struct context){.state = period->state,
                                           .io_wait = period->io_wait,
                                           .blocked_function = period->blocked_function});
    if (is_plain)
        *plain = context;
    return context;
}

static void release_periods(struct replay *replay)
{
    for (uint32_t i = 0; i < replay->held.count; i++) {
        const struct period *period = &replay->held.items[i];
        timeline_state(replay->timeline, replay->thread, period->time, context_of(replay, period),
                       period->stack);
    }
    replay->held.count = 0;
}

static void begin_period(struct replay *replay, int64_t time, enum thread_state state,
                         stack_id stack)
{
    ARRAY_PUSH(&replay->held, (struct period){.time = time, .state = state, .stack = stack});
}

static void undo_split(struct replay *replay)
{
    if (replay->held.count > 0 && ARRAY_LAST(&replay->held).is_split)
        replay->held.count--;
}

/* The event that ended the current state is missing, so nobody knows how long it lasted. */
static void forget_period(struct replay *replay)
{
    undo_split(replay);
    if (replay->held.count > 0)
        ARRAY_LAST(&replay->held) = (struct period){.time = ARRAY_LAST(&replay->held).time};
}

static void switch_in(struct replay *replay, int64_t time)
{
    release_periods(replay);
    begin_period(replay, time, STATE_RUNNING, EMPTY_STACK);
}

static void switch_out(struct replay *replay, const struct sched_event *event)
{
    if (replay->held.count > 0 && current_state(replay) != STATE_RUNNING) {
        if (current_state(replay) != STATE_UNKNOWN)
            notes_add(&replay->profile->notes, NOTE_LOST_EVENTS, "%s",
                      _("the trace does not say when a thread got a CPU: that time has no state"));
        forget_period(replay);
    }
    release_periods(replay);
    begin_period(replay, event->time, is_dead(event->state) ? STATE_UNKNOWN : event->state,
                 is_dead(event->state) ? EMPTY_STACK : event->stack);
}

static void wake(struct replay *replay, int64_t time)
{
    const enum thread_state state = current_state(replay);

    if (is_blocked(state))
        begin_period(replay, time, STATE_RUNNABLE, ARRAY_LAST(&replay->held).stack);
    else if (state == STATE_UNKNOWN)
        begin_period(replay, time, STATE_RUNNABLE, EMPTY_STACK);
}

/* sched_wakeup moves time from a blocked state to the wait for a CPU, but adds none. */
static void split_sleep(struct replay *replay, int64_t time)
{
    if (sched_log_have(replay->sched, SCHED_WAKING) || !is_blocked(current_state(replay)))
        return;
    wake(replay, time);
    ARRAY_LAST(&replay->held).is_split = true;
}

/* The kernel gives the reason as it wakes the task, so the blocked state may be over. */
static void explain(struct replay *replay, const struct sched_event *event)
{
    struct period *blocked = replay->held.count ? &replay->held.items[0] : NULL;

    if (!blocked || !is_blocked(blocked->state))
        return;
    blocked->io_wait = event->io_wait;
    if (event->function != EMPTY_STRING)
        blocked->blocked_function = event->function;
}

static void replay_event(struct replay *replay, const struct sched_event *event)
{
    switch ((enum sched_event_kind)event->kind) {
    case SCHED_NAMED:
        break;
    case SCHED_SWITCHED_IN:
        switch_in(replay, event->time);
        break;
    case SCHED_GOT_CPU:
        if (current_state(replay) != STATE_RUNNING)
            switch_in(replay, event->time);
        break;
    case SCHED_LEFT_CPU:
        if (replay->held.count == 0 || current_state(replay) == STATE_RUNNING)
            switch_out(replay, event);
        break;
    case SCHED_SWITCHED_OUT:
        switch_out(replay, event);
        break;
    case SCHED_WOKEN:
        split_sleep(replay, event->time);
        break;
    case SCHED_CREATED:
    case SCHED_WAKING:
        wake(replay, event->time);
        break;
    case SCHED_BLOCKED_REASON:
        explain(replay, event);
        break;
    case SCHED_LOST:
        if (current_state(replay) == STATE_RUNNING)
            forget_period(replay);
        break;
    case SCHED_SLICE_BEGAN:
        timeline_enter(replay->timeline, replay->thread, event->time, event->frame);
        break;
    case SCHED_SLICE_ENDED:
        timeline_exit(replay->timeline, replay->thread, event->time, NO_INDEX);
        break;
    }
}

/* Where the thread whose events start at `first` ends, should its tid be used again. */
static uint32_t end_of_life(const struct sched_task *task, uint32_t first, string_id *name)
{
    bool dead = false;

    for (uint32_t i = first; i < task->events.count; i++) {
        const struct sched_event *event = &task->events.items[i];
        if (dead && (event->kind == SCHED_CREATED || event->kind == SCHED_SWITCHED_IN))
            return i;
        dead |= event->kind == SCHED_SWITCHED_OUT && is_dead(event->state);
        if (event->name != EMPTY_STRING)
            *name = event->name;
    }
    return task->events.count;
}

static bool replay_task(struct replay *replay, struct sched_task *task, sched_task_id id)
{
    uint32_t next = 0;

    do {
        string_id name = task->seen_name;
        const uint32_t end = end_of_life(task, next, &name);
        replay->thread = task->thread = sched_log_thread(replay->sched, id, name);
        while (next < end)
            replay_event(replay, &task->events.items[next++]);
        undo_split(replay);
        release_periods(replay);
    } while (next < task->events.count);
    for (uint32_t i = 0; i < task->calls.count; i++) {
        const struct sched_call *call = &task->calls.items[i];
        timeline_call(replay->timeline, replay->thread, call->start, call->length, call->frame);
    }
    ARRAY_FREE(&task->events);
    ARRAY_FREE(&task->calls);
    return timeline_flush(replay->timeline, replay->thread);
}

static void note_missing_switches(struct import *import, const struct sched_log *sched)
{
    if (!sched_log_have_switches(sched))
        notes_add(&import->profile->notes, NOTE_NO_SCHEDULER,
                  _("%s does not say when threads ran: record the events sched_switch and "
                    "sched_waking on all CPUs to see time by state"),
                  input_name(import->input));
}

static size_t count_events(const struct sched_log *sched)
{
    size_t events = 0;

    for (sched_task_id id = 0; id < sched->rows.count; id++)
        events += sched->rows.items[id].events.count;
    return events;
}

/* An event ends at most about one sample, and a slice takes two. Room that stays empty is free. */
static void reserve_rows(struct profile *profile, const struct sched_log *sched, size_t events)
{
    ARRAY_RESERVE(&profile->samples, profile->samples.count + events);
    if (sched_log_have(sched, SCHED_SLICE_BEGAN))
        ARRAY_RESERVE(&profile->slices, profile->slices.count + events / 2);
}

static void sort_events(void *tasks, uint32_t id)
{
    SORT_BY_TIME(&((struct sched_task *)tasks)[id].events);
}

bool scheduler_replay(struct import *import, struct sched_log *sched, const char *unit)
{
    struct replay replay = {import->profile, timeline_new(import, unit), .sched = sched};
    const size_t events = count_events(sched);
    bool sound = true;

    if (!import->options->totals_only)
        reserve_rows(import->profile, sched, events);

    struct work_ahead *sorting = work_ahead_start(sort_events, sched->rows.items, sched->rows.count,
                                                  events > WORTH_A_THREAD);
    for (sched_task_id id = 0; sound && id < sched->rows.count; id++) {
        struct sched_task *task = &sched->rows.items[id];
        work_ahead_wait(sorting, id);
        if (task->events.count > 0 || task->calls.count > 0)
            sound = replay_task(&replay, task, id);
    }
    work_ahead_stop(sorting);
    note_missing_switches(import, sched);
    sound = sound && timeline_finish(replay.timeline) &&
            async_slices_finish(&sched->async, import, unit);
    timeline_free(replay.timeline);
    ARRAY_FREE(&replay.held);
    return sound;
}
