#include "sampler/arch.h"

#include "base/memory.h"

#include <asm/perf_regs.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <ucontext.h>

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PUSH_RBP "\x55"
#define RET "\xc3"

enum { CALL_RELATIVE = 0xe8, GROUP_FF = 0xff, PROBE_STEP = 4096 };

static unsigned byte_at(struct span code, size_t index)
{
    return index < code.length ? (unsigned char)code.data[index] : 0;
}

static int32_t number_at(struct span code, size_t index)
{
    int32_t number = 0;

    if (index + sizeof number <= code.length)
        memcpy(&number, code.data + index, sizeof number);
    return number;
}

/* The length of `call *operand` that `code` starts with, or zero. */
static size_t computed_call_length(struct span code)
{
    const unsigned operand = byte_at(code, 1), mode = operand >> 6, base = operand & 7;
    const bool has_index = mode != 3 && base == 4;
    const bool is_absolute = mode == 0 && (has_index ? byte_at(code, 2) & 7 : base) == 5;

    if (byte_at(code, 0) != GROUP_FF || (operand >> 3 & 7) != 2)
        return 0;
    return 2U + has_index + (mode == 1 ? 1U : mode == 2 || is_absolute ? 4U : 0U);
}

static struct span last_bytes(struct span code, size_t count)
{
    return span_skip(code, count <= code.length ? code.length - count : code.length);
}

struct arch_branch arch_call_before(struct span code, uint64_t address)
{
    const uint64_t operand = address + (uint64_t)number_at(last_bytes(code, 4), 0);

    if (span_starts_with(last_bytes(code, 6), "\xff\x15"))
        return (struct arch_branch){BRANCH_THROUGH_SLOT, operand};
    if (byte_at(last_bytes(code, 5), 0) == CALL_RELATIVE)
        return (struct arch_branch){BRANCH_DIRECT, operand};
    for (size_t length = 2; length <= 7; length++)
        if (computed_call_length(last_bytes(code, length)) == length)
            return (struct arch_branch){BRANCH_COMPUTED, 0};
    return (struct arch_branch){BRANCH_NONE, 0};
}

struct arch_branch arch_jump_at(struct span code, uint64_t address)
{
    struct span rest = code;
    struct arch_branch jump = {BRANCH_NONE, 0};

    span_take_prefix(&rest, ENDBR64);
    span_take_prefix(&rest, "\xf2"); /* bnd */
    if (span_take_prefix(&rest, "\xff\x25"))
        jump.kind = BRANCH_THROUGH_SLOT;
    else if (span_take_prefix(&rest, "\xe9"))
        jump.kind = BRANCH_DIRECT;
    jump.operand = address + (code.length - rest.length) + 4 + (uint64_t)number_at(rest, 0);
    return jump;
}

