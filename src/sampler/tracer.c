#include "sampler/tracer.h"

#include "arch/host.h"
#include "base/units.h"
#include "sampler/calls.h"
#include "sampler/pace.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread on a CPU stops within microseconds; going to sleep for that would hold it longer. */
#define SPIN_TIME (40 * NS_PER_US)
#define STOP_DEADLINE (2 * NS_PER_SECOND)

enum {
    MAX_STOPS = 512,
    CHECK_INTERVAL_MS = 250,
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
};

/* A thread that is seized and interrupted. One that waits for a CPU stops only when it gets one. */
struct stop {
    _Atomic pid_t tid; /* zero in a free slot */
    struct tracer_request request;
    int schedstat;
    uint64_t arrivals;
    int64_t asked_at;
};

struct tracer {
    int requests, reports, child_signals;
    pid_t command;
    _Atomic bool command_reaped;
    bool closing;
    struct stop stops[MAX_STOPS];
    unsigned stop_count;
    struct buffer copy, outbox;
    size_t sent;
};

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

static struct stop *find_stop(struct tracer *tracer, pid_t tid)
{
    for (size_t i = 0; i < MAX_STOPS; i++)
        if (tracer->stops[i].tid == tid)
            return &tracer->stops[i];
    return NULL;
}

static void forget_stop(struct tracer *tracer, struct stop *stop)
{
    close(stop->schedstat);
    stop->tid = 0;
    tracer->stop_count--;
}

static void abandon_stop(struct tracer *tracer, struct stop *stop)
{
    post_miss(tracer, stop->request.id, 0);
    forget_stop(tracer, stop);
}

/*
 * Reads the registers, and undoes an EINTR that the stop caused. If a handler is due after all,
 * the kernel turns the result back into EINTR.
 */
static bool inspect(pid_t tid, bool in_group_stop, struct tracer_report *report)
{
    struct stopped_thread thread;

    if (!host_read_stopped(tid, &thread))
        return false;
    report->snapshot.registers = thread.registers;
    report->call = thread.call;
    if (thread.result == -EINTR && !in_group_stop && calls_can_restart(report->call.number))
        host_finish_call(tid, &thread.call, -RESTART_UNLESS_HANDLED);
    return true;
}

/* `status` is that of the stop: a signal on its way to the thread, or an event. */
static void take_stop(struct tracer *tracer, pid_t tid, int status)
{
    const bool is_event = status >> 8 == PTRACE_EVENT_STOP;
    const bool in_group_stop = is_event && (status & 0xff) != SIGTRAP;
    struct stop *stop = find_stop(tracer, tid);
    struct tracer_report report = {.news = TRACER_CAUGHT};
    const bool caught = inspect(tid, in_group_stop, &report) && stop;

    if (caught) {
        buffer_clear(&tracer->copy);
        capture_take(&stop->request.plan, &(struct remote){.tid = tid}, &report.snapshot.registers,
                     &tracer->copy);
        procfs_schedstat(stop->request.id, stop->schedstat, &report.counters);
    }
    /* This fails only for a thread that was killed meanwhile, whose end is reported next. */
    if (ptrace(PTRACE_DETACH, tid, NULL, (void *)(intptr_t)(is_event ? 0 : status)) != 0 || !stop)
        return;
    if (!caught) {
        abandon_stop(tracer, stop);
        return;
    }
    report.id = stop->request.id;
    report.was_queued = report.counters.arrivals != stop->arrivals;
    report.held = report.was_queued ? 0 : units_now() - stop->asked_at;
    post(tracer, &report);
    buffer_add(&tracer->outbox, buffer_span(&tracer->copy));
    forget_stop(tracer, stop);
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
    struct stop *stop = find_stop(tracer, tid);
    int status;

    if (stop)
        abandon_stop(tracer, stop);
    if (waitpid(tid, &status, __WALL | WNOHANG) == tid && tid == tracer->command &&
        !tracer->command_reaped) {
        tracer->command_reaped = true;
        post(tracer, &(struct tracer_report){
                         .news = TRACER_EXITED, .value = status, .reaped = reaped_cpu_time()});
    }
}

