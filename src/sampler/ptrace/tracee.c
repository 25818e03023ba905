#include "sampler/ptrace/tracee.h"

#include "sampler/ptrace/setuid.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
};

struct stop {
    enum { STOP_TRAP, STOP_CALL, STOP_SIGNAL, STOP_GROUP } kind;
    int signal; /* on its way to the thread, or zero */
};

bool tracee_seize(struct task_id id)
{
    if (ptrace(PTRACE_SEIZE, id.tid, NULL, (void *)PTRACE_O_TRACESYSGOOD) != 0)
        return false;
    ptrace(PTRACE_INTERRUPT, id.tid, NULL, NULL);
    return true;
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

static void restore(const struct tracee *tracee)
{
    host_finish_call(tracee->id.tid, &tracee->transfer.call, (int64_t)tracee->transfer.done);
}

static bool begin_step(struct tracee *tracee)
{
    struct system_call step;

    if (transfer_plan_step(&tracee->transfer, &step) && host_repeat_call(tracee->id.tid, &step))
        return follow(tracee, TRACEE_BEFORE_STEP);
    restore(tracee);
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
    if (transfer_take_step(&tracee->transfer, result))
        return begin_step(tracee);
    restore(tracee);
    if (!transfer_took_error(&tracee->transfer, result))
        return drop_extra_signal(tracee, result);
    tracee->error = result;
    return follow(tracee, TRACEE_BEFORE_NEXT_CALL);
}

/* If a handler is due after all, the kernel turns RESTART_UNLESS_HANDLED back into EINTR. */
static bool resume_interrupted(struct tracee *tracee, struct stop stop,
                               const struct stopped_thread *thread)
{
    tracee->error = 0;
    if (!thread || thread->call.number < 0 || stop.kind == STOP_GROUP)
        return release(tracee, stop.signal);
    if (thread->result == -EINTR && thread->call.number != SYS_close)
        host_finish_call(tracee->id.tid, &thread->call, -RESTART_UNLESS_HANDLED);
    else if (transfer_begin(&tracee->transfer, tracee->id, &thread->call, thread->result) &&
             !ends_calls(tracee, stop))
        return begin_step(tracee);
    else
        setuid_repeat_exec(tracee->id, thread);
    return release(tracee, stop.signal);
}

/* While an error is owed, other calls are followed until one needs mending or closes the socket. */
static bool end_other_call(struct tracee *tracee, const struct stopped_thread *thread)
{
    const struct system_call *call = &thread->call;
    struct transfer other;

    if (tracee->error != 0 && !transfer_is_interruption(thread->result) &&
        call->number != SYS_execve && call->number != SYS_execveat &&
        transfer_has_its_file(&tracee->transfer) &&
        !transfer_begin(&other, tracee->id, call, thread->result))
        return follow(tracee, TRACEE_BEFORE_NEXT_CALL);
    return resume_interrupted(tracee, (struct stop){STOP_CALL, 0}, thread);
}

/* A thread is never released at a call's entry, since that call would take the release for a
 * signal. */
static bool resume_in_call(struct tracee *tracee, const struct stopped_thread *thread)
{
    switch (tracee->phase) {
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
    if ((tracee_is_in_transfer(tracee) || tracee->error != 0) && !ends_calls(tracee, stop))
        return follow(tracee, tracee->phase);
    if (!tracee_is_in_transfer(tracee))
        return release(tracee, stop.signal);
    restore(tracee);
    return release(tracee, stop.signal);
}

void tracee_give_up(struct tracee *tracee)
{
    if (tracee->error == 0 || tracee->phase == TRACEE_IN_NEXT_CALL)
        return;
    tracee->error = 0;
    ptrace(PTRACE_INTERRUPT, tracee->id.tid, NULL, NULL);
}
