#include "sampler/ptrace/stops.h"

#include "base/i18n.h"
#include "sampler/ptrace/uncertain.h"
#include "sampler/tasks/process_set.h"
#include "sampler/waits/calls.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/syscall.h>

#define NAME_NOT_STOPPED "[not stopped]"
#define NAME_BETWEEN_CALLS "[between calls]"

/* From when a tick is due, the collector and then the helper take about this long to get going. */
#define ON_TIME (400 * NS_PER_US)

/* The way out of a call takes less CPU time than this. */
#define LONG_CALL (200 * NS_PER_US)

/* Stops that preempt do not lean, and so give no sign of whether they are still needed. */
#define PREEMPTION_SPELL (30 * NS_PER_SECOND)

/* The thread's wait for its CPU begins this much before the helper runs there, at most. */
#define SWITCH_TIME (20 * NS_PER_US)

enum {
    MOST_PREEMPTED = 8, /* threads in a tick; each takes the helper about 200 microseconds */
    /* In periods of a thread's CPU time: how long tries may all fail, and when they begin anew. */
    PREEMPTION_TRIAL = 12,
    PREEMPTION_CYCLE = 100,
    PERF_CAN_COPY = 60 << 10,
    LONG_UNOBSERVED = 12, /* periods */
    FAINT = 100, /* a stop that counts only for want of better weighs one part in so many */
};

struct stops {
    struct engine engine;
    struct collection *collection;
    struct helper *helper;
    struct engine *news;
    bool were_made;
    bool are_all_unsafe, told_of_unsafe;
    int64_t hurried_until; /* a process that may end at any moment is being stopped */
    struct {
        int64_t tick;
        unsigned count, count_before; /* in that tick and the last that had any */
    } leaning;                        /* the threads that asked for preemption */
};

static struct stops *stops_of(struct engine *engine)
{
    return (struct stops *)engine;
}

/*
 * A thread must have had a CPU since its last stop, or it would never get on. Where many wait for
 * one, it must have just had one, and used half a period since its last stop.
 */
static bool is_due(const struct collection *collection, const struct task *task)
{
    const struct schedstat *last = &task->stops.last;

    if (task->stops.is_pending || task->counters.arrivals == last->arrivals)
        return false;
    return !collection_is_crowded(collection) ||
           (task_has_moved(task) && task->counters.run - last->run >= collection->period / 2);
}

/*
 * Of a thread that is timed too, stops stand only for what the timer cannot see. Of one that is
 * split, those in calls stand only for its time in the kernel.
 */
static void observe(const struct collection *collection, struct task *task, stack_id stack,
                    int64_t time, int64_t weight, bool in_call)
{
    const struct observation observation = {
        .start = time - collection->began, .weight = weight, .stack = stack};

    task->running_stack = stack;
    if (weight > 0 && !task_is_timed(task) && !(in_call && task_is_split(task)))
        ledger_saw_running(&task->ledger, &observation);
    if (in_call && (task_is_timed(task) || task_is_split(task) || task->ledger.kernel.time > 0))
        ledger_saw_in_call(&task->ledger, &observation);
}

/* For a thread that a stop could harm. A timer takes over where there is one. */
static void take_unsafe(struct stops *stops, struct task *task, int64_t time)
{
    struct collection *collection = stops->collection;

    task->stops.refused_at = collection->ticked_at;
    task->stops.refusals = TASK_REFUSALS;
    if (stops->news)
        return;
    observe(collection, task, collection_stackless(collection, NAME_NOT_STOPPED), time,
            collection->period, false);
    if (!stops->told_of_unsafe)
        notes_add(&collection->raw->notes, NOTE_REMARK,
                  _("process %d is not stopped, since its seccomp filter or this kernel makes that "
                    "unsafe on aarch64; for running stacks, use sudo or run 'sudo sysctl "
                    "kernel.perf_event_paranoid=2'"),
                  task->id.pid);
    stops->told_of_unsafe = true;
}

/* Counts this one, and goes by the last tick too, so that all are treated alike. */
static bool are_few_leaning(struct stops *stops)
{
    if (stops->leaning.tick != stops->collection->ticked_at) {
        stops->leaning.tick = stops->collection->ticked_at;
        stops->leaning.count_before = stops->leaning.count;
        stops->leaning.count = 0;
    }
    return ++stops->leaning.count <= MOST_PREEMPTED &&
           stops->leaning.count_before <= MOST_PREEMPTED;
}

/*
 * It holds the thread longer, so it is only for one whose stops would lean, or a new one whose few
 * stops divide all its time in the kernel.
 */
static bool should_preempt(struct stops *stops, struct task *task)
{
    const struct collection *collection = stops->collection;

    if (task->lean.is_proven)
        task->stops.preempts_until = task->looked_at + PREEMPTION_SPELL;
    if ((task->has_brief_runs || task->looked_at < task->stops.preempts_until ||
         (task_is_timed(task) && task_is_young(task, task->looked_at))) &&
        !task->stat.is_real_time && !collection_is_crowded(collection) && are_few_leaning(stops))
        return (task->used - task->stops.preempted_used) / collection->period % PREEMPTION_CYCLE <
               PREEMPTION_TRIAL;
    task->stops.preempted_used = task->used;
    return false;
}

