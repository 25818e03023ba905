#include "sampler/tasks/look.h"

#include "sampler/account/settlement.h"
#include "sampler/proc/throttle.h"
#include "sampler/tasks/engine.h"
#include "sampler/tasks/rows.h"
#include "sampler/tasks/sleeper.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

/* The counters of a thread and the clock of its process may differ by this much. */
#define COUNTING_SLACK (20 * NS_PER_MS)

/* A sleeper can be renamed by others, most often just after its birth. */
#define RENAME_INTERVAL (30 * NS_PER_SECOND)

/* A timer costs a thread about 2 microseconds at each switch, which is 1% of a run this long. */
#define SHORT_RUN (200 * NS_PER_US)

/* The time from a tick to its stop is no small part of a run this long. */
#define BRIEF_RUN (500 * NS_PER_US)

/* A thread that has run for less has had no turn cut short. */
#define SHORTEST_TURN NS_PER_MS

enum {
    HABIT_SWITCHES = 32,
    KERNEL_SHARE = 50, /* one part in so many may go unseen */
};

void look_rename(struct collection *collection, struct task *task, const char *name)
{
    struct process *process = task->process;

    if (strcmp(task->stat.name, name) == 0)
        return;
    snprintf(task->stat.name, sizeof task->stat.name, "%s", name);
    rows_update_task(collection, task);
    if (task->id.tid != task->id.pid)
        return;
    snprintf(process->name, sizeof process->name, "%s", name);
    rows_update_process(collection, process);
}

void look_note_exec(struct task *task)
{
    stack_process_exec(task->process->stacks);
    task->process->must_describe = true;
    task->process->retitled = 0;
    task->stat.image = 0;
    task->call.number = -1;
    task->has_runtime_name = false;
    task->stops.refusals = 0; /* a first thread refuses while another's exec ends it */
}

/* False once the thread has ended, even if another has its number now. */
static bool read_stat(struct collection *collection, struct task *task)
{
    struct process *process = task->process;
    struct task_stat stat;

    if (!procfs_stat(task->id, task->files.stat, &stat) ||
        (task->stat.started && stat.started != task->stat.started))
        return false;
    if (stat.is_exiting)
        stat.image = task->stat.image;
    else
        process->resident = stat.resident;
    if (task->stat.image && stat.image != task->stat.image)
        look_note_exec(task);
    look_rename(collection, task, stat.name);
    if (task->stat.started || task->is_born)
        process->minor_faults += MAX(0, stat.minor_faults - task->stat.minor_faults);
    task->stat = stat;
    task->named_at = collection_now(collection);
    if (task->id.tid == task->id.pid)
        process->started = stat.started;
    process->may_be_32_bit = stat.may_be_32_bit;
    process->parent = stat.parent;
    process->ignores_children = stat.ignores_children;
    process->reaped = MAX(process->reaped, stat.reaped);
    return !procfs_has_ended(&stat);
}

static void keep_open(const struct collection *collection, const struct task *task, int *file,
                      const char *name)
{
    if (*file < 0)
        *file = collection_keep(collection, procfs_open(task->id, name));
}

/* Opening a file of /proc costs as much as reading it. */
static void keep_files_open(const struct collection *collection, struct task *task)
{
    keep_open(collection, task, &task->files.stat, "stat");
    if (!task->has_brief_runs || !collection_has_spare_descriptors(collection))
        return;
    keep_open(collection, task, &task->files.status, "status");
    keep_open(collection, task, &task->files.call, "syscall");
}

void look_close_files(const struct task *task)
{
    const int files[] = {task->files.schedstat, task->files.stat, task->files.status,
                         task->files.call};

    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i] >= 0)
            close(files[i]);
}

static bool read_counters(struct collection *collection, struct task *task,
                          struct schedstat *counters)
{
    if (task->counters.arrivals == 0)
        keep_open(collection, task, &task->files.schedstat, "schedstat");
    return procfs_schedstat(task->id, task->files.schedstat, counters);
}

void look_take_baseline(struct collection *collection, struct task *task)
{
    read_counters(collection, task, &task->counters);
    task->habit_counters = task->counters;
}

/* For a thread that was there before, its life so far is the best guess. */
static void guess_habits(struct task *task)
{
    task->works_in_kernel =
        task->stat.system > KERNEL_STEP && task->stat.system * KERNEL_SHARE > task->stat.user;
    task->kernel_excess = task->works_in_kernel ? 2 * KERNEL_STEP : 0;
}

