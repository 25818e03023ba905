#include "sampler/ptrace/tracee.h"

#include "sampler/ptrace/setuid.h"
#include "sampler/ptrace/uncertain.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { SYSTEM_CALL_STOP = SIGTRAP | 0x80 };

struct stop {
    enum { STOP_TRAP, STOP_CALL, STOP_SIGNAL, STOP_GROUP } kind;
    int signal; /* on its way to the thread, or zero */
};

bool tracee_seize(struct task_id id)
{
    return ptrace(PTRACE_SEIZE, id.tid, NULL,
                  (void *)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC)) == 0;
}

bool tracee_interrupt(pid_t tid)
{
    return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

pid_t tracee_pass_exec(pid_t tid, int status)
{
    unsigned long former = (unsigned long)tid;

    if (status >> 8 != PTRACE_EVENT_EXEC)
        return 0;
    /* Under a new id, it takes no request until this stop has been waited for. */
    waitid(P_PID, (id_t)tid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &former);
    tracee_interrupt(tid);
    ptrace(PTRACE_CONT, tid, NULL, NULL);
    return (pid_t)former;
}

static struct stop stop_of(int status)
{
    if (status >> 8 == PTRACE_EVENT_STOP)
        return (struct stop){(status & 0xff) == SIGTRAP ? STOP_TRAP : STOP_GROUP, 0};
    return status == SYSTEM_CALL_STOP ? (struct stop){STOP_CALL, 0}
                                      : (struct stop){STOP_SIGNAL, status};
}

/* This fails only for a thread that was killed meanwhile, whose end is reported next. */
static bool release(const struct tracee *tracee, int signal)
{
    return ptrace(PTRACE_DETACH, tracee->id.tid, NULL, (void *)(intptr_t)signal) == 0;
}

/* Lets it run to its next entry into a call, exit from one, or signal. */
static bool follow(struct tracee *tracee, enum tracee_phase phase)
{
    tracee->phase = phase;
    ptrace(PTRACE_SYSCALL, tracee->id.tid, NULL, NULL);
    return false;
}

/*
 * Whether the call would have ended there too. A traced thread is woken even by an ignored signal.
 */
static bool ends_calls(const struct tracee *tracee, struct stop stop)
{
    return stop.kind == STOP_GROUP ||
           (stop.kind == STOP_SIGNAL &&
            !(procfs_signals(tracee->id).ignored & procfs_signal_bit(stop.signal)));
}

static bool has_own_registers(const struct tracee *tracee)
{
    return tracee->phase < TRACEE_BEFORE_QUERY || tracee->phase > TRACEE_IN_STEP;
}

static void restore(const struct tracee *tracee, bool is_for_signal)
{
    host_finish_call(tracee->id.tid, &tracee->own.call, tracee->own.result);
    if (host_forgets_calls)
        uncertain_leave_mark(tracee->id, &tracee->own, is_for_signal);
}

static bool begin_step(struct tracee *tracee)
{
    struct system_call step;

    if (transfer_plan_step(&tracee->transfer, &step) && host_repeat_call(tracee->id.tid, &step))
        return follow(tracee, TRACEE_BEFORE_STEP);
    restore(tracee, false);
    return release(tracee, 0);
}

/* After a call that returned `result`, with the registers as the program is to find them. */
static bool drop_extra_signal(struct tracee *tracee, int64_t result)
{
    tracee->extra_signal = transfer_extra_signal(&tracee->transfer, result);
    if (tracee->extra_signal &&
        procfs_signals(tracee->id).deliverable & procfs_signal_bit(tracee->extra_signal))
        return follow(tracee, TRACEE_BEFORE_SIGNAL);
    return release(tracee, 0);
}

static bool end_step(struct tracee *tracee, int64_t result)
{
    const bool goes_on = transfer_take_step(&tracee->transfer, result);

    tracee->own.result = (int64_t)tracee->transfer.done;
    if (goes_on)
        return begin_step(tracee);
    restore(tracee, false);
    if (!transfer_took_error(&tracee->transfer, result))
        return drop_extra_signal(tracee, result);
    tracee->error = result;
    return follow(tracee, TRACEE_BEFORE_NEXT_CALL);
}

/* A close that fails so has closed its descriptor all the same. */
static bool needs_restart(const struct stopped_thread *thread)
{
    return thread->result == -EINTR && thread->call.number != SYS_close;
}

static bool begin_transfer(struct tracee *tracee)
{
    return transfer_begin(&tracee->transfer, tracee->id, &tracee->own.call, tracee->own.result);
}

/* Until the query confirms the first argument, it is only looked up in /proc. */
static bool resume_uncertain(struct tracee *tracee, struct stop stop)
{
    struct stopped_thread *own = &tracee->own;

    if ((needs_restart(own) || transfer_is_possible(own->call.number, own->result)) &&
        !ends_calls(tracee, stop) &&
        host_read_first_argument(tracee->id.tid, &own->call.arguments[0]) &&
        (needs_restart(own) || begin_transfer(tracee)) && uncertain_begin_query(tracee->id, own))
        return follow(tracee, TRACEE_BEFORE_QUERY);
    return release(tracee, stop.signal);
}

static bool end_query(struct tracee *tracee, int64_t result)
{
    if (uncertain_end_query(tracee->id, &tracee->own, result)) {
        if (!needs_restart(&tracee->own))
            return begin_step(tracee);
        if (host_repeat_call(tracee->id.tid, &tracee->own.call))
            return follow(tracee, TRACEE_BEFORE_REPEAT);
    }
    restore(tracee, false);
    return release(tracee, 0);
}

/* If a handler is due after all, the kernel turns the restart back into EINTR. */
static bool resume_interrupted(struct tracee *tracee, struct stop stop,
                               const struct stopped_thread *thread)
{
    tracee->error = 0;
    if (!thread || thread->call.number < 0 || stop.kind == STOP_GROUP)
        return release(tracee, stop.signal);
    tracee->own = *thread;
    if (thread->is_uncertain)
        return resume_uncertain(tracee, stop);
    if (needs_restart(thread))
        host_finish_call(tracee->id.tid, &thread->call, -HOST_RESTART_UNLESS_HANDLED);
    else if (begin_transfer(tracee) && !ends_calls(tracee, stop))
        return begin_step(tracee);
    else
        tracee->repeats_exec = setuid_repeat_exec(tracee->id, thread);
    return release(tracee, stop.signal);
}

/* While an error is owed, other calls are followed until one needs mending or closes the socket. */
static bool end_other_call(struct tracee *tracee, const struct stopped_thread *thread)
{
    const struct system_call *call = &thread->call;
    struct transfer other;

    if (tracee->error != 0 && !transfer_is_interruption(thread->result) &&
        transfer_has_its_file(&tracee->transfer) &&
        !transfer_begin(&other, tracee->id, call, thread->result))
        return follow(tracee, TRACEE_BEFORE_NEXT_CALL);
    return resume_interrupted(tracee, (struct stop){STOP_CALL, 0}, thread);
}

/* A thread is never released at a call's entry, since that call would take the release for a
 * signal. */
static bool resume_in_call(struct tracee *tracee, struct stopped_thread *thread)
{
    if (tracee->phase == TRACEE_IN_NEXT_CALL || tracee->phase == TRACEE_IN_OTHER_CALL)
        thread->call.arguments[0] = tracee->first_argument;
    tracee->first_argument = thread->call.arguments[0];
    switch (tracee->phase) {
    case TRACEE_BEFORE_QUERY:
        return follow(tracee, TRACEE_IN_QUERY);
    case TRACEE_IN_QUERY:
        return end_query(tracee, thread->result);
    case TRACEE_BEFORE_REPEAT: /* it fails again at once, and at its exit can be restarted */
        tracee_interrupt(tracee->id.tid);
        return follow(tracee, TRACEE_IN_OTHER_CALL);
    case TRACEE_BEFORE_STEP:
        return follow(tracee, TRACEE_IN_STEP);
    case TRACEE_IN_STEP:
        return end_step(tracee, thread->result);
    case TRACEE_IN_NEXT_CALL:
        if (thread->result <= 0)
            host_finish_call(tracee->id.tid, &thread->call, tracee->error);
        tracee->error = 0;
        return thread->result > 0 ? end_other_call(tracee, thread)
                                  : drop_extra_signal(tracee, thread->result);
    case TRACEE_IN_OTHER_CALL:
        return end_other_call(tracee, thread);
    default:
        return follow(tracee, tracee->error != 0 &&
                                      transfer_is_continued_by(&tracee->transfer, &thread->call)
                                  ? TRACEE_IN_NEXT_CALL
                                  : TRACEE_IN_OTHER_CALL);
    }
}

bool tracee_resume(struct tracee *tracee, int status, const struct stopped_thread *thread)
{
    const struct stop stop = stop_of(status);
    struct stopped_thread now;

    if (tracee->phase == TRACEE_INTERRUPTED)
        return resume_interrupted(tracee, stop, thread);
    if (stop.kind == STOP_CALL)
        return host_read_stopped(tracee->id.tid, &now) && resume_in_call(tracee, &now);
    if (tracee->phase == TRACEE_BEFORE_SIGNAL && stop.signal == tracee->extra_signal)
        return release(tracee, 0);
    if ((!has_own_registers(tracee) || tracee->error != 0) && !ends_calls(tracee, stop))
        return follow(tracee, tracee->phase);
    if (!has_own_registers(tracee))
        restore(tracee, true);
    return release(tracee, stop.signal);
}

void tracee_give_up(struct tracee *tracee)
{
    if (tracee->error == 0 || tracee->phase == TRACEE_IN_NEXT_CALL)
        return;
    tracee->error = 0;
    tracee_interrupt(tracee->id.tid);
}
