#include "sampler/task.h"

#include "sampler/process.h"
#include "sampler/sleeper.h"

#include <sys/param.h>
#include <unistd.h>

#define COUNTING_SLACK (20 * NS_PER_MS)

/* A sleeper can be renamed by others, most often just after its birth. */
#define RENAME_INTERVAL (10 * NS_PER_SECOND)

/* A gap this many times the usual one is more than chance. */
enum { PATIENCE = 6 };

/* A thread that wakes more often than this has runs and sleeps that are hard to catch. */
#define RESTLESS_PERIOD (4 * NS_PER_MS)
enum {
    FEW_WAKEUPS = 2,
    MAX_SECOND_LOOKS = 16,
};

static void keep_schedstat_open(const struct survey *survey, struct task *task)
{
    task->schedstat = procfs_open(task->id, "schedstat");
    if (task->schedstat >= survey->descriptor_budget) {
        close(task->schedstat);
        task->schedstat = -1;
    }
}

/* A thread that calls exec takes over the id of the first, and brings its own counts. */
static bool is_usurped(const struct task *task, int64_t run)
{
    const struct process *process = task->process;

    if (task->id.tid != task->id.pid || run < COUNTING_SLACK)
        return false;
    const int64_t clock = process_cpu_time(process);
    return clock && process->clock_start + process->explained + run > clock + COUNTING_SLACK;
}

static void count_from_birth(struct task *task)
{
    const int64_t age = task->counters.run + task->counters.wait;

    task->ledger.settled_at = MAX(0, task->found_at - age);
    task->ledger.run = task->counters.run;
    task->ledger.wait = task->counters.wait;
    task->process->explained += task->counters.run;
}

struct task *task_new(struct survey *survey, struct process *process, pid_t tid, bool born)
{
    struct task *task = memory_zeroed(1, sizeof *task);

    task->id = (struct task_id){process->pid, tid};
    task->stacks.tid = tid;
    task->process = process;
    task->call.number = -1;
    task->seen_at = task->moved_at = born ? survey_now(survey) : 0;
    task->found_at = born ? task->seen_at : -RENAME_INTERVAL;
    keep_schedstat_open(survey, task);
    if (!procfs_schedstat(task->id, task->schedstat, &task->counters) ||
        !procfs_stat(task->id, &task->stat) || procfs_has_ended(&task->stat)) {
        task_free(task);
        return NULL;
    }
    task->ledger.settled_at = task->seen_at;
    if (born && !is_usurped(task, task->counters.run))
        count_from_birth(task);
    else
        procfs_switches(task->id, &task->switches);
    task->sleeps_counted = task->switches.voluntary;
    return task;
}

void task_take_own_row(struct survey *survey, struct task *task)
{
    const struct thread row = {
        .pid = task->id.pid,
        .tid = task->id.tid,
        .name = profile_string(survey->raw, span_of(task->stat.name)),
        .process_name = task->process->name,
    };

    task->thread = profile_thread(survey->raw, &row);
    task->has_own_row = true;
}

void task_count_from_now(struct task *task)
{
    procfs_schedstat(task->id, task->schedstat, &task->counters);
}

void task_free(struct task *task)
{
    if (task->schedstat >= 0)
        close(task->schedstat);
    ring_close(&task->quarry.ring);
    ledger_free(&task->ledger);
    free(task);
}

static void take_counters(struct task *task, const struct schedstat *counters)
{
    const int64_t run = counters->run - task->counters.run;
    const int64_t wait = counters->wait - task->counters.wait;
    const int64_t arrivals = (int64_t)(counters->arrivals - task->counters.arrivals);

    task->counters = *counters;
    if (run < 0 || wait < 0 || arrivals < 0 || is_usurped(task, run))
        return;
    task->process->explained += run;
    task->ledger.run += run;
    task->ledger.wait += wait;
    if (task->activity == ACTIVITY_ASLEEP && arrivals > 0) {
        task->ledger.wakeup_wait += wait / arrivals;
        task->ledger.wakeups++;
    }
}

static void take_name(struct survey *survey, struct task *task, const char *name)
{
    if (!task->has_own_row)
        return;

    const string_id string = profile_string(survey->raw, span_of(name));
    profile_rename_thread(survey->raw, task->thread, string);
    if (task->id.tid == task->id.pid)
        process_rename(survey, task->process, string);
}