bool arch_is_signal_return(struct span before, struct span after)
{
    static const char bytes[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"; /* mov $15,%rax; syscall */
    static const size_t boundaries[] = {0, 7, 9};
    const struct span whole = {bytes, sizeof bytes - 1};

    for (size_t i = 0; i < COUNT_OF(boundaries); i++) {
        const struct span done = span_head(whole, boundaries[i]);
        const struct span left = span_skip(whole, boundaries[i]);

        if (span_equal(last_bytes(before, done.length), done) &&
            span_equal(span_head(after, left.length), left))
            return true;
    }
    return false;
}

size_t arch_signal_slot(enum arch_register number)
{
    static const size_t slots[SNAPSHOT_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };

    return offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * sizeof(greg_t);
}

/* mov %rsp,%rbp has two encodings. */
static bool starts_with_frame_setup(struct span code)
{
    return span_starts_with(code, "\x48\x89\xe5") || span_starts_with(code, "\x48\x8b\xec");
}

int arch_return_offset(struct span before, struct span after)
{
    if (span_ends_with(before, PUSH_RBP) && starts_with_frame_setup(after))
        return ARCH_WORD;
    if (arch_jump_at(after, 0).kind == BRANCH_THROUGH_SLOT)
        return 0;
    span_take_prefix(&after, ENDBR64);
    if (span_take_prefix(&after, PUSH_RBP))
        return starts_with_frame_setup(after) ? 0 : -1;
    return span_starts_with(after, RET) || span_starts_with(after, "\xc2") ? 0 : -1;
}

/* What the instruction subtracts from the stack pointer, if it is a constant. */
static int32_t reservation(struct span code)
{
    if (span_starts_with(code, "\x48\x83\xec"))
        return (int8_t)byte_at(code, 3);
    if (span_starts_with(code, "\x48\x83\xc4\x80")) /* add $-128 */
        return 128;
    return span_starts_with(code, "\x48\x81\xec") ? number_at(code, 3) : 0;
}

/* Against stack clashes a large frame is reserved page by page, in a row or in a loop. */
static uint32_t locals_reserved(struct span code)
{
    uint32_t total = 0;

    for (; code.length > 0; code = span_skip(code, 1)) {
        const int32_t size = reservation(code);

        if (span_starts_with(code, "\x4c\x8d\x9c\x24")) /* lea -N(%rsp),%r11, the loop's end */
            total -= (uint32_t)number_at(code, 4) + PROBE_STEP;
        if (size <= 0)
            continue;
        total += (uint32_t)size;
        if (size != PROBE_STEP)
            break;
    }
    return total;
}

/* Whether the instruction aligns %rsp, subtracts a register from it or moves one into it. */
static bool computes_stack_pointer(struct span code)
{
    const unsigned opcode = byte_at(code, 1), operand = byte_at(code, 2);

    if ((byte_at(code, 0) & ~4U) != 0x48)
        return false;
    if (opcode == 0x81 || opcode == 0x83)
        return operand == 0xe4;
    return (opcode == 0x29 || opcode == 0x89) && (operand & 0xc7) == 0xc4;
}

struct arch_prologue arch_prologue(struct span code)
{
    struct arch_prologue prologue = {0};
    struct span start = span_head(code, ARCH_PROLOGUE), skipped;

    if (span_take_until(&start, PUSH_RBP[0], &skipped))
        while (start.length > 0 && !starts_with_frame_setup(start))
            start = span_skip(start, 1);
    else
        start.length = 0;
    prologue.sets_frame_pointer = start.length > 0;
    prologue.locals = locals_reserved(start);
    for (; code.length > 0 && !prologue.is_variable; code = span_skip(code, 1))
        prologue.is_variable = computes_stack_pointer(code);
    return prologue;
}

#define PLACES(field, perf_name) \
    { \
        offsetof(struct user_regs_struct, field), PERF_REG_X86_##perf_name \
    }

static const struct {
    size_t ptrace_offset;
    unsigned perf_bit;
} register_places[SNAPSHOT_REGISTERS] = {
    [ARCH_RAX] = PLACES(rax, AX),  [ARCH_RDX] = PLACES(rdx, DX),  [ARCH_RCX] = PLACES(rcx, CX),
    [ARCH_RBX] = PLACES(rbx, BX),  [ARCH_RSI] = PLACES(rsi, SI),  [ARCH_RDI] = PLACES(rdi, DI),
    [ARCH_FP] = PLACES(rbp, BP),   [ARCH_SP] = PLACES(rsp, SP),   [ARCH_R8] = PLACES(r8, R8),
    [ARCH_R9] = PLACES(r9, R9),    [ARCH_R10] = PLACES(r10, R10), [ARCH_R11] = PLACES(r11, R11),
    [ARCH_R12] = PLACES(r12, R12), [ARCH_R13] = PLACES(r13, R13), [ARCH_R14] = PLACES(r14, R14),
    [ARCH_R15] = PLACES(r15, R15), [ARCH_PC] = PLACES(rip, IP),
};

static const enum arch_register argument_registers[] = {ARCH_RDI, ARCH_RSI, ARCH_RDX,
                                                        ARCH_R10, ARCH_R8,  ARCH_R9};

bool arch_read_stopped(pid_t tid, struct snapshot *snapshot, struct system_call *call,
                       int64_t *result)
{
    struct user_regs_struct registers;
    struct iovec room = {&registers, sizeof registers};

    if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &room) != 0 ||
        room.iov_len != sizeof registers)
        return false;
    *snapshot = (struct snapshot){.tid = tid, .known = ARCH_ALL_REGISTERS};
    for (size_t i = 0; i < SNAPSHOT_REGISTERS; i++)
        memcpy(&snapshot->registers[i], (char *)&registers + register_places[i].ptrace_offset,
               ARCH_WORD);
    *call = (struct system_call){
        .number = (int64_t)registers.orig_rax, .sp = registers.rsp, .pc = registers.rip};
    for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
        call->arguments[i] = snapshot->registers[argument_registers[i]];
    *result = (int64_t)registers.rax;
    return true;
}

