/*
 * On aarch64 the kernel has finished with a system call before a signal or a trap stops the thread.
 * It has forgotten the call's number, and either the result has taken the register of the first
 * argument, or the pc is back on the call, to make it again. This file recovers what x86-64 tells.
 */
#include "arch/host.h"

#include "base/memory.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    CALL_NUMBER = 8,
    NO_CALL = -1,
    FIRST_RESTART_CODE = 512, /* the kernel's ERESTARTSYS */
    LAST_RESTART_CODE = 516,
    LARGEST_SIGNAL_FRAME = 16 << 10,
    SMALLEST_PAGE = 4096,
};

/* The kernel's user_pt_regs. A signal frame has the same. */
struct general_registers {
    uint64_t x[31], sp, pc, pstate;
};

/* A 32-bit thread has a smaller set. */
static bool transfer(enum __ptrace_request request, pid_t tid, intptr_t set, void *bytes, size_t size)
{
    struct iovec room = {bytes, size};

    return ptrace(request, tid, (void *)set, &room) == 0 && room.iov_len == size;
}

static bool set_number(pid_t tid, int number)
{
    return transfer(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
}

/* It is known only in the stops at a call's entry and exit. */
static int current_number(pid_t tid)
{
    int number = NO_CALL;

    transfer(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
    return number;
}

static bool is_call_at(pid_t tid, uint64_t address)
{
    const long word = ptrace(PTRACE_PEEKTEXT, tid, (void *)(address & ~UINT64_C(7)), NULL);

    return memcmp((const char *)&word + address % sizeof word, arch_aarch64.system_call_code, arch_aarch64.system_call_length) == 0;
}

/* The kernel still has it, and /proc shows it while the thread seems to be in a call. */
static bool recover_first_argument(pid_t tid, struct system_call *call)
{
    char path[32], line[256], *rest = line;

    snprintf(path, sizeof path, "/proc/%d/syscall", tid);

    FILE *file = fopen(path, "re");
    if (!file)
        return false;

    const bool is_read = set_number(tid, (int)call->number) && fgets(line, sizeof line, file) && strtoll(line, &rest, 10) == call->number;
    set_number(tid, NO_CALL);
    fclose(file);
    if (is_read)
        call->arguments[0] = strtoull(rest, NULL, 16);
    return is_read;
}

/*
 * The return from a signal handler restores the registers of the call that the signal has ended,
 * but not the kernel's copy of its first argument. The handler's frame is then still below the
 * stack pointer.
 */
static bool has_left_handler(pid_t tid, const struct general_registers *set)
{
    char below[LARGEST_SIGNAL_FRAME];
    size_t size = sizeof below;

    while (size > 0 && process_vm_readv(tid, &(struct iovec){below, size}, 1, &(struct iovec){(void *)(set->sp - size), size}, 1, 0) != (ssize_t)size)
        size -= SMALLEST_PAGE;
    return memmem(below, size, set, offsetof(struct general_registers, pstate)) != NULL;
}

/* An exec leaves nothing but the stack pointer and the pc. */
static bool has_begun_program(const struct general_registers *set)
{
    return memcmp(set->x, &(struct general_registers){0}, sizeof set->x) == 0;
}

static void recover_call(pid_t tid, const struct general_registers *set, struct stopped_thread *thread)
{
    struct system_call *call = &thread->call;
    const bool may_be_unfinished = thread->result > 0 || thread->result == -EINTR;

    call->number = (int64_t)set->x[CALL_NUMBER];
    if (has_begun_program(set)) {
        call->number = SYS_execve;
    } else if (is_call_at(tid, set->pc)) {
        call->pc += arch_aarch64.system_call_length;
        thread->result = -FIRST_RESTART_CODE;
    } else if (!is_call_at(tid, set->pc - arch_aarch64.system_call_length) ||
               (may_be_unfinished && (has_left_handler(tid, set) || !recover_first_argument(tid, call)))) {
        call->number = NO_CALL;
    }
}

bool host_read_stopped(pid_t tid, struct stopped_thread *thread)
{
    struct general_registers set;

    if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set, sizeof set) ||
        !arch_read_status(&arch_aarch64, (struct span){(char *)&set, sizeof set}, &thread->registers))
        return false;
    arch_write_call(&arch_aarch64, &thread->registers, &thread->call);
    thread->result = (int64_t)set.x[0];
    thread->call.number = current_number(tid);
    if (thread->call.number == NO_CALL)
        recover_call(tid, &set, thread);
    return true;
}

static bool write_call(pid_t tid, const struct system_call *call, uint64_t x0, uint64_t pc)
{
    struct general_registers set;

    if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set, sizeof set))
        return false;
    memcpy(set.x, call->arguments, sizeof call->arguments);
    set.x[0] = x0;
    set.x[CALL_NUMBER] = (uint64_t)call->number;
    set.pc = pc;
    return transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &set, sizeof set) && set_number(tid, NO_CALL);
}

bool host_finish_call(pid_t tid, const struct system_call *call, int64_t result)
{
    if (result <= -FIRST_RESTART_CODE && result >= -LAST_RESTART_CODE)
        return host_repeat_call(tid, call);
    return write_call(tid, call, (uint64_t)result, call->pc);
}

bool host_repeat_call(pid_t tid, const struct system_call *call)
{
    return write_call(tid, call, call->arguments[0], call->pc - arch_aarch64.system_call_length);
}
