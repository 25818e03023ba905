/*
 * On aarch64 the kernel has finished with a system call before a trap stops the thread. It has
 * forgotten the call's number, and the result has taken the register of the first argument. So a
 * call that the stop has cut short cannot be made again, and the sampler stops no thread here.
 */
#include "arch/host.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

const bool host_can_repeat_calls = false;

/* The kernel's user_pt_regs. A 32-bit thread has a smaller set. */
bool host_read_stopped(pid_t tid, struct stopped_thread *thread)
{
    uint64_t set[MAX_REGISTERS + 1];
    struct iovec room = {set, sizeof set};

    if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &room) != 0 ||
        !arch_read_status(&arch_aarch64, (struct span){(char *)set, room.iov_len},
                          &thread->registers))
        return false;
    arch_write_call(&arch_aarch64, &thread->registers, &thread->call);
    thread->result = (int64_t)set[0];
    return true;
}

bool host_finish_call(pid_t tid, const struct system_call *call, int64_t result)
{
    (void)result;
    return host_repeat_call(tid, call);
}

bool host_repeat_call(pid_t tid, const struct system_call *call)
{
    (void)tid;
    (void)call;
    return false;
}
