#include "sampler/waits/calls.h"

#include "arch/host.h"
#include "base/memory.h"

#include <sys/syscall.h>
#include <time.h>

#define ON(call, how, argument) \
    { \
        .number = (call), .blocking = (how), .object = (argument) \
    }

static const struct blocking_call calls[] = {
    ON(SYS_futex, BLOCKS_ON_FUTEX, 0),
    ON(CALL_FUTEX_WAITV, BLOCKS_ON_FUTEX, 0),
    ON(CALL_FUTEX_WAIT, BLOCKS_ON_FUTEX, 0),
    ON(SYS_read, BLOCKS_READING, 0),
    ON(SYS_readv, BLOCKS_READING, 0),
    ON(SYS_pread64, BLOCKS_READING, 0),
    ON(SYS_preadv, BLOCKS_READING, 0),
    ON(SYS_preadv2, BLOCKS_READING, 0),
    ON(SYS_recvfrom, BLOCKS_READING, 0),
    ON(SYS_recvmsg, BLOCKS_READING, 0),
    ON(SYS_recvmmsg, BLOCKS_READING, 0),
    ON(SYS_accept, BLOCKS_READING, 0),
    ON(SYS_accept4, BLOCKS_READING, 0),
    ON(SYS_getdents64, BLOCKS_READING, 0),
    ON(SYS_io_uring_enter, BLOCKS_READING, 0),
    ON(SYS_write, BLOCKS_WRITING, 0),
    ON(SYS_writev, BLOCKS_WRITING, 0),
    ON(SYS_pwrite64, BLOCKS_WRITING, 0),
    ON(SYS_pwritev, BLOCKS_WRITING, 0),
    ON(SYS_pwritev2, BLOCKS_WRITING, 0),
    ON(SYS_sendto, BLOCKS_WRITING, 0),
    ON(SYS_sendmsg, BLOCKS_WRITING, 0),
    ON(SYS_sendmmsg, BLOCKS_WRITING, 0),
    ON(SYS_connect, BLOCKS_WRITING, 0),
    ON(SYS_sendfile, BLOCKS_WRITING, 0),
    ON(SYS_copy_file_range, BLOCKS_WRITING, 2),
    ON(SYS_fsync, BLOCKS_WRITING, 0),
    ON(SYS_fdatasync, BLOCKS_WRITING, 0),
    ON(SYS_syncfs, BLOCKS_WRITING, 0),
    ON(SYS_sync_file_range, BLOCKS_WRITING, 0),
    ON(SYS_fallocate, BLOCKS_WRITING, 0),
    ON(SYS_ftruncate, BLOCKS_WRITING, 0),
    ON(SYS_ioctl, BLOCKS_WRITING, 0),
    ON(SYS_splice, BLOCKS_SPLICING, 0),
    ON(SYS_flock, BLOCKS_LOCKING, 0),
    ON(SYS_fcntl, BLOCKS_LOCKING, 0),
    ON(SYS_openat, BLOCKS_ON_PATH, 1),
    ON(SYS_newfstatat, BLOCKS_ON_PATH, 1),
    ON(SYS_statx, BLOCKS_ON_PATH, 1),
    ON(SYS_unlinkat, BLOCKS_ON_PATH, 1),
    ON(SYS_mkdirat, BLOCKS_ON_PATH, 1),
    ON(SYS_renameat2, BLOCKS_ON_PATH, 1),
    ON(SYS_epoll_pwait, BLOCKS_IN_EPOLL, 0),
    ON(CALL_EPOLL_PWAIT2, BLOCKS_IN_EPOLL, 0),
    {SYS_ppoll, BLOCKS_IN_POLL, 0, 2, TIMEOUT_TIMESPEC},
    {SYS_pselect6, BLOCKS_IN_SELECT, 0, 4, TIMEOUT_TIMESPEC},
    {SYS_nanosleep, BLOCKS_IN_SLEEP, 0, 0, TIMEOUT_TIMESPEC},
    {SYS_clock_nanosleep, BLOCKS_IN_SLEEP, 0, 2, TIMEOUT_TIMESPEC},
    ON(SYS_wait4, BLOCKS_ON_CHILD, 0),
    ON(SYS_waitid, BLOCKS_ON_CHILD, 1),
    ON(SYS_rt_sigsuspend, BLOCKS_ON_SIGNAL, 0),
    ON(SYS_rt_sigtimedwait, BLOCKS_ON_SIGNAL, 0),
    ON(SYS_semop, BLOCKS_ON_SEMAPHORE, 0),
    ON(SYS_semtimedop, BLOCKS_ON_SEMAPHORE, 0),
    ON(SYS_restart_syscall, BLOCKS_AGAIN, 0),
#ifdef SYS_poll /* newer architectures have none of these */
    {SYS_poll, BLOCKS_IN_POLL, 0, 2, TIMEOUT_MILLISECONDS},
    {SYS_select, BLOCKS_IN_SELECT, 0, 4, TIMEOUT_TIMEVAL},
    ON(SYS_epoll_wait, BLOCKS_IN_EPOLL, 0),
    ON(SYS_pause, BLOCKS_ON_SIGNAL, 0),
    ON(SYS_open, BLOCKS_ON_PATH, 0),
    ON(SYS_stat, BLOCKS_ON_PATH, 0),
    ON(SYS_unlink, BLOCKS_ON_PATH, 0),
    ON(SYS_mkdir, BLOCKS_ON_PATH, 0),
    ON(SYS_rename, BLOCKS_ON_PATH, 0),
#endif
};

const struct blocking_call *blocking_call_of(int64_t number)
{
    static const struct blocking_call other = ON(-1, BLOCKS_OTHERWISE, 0);

    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].number == number)
            return &calls[i];
    return &other;
}

/* Four calls go on so, with their arguments as they were. A sleep's function has no telling name.
 */
int64_t blocking_call_restarted(const struct system_call *call, struct span blocker)
{
    if (blocker.length == 0)
        return call->number;
    if (span_find(blocker, "futex"))
        return SYS_futex;
#ifdef SYS_poll
    if (span_find(blocker, "poll"))
        return SYS_poll;
#endif
    /* The first argument is a clock or an address. */
    return call->arguments[0] <= CLOCK_TAI ? SYS_clock_nanosleep : SYS_nanosleep;
}
