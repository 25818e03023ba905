#include "sampler/calls.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { NULL_MINOR = 3, MAX_DESCRIPTORS = 256, NONE = -1 };

enum work { WAITS, READS, WRITES, RECEIVES, RECEIVES_MANY, FILLS, GETS_EVENTS, ENTERS_RING, OTHER };

struct traits {
    int64_t number;
    enum work work;
    bool restartable;
    int descriptor, size, flags; /* which argument holds each, for transfers */
};

#define PLAIN(number, work, restartable) \
    { \
        number, work, restartable, NONE, NONE, NONE \
    }

static const struct traits table[] = {
    {SYS_read, READS, true, 0, 2, NONE},
    {SYS_pread64, READS, false, 0, 2, NONE},
    {SYS_readv, READS, true, 0, NONE, NONE},
    {SYS_preadv, READS, false, 0, NONE, NONE},
    {SYS_preadv2, READS, true, 0, NONE, NONE},
    {SYS_write, WRITES, true, 0, 2, NONE},
    {SYS_writev, WRITES, true, 0, NONE, NONE},
    {SYS_pwritev2, WRITES, true, 0, NONE, NONE},
    {SYS_sendto, WRITES, true, 0, 2, 3},
    {SYS_sendmsg, WRITES, true, 0, NONE, 2},
    {SYS_sendmmsg, WRITES, true, 0, NONE, 3},
    {SYS_sendfile, FILLS, true, 0, 3, NONE},
    {SYS_splice, WRITES, true, 2, 4, NONE},
    {SYS_getrandom, FILLS, false, NONE, 1, NONE},
    {SYS_recvfrom, RECEIVES, true, 0, 2, 3},
    {SYS_recvmsg, RECEIVES, true, 0, NONE, 2},
    {SYS_recvmmsg, RECEIVES_MANY, true, 0, 2, 3},
    PLAIN(SYS_io_getevents, GETS_EVENTS, true),
    PLAIN(SYS_io_pgetevents, GETS_EVENTS, true),
    PLAIN(SYS_io_uring_enter, ENTERS_RING, true),
    PLAIN(SYS_accept, OTHER, true),
    PLAIN(SYS_accept4, OTHER, true),
    PLAIN(SYS_connect, OTHER, true),
    PLAIN(SYS_epoll_wait, WAITS, true),
    PLAIN(SYS_epoll_pwait, WAITS, true),
    PLAIN(SYS_epoll_pwait2, WAITS, true),
    PLAIN(SYS_rt_sigtimedwait, WAITS, true),
    PLAIN(SYS_semop, WAITS, true),
    PLAIN(SYS_semtimedop, WAITS, true),
    PLAIN(SYS_futex, WAITS, false),
    PLAIN(SYS_nanosleep, WAITS, false),
    PLAIN(SYS_clock_nanosleep, WAITS, false),
    PLAIN(SYS_poll, WAITS, false),
    PLAIN(SYS_ppoll, WAITS, false),
    PLAIN(SYS_select, WAITS, false),
    PLAIN(SYS_pselect6, WAITS, false),
    PLAIN(SYS_pause, WAITS, false),
    PLAIN(SYS_rt_sigsuspend, WAITS, false),
    PLAIN(SYS_wait4, WAITS, false),
    PLAIN(SYS_waitid, WAITS, false),
    PLAIN(SYS_restart_syscall, WAITS, false),
};

static const struct traits *traits_of(int64_t number)
{
    static const struct traits unlisted = PLAIN(NONE, OTHER, false);

    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i].number == number)
            return &table[i];
    return &unlisted;
}

bool calls_can_restart(int64_t number)
{
    return traits_of(number)->restartable;
}

bool calls_only_wait(int64_t number)
{
    return traits_of(number)->work == WAITS;
}

static uint64_t open_flags(struct task_id id, uint32_t descriptor)
{
    char name[32];
    struct buffer text = {0};

    snprintf(name, sizeof name, "fdinfo/%u", descriptor);
    procfs_load(id, name, &text);
    const struct span octal = procfs_field(buffer_span(&text), "flags");
    const uint64_t flags = strtoull(octal.data, NULL, 8);
    buffer_free(&text);
    return flags;
}

static unsigned exposure_of(struct task_id id, uint32_t descriptor)
{
    char path[96];
    struct statx file;

    /* The type never changes, so a network file system that hangs need not be asked. */
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%u", id.pid, id.tid, descriptor);
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0)
        return 0;
    if (S_ISCHR(file.stx_mode) && file.stx_rdev_major == MEM_MAJOR)
        return file.stx_rdev_minor == NULL_MINOR ? 0 : EXPOSURE_DEVICE;

    const unsigned exposure = S_ISFIFO(file.stx_mode)   ? EXPOSURE_PIPE
                              : S_ISSOCK(file.stx_mode) ? EXPOSURE_SOCKET
                              : S_ISCHR(file.stx_mode)  ? EXPOSURE_TERMINAL
                                                        : 0;
    if (!exposure)
        return 0;
    const uint64_t flags = open_flags(id, descriptor);
    return flags & O_NONBLOCK || (flags & O_ACCMODE) == O_RDONLY ? 0 : exposure;
}

unsigned calls_exposures(struct task_id id)
{
    struct index_list descriptors = {0};
    unsigned exposures = 0;

    procfs_list_descriptors(id, MAX_DESCRIPTORS, &descriptors);
    for (uint32_t i = 0; i < descriptors.count; i++)
        if (descriptors.items[i] != STDERR_FILENO)
            exposures |= exposure_of(id, descriptors.items[i]);
    ARRAY_FREE(&descriptors);
    return exposures;
}

/* Only a pipe takes a small write whole or not at all, once the writer has had to wait. */
static bool write_can_fall_short(unsigned exposure, bool large)
{
    return exposure & (EXPOSURE_SOCKET | EXPOSURE_TERMINAL) || (large && exposure);
}

bool calls_can_fall_short(struct task_id id, const struct system_call *call, bool asleep)
{
    const struct traits *traits = traits_of(call->number);
    const uint64_t *arguments = call->arguments;
    const uint32_t descriptor =
        traits->descriptor == NONE ? 0 : (uint32_t)arguments[traits->descriptor];
    const uint64_t size = traits->size == NONE ? UINT64_MAX : arguments[traits->size];
    const uint64_t flags = traits->flags == NONE ? 0 : arguments[traits->flags];
    const bool large = size > CALLS_ATOMIC_SIZE;

    if (flags & MSG_DONTWAIT)
        return false;
    switch (traits->work) {
    case READS:
        return large && !asleep && exposure_of(id, descriptor) == EXPOSURE_DEVICE;
    case WRITES:
        return (large || (asleep && size > 1)) &&
               write_can_fall_short(exposure_of(id, descriptor), large);
    case RECEIVES:
        return size > 1 && flags & MSG_WAITALL;
    case RECEIVES_MANY:
        return size > 1 && !(flags & MSG_WAITFORONE) && exposure_of(id, descriptor);
    case FILLS:
        return large;
    case GETS_EVENTS: /* at least min_nr of them */
        return arguments[1] > 1;
    case ENTERS_RING: /* submits some, then waits for min_complete; a count hides the EINTR */
        return arguments[3] & IORING_ENTER_GETEVENTS &&
               (uint32_t)arguments[2] > ((uint32_t)arguments[1] ? 0U : 1U);
    case WAITS:
    case OTHER:
        break;
    }
    return false;
}