/* False once the thread has ended. */
static bool read_stat(struct survey *survey, struct task *task)
{
    struct task_stat stat;

    if (!procfs_stat(task->id, &stat))
        return false;
    if (strcmp(stat.name, task->stat.name) != 0)
        take_name(survey, task, stat.name);
    if (stat.image != task->stat.image && !procfs_has_ended(&stat)) {
        engine_note_exec(survey, task);
        stack_process_exec(task->process->stacks);
        task->haunts = (struct haunts){0};
    }
    if (engine_misses_kernel_time(survey->engine, task))
        task->ledger.hidden_run += MAX(0, stat.system - task->stat.system);
    task->stat = stat;
    task->named_at = task->seen_at;
    return !procfs_has_ended(&stat);
}

static void remember_sleep(struct task *task)
{
    const struct haunt haunt = {haunts_glimpse(task->stat.state, &task->call), task->stack,
                                task->context};

    haunts_remember(&task->haunts, &haunt);
}

/* `glimpse` gets what was seen of a sleep; its state is zero if there was none. */
static enum activity find_activity(struct survey *survey, struct task *task,
                                   struct glimpse *glimpse)
{
    *glimpse = (struct glimpse){0};
    if (!read_stat(survey, task))
        return ACTIVITY_ENDED;
    if (task->stat.state == 'R' || (task->stat.state == 't' && task->quarry.stop_pending))
        return ACTIVITY_RUNNING;

    const enum sleep_reading reading = sleeper_read(survey, task);
    *glimpse = haunts_glimpse(task->stat.state, reading == SLEEP_MISSED ? NULL : &task->call);
    if (reading != SLEEP_STACK_READ)
        return ACTIVITY_UNKNOWN;
    remember_sleep(task);
    return ACTIVITY_ASLEEP;
}

/* Where no haunt is like the glimpse, one of the thread's next sleeps may become one. */
static const struct haunt *find_haunt(struct survey *survey, struct task *task,
                                      struct glimpse glimpse)
{
    for (unsigned looks = 0;; looks++) {
        const struct haunt *haunt = haunts_recognise(&task->haunts, &glimpse);
        struct schedstat counters;
        struct glimpse next;
        if (haunt || looks == MAX_SECOND_LOOKS ||
            !procfs_schedstat(task->id, task->schedstat, &counters))
            return haunt;
        take_counters(task, &counters);
        find_activity(survey, task, &next);
        if (!glimpse.has_call && next.state == glimpse.state)
            glimpse = next;
    }
}

static void count_brief_sleep(struct survey *survey, struct task *task, struct glimpse glimpse)
{
    const struct haunt *haunt = find_haunt(survey, task, glimpse);
    const struct context context = {.state = state_from_code((struct span){&glimpse.state, 1})};

    ledger_saw_asleep(
        &task->ledger, haunt ? haunt->stack : survey_stackless(survey, NAME_UNSAMPLED),
        haunt ? haunt->context : profile_context(survey->raw, &context), task->seen_at);
}

/* The engine's own stops are switches too, but no sleeps of the thread's. */
static bool read_switches(const struct task *task, struct switches *switches)
{
    if (!procfs_switches(task->id, switches))
        return false;
    switches->voluntary -= MIN(switches->voluntary, task->quarry.stops + task->quarry.stop_pending);
    return true;
}

/* How often it woke, or zero unless that is over `few`. Its arrivals count preemptions too. */
static int64_t count_wakeups(struct task *task, int64_t arrivals, int64_t few)
{
    struct switches switches;

    if (arrivals <= few || !read_switches(task, &switches))
        return 0;
    const int64_t wakeups = MIN(arrivals, (int64_t)(switches.voluntary - task->sleeps_counted));
    task->sleeps_counted = switches.voluntary;
    return wakeups > few ? wakeups : 0;
}