static void learn_habits(struct task *task, int64_t run, int64_t system)
{
    const int64_t habit_run = task->counters.run - task->habit_counters.run;
    const int64_t switches = (int64_t)(task->counters.arrivals - task->habit_counters.arrivals) -
                             (int64_t)(task->stops.count - task->habit_stops);

    task->kernel_excess += system - run / KERNEL_SHARE;
    task->kernel_excess = MIN(MAX(0, task->kernel_excess), 4 * KERNEL_STEP);
    task->works_in_kernel = task->kernel_excess > (task->works_in_kernel ? 0 : KERNEL_STEP);
    if (switches >= HABIT_SWITCHES || habit_run >= HABIT_SWITCHES * SHORT_RUN) {
        /* A busy machine cuts any thread's runs short now and then, but seldom this short. */
        const bool is_preempted =
            (int64_t)(task->sleeps_counted - task->habit_sleeps) < switches / 8;
        const int64_t short_run = is_preempted ? SHORT_RUN / 8 : SHORT_RUN;

        task->switches_often = habit_run < switches * short_run * (task->switches_often ? 2 : 1);
        task->has_brief_runs = habit_run < switches * BRIEF_RUN * (task->has_brief_runs ? 2 : 1);
        task->habit_sleeps = task->sleeps_counted;
        task->habit_stops = task->stops.count;
        task->switch_rate =
            units_scale(switches, NS_PER_SECOND, MAX(1, task->looked_at - task->habit_since));
        task->habit_counters = task->counters;
        task->habit_since = task->looked_at;
    }
}

/* A thread that calls exec takes over the id of the first, and brings its own counters. */
static bool is_replaced_by_exec(const struct task *task, const struct schedstat *counters)
{
    const struct process *process = task->process;
    const int64_t run = counters->run - task->counters.run;

    if (run < 0 || counters->wait < task->counters.wait ||
        counters->arrivals < task->counters.arrivals)
        return true;
    if (task->id.tid != task->id.pid || run < COUNTING_SLACK)
        return false;

    const int64_t clock = units_clock(process->clock);
    return clock && process->clock_start + process->explained + run > clock + COUNTING_SLACK;
}

/* In a crowd, a stop finds a thread where it lost its CPU, which may nearly always be one call. */
static bool is_stopped_in_crowd(const struct collection *collection, const struct task *task,
                                int64_t run)
{
    if (!collection_has_crowd(collection) || task->process->obstacle ||
        (task->stops.count == 0 && collection->engine->brief_catcher != BRIEF_BY_STOPS))
        return false;
    return task->is_born ? run >= SHORTEST_TURN : task->used >= TASK_HABITS_KNOWN;
}

/*
 * Its times are rounded down, by much of all that a new thread in a crowd gets. What that leaves
 * out is divided as its process's time is.
 */
static int64_t system_time_of(const struct collection *collection, const struct task *task)
{
    struct process *process = task->process;
    const int64_t rest = task->counters.run - task->stat.user - task->stat.system;

    if (!task->is_born || !collection_has_crowd(collection) || rest <= 0)
        return task->stat.system;
    if (process->times_read_at <= collection->ticked_at) {
        procfs_process_times(process->pid, &process->user_time, &process->system_time);
        process->times_read_at = task->looked_at;
    }

    const int64_t share =
        units_scale(rest, process->system_time, MAX(1, process->user_time + process->system_time));
    return task->stat.system + MIN(MAX(share, rest - KERNEL_STEP), KERNEL_STEP);
}

/* The engine's own stops are switches too, and look like sleeps; they count as waiting. */
static struct interval take_counters(struct task *task, const struct schedstat *counters,
                                     int64_t now)
{
    const bool is_replaced = is_replaced_by_exec(task, counters);
    const struct schedstat before = is_replaced ? *counters : task->counters;
    const uint64_t arrivals = counters->arrivals - before.arrivals;
    const struct interval interval = {
        .end = now,
        .run = counters->run - before.run,
        .wait = counters->wait - before.wait + task->stops.held,
        .arrivals = (int64_t)(arrivals - MIN(arrivals, task->stops.count - task->stops.counted)),
        .is_timed = task_is_timed(task) && !task->timer.in_windows,
        .hides = task_is_timed(task) ? !task->timer.sees_kernel : task_is_split(task),
        .is_split = task_is_split(task),
        .awaits_stop = task->stops.is_pending,
    };

    if (task->is_born && task->stat.started == 0)
        task->ledger.looked_at = MAX(0, MIN(task->found_at, now - interval.run - interval.wait));
    task->timer.must_reopen |= is_replaced;
    task->counters = *counters;
    task->stops.counted = task->stops.count;
    task->stops.held = 0;
    task->used += interval.run;
    task->process->explained += interval.run;
    return interval;
}

