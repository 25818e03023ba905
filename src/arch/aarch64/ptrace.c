/*
 * The kernel knows a thread's call at the stops on entry and on exit. Before any other stop it has
 * forgotten the number, and has put the pc back on a call that it will restart. The call is then
 * inferred from the code around the pc and from x8.
 */
#include "arch/host.h"

#include "arch/aarch64/registers.h"
#include "base/memory.h"

#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* The kernel's user_pt_regs, which is in the headers of that machine only. */
struct register_set {
    uint64_t x[31], sp, pc, pstate;
};

const bool host_forgets_calls = true, host_tells_faults = false;

/* A 32-bit thread has a smaller set. */
static bool transfer(enum __ptrace_request request, pid_t tid, uintptr_t type, void *set,
                     size_t size)
{
    struct iovec room = {set, size};

    return ptrace(request, tid, (void *)type, &room) == 0 && room.iov_len == size;
}

/* An aligned word lies within one page. */
static bool is_call_instruction(pid_t tid, uint64_t address)
{
    const long word = ptrace(PTRACE_PEEKTEXT, tid, (void *)(address - address % sizeof word), NULL);

    return address % arch_aarch64.instruction_alignment == 0 &&
           memcmp((const char *)&word + address % sizeof word, arch_aarch64.system_call_code,
                  arch_aarch64.system_call_length) == 0;
}

/* An exec clears them all. */
static bool is_new_program(const struct register_set *set)
{
    for (size_t i = 0; i < COUNT_OF(set->x); i++)
        if (set->x[i] != 0)
            return false;
    return true;
}

static void infer_call(pid_t tid, const struct register_set *set, struct stopped_thread *thread)
{
    if (is_new_program(set)) {
        thread->call.number = SYS_execve;
    } else if (is_call_instruction(tid, set->pc)) {
        thread->call.number = (int)set->x[AARCH64_CALL_NUMBER];
        thread->call.pc += arch_aarch64.system_call_length;
        thread->result = -HOST_RESTART_UNLESS_HANDLED;
    } else if (is_call_instruction(tid, set->pc - arch_aarch64.system_call_length)) {
        thread->call.number = (int)set->x[AARCH64_CALL_NUMBER];
        thread->is_uncertain = true;
    }
}

bool host_read_stopped(pid_t tid, struct stopped_thread *thread)
{
    struct register_set set;
    int number;

    if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set, sizeof set) ||
        !transfer(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof number))
        return false;
    *thread = (struct stopped_thread){.result = (int64_t)set.x[0]};
    arch_read_status(&arch_aarch64, (struct span){(char *)&set, sizeof set}, &thread->registers);
    arch_write_call(&arch_aarch64, &thread->registers, &thread->call);
    thread->call.number = number;
    if (number < 0)
        infer_call(tid, &set, thread);
    return true;
}

/*
 * No set of registers has the kernel's copy, and writing the call's number back overwrites it. But
 * since Linux 5.3 a seccomp stop tells it, and the kind of a stop is only a field of its siginfo.
 */
bool host_read_first_argument(pid_t tid, uint64_t *argument)
{
    struct __ptrace_syscall_info call = {0};
    siginfo_t stop;

    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &stop) != 0)
        return false;

    const siginfo_t seccomp_stop = {.si_signo = stop.si_signo,
                                    .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &seccomp_stop);
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, (void *)sizeof call, &call);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &stop);
    *argument = call.seccomp.args[0];
    return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

static bool write_call(pid_t tid, const struct system_call *call, uint64_t x0, uint64_t pc)
{
    struct register_set set;

    if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set, sizeof set))
        return false;
    memcpy(set.x, call->arguments, sizeof call->arguments);
    set.x[0] = x0;
    /* The kernel reads only the lower half of x8. */
    set.x[AARCH64_CALL_NUMBER] &= ~(uint64_t)UINT32_MAX;
    set.x[AARCH64_CALL_NUMBER] |= (uint32_t)call->number;
    set.pc = pc;
    return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &set, sizeof set);
}

bool host_finish_call(pid_t tid, const struct system_call *call, int64_t result)
{
    return write_call(tid, call, (uint64_t)result, call->pc);
}

/* While the kernel has a number, it would take the first argument for a result. */
bool host_repeat_call(pid_t tid, const struct system_call *call)
{
    int none = -1;

    return transfer(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &none, sizeof none) &&
           write_call(tid, call, call->arguments[0], call->pc - arch_aarch64.system_call_length);
}