/* Looks that found the thread still waiting for a CPU do not end an interval. */
static struct interval interval_until(struct task *task, const struct schedstat *counters,
                                      int64_t now)
{
    const int64_t start = task->activity == ACTIVITY_RUNNING ? task->moved_at : task->seen_at;
    const int64_t run = counters->run - task->counters.run;
    const int64_t wait = counters->wait - task->counters.wait;
    const int64_t arrivals = (int64_t)(counters->arrivals - task->counters.arrivals);
    const int64_t few = FEW_WAKEUPS + MAX(0, now - start - wait) / RESTLESS_PERIOD;

    return (struct interval){
        .start = start,
        .run = run,
        .wait = wait,
        .slept = now - start - run - wait,
        .wakeups = count_wakeups(task, arrivals, few),
        .timed_by_kernel = ring_is_open(&task->quarry.ring),
    };
}

/* A sleeper that has not been on a CPU since is where it was, even if it is waiting for one. */
void task_visit(struct survey *survey, struct task *task)
{
    const int64_t now = survey_now(survey);
    const bool first = task->ledger.settled_at == 0 && task->named_at == 0;
    struct schedstat counters;

    if (!procfs_schedstat(task->id, task->schedstat, &counters)) {
        task->seen_at = task->activity == ACTIVITY_ASLEEP ? now : task->seen_at;
        task->activity = ACTIVITY_ENDED;
        return;
    }
    const bool moved = counters.arrivals != task->counters.arrivals ||
                       (counters.run != task->counters.run && task->activity != ACTIVITY_ASLEEP) ||
                       task->activity == ACTIVITY_UNKNOWN;
    const struct interval interval = interval_until(task, &counters, now);
    take_counters(task, &counters);
    if (moved || task->activity != ACTIVITY_RUNNING)
        ledger_note_interval(&task->ledger, &interval);
    task->seen_at = now;
    if (survey->closing && task->activity != ACTIVITY_UNKNOWN) {
        task->moved_at = moved ? now : task->moved_at;
        return;
    }
    if (moved) {
        struct glimpse glimpse;
        task->moved_at = now;
        task->activity = find_activity(survey, task, &glimpse);
        if (task->activity == ACTIVITY_ASLEEP)
            ledger_saw_asleep(&task->ledger, task->stack, task->context, first ? 0 : now);
        else if (task->activity == ACTIVITY_UNKNOWN && interval.wakeups)
            count_brief_sleep(survey, task, glimpse);
        else
            ledger_saw_awake(&task->ledger, now);
    }
    if (!survey->closing &&
        (task->activity == ACTIVITY_RUNNING || (moved && task->activity != ACTIVITY_ENDED)))
        engine_visit(survey, task);
}

void task_set_context(struct survey *survey, struct task *task, context_id context)
{
    const bool just_seen = task->moved_at == task->seen_at;

    task->context = context;
    remember_sleep(task);
    ledger_saw_asleep(&task->ledger, task->stack, context,
                      just_seen ? MAX(task->seen_at, task->ledger.settled_at) : survey_now(survey));
}

static struct switches take_switches(struct task *task)
{
    const struct switches before = task->switches;

    if (task->moved_at <= task->ledger.settled_at || !read_switches(task, &task->switches))
        return (struct switches){0};
    task->sleeps_counted = task->switches.voluntary;
    return (struct switches){task->switches.voluntary -
                                 MIN(before.voluntary, task->switches.voluntary),
                             task->switches.forced - MIN(before.forced, task->switches.forced)};
}

void task_settle(struct survey *survey, struct task *task, bool final)
{
    const bool asleep = task->activity == ACTIVITY_ASLEEP;
    const int64_t now = asleep ? survey->ticked_at : task->seen_at;
    const int64_t age = task->named_at - task->found_at;

    if (!task->has_own_row && !task_is_young(task, now))
        task_take_own_row(survey, task);
    if (!task->has_own_row && !final)
        return;
    engine_settle(survey, task);
    if (asleep && now - task->named_at > MIN(4 * age, RENAME_INTERVAL)) {
        read_stat(survey, task);
        task->named_at = now;
    }
    const struct settlement settlement = {
        .profile = survey->raw,
        .thread = task->thread,
        .now = MAX(now, task->ledger.settled_at),
        .period = pace_period(&survey->pace),
        .patience = PATIENCE * MAX(survey->pace.gap, pace_period(&survey->pace)),
        .switches = take_switches(task),
        .queued = task->activity == ACTIVITY_RUNNING ? now - task->moved_at : 0,
        .final = final,
    };
    ledger_settle(&task->ledger, &settlement);
}
