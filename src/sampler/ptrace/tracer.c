#include "sampler/ptrace/tracer.h"

#include "base/units.h"
#include "sampler/ptrace/tracee.h"
#include "sampler/ptrace/uncertain.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread on a CPU stops within microseconds; going to sleep for that would hold it longer. */
#define SPIN_TIME (40 * NS_PER_US)
#define PREEMPTED_STOP_TIME (300 * NS_PER_US)
#define REVIEW_INTERVAL (250 * NS_PER_MS)

enum { MAX_SEIZED = 512 };

/* A thread that waits for a CPU stops only when it gets one, so many may be seized at once. */
struct seizure {
    struct tracee tracee;
    bool is_wanted; /* a request awaits its report */
    struct capture_plan plan;
    int schedstat;
    struct schedstat counters; /* just before it was seized */
    struct preemption preemption;
    int64_t seized_at;
    bool was_owed; /* an error, at the last review too */
};

struct tracer {
    int requests, reports, child_signals;
    pid_t command; /* zero once it has been reaped */
    ARRAY(struct seizure) seized;
    int64_t reviewed_at;
    struct buffer outbox;
    size_t sent;
};

static struct tracer *handled_tracer;

static void post(struct tracer *tracer, const struct tracer_report *report)
{
    buffer_add(&tracer->outbox, (struct span){(const char *)report, sizeof *report});
}

static void post_miss(struct tracer *tracer, struct task_id id, int cause)
{
    post(tracer, &(struct tracer_report){.news = TRACER_MISSED, .value = cause, .id = id});
}

static void flush(struct tracer *tracer)
{
    const struct span rest = span_skip(buffer_span(&tracer->outbox), tracer->sent);

    if (rest.length == 0)
        return;
    const ssize_t count = send(tracer->reports, rest.data, rest.length, MSG_DONTWAIT);
    if (count >= 0 && (size_t)count < rest.length) {
        tracer->sent += (size_t)count;
    } else if (count >= 0 || errno != EAGAIN) {
        buffer_clear(&tracer->outbox);
        tracer->sent = 0;
    }
}

static struct seizure *find_seizure(struct tracer *tracer, pid_t tid)
{
    for (uint32_t i = 0; i < tracer->seized.count; i++)
        if (tracer->seized.items[i].tracee.id.tid == tid)
            return &tracer->seized.items[i];
    return NULL;
}

static void forget(struct tracer *tracer, struct seizure *seizure, int cause)
{
    if (seizure->is_wanted)
        post_miss(tracer, seizure->tracee.id, cause);
    close(seizure->schedstat);
    *seizure = tracer->seized.items[--tracer->seized.count];
}

/* Stops */

/* Appends the report and the capture, and returns where the report is. */
static size_t capture(struct tracer *tracer, const struct seizure *seizure,
                      const struct stopped_thread *thread, struct tracer_report *report)
{
    const struct task_id id = seizure->tracee.id;
    const size_t start = tracer->outbox.length;

    *report = (struct tracer_report){
        .news = TRACER_CAUGHT,
        .id = id,
        .time = units_now(),
        .call = thread->call.number,
        .was_interrupted = transfer_is_interruption(thread->result),
        .fault = thread->fault,
        .counters = seizure->counters,
        .preemption = seizure->preemption,
    };
    post(tracer, report);
    capture_take(&seizure->plan, &(struct remote){.tid = id.tid}, &thread->registers,
                 &tracer->outbox);
    procfs_schedstat(id, seizure->schedstat, &report->counters);
    report->capture_size = tracer->outbox.length - start - sizeof *report;
    report->ran =
        MIN(report->counters.run - seizure->counters.run, report->time - seizure->seized_at);
    if (report->counters.arrivals != seizure->counters.arrivals)
        report->queued = 1 + report->counters.wait - seizure->counters.wait;
    return start;
}

/*
 * A thread that makes an exec takes its leader's id, and nothing that was under way for either of
 * them holds any longer. Its stop is yet to come.
 */
static void take_exec(struct tracer *tracer, struct task_id former)
{
    struct seizure *leader = former.tid == former.pid ? NULL : find_seizure(tracer, former.pid);

    if (leader)
        forget(tracer, leader, ESRCH);

    struct seizure *seizure = find_seizure(tracer, former.tid);
    if (!seizure)
        return;
    if (seizure->is_wanted && former.tid != former.pid) {
        post_miss(tracer, former, ESRCH);
        seizure->is_wanted = false;
    }
    seizure->tracee = (struct tracee){.id = {former.pid, former.pid}};
}

