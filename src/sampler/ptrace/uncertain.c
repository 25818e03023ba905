#include "sampler/ptrace/uncertain.h"

#include "base/hash.h"
#include "target/remote.h"

#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FRAME_ALIGNMENT = 16,
    PLAIN_FRAME = 5120, /* a signal frame has no more, unless the kernel announces it */
};

/* A filter cannot be read. One that tprof has too is a container's, and those allow the query. */
bool uncertain_may_query(struct task_id id)
{
    const int filters = procfs_seccomp_filters(id);

    return filters == 0 || (filters > 0 && filters == procfs_seccomp_filters(procfs_self()));
}

/* A child stops as it leaves a call whose first argument is known. */
bool uncertain_kernel_tells_argument(void)
{
    const pid_t child = fork();
    uint64_t argument = 0;
    int status;

    if (child == 0)
        _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || kill(getpid(), SIGSTOP) != 0);
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child || !WIFSTOPPED(status))
        return false;

    const bool is_read = host_read_first_argument(child, &argument);
    kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return is_read && (pid_t)argument == child;
}

/* Traces */

/* These registers have the program's values at every kind of stop. The result is among them. */
static struct registers compared_registers(const struct stopped_thread *thread)
{
    const struct arch *arch = arch_host();
    struct registers registers = thread->registers;

    registers.known = arch->preserved | REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) |
                      REGISTER_BIT(arch->link);
    for (size_t i = 0; i < COUNT_OF(arch->arguments); i++)
        registers.known |= REGISTER_BIT(arch->arguments[i]);
    registers.value[arch->arguments[0]] = (uint64_t)thread->result;
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (!registers_has(&registers, number))
            registers.value[number] = 0;
    return registers;
}

static bool is_frame_of(struct span frame, const struct registers *registers)
{
    const struct arch *arch = arch_host();

    for (unsigned number = 0; number < arch->register_count; number++) {
        const struct span saved = span_skip(frame, arch->registers[number].signal);

        if (registers_has(registers, number) &&
            (saved.length < ARCH_WORD ||
             memcmp(saved.data, &registers->value[number], ARCH_WORD) != 0))
            return false;
    }
    return true;
}

/* A frame's size depends on the processor's state, and the stack may end above the largest. */
static bool has_frame_below(struct task_id id, uint64_t top, const struct stopped_thread *thread)
{
    const struct registers registers = compared_registers(thread);
    const uint64_t page = (uint64_t)getpagesize();
    const uint64_t largest = MAX(PLAIN_FRAME, getauxval(AT_MINSIGSTKSZ)) + FRAME_ALIGNMENT;
    uint64_t bottom = (top - MIN(top, largest)) / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
    char *bytes = memory_resize(NULL, top - bottom, 1);
    bool is_found = false;

    while (bottom < top &&
           !remote_read(&(struct remote){.tid = id.tid}, bottom, bytes, top - bottom))
        bottom += page - bottom % page;
    for (uint64_t at = bottom; at < top && !is_found; at += FRAME_ALIGNMENT)
        is_found = is_frame_of((struct span){bytes + (at - bottom), top - at}, &registers);
    free(bytes);
    return is_found;
}

/* The query's answer goes here, and afterwards the mark. */
static uint64_t scratch_of(const struct stopped_thread *thread)
{
    return thread->call.sp - HOST_RED_ZONE - sizeof(stack_t);
}

static uint64_t mark_of(const struct stopped_thread *thread)
{
    const struct registers registers = compared_registers(thread);

    return hash_pair((uint32_t)thread->result, hash_bytes(&registers, sizeof registers));
}

void uncertain_leave_mark(struct task_id id, const struct stopped_thread *thread)
{
    ptrace(PTRACE_POKEDATA, id.tid, (void *)scratch_of(thread), (void *)mark_of(thread));
}

/* The query */

bool uncertain_begin_query(struct task_id id, const struct stopped_thread *thread)
{
    const struct system_call query = {
        SYS_sigaltstack, {0, scratch_of(thread)}, thread->call.sp, thread->call.pc};
    uint64_t mark;

    return remote_read(&(struct remote){.tid = id.tid}, scratch_of(thread), &mark, sizeof mark) &&
           mark != mark_of(thread) && !has_frame_below(id, thread->call.sp, thread) &&
           uncertain_may_query(id) && host_repeat_call(id.tid, &query);
}

bool uncertain_end_query(struct task_id id, const struct stopped_thread *thread, int64_t result)
{
    stack_t stack;

    return result == 0 &&
           remote_read(&(struct remote){.tid = id.tid}, scratch_of(thread), &stack, sizeof stack) &&
           (stack.ss_size == 0 ||
            !has_frame_below(id, (uintptr_t)stack.ss_sp + stack.ss_size, thread));
}