static struct observation sleep_of(const struct task *task)
{
    return (struct observation){.stack = task->sleep_stack, .context = task->sleep_context};
}

static enum activity find_activity(struct collection *collection, struct task *task,
                                   struct observation *sleep)
{
    if (!read_stat(collection, task))
        return ACTIVITY_ENDED;
    if (task->stat.state == 'R' ||
        (task->stat.state == 't' && task->stops.count + task->stops.is_pending))
        return ACTIVITY_RUNNING;

    const enum sleep_reading reading =
        sleeper_read(collection, task, task->used ? task->ledger.looked_at : -1);
    task->was_seen_asleep = true;
    if (reading != SLEEP_MISSED)
        *sleep = sleep_of(task);
    return reading == SLEEP_READ ? ACTIVITY_ASLEEP : ACTIVITY_UNKNOWN;
}

/* Counts a sleeper as having slept until this time, without reading anything. */
static void assume_asleep(struct task *task, int64_t until)
{
    if (task->activity == ACTIVITY_ASLEEP && until > task->ledger.looked_at)
        ledger_look(&task->ledger,
                    &(struct interval){.end = until, .is_still = true, .sleep = sleep_of(task)});
}

/* The engine's own stops are voluntary switches, but no sleeps of the thread's. */
static bool read_switches(struct task *task, struct switches *switches)
{
    if (!procfs_switches(task->id, task->files.status, switches))
        return false;
    switches->voluntary -= MIN(switches->voluntary, task->stops.count + task->stops.is_pending);
    task->sleeps_counted = switches->voluntary;
    return true;
}

/* Of a thread that never sleeps, a settlement tells as much. */
static void count_sleeps(struct task *task, bool was_running, struct interval *interval)
{
    const uint64_t before = task->sleeps_counted;
    const bool is_running = task->activity == ACTIVITY_RUNNING;
    const bool is_needed = ledger_may_be_restless(&task->ledger, interval) ||
                           (is_running && (task->slept_lately || task->was_seen_asleep));

    if (!is_needed || !read_switches(task, &(struct switches){0}))
        return;
    interval->wakeups = MIN(interval->arrivals, (int64_t)(task->sleeps_counted - before));
    interval->is_awake =
        was_running && is_running && !interval->awaits_stop && task->sleeps_counted == before;
}

/* Reads where a thread is that has been on a CPU since the last look, or has not been read yet. */
static void follow(struct collection *collection, struct task *task, struct interval *interval)
{
    const bool is_first = !task->is_born && task->stat.started == 0;
    int64_t system_before = task->stat.system;
    const bool has_run = interval->run > 0 || interval->arrivals > 0;
    const bool was_running = task->activity == ACTIVITY_RUNNING;

    task->activity = find_activity(collection, task, &interval->sleep);
    if (is_first || task->stat.system < system_before)
        task->system = system_before = task->stat.system;
    if (is_first)
        guess_habits(task);
    interval->is_still = !has_run && task->activity == ACTIVITY_ASLEEP;

    const int64_t system = MAX(
        0, (interval->hides ? system_time_of(collection, task) : task->stat.system) - task->system);
    task->system += system;
    interval->hidden = interval->hides ? system : 0;
    interval->may_hide_more = interval->hides && task->kernel_excess > 3 * KERNEL_STEP &&
                              !task->has_brief_runs &&
                              collection->overflowed_at <= collection->settled_at;
    learn_habits(task, interval->run, task->stat.system - system_before);
    if (task->process->obstacle && interval->run > 0)
        ledger_saw_timed(&task->ledger,
                         &(struct observation){
                             .start = interval->end,
                             .weight = interval->run,
                             .stack = collection_stackless(collection, task->process->obstacle)});
    if (!interval->is_still) {
        count_sleeps(task, was_running, interval);
        if (!task->is_born && task->moved_at < 0)
            read_switches(task, &task->switches);
        collection->moved_at = task->moved_at = interval->end;
        task->process->has_moved = true;
    }
    if (has_run && !task_is_young(task, interval->end))
        keep_files_open(collection, task);
}

static void reread_wait(struct collection *collection, struct task *task)
{
    const context_id before = task->sleep_context;

    if (task->activity == ACTIVITY_ASLEEP && task->reread_at &&
        collection_now(collection) >= task->reread_at &&
        sleeper_read(collection, task, -1) == SLEEP_READ)
        ledger_correct_sleep(&task->ledger, before, task->sleep_context);
}