static void take_stop(struct tracer *tracer, pid_t tid, int status)
{
    struct seizure stranger = {.tracee.id = {tid, tid}};
    struct seizure *known = find_seizure(tracer, tid), *seizure = known ? known : &stranger;
    struct stopped_thread thread;
    struct tracer_report report;
    const bool is_read =
        seizure->tracee.phase == TRACEE_INTERRUPTED && host_read_stopped(tid, &thread);
    const bool is_caught = is_read && seizure->is_wanted;
    const size_t start = is_caught ? capture(tracer, seizure, &thread, &report) : 0;
    const bool is_released = tracee_resume(&seizure->tracee, status, is_read ? &thread : NULL);

    if (is_caught) {
        report.held = report.queued ? 0 : units_now() - seizure->seized_at - report.ran;
        memcpy(tracer->outbox.data + start, &report, sizeof report);
        seizure->is_wanted = false;
    }
    /* While it is listed it is not seized, and the review drops it once the exec has had time. */
    if (known && is_released && !seizure->tracee.repeats_exec)
        forget(tracer, seizure, 0);
}

static int64_t reaped_cpu_time(void)
{
    struct rusage usage;

    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_SECOND +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
}

static void take_end(struct tracer *tracer, pid_t tid)
{
    struct seizure *seizure = find_seizure(tracer, tid);
    int status;

    if (seizure)
        forget(tracer, seizure, ESRCH);
    if (waitpid(tid, &status, __WALL | WNOHANG) == tid && tid == tracer->command) {
        tracer->command = 0;
        post(tracer, &(struct tracer_report){
                         .news = TRACER_EXITED, .value = status, .reaped = reaped_cpu_time()});
    }
}

/* A stop that is only peeked at keeps its signal, even if the helper is killed. */
static void take_events(struct tracer *tracer)
{
    for (;;) {
        siginfo_t event = {.si_pid = 0};
        pid_t former;

        if (waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || !event.si_pid)
            return;
        if (event.si_code != CLD_TRAPPED)
            take_end(tracer, event.si_pid);
        else if ((former = tracee_pass_exec(event.si_pid, event.si_status)))
            take_exec(tracer, (struct task_id){event.si_pid, former});
        else
            take_stop(tracer, event.si_pid, event.si_status);
    }
}

/* Requests */

static void on_child_signal(int signal)
{
    const int cause = errno;

    (void)signal;
    take_events(handled_tracer);
    errno = cause;
}

/*
 * Seizing waits for an exec, which may wait until the seized threads that it killed are reaped.
 * So SIGCHLD is handled during this one call, where nothing else of the helper's is under way.
 */
static bool seize_among_others(struct task_id id)
{
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &child, NULL);
    const bool is_seized = tracee_seize(id);
    sigprocmask(SIG_BLOCK, &child, NULL);
    return is_seized;
}

/* Takes its CPU if asked to. A sleeper is never stopped, so it is then looked at once more. */
static bool is_ready_to_seize(struct seizure *seizure, bool preempts, int cpu)
{
    const struct task_id id = seizure->tracee.id;
    const int call = procfs_open(id, "syscall");

    seizure->schedstat = procfs_open(id, "schedstat");
    if (preempts)
        seizure->preemption = preempt_thread(id, cpu);

    const bool is_running = procfs_schedstat(id, seizure->schedstat, &seizure->counters) &&
                            procfs_call(id, call, &(struct system_call){0}) == CALL_RUNNING;
    close(call);
    seizure->seized_at = units_now();
    return is_running;
}

/* A thread that was preempted needs its CPU back to stop, and the next should not wait behind it.
 */
static void await_stop(struct tracer *tracer, const struct seizure *seizure)
{
    if (seizure->preemption.time)
        ppoll(&(struct pollfd){.fd = tracer->child_signals, .events = POLLIN}, 1,
              &(struct timespec){0, PREEMPTED_STOP_TIME}, NULL);
    do
        take_events(tracer);
    while (tracer->seized.count && tracer->seized.items[0].is_wanted &&
           units_now() - seizure->seized_at < SPIN_TIME);
}

