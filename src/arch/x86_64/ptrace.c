#include "arch/host.h"

#include "base/memory.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

const bool host_forgets_calls = false, host_tells_faults = true;

/* A 32-bit thread has a smaller set. */
static bool transfer(enum __ptrace_request request, pid_t tid, struct user_regs_struct *set)
{
    struct iovec room = {set, sizeof *set};

    return ptrace(request, tid, (void *)NT_PRSTATUS, &room) == 0 && room.iov_len == sizeof *set;
}

/* A fault saves the flags with RF set, but so does an interrupt within a repeated instruction. */
static enum fault_sign fault_sign_of(pid_t tid, const struct user_regs_struct *set)
{
    enum { RESUME_FLAG = 1 << 16, REPNE = 0xf2, REP = 0xf3 };

    if (!(set->eflags & RESUME_FLAG))
        return FAULT_NONE;

    const uint64_t word = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, set->rip / 8 * 8, NULL);
    const uint8_t prefix = (uint8_t)(word >> set->rip % 8 * 8);
    return prefix == REP || prefix == REPNE ? FAULT_POSSIBLE : FAULT_CERTAIN;
}

bool host_read_stopped(pid_t tid, struct stopped_thread *thread)
{
    struct user_regs_struct set;

    if (!transfer(PTRACE_GETREGSET, tid, &set))
        return false;
    *thread = (struct stopped_thread){
        .call = {(int64_t)set.orig_rax,
                 {set.rdi, set.rsi, set.rdx, set.r10, set.r8, set.r9},
                 set.rsp,
                 set.rip},
        .result = (int64_t)set.rax,
        .fault = fault_sign_of(tid, &set),
    };
    return arch_read_status(&arch_x86_64, (struct span){(char *)&set, sizeof set},
                            &thread->registers);
}

bool host_read_first_argument(pid_t tid, uint64_t *argument)
{
    struct user_regs_struct set = {0};
    const bool is_read = transfer(PTRACE_GETREGSET, tid, &set);

    *argument = set.rdi;
    return is_read;
}

/* The number in orig_rax tells the kernel that the thread is leaving a call. */
static bool write_call(pid_t tid, const struct system_call *call, int64_t leaving, int64_t rax,
                       uint64_t pc)
{
    struct user_regs_struct set;
    unsigned long long *const arguments[] = {&set.rdi, &set.rsi, &set.rdx,
                                             &set.r10, &set.r8,  &set.r9};

    if (!transfer(PTRACE_GETREGSET, tid, &set))
        return false;
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        *arguments[i] = call->arguments[i];
    set.orig_rax = (uint64_t)leaving;
    set.rax = (uint64_t)rax;
    set.rip = pc;
    return transfer(PTRACE_SETREGSET, tid, &set);
}

bool host_finish_call(pid_t tid, const struct system_call *call, int64_t result)
{
    return write_call(tid, call, call->number, result, call->pc);
}

bool host_repeat_call(pid_t tid, const struct system_call *call)
{
    return write_call(tid, call, -1, call->number, call->pc - arch_x86_64.system_call_length);
}