/*
 * A thread that switches often may be running again by the time that the helper looks, and asking
 * only about those that run twice in a row would favour long runs. One that is exiting never stops.
 */
static void stops_visit(struct engine *engine, struct task *task)
{
    struct stops *stops = stops_of(engine);
    struct collection *collection = stops->collection;
    struct tracer_request request = {.id = task->id, .cpu = task->stat.cpu};

    if ((task->activity != ACTIVITY_RUNNING && !task->ledger.pending.is_restless) ||
        !is_due(collection, task))
        return;
    if (task->stat.is_exiting) {
        observe(collection, task, collection_call_system(collection, EMPTY_STACK, SYS_exit),
                units_now(), collection->period, true);
        return;
    }
    if (stops->are_all_unsafe) {
        take_unsafe(stops, task, units_now());
        return;
    }
    stack_reader_plan(task->process->stacks, &task->stacks, &request.plan);
    task->stops.due = collection->due;
    task->stops.was_to_preempt = request.preempts = should_preempt(stops, task);
    task->stops.is_pending = helper_ask(stops->helper, &request);
    if (task->process->is_born && task->looked_at - task->process->found_at < TASK_YOUTH)
        stops->hurried_until = task->looked_at + collection->period / 2;
}

static bool was_in_long_call(const struct tracer_report *report)
{
    return report->call >= 0 && !report->was_interrupted && report->ran > LONG_CALL;
}

static bool was_preempted(const struct tracer_report *report)
{
    return report->preemption.time && report->preemption.forced > 0 &&
           report->time - report->queued >= report->preemption.time - SWITCH_TIME;
}

/*
 * A thread that was woken, and stops on its way out of its sleep, has used no CPU there. One that
 * others preempt too may have been woken just before the helper came.
 */
static bool was_only_waking(const struct task *task, const struct tracer_report *report)
{
    if (!report->queued || report->call < 0 || report->was_interrupted || was_in_long_call(report))
        return false;
    if (was_preempted(report))
        return report->preemption.forced > 1 && blocking_call_only_waits(report->call);
    return report->call == task->call.number || blocking_call_only_waits(report->call);
}

/* In runs this short any other stop is mostly at the end, so it is not used while these work. */
static bool needs_preemption(const struct task *task)
{
    return task->stops.was_to_preempt && task->switches_often;
}

/*
 * A thread that has to wait for a CPU stops where it lost it. Unless tprof took it on time, that is
 * in a system call far more often than its time there suggests, and counts only for want of better.
 * One that seems to be waking may instead have worked in that call; where a timer has its own code,
 * a part of the weight keeps either mistake small. While calls are short of the kernel's count,
 * doubtful stops in them count in full.
 */
static int64_t weight_of(const struct collection *collection, const struct task *task,
                         const struct tracer_report *report)
{
    const int64_t period = collection->period;
    const int64_t delay = report->time - report->queued -
                          (was_in_long_call(report) ? report->ran : 0) - collection->began -
                          task->stops.due;
    const bool is_on_time =
        was_preempted(report) ||
        (needs_preemption(task) ? was_in_long_call(report)
                                : !report->queued || (delay >= 0 && delay <= ON_TIME));

    if (was_only_waking(task, report) && is_on_time && task_is_timed(task))
        return period / 3;
    if (was_only_waking(task, report) && (!lean_is_short(&task->lean) || task->lean.has_faults))
        return task->switches_often && task->ledger.unobserved > 2 * LONG_UNOBSERVED * period
                   ? period / FAINT
                   : 0;
    if (is_on_time || (was_in_long_call(report) && lean_is_short(&task->lean)))
        return period;
    if (delay >= 0 && task_is_young(task, task->looked_at))
        return period / 2;
    return task_is_split(task) || !ledger_is_observed(&task->ledger) ||
                   task->ledger.unobserved > LONG_UNOBSERVED * period
               ? period / FAINT
               : 0;
}

/* Reading a CPU clock takes next to no time, but has the scheduler end a turn that is due. */
static bool lost_cpu_to_clock(const struct collection *collection, const struct task *task,
                              const struct tracer_report *report)
{
    return (collection_has_crowd(collection) || (task_is_timed(task) && !was_preempted(report))) &&
           report->queued &&
           (report->call == SYS_clock_gettime || report->call == SYS_getrusage ||
            report->call == SYS_times);
}

static stack_id between_calls(struct collection *collection, stack_id caller)
{
    return profile_call(collection->raw, caller, span_of(NAME_BETWEEN_CALLS), FRAME_USER);
}

static void take_capture(struct stops *stops, struct task *task, const struct tracer_report *report,
                         struct span capture)
{
    struct collection *collection = stops->collection;
    struct snapshot snapshot;

    stops->were_made = true;
    task->stops.count++;
    task->stops.last = report->counters;
    task->stops.held += report->held;
    task->stops.refusals = 0;
    if (!capture_parse(&capture, &snapshot))
        return;