/* The helper may have to wait for the thread's CPU, so it takes that only while it holds no other.
 */
static void begin_stop(struct tracer *tracer, const struct tracer_request *request)
{
    const struct task_id id = request->id;
    struct seizure seizure = {{.id = id}, true, .plan = request->plan};
    const bool is_alone = tracer->seized.count == 0;
    const bool is_running =
        is_ready_to_seize(&seizure, request->preempts && is_alone, request->cpu);

    ARRAY_PUSH(&tracer->seized, seizure);
    errno = 0;
    if (!is_running || !(is_alone ? tracee_seize(id) : seize_among_others(id))) {
        struct seizure *left =
            find_seizure(tracer, id.tid); /* unless its end was handled meanwhile */

        if (left)
            forget(tracer, left, errno);
        return;
    }
    /* Seizing may have waited for an exec of its own. */
    if (find_seizure(tracer, id.tid) && !tracee_interrupt(id.tid) && tracee_interrupt(id.pid))
        take_exec(tracer, id);
    if (is_alone)
        await_stop(tracer, &seizure);
    else
        take_events(tracer);
}

static void take_request(struct tracer *tracer)
{
    struct tracer_request request;
    const struct seizure *seizure;

    if (read(tracer->requests, &request, sizeof request) != sizeof request)
        tracer->requests = -1;
    else if (request.signal != 0 && tracer->command > 0)
        kill(tracer->command, request.signal);
    else if (request.signal != 0)
        return;
    else if (host_forgets_calls && !uncertain_may_query(request.id))
        post(tracer,
             &(struct tracer_report){TRACER_FILTERED, .id = request.id, .time = units_now()});
    else if (!(seizure = find_seizure(tracer, request.id.tid)))
        begin_stop(tracer, &request);
    else if (tracee_is_in_transfer(&seizure->tracee) && procfs_is_running(request.id))
        post(tracer,
             &(struct tracer_report){TRACER_UNMOVED, .id = request.id, .time = units_now()});
    else
        post_miss(tracer, request.id, 0);
}

/* A leader that has exited never stops, nor does one that another thread's exec has ended. */
static void review(struct tracer *tracer)
{
    const int64_t now = units_now();

    if (now - tracer->reviewed_at < REVIEW_INTERVAL)
        return;
    tracer->reviewed_at = now;
    for (uint32_t i = tracer->seized.count; i-- > 0;) {
        struct seizure *seizure = &tracer->seized.items[i];
        struct task_stat stat;

        if (now - seizure->seized_at < REVIEW_INTERVAL)
            continue;
        if (!procfs_stat(seizure->tracee.id, -1, &stat) || procfs_has_ended(&stat) ||
            procfs_tracer(seizure->tracee.id) != getpid())
            forget(tracer, seizure, ESRCH);
        else if (seizure->was_owed)
            tracee_give_up(&seizure->tracee);
        else
            seizure->was_owed = seizure->tracee.error != 0;
    }
}

static void await_work(struct tracer *tracer)
{
    struct pollfd waits[] = {
        {.fd = tracer->child_signals, .events = POLLIN},
        {.fd = tracer->seized.count < MAX_SEIZED ? tracer->requests : -1, .events = POLLIN},
        {.fd = tracer->outbox.length ? tracer->reports : -1, .events = POLLOUT},
    };
    struct signalfd_siginfo signal;

    poll(waits, COUNT_OF(waits), tracer->seized.count ? (int)(REVIEW_INTERVAL / NS_PER_MS) : -1);
    if (waits[0].revents && read(tracer->child_signals, &signal, sizeof signal) > 0)
        take_events(tracer);
    if (waits[1].revents)
        take_request(tracer);
}

void tracer_serve(int requests, int reports, pid_t command)
{
    struct tracer tracer = {.requests = requests, .reports = reports, .command = command};
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    tracer.child_signals = signalfd(-1, &child, SFD_NONBLOCK);
    handled_tracer = &tracer;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child_signal}, NULL);
    take_events(&tracer);
    while (tracer.child_signals >= 0 && (tracer.requests >= 0 || tracer.seized.count)) {
        flush(&tracer);
        await_work(&tracer);
        review(&tracer);
    }
    handled_tracer = NULL;
    ARRAY_FREE(&tracer.seized);
    buffer_free(&tracer.outbox);
}
