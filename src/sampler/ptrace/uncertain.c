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

static bool is_frame_of(struct span frame, const struct registers *registers)
{
    const struct arch *arch = arch_host();

    for (unsigned number = 0; number < arch->register_count; number++) {
        const struct span saved = span_skip(frame, arch->registers[number].signal);

        if (saved.length < ARCH_WORD ||
            memcmp(saved.data, &registers->value[number], ARCH_WORD) != 0)
            return false;
    }
    return true;
}

/*
 * The address of the frame, or zero. Its size depends on the processor's state, and the stack may
 * end above the largest.
 */
static uint64_t find_frame_below(struct task_id id, uint64_t top, const struct registers *registers)
{
    const uint64_t page = (uint64_t)getpagesize();
    const uint64_t largest = MAX(PLAIN_FRAME, getauxval(AT_MINSIGSTKSZ)) + FRAME_ALIGNMENT;
    uint64_t bottom = (top - MIN(top, largest)) / FRAME_ALIGNMENT * FRAME_ALIGNMENT, found = 0;
    char *bytes = memory_resize(NULL, top - bottom, 1);

    while (bottom < top &&
           !remote_read(&(struct remote){.tid = id.tid}, bottom, bytes, top - bottom))
        bottom += page - bottom % page;
    for (uint64_t at = bottom; at < top && !found; at += FRAME_ALIGNMENT)
        if (is_frame_of((struct span){bytes + (at - bottom), top - at}, registers))
            found = at;
    free(bytes);
    return found;
}

/* A frame is used only once, since the mark then takes its place. */
static bool take_frame_below(struct task_id id, uint64_t top, const struct registers *registers)
{
    const uint64_t frame = find_frame_below(id, top, registers);

    if (frame)
        ptrace(PTRACE_POKEDATA, id.tid,
               (void *)(frame + arch_host()->registers[REGISTER_PC].signal), NULL);
    return frame != 0;
}

/*
 * The kernel puts a frame record at the very top of a signal frame. That is the first part to be
 * overwritten once the thread goes on, while the registers lie over 4 KiB deeper.
 */
static bool has_frame_record(struct task_id id, const struct stopped_thread *thread)
{
    const uint64_t address =
        thread->call.sp / FRAME_ALIGNMENT * FRAME_ALIGNMENT - ARCH_FRAME_RECORD;
    uint64_t record[2];

    return remote_read(&(struct remote){.tid = id.tid}, address, record, sizeof record) &&
           record[0] == thread->registers.value[REGISTER_FP] &&
           record[1] == thread->registers.value[arch_host()->link];
}

/* The query's answer goes here, and afterwards the mark. */
static uint64_t scratch_of(const struct stopped_thread *thread)
{
    return thread->call.sp - HOST_RED_ZONE - sizeof(stack_t);
}

/*
 * It covers the registers that have the program's values at every kind of stop, and the first
 * argument that the kernel has, which the thread's next call replaces.
 */
static uint64_t mark_of(const struct stopped_thread *thread, uint64_t first_argument)
{
    const struct arch *arch = arch_host();
    const uint64_t kept = arch->preserved | REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) |
                          REGISTER_BIT(arch->link);
    struct {
        uint64_t registers[MAX_REGISTERS];
        struct system_call call;
        int64_t result;
    } state = {.call = thread->call, .result = thread->result};

    state.call.arguments[0] = first_argument;
    for (unsigned number = 0; number < arch->register_count; number++)
        state.registers[number] = kept & REGISTER_BIT(number) ? thread->registers.value[number] : 0;
    return hash_pair((uint32_t)thread->result, hash_bytes(&state, sizeof state));
}

void uncertain_leave_mark(struct task_id id, const struct stopped_thread *thread, bool may_go_on)
{
    uint64_t argument;

    if (host_read_first_argument(id.tid, &argument) &&
        !(may_go_on && argument == thread->call.arguments[0]))
        ptrace(PTRACE_POKEDATA, id.tid, (void *)scratch_of(thread),
               (void *)mark_of(thread, argument));
}

/* The query */

bool uncertain_begin_query(struct task_id id, const struct stopped_thread *thread)
{
    const struct system_call query = {
        SYS_sigaltstack, {0, scratch_of(thread)}, thread->call.sp, thread->call.pc};
    uint64_t mark;

    return remote_read(&(struct remote){.tid = id.tid}, scratch_of(thread), &mark, sizeof mark) &&
           mark != mark_of(thread, thread->call.arguments[0]) && uncertain_may_query(id) &&
           host_repeat_call(id.tid, &query);
}

bool uncertain_end_query(struct task_id id, const struct stopped_thread *thread, int64_t result)
{
    const struct registers *registers = &thread->registers;
    stack_t stack;

    return result == 0 &&
           remote_read(&(struct remote){.tid = id.tid}, scratch_of(thread), &stack, sizeof stack) &&
           !(has_frame_record(id, thread) && take_frame_below(id, thread->call.sp, registers)) &&
           !(stack.ss_size &&
             take_frame_below(id, (uintptr_t)stack.ss_sp + stack.ss_size, registers));
}