void arch_set_result(pid_t tid, int64_t result)
{
    ptrace(PTRACE_POKEUSER, tid, (void *)offsetof(struct user, regs.rax), (void *)result);
}

uint64_t arch_perf_mask(void)
{
    uint64_t mask = 0;

    for (size_t i = 0; i < SNAPSHOT_REGISTERS; i++)
        mask |= UINT64_C(1) << register_places[i].perf_bit;
    return mask;
}

/* The values come in the order of the mask's bits. */
void arch_read_perf(const uint64_t values[SNAPSHOT_REGISTERS], struct snapshot *snapshot)
{
    const uint64_t mask = arch_perf_mask();

    for (size_t i = 0; i < SNAPSHOT_REGISTERS; i++) {
        const uint64_t below = (UINT64_C(1) << register_places[i].perf_bit) - 1;
        snapshot->registers[i] = values[__builtin_popcountll(mask & below)];
    }
    snapshot->known = ARCH_ALL_REGISTERS;
}

void arch_read_call(const struct system_call *call, struct snapshot *snapshot)
{
    snapshot->registers[ARCH_SP] = call->sp;
    snapshot->registers[ARCH_PC] = call->pc;
    snapshot->known = ARCH_BIT(ARCH_SP) | ARCH_BIT(ARCH_PC);
    for (size_t i = 0; i < COUNT_OF(argument_registers) && call->number >= 0; i++) {
        snapshot->registers[argument_registers[i]] = call->arguments[i];
        snapshot->known |= ARCH_BIT(argument_registers[i]);
    }
}

#define NAMED(call) [SYS_##call] = #call

const char *arch_call_name(int64_t number)
{
    /* clang-format off */
    static const char *const names[] = {
        NAMED(accept), NAMED(accept4), NAMED(brk), NAMED(clock_nanosleep), NAMED(clone),
        NAMED(clone3), NAMED(close), NAMED(connect), NAMED(copy_file_range), NAMED(epoll_pwait),
        NAMED(epoll_pwait2), NAMED(epoll_wait), NAMED(execve), NAMED(exit), NAMED(exit_group),
        NAMED(fallocate), NAMED(fcntl), NAMED(fdatasync), NAMED(flock), NAMED(fork), NAMED(fstat),
        NAMED(fsync), NAMED(ftruncate), NAMED(futex), NAMED(getdents64), NAMED(getrandom),
        NAMED(io_getevents), NAMED(io_pgetevents), NAMED(io_submit), NAMED(io_uring_enter),
        NAMED(ioctl), NAMED(kill), NAMED(lseek), NAMED(lstat), NAMED(madvise), NAMED(membarrier),
        NAMED(mkdir), NAMED(mlock), NAMED(mmap), NAMED(mprotect), NAMED(mq_timedreceive),
        NAMED(mq_timedsend), NAMED(mremap), NAMED(msgrcv), NAMED(msgsnd), NAMED(msync),
        NAMED(munmap), NAMED(nanosleep), NAMED(newfstatat), NAMED(open), NAMED(openat),
        NAMED(pause), NAMED(poll), NAMED(ppoll), NAMED(pread64), NAMED(preadv), NAMED(preadv2),
        NAMED(pselect6), NAMED(pwrite64), NAMED(pwritev), NAMED(pwritev2), NAMED(read),
        NAMED(readahead), NAMED(readv), NAMED(recvfrom), NAMED(recvmmsg), NAMED(recvmsg),
        NAMED(rename), NAMED(renameat), NAMED(restart_syscall), NAMED(rmdir), NAMED(rt_sigsuspend),
        NAMED(rt_sigtimedwait), NAMED(sched_yield), NAMED(select), NAMED(semop), NAMED(semtimedop),
        NAMED(sendfile), NAMED(sendmmsg), NAMED(sendmsg), NAMED(sendto), NAMED(splice), NAMED(stat),
        NAMED(statx), NAMED(sync), NAMED(sync_file_range), NAMED(syncfs), NAMED(tee), NAMED(tgkill),
        NAMED(unlink), NAMED(unlinkat), NAMED(vfork), NAMED(vmsplice), NAMED(wait4), NAMED(waitid),
        NAMED(write), NAMED(writev),
    };
    /* clang-format on */

    return (uint64_t)number < COUNT_OF(names) ? names[number] : NULL;
}