    const struct stack_result read =
        stack_reader_read(task->process->stacks, &task->stacks, &snapshot);
    if (read.used > PERF_CAN_COPY || task->stacks.copy.other)
        task->too_deep_until = collection->ticked_at + TASK_DEEP_SPELL;
    if (read.will_improve)
        return;

    const stack_id stack = report->call < 0
                               ? read.stack
                               : collection_call_system(collection, read.stack, report->call);
    task->stops.stack = stack;

    const bool says_nothing = lost_cpu_to_clock(collection, task, report);
    if (says_nothing ? !task_is_timed(task) : report->call >= 0 && task_is_split(task))
        ledger_offer_last_resort(&task->ledger, between_calls(collection, read.stack));
    if (says_nothing)
        return;
    ledger_saw_awaited(&task->ledger,
                       &(struct observation){.start = report->time - collection->began,
                                             .weight = report->ran,
                                             .stack = stack});
    if (task->ledger.pending.is_restless &&
        (report->was_interrupted || was_only_waking(task, report)))
        ledger_saw_waking(&task->ledger, stack, report->time - collection->began);

    int64_t weight = weight_of(collection, task, report);
    const bool is_excess = report->call >= 0 && !task_is_timed(task) && !task_is_split(task) &&
                           lean_has_excess(&task->lean);
    const bool in_call = report->call >= 0 && !is_excess;
    const struct lean_counters counters = {task->counters.run, task->stat.system,
                                           task->stat.minor_faults};
    const bool in_fault =
        task_is_timed(task) &&
        (report->fault == FAULT_CERTAIN ||
         (report->fault == FAULT_POSSIBLE && lean_has_faults_since(&task->lean, counters)));

    if (task_is_split(task))
        lean_pass_stop(&task->lean, counters);
    else if (weight > 0)
        lean_add_stop(&task->lean, counters, in_call);
    else if (task_is_timed(task) && !needs_preemption(task) && !was_only_waking(task, report))
        weight = collection->period / FAINT;
    observe(collection, task, is_excess ? between_calls(collection, read.stack) : stack,
            report->time, weight, in_call || in_fault);
    if (was_preempted(report))
        task->stops.preempted_used = task->used;
}

/* Another tracer may hold a thread only for a moment, and one that is exiting refuses too. */
static void take_refusal(struct collection *collection, struct task *task)
{
    task->stops.refused_at = collection->ticked_at;
    if (++task->stops.refusals != TASK_REFUSALS)
        return;
    task->process->must_describe = true;
    if (!task->timer.group)
        notes_add(&collection->raw->notes, NOTE_LOST_SAMPLES,
                  _("process %d could not be stopped: it has another tracer or gained privileges"),
                  task->id.pid);
}

static void stops_collect(struct engine *engine, struct process_set *set, int64_t until)
{
    struct stops *stops = stops_of(engine);
    struct collection *collection = stops->collection;
    struct tracer_report report;

    (void)until;
    for (struct span capture; helper_take(stops->helper, &report, &capture);) {
        if (stops->news && report.news == TRACER_CAUGHT)
            stops->news->collect(stops->news, set, report.time);

        struct task *task = process_set_find_task(set, report.id);
        if (!task)
            continue;
        task->stops.is_pending = false;
        if (report.news == TRACER_CAUGHT)
            take_capture(stops, task, &report, capture);
        else if (report.news == TRACER_UNMOVED && task->stops.stack != EMPTY_STACK)
            observe(collection, task, task->stops.stack, report.time, collection->period, true);
        else if (report.news == TRACER_FILTERED)
            take_unsafe(stops, task, report.time);
        else if (report.value == EPERM)
            take_refusal(collection, task);
        ledger_saw_awaited(&task->ledger, &(struct observation){0});
    }
}

/* Reports wait for the next tick, unless one is too large for the socket or its process may end. */
static void stops_list_waits(const struct engine *engine, struct engine_waits *waits)
{
    const struct stops *stops = (const struct stops *)engine;
    const struct helper *helper = stops->helper;

    if (helper_is_reporting(helper) || stops->collection->ticked_at < stops->hurried_until)
        ARRAY_PUSH(waits, (struct pollfd){.fd = helper->reports, .events = POLLIN});
}

static void ignore_task(struct engine *engine, struct task *task)
{
    (void)engine;
    (void)task;
}

static void stops_close(struct engine *engine)
{
    free(engine);
}

bool stops_were_made(const struct engine *engine)
{
    return ((const struct stops *)engine)->were_made;
}

struct engine *stops_open(struct collection *collection, struct helper *helper, struct engine *news)
{
    struct stops *stops = memory_zeroed(1, sizeof *stops);

    *stops = (struct stops){
        .engine = {"ptrace", BRIEF_BY_STOPS, ignore_task, stops_visit, ignore_task, stops_collect,
                   stops_list_waits, stops_close},
        .collection = collection,
        .helper = helper,
        .news = news,
        .are_all_unsafe = host_forgets_calls && !uncertain_kernel_tells_argument(),
    };
    return &stops->engine;
}
