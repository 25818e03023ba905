#include "sampler/engines.h"

#include "arch/host.h"
#include "base/i18n.h"
#include "sampler/perf/timer.h"

#include <errno.h>

/* Even where nothing is stopped, the helper's reports tell of a launched command's end. */
struct engines {
    struct engine engine;
    const struct collection *collection;
    struct engine *timer, *stops;
    bool may_stop;
};

enum catcher { BY_TIMER, BY_STOPS, BY_BOTH };

static struct engines *engines_of(struct engine *engine)
{
    return (struct engines *)engine;
}

/*
 * An ordinary user's timer is blind in the kernel, where a new thread spends much of its time. So
 * stops divide that time, or take all of a thread where they can do as well as the timer.
 */
static enum catcher choose(const struct engines *engines, struct task *task)
{
    const bool times_brief = engines->engine.brief_catcher != BRIEF_BY_STOPS;

    if (!engines->may_stop || task_refuses_stops(task) || task->stat.is_kernel_thread)
        return BY_TIMER;
    if (task->looked_at < task->too_deep_until || stack_process_prefers_stop(task->process->stacks))
        return BY_STOPS;
    if (timer_sees_kernel(engines->timer))
        return BY_TIMER;
    if (!times_brief && task_is_young(task, task->looked_at))
        return BY_STOPS;
    if (times_brief && task->is_born && task->used < TASK_HABITS_KNOWN &&
        (task_is_young(task, task->looked_at) || collection_has_crowd(engines->collection)))
        return BY_BOTH;
    if (!task->works_in_kernel && !task->switches_often)
        return BY_TIMER;
    if ((times_brief && task->timer.has_forked) || (host_tells_faults && !task->switches_often))
        return BY_BOTH;
    return lean_is_likely(&task->lean, task->has_brief_runs, task->timer.counts) ? BY_BOTH
                                                                                 : BY_STOPS;
}

static void engines_visit(struct engine *engine, struct task *task)
{
    struct engines *engines = engines_of(engine);
    const enum catcher catcher = choose(engines, task);

    task->timer.is_alone = catcher == BY_TIMER;
    if (catcher == BY_STOPS)
        timer_pass_over(engines->timer, task);
    else
        engines->timer->visit(engines->timer, task);
    if (catcher == BY_TIMER &&
        (task_is_timed(task) || task_is_first_seen(engines->collection, task)))
        return;
    if (engines->may_stop && !task->stat.is_kernel_thread)
        engines->stops->visit(engines->stops, task);
}

static void engines_prepare(struct engine *engine, struct task *task)
{
    struct engines *engines = engines_of(engine);

    engines->timer->prepare(engines->timer, task);
}

static void engines_release(struct engine *engine, struct task *task)
{
    struct engines *engines = engines_of(engine);

    engines->timer->release(engines->timer, task);
}

/*
 * Beside a timer, stops that cannot tell a page fault would give its time to calls. So they take
 * brief threads alone, except in a crowd, where they come too seldom.
 */
static void choose_brief_catcher(struct engines *engines)
{
    if (engines->may_stop && !timer_sees_kernel(engines->timer) && !host_tells_faults)
        engines->engine.brief_catcher = engines->timer->brief_catcher =
            collection_has_crowd(engines->collection) ? BRIEF_BY_TIMER_UNLESS_SCRIPT
                                                      : BRIEF_BY_STOPS;
}

static void engines_collect(struct engine *engine, struct process_set *set, int64_t until)
{
    struct engines *engines = engines_of(engine);

    choose_brief_catcher(engines);
    engines->stops->collect(engines->stops, set, until);
    engines->timer->collect(engines->timer, set, until);
    if (stops_were_made(engines->stops))
        engine->name = "perf+ptrace";
}

static void engines_list_waits(const struct engine *engine, struct engine_waits *waits)
{
    const struct engines *engines = (const struct engines *)engine;

    engines->timer->list_waits(engines->timer, waits);
    engines->stops->list_waits(engines->stops, waits);
}

static void engines_close(struct engine *engine)
{
    struct engines *engines = engines_of(engine);

    engines->timer->close(engines->timer);
    engines->stops->close(engines->stops);
    free(engines);
}

static void explain_no_perf(int cause, struct error *error)
{
    if (cause == EACCES || cause == EPERM)
        error_format(error, _("the kernel does not allow perf events here; use --engine ptrace or "
                              "sudo, run 'sudo sysctl kernel.perf_event_paranoid=2', or give a "
                              "container CAP_PERFMON"));
    else
        error_format(error, _("perf events are not available (%s); use --engine ptrace"),
                     strerror(cause));
}

struct engine *engines_open(enum engine_choice choice, struct collection *collection,
                            struct helper *helper, struct error *error)
{
    struct engine *timer =
        choice == ENGINE_PTRACE ? NULL : timer_open(collection, choice == ENGINE_AUTO);

    if (!timer && choice == ENGINE_PERF) {
        explain_no_perf(errno, error);
        return NULL;
    }
    if (!timer)
        return stops_open(collection, helper, NULL);

    struct engines *engines = memory_zeroed(1, sizeof *engines);
    *engines = (struct engines){
        .engine = {timer->name, timer->brief_catcher, engines_prepare, engines_visit,
                   engines_release, engines_collect, engines_list_waits, engines_close},
        .collection = collection,
        .timer = timer,
        .stops = stops_open(collection, helper, timer),
        .may_stop = choice == ENGINE_AUTO,
    };
    return &engines->engine;
}
