#include "sampler/engine.h"

#include "base/i18n.h"
#include "sampler/calls.h"
#include "sampler/process.h"

#include <errno.h>
#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#define NAME_LEFT_ALONE "[not stopped: large reads or writes]"

#define RING_HOLDS (60 * NS_PER_MS) /* of samples, in case a tick is late */
#define RING_IDLE_LIMIT (10 * NS_PER_SECOND)
#define RING_RETRY NS_PER_SECOND
#define DEEP_FOR (5 * NS_PER_SECOND)
#define SLEPT_LATELY NS_PER_SECOND

enum { RING_SAMPLES_IN_ALL = 128, SAMPLES_PER_PERIOD = 4 };

static bool explain_no_perf(int cause, struct error *error)
{
    if (cause == EACCES || cause == EPERM)
        return FAIL(error, _("the kernel does not allow perf events here; use --engine ptrace or "
                             "sudo, run 'sudo sysctl kernel.perf_event_paranoid=2', or give a "
                             "container CAP_PERFMON"));
    return FAIL(error, _("perf events are not available (%s); use --engine ptrace"),
                strerror(cause));
}

bool engine_open(struct engine *engine, enum engine_choice choice, struct helper *helper,
                 struct error *error)
{
    cpu_set_t cpus;

    *engine = (struct engine){.helper = helper, .may_stop = choice != ENGINE_PERF, .probe = -1};
    engine->cpus = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus)
                                                                 : (unsigned)CPU_SETSIZE;
    if (choice == ENGINE_PTRACE)
        return true;
    engine->probe = ring_probe(true);
    engine->sees_kernel = engine->probe >= 0;
    if (!engine->sees_kernel)
        engine->probe = ring_probe(false);
    engine->has_perf = engine->probe >= 0;
    return engine->has_perf || engine->may_stop || explain_no_perf(errno, error);
}

void engine_close(struct engine *engine)
{
    if (engine->has_perf)
        close(engine->probe);
}

const char *engine_name(const struct engine *engine)
{
    if (!engine->has_perf)
        return "ptrace";
    return engine->has_stopped ? "perf+ptrace" : "perf";
}

void engine_begin_tick(struct engine *engine)
{
    engine->running_before = engine->running;
    engine->running = 0;
}

bool engine_misses_kernel_time(const struct engine *engine, const struct task *task)
{
    return !engine->sees_kernel && ring_is_open(&task->quarry.ring);
}

static void record_sighting(struct task *task, stack_id stack, int64_t weight)
{
    if (task->activity != ACTIVITY_ASLEEP)
        task->stack = stack;
    ledger_saw_running(&task->ledger, stack, task->seen_at, weight);
}

/* Perf events */

/* Until a thread has shown that it needs more, all its siblings are taken to be busy too. */
static unsigned ring_room(const struct survey *survey, const struct task *task)
{
    const struct engine *engine = survey->engine;
    const unsigned siblings = task->quarry.overflowed ? 1 : task->process->tasks.count;
    const unsigned crowd = MAX(MAX(1, siblings), MAX(engine->running, engine->running_before));

    return MIN((unsigned)(RING_HOLDS / pace_period(&survey->pace)) + 2,
               RING_SAMPLES_IN_ALL / crowd);
}

static void open_ring(struct survey *survey, struct task *task)
{
    struct engine *engine = survey->engine;
    struct quarry *quarry = &task->quarry;
    const struct ring_request request = {
        .tid = task->id.tid,
        .period = pace_period(&survey->pace) / 2,
        .copy = quarry->copy,
        .samples = ring_room(survey, task),
        .with_kernel = engine->sees_kernel,
    };

    quarry->ring_used_at = task->seen_at;
    quarry->in_first_period = true;
    if (ring_open(&quarry->ring, &request) && quarry->ring.descriptor < survey->descriptor_budget)
        return;
    if (ring_is_open(&quarry->ring) || errno == ENOMEM) {
        engine->short_of_rings_at = task->seen_at;
        if (!engine->may_stop)
            notes_add(&survey->raw->notes, NOTE_REMARK, "%s",
                      _("too many busy threads for perf events: raise ulimit -l and -n, or use "
                        "--engine auto"));
    }
    ring_close(&quarry->ring);
    quarry->no_ring_until = task->seen_at + RING_RETRY;
}

void engine_prepare(struct survey *survey, struct task *task)
{
    if (task->stat.state != 'R')
        return;
    if (survey->engine->has_perf)
        open_ring(survey, task);
    else
        caution_judge(&task->quarry.caution, task->id, &task->stat, 0);
}