/* A stop that is only peeked at keeps its signal, even if the helper is killed. */
static bool peek(idtype_t type, pid_t tid, siginfo_t *event)
{
    event->si_pid = 0;
    return waitid(type, (id_t)tid, event, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
           event->si_pid != 0;
}

static void take_events(struct tracer *tracer)
{
    for (siginfo_t event; peek(P_ALL, 0, &event);) {
        if (event.si_code == CLD_TRAPPED)
            take_stop(tracer, event.si_pid, event.si_status);
        else
            take_end(tracer, event.si_pid);
    }
}

/* Interrupts the thread if it is still running. False, with errno or zero, otherwise. */
static bool interrupt(struct stop *stop)
{
    const struct task_id id = stop->request.id;
    struct schedstat counters;
    struct system_call call;

    errno = 0;
    if (!procfs_schedstat(id, stop->schedstat, &counters) ||
        procfs_call(id, &call) != CALL_RUNNING || ptrace(PTRACE_SEIZE, id.tid, NULL, NULL) != 0)
        return false;
    ptrace(PTRACE_INTERRUPT, id.tid, NULL, NULL);
    stop->arrivals = counters.arrivals;
    stop->asked_at = units_now();
    return true;
}

static void begin_stop(struct tracer *tracer, const struct tracer_request *request)
{
    struct stop *stop = find_stop(tracer, 0);

    stop->request = *request;
    stop->schedstat = procfs_open(request->id, "schedstat");
    if (!interrupt(stop)) {
        post_miss(tracer, request->id, errno);
        close(stop->schedstat);
        return;
    }
    stop->tid = request->id.tid;
    tracer->stop_count++;
    do
        take_events(tracer);
    while (tracer->stop_count == 1 && stop->tid && units_now() - stop->asked_at < SPIN_TIME);
}

static void take_request(struct tracer *tracer)
{
    struct tracer_request request;

    if (read(tracer->requests, &request, sizeof request) != sizeof request)
        tracer->closing = true;
    else if (request.signal == 0)
        begin_stop(tracer, &request);
    else if (tracer->command > 0 && !tracer->command_reaped)
        kill(tracer->command, request.signal);
}

static unsigned count_overdue(const struct tracer *tracer)
{
    const int64_t now = units_now();
    unsigned count = 0;

    for (size_t i = 0; i < MAX_STOPS && tracer->stop_count; i++)
        count += tracer->stops[i].tid && now - tracer->stops[i].asked_at > STOP_DEADLINE;
    return count;
}

static void await_work(struct tracer *tracer, bool accepting)
{
    struct pollfd waits[] = {
        {.fd = tracer->child_signals, .events = POLLIN},
        {.fd = accepting ? tracer->requests : -1, .events = POLLIN},
        {.fd = tracer->outbox.length ? tracer->reports : -1, .events = POLLOUT},
    };
    struct signalfd_siginfo signal;

    poll(waits, COUNT_OF(waits), tracer->stop_count ? CHECK_INTERVAL_MS : -1);
    if (waits[0].revents && read(tracer->child_signals, &signal, sizeof signal) > 0)
        take_events(tracer);
    if (waits[1].revents)
        take_request(tracer);
}

/*
 * A thread that never stops, such as a vfork parent or a leader that has exited, can be let go
 * only by the end of the thread that seized it. So this thread ends when only those are left.
 */
static void *trace(void *argument)
{
    struct tracer *tracer = argument;

    pace_ask_for_prompt_wakeups();
    take_events(tracer);
    for (;;) {
        const unsigned overdue = count_overdue(tracer);
        const bool winding_down = tracer->closing || overdue > 0;
        flush(tracer);
        if (winding_down && overdue == tracer->stop_count)
            return NULL;
        await_work(tracer, !winding_down && tracer->stop_count < MAX_STOPS);
    }
}

/* Seizing waits for an exec, and an exec waits until the seized threads it killed are reaped. */
static void reap_killed_threads(struct tracer *tracer)
{
    for (size_t i = 0; i < MAX_STOPS; i++) {
        const pid_t tid = tracer->stops[i].tid;
        siginfo_t event;
        if (tid && tid != tracer->command && peek(P_PID, tid, &event) &&
            event.si_code != CLD_TRAPPED)
            waitpid(tid, NULL, __WALL | WNOHANG);
    }
}

static void supervise(struct tracer *tracer, pthread_t thread)
{
    for (;;) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline = pace_timespec(pace_nanoseconds(deadline) + CHECK_INTERVAL_MS * NS_PER_MS);
        if (pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT)
            break;
        reap_killed_threads(tracer);
    }
    for (size_t i = 0; i < MAX_STOPS; i++)
        if (tracer->stops[i].tid)
            abandon_stop(tracer, &tracer->stops[i]);
}

void tracer_serve(int requests, int reports, pid_t command)
{
    struct tracer tracer = {.requests = requests, .reports = reports, .command = command};
    sigset_t signals;
    pthread_t thread;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    tracer.child_signals = signalfd(-1, &signals, SFD_NONBLOCK);
    while (tracer.child_signals >= 0 && !tracer.closing &&
           pthread_create(&thread, NULL, trace, &tracer) == 0)
        supervise(&tracer, thread);
    buffer_free(&tracer.copy);
    buffer_free(&tracer.outbox);
}