/* The timer has its running stacks and every sleep is the same, so a look finds nothing new. */
static bool switches_as_before(const struct task *task)
{
    return task->ledger.pending.is_restless && task->timer.in_windows && !task->sleeps_elsewhere;
}

/* A sleeper that has not been on a CPU since is where it was, even if it is waiting for one. */
void look_at(struct collection *collection, struct task *task)
{
    const int64_t now = collection_now(collection);
    struct schedstat counters;

    if (!task->is_active)
        assume_asleep(task, task->process->rested_at);
    task->looked_at = now;
    task->ledger.period = collection->period;
    if (!read_counters(collection, task, &counters)) {
        if (!ledger_is_unwatched(&task->ledger, now - task->ledger.looked_at))
            assume_asleep(task, now);
        task->activity = ACTIVITY_ENDED;
        collection->changed_at = now;
        return;
    }

    const bool has_moved = counters.arrivals != task->counters.arrivals ||
                           counters.run != task->counters.run || task->activity == ACTIVITY_UNKNOWN;
    if (!has_moved && task->activity == ACTIVITY_ASLEEP) {
        assume_asleep(task, now);
        reread_wait(collection, task);
        return;
    }

    task->stops.are_in_crowd = is_stopped_in_crowd(collection, task, counters.run);

    struct interval interval = take_counters(task, &counters, now);
    if (has_moved)
        follow(collection, task, &interval);
    else
        interval.is_awake = task->activity == ACTIVITY_RUNNING;
    ledger_look(&task->ledger, &interval);
    if (task->activity != ACTIVITY_ENDED && !interval.is_still && !task->process->obstacle &&
        !collection->is_closing)
        collection->engine->visit(collection->engine, task);
    if (!interval.is_still && !switches_as_before(task))
        collection->changed_at = now;
}

void look_set_context(struct task *task, context_id context)
{
    assume_asleep(task, task->process->rested_at);
    task->sleep_context = task->ledger.pending.sleep.context = context;
}

static struct settlement take_switches(struct task *task)
{
    const struct switches before = task->switches;
    const bool was_seen_asleep = task->was_seen_asleep;

    task->was_seen_asleep = false;
    if (task->moved_at < task->settled_at || !read_switches(task, &task->switches))
        return (struct settlement){.sleeps = was_seen_asleep, .preemptions = 1};
    return (struct settlement){
        .sleeps = (int64_t)(task->switches.voluntary - before.voluntary),
        .preemptions = (int64_t)(task->switches.forced - before.forced),
    };
}

static void keep_name_current(struct collection *collection, struct task *task)
{
    const int64_t age = MAX(TASK_YOUTH, task->named_at - task->found_at);

    if (task->activity == ACTIVITY_ENDED)
        return;
    if (task->moved_at >= task->settled_at)
        rows_update_task(collection, task);
    else if (collection->ticked_at - task->named_at >
             (task->is_born ? MIN(2 * age, RENAME_INTERVAL) : RENAME_INTERVAL))
        read_stat(collection, task);
}

static void close_ledger(struct collection *collection, struct task *task,
                         struct settlement *settlement)
{
    struct pool *pool = &task->process->pool;

    settlement->is_dense = task->timer.is_dense && task->found_at > collection->overflowed_at;
    if (task->timer.counts || task->stops.count)
        pool_count_thread(pool, settlement->is_dense, task->counters.run,
                          task->timer.counts && !task->timer.sees_kernel ? task->system : 0);
    ledger_close(&task->ledger, settlement, pool,
                 ledger_is_observed(&task->ledger) ? rows_of_task(collection, task) : NO_THREAD,
                 &collection->charges);
}

void look_settle(struct collection *collection, struct task *task, bool final)
{
    struct process *process = task->process;

    if (task_is_young(task, collection->ticked_at) && !final)
        return;
    assume_asleep(task, final ? collection->ticked_at : process->rested_at);
    keep_name_current(collection, task);
    reread_wait(collection, task);

    struct settlement settlement = take_switches(task);
    task->slept_lately = settlement.sleeps > 0;
    settlement.in_windows = task->timer.in_windows;
    settlement.expects_stops =
        collection->engine->brief_catcher == BRIEF_BY_TIMER_UNLESS_SCRIPT && !task->timer.is_alone;
    settlement.final = final;
    if (task->activity != ACTIVITY_ENDED && !(final && task->is_born))
        ledger_settle(&task->ledger, &settlement, &collection->charges);
    else
        close_ledger(collection, task, &settlement);
    if (collection->charges.count)
        collection_add_charges(
            collection, rows_of_task(collection, task),
            throttle_share(process->throttle, collection->ticked_at - task->settled_at));
    task->settled_at = collection->ticked_at;
}