static struct capture_plan plan_for(struct task *task)
{
    struct capture_plan plan;

    stack_reader_plan(task->process->stacks, &task->stacks, &plan);
    return plan;
}

/* True if the stack was cut short, but later ones will not be. */
static bool reach_further(const struct engine *engine, struct task *task,
                          const struct stack_result *unwound, bool filled)
{
    struct quarry *quarry = &task->quarry;
    const bool short_copy = unwound->result == UNWIND_SHORT_COPY && filled;

    if (short_copy && quarry->ring.copy < RING_COPY_64K) {
        quarry->copy = quarry->ring.copy + 1;
        return true;
    }
    if (!engine->may_stop || !(short_copy || unwound->result == UNWIND_OTHER_STACK))
        return false;

    const bool first = task->seen_at >= quarry->too_deep_until;
    quarry->too_deep_until = task->seen_at + DEEP_FOR;
    return first || !quarry->caution.watched_enough;
}

static void drain_ring(struct survey *survey, struct task *task)
{
    struct quarry *quarry = &task->quarry;
    struct ring_sample sample;

    if (!ring_is_open(&quarry->ring))
        return;
    for (unsigned taken = 0;
         taken < RING_SAMPLES_IN_ALL && ring_take(&quarry->ring, &survey->bytes, &sample);
         taken++) {
        quarry->ring_samples++;
        quarry->ring_used_at = task->seen_at;
        const struct capture_plan plan = plan_for(task);
        capture_late(&plan, &sample.snapshot, &survey->text);
        const struct stack_result read =
            stack_reader_read(task->process->stacks, &task->stacks, &sample.snapshot);
        if (reach_further(survey->engine, task, &read, sample.filled))
            continue;
        stack_id stack = read.stack;
        while (sample.kernel_depth)
            stack = stack_reader_call_kernel(survey->stacks, stack,
                                             sample.kernel[--sample.kernel_depth]);
        record_sighting(task, stack, LEDGER_FULL_WEIGHT);
    }
    notes_count(&survey->raw->notes, NOTE_LOST_SAMPLES, quarry->ring.lost);
    quarry->overflowed |= quarry->ring.lost > 0;
    quarry->ring.lost = 0;
}

/* The event is left behind with the old thread if another one made the exec. */
void engine_note_exec(struct survey *survey, struct task *task)
{
    drain_ring(survey, task);
    ring_close(&task->quarry.ring);
}

static void renew_period(struct survey *survey, struct quarry *quarry)
{
    ring_set_period(&quarry->ring, pace_jittered(&survey->pace));
    quarry->ring_samples = 0;
    quarry->in_first_period = false;
}

/* A ring is locked memory, so only a thread that uses the CPU in earnest gets one. */
static void tend_ring(struct survey *survey, struct task *task)
{
    struct quarry *quarry = &task->quarry;
    const int64_t unseen = task->ledger.run + task->ledger.cpu.owed + task->ledger.cpu.unseen;

    if (quarry->copy != quarry->ring.copy ||
        (quarry->overflowed && ring_room(survey, task) >= 4 * quarry->ring.samples))
        ring_close(&quarry->ring);
    if (ring_is_open(&quarry->ring)) {
        if (quarry->in_first_period && quarry->ring_samples)
            renew_period(survey, quarry);
    } else if (task->seen_at >= quarry->no_ring_until &&
               (task->activity == ACTIVITY_RUNNING || unseen > pace_period(&survey->pace) / 4)) {
        open_ring(survey, task);
    }
}

void engine_settle(struct survey *survey, struct task *task)
{
    struct quarry *quarry = &task->quarry;
    const int64_t shortage = survey->engine->short_of_rings_at;
    const bool wanted = shortage && survey->ticked_at - shortage < RING_RETRY;

    drain_ring(survey, task);
    if (!ring_is_open(&quarry->ring))
        return;
    if (survey->ticked_at - task->moved_at > RING_IDLE_LIMIT) {
        ring_close(&quarry->ring);
    } else if (wanted && survey->ticked_at - quarry->ring_used_at > 3 * RING_RETRY) {
        ring_close(&quarry->ring);
        quarry->no_ring_until = survey->ticked_at + RING_RETRY;
    } else if (quarry->ring_samples >= SAMPLES_PER_PERIOD) {
        renew_period(survey, quarry);
    }
}

/* Ptrace stops */

/*
 * A thread must have had a CPU since its last stop, or it would never get on. Where many wait for
 * one, it must have just had one, and used half a period since its last stop.
 */
static bool is_due(const struct survey *survey, const struct task *task)
{
    const struct engine *engine = survey->engine;
    const struct schedstat *last = &task->quarry.last_stop;

    if (task->quarry.stop_pending || task->counters.arrivals == last->arrivals)
        return false;
    return engine->running_before <= 2 * engine->cpus ||
           (task->moved_at == task->seen_at &&
            task->counters.run - last->run >= pace_period(&survey->pace) / 2);
}

static void pursue(struct survey *survey, struct task *task)
{
    struct engine *engine = survey->engine;
    struct quarry *quarry = &task->quarry;

    if (!is_due(survey, task))
        return;
    switch (caution_judge(&quarry->caution, task->id, &task->stat, task->seen_at)) {
    case VERDICT_MAY_STOP:
        ring_close(&quarry->ring);
        quarry->stop_pending = helper_ask(
            engine->helper, &(struct tracer_request){.id = task->id, .plan = plan_for(task)});
        break;
    case VERDICT_LEAVE_ALONE:
        quarry->caution.watched_enough = true;
        if (engine->has_perf)
            tend_ring(survey, task);
        if (!ring_is_open(&quarry->ring))
            record_sighting(task, survey_stackless(survey, NAME_LEFT_ALONE), LEDGER_FULL_WEIGHT);
        break;
    case VERDICT_WATCH:
        break;
    }
}

void engine_visit(struct survey *survey, struct task *task)
{
    struct engine *engine = survey->engine;
    const struct quarry *quarry = &task->quarry;
    const bool running = task->activity == ACTIVITY_RUNNING;

    drain_ring(survey, task);
    if (engine->has_perf && task->seen_at >= quarry->too_deep_until) {
        tend_ring(survey, task);
        if (ring_is_open(&quarry->ring))
            return;
    }
    if (running && engine->may_stop)
        pursue(survey, task);
}

void engine_note_sleep(const struct engine *engine, struct task *task)
{
    if (engine->may_stop)
        caution_note_call(&task->quarry.caution, task->id, &task->call, true, task->seen_at);
}

/* A thread that was woken, and stops on its way out of the call, has used no CPU there. */
static bool was_only_waking(const struct task *task, const struct tracer_report *report)
{
    const int64_t number = report->call.number;

    return report->was_queued && number >= 0 &&
           (calls_only_wait(number) ||
            (number == task->call.number &&
             task->seen_at - task->quarry.caution.slept_at < SLEPT_LATELY));
}

/* Threads lose their CPU in system calls far more often than their time there would suggest. */
static int64_t weight_of(const struct task *task, const struct tracer_report *report)
{
    const int64_t used = task->stat.user + task->stat.system;

    if (!report->was_queued || report->call.number < 0 || used == 0)
        return LEDGER_FULL_WEIGHT;
    return MAX(1, units_scale(LEDGER_FULL_WEIGHT, task->stat.system, used));
}

static void note_miss(struct survey *survey, const struct task *task, int cause)
{
    /* A thread that is exiting refuses too, but only once. */
    if (cause == EPERM && task->ledger.cpu.unseen > 0)
        notes_add(&survey->raw->notes, NOTE_LOST_SAMPLES,
                  _("process %d could not be stopped: it has another tracer or gained privileges"),
                  task->id.pid);
}

void engine_take_report(struct survey *survey, struct task *task,
                        const struct tracer_report *report)
{
    enum { PERF_CAN_COPY = 60 << 10 };
    struct quarry *quarry = &task->quarry;

    quarry->stop_pending = false;
    if (report->news == TRACER_MISSED) {
        note_miss(survey, task, report->value);
        return;
    }
    survey->engine->has_stopped = true;
    quarry->stops++;
    quarry->last_stop = report->counters;
    task->ledger.wait += report->held;
    caution_note_call(&quarry->caution, task->id, &report->call, false, task->seen_at);
    if (was_only_waking(task, report))
        return;

    const struct stack_result read =
        stack_reader_read(task->process->stacks, &task->stacks, &report->snapshot);
    if (read.used > PERF_CAN_COPY || task->stacks.copy.other)
        quarry->too_deep_until = task->seen_at + DEEP_FOR;
    if (!read.will_improve)
        record_sighting(task, read.stack, weight_of(task, report));
}
