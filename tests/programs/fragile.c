/*
 * Makes the calls that a ptrace stop disturbs: fragile asleep|busy.
 * Each disturbance is a line on standard output. SIGTERM ends it with the line "rounds N".
 */
#include "target.h"

#include <errno.h>

#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>

#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define LONG_TIMEOUT (400 * MS)
#define LATENESS (300 * MS)

/* Nothing ever happens to any of these. Those that this system lacks are negative or zero. */
static struct {
    int epoll, semaphores, ring;
    aio_context_t context;
} quiet;

static _Atomic long rounds;

static void complain(const char *call, const char *how)
{
    dprintf(STDOUT_FILENO, "%s: %s\n", call, how);
}

/* Calls that time out */

static long wait_epoll(struct timespec *timeout)
{
    struct epoll_event event;

    return epoll_wait(quiet.epoll, &event, 1, (int)((timeout->tv_nsec + MS - 1) / MS));
}

static long wait_signal(struct timespec *timeout)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    return sigtimedwait(&set, NULL, timeout);
}

static long wait_semaphore(struct timespec *timeout)
{
    if (quiet.semaphores < 0)
        return nanosleep(timeout, NULL);
    return semtimedop(quiet.semaphores, &(struct sembuf){.sem_op = -1}, 1, timeout);
}

static long wait_events(struct timespec *timeout)
{
    struct io_event event;

    if (!quiet.context)
        return nanosleep(timeout, NULL);
    return syscall(SYS_io_getevents, quiet.context, 1, 1, &event, timeout);
}

static long wait_ring(struct timespec *timeout)
{
    const struct io_uring_getevents_arg argument = {.ts = (uintptr_t)timeout};

    if (quiet.ring < 0)
        return nanosleep(timeout, NULL);
    return syscall(SYS_io_uring_enter, quiet.ring, 0, 1,
                   IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &argument, sizeof argument);
}

static long wait_socket(struct timespec *timeout)
{
    const struct timeval limit = {0, timeout->tv_nsec / 1000};
    int ends[2];
    char byte;

    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    const long result = recv(ends[0], &byte, 1, 0);
    close(ends[0]);
    close(ends[1]);
    return result;
}

static long wait_sleep(struct timespec *timeout)
{
    return nanosleep(timeout, NULL);
}

static long wait_poll(struct timespec *timeout)
{
    return ppoll(NULL, 0, timeout, NULL);
}

static long wait_select(struct timespec *timeout)
{
    return pselect(0, NULL, NULL, NULL, timeout, NULL);
}

static long wait_futex(struct timespec *timeout)
{
    enum { FUTEX_WAIT_ON_VALUE = 0 };
    int word = 0;

    return syscall(SYS_futex, &word, FUTEX_WAIT_ON_VALUE, 0, timeout);
}

static const struct wait {
    const char *name;
    long (*call)(struct timespec *timeout);
} waits[] = {
    {"epoll_wait", wait_epoll},    {"sigtimedwait", wait_signal}, {"semtimedop", wait_semaphore},
    {"io_getevents", wait_events}, {"io_uring_enter", wait_ring}, {"recv", wait_socket},
    {"nanosleep", wait_sleep},     {"ppoll", wait_poll},          {"pselect", wait_select},
    {"futex", wait_futex},
};

static void wait_once(const struct wait *wait, int64_t length)
{
    struct timespec timeout = timespec_of(length);

    if (wait->call(&timeout) < 0 && errno == EINTR)
        complain(wait->name, "EINTR");
    rounds++;
}

static void *sleep_in(void *argument)
{
    const struct wait *wait = argument;

    for (;;) {
        const int64_t queued = time_queued(), start = read_clock(CLOCK_MONOTONIC);
        wait_once(wait, LONG_TIMEOUT);
        const int64_t length = read_clock(CLOCK_MONOTONIC) - start;
        if (length - (time_queued() - queued) > LONG_TIMEOUT + LATENESS)
            complain(wait->name, "late");
    }
    return NULL;
}

/* Falls asleep so often that stops are bound to meet it on the way. */
FRAME void *work_between_waits(void *unused)
{
    for (size_t i = 0;; i++) {
        spin(100000);
        wait_once(&waits[i % COUNT_OF(waits)], MS / 50);
    }
    return unused;
}

static void open_quiet_things(void)
{
    struct io_uring_params parameters = {0};

    quiet.epoll = epoll_create1(0);
    quiet.semaphores = semget(IPC_PRIVATE, 1, 0600);
    syscall(SYS_io_setup, 1, &quiet.context);
    quiet.ring = (int)syscall(SYS_io_uring_setup, 1, &parameters);
}

static void start(const char *mode)
{
    if (strcmp(mode, "busy") == 0)
        start_thread(work_between_waits, NULL);
    for (size_t i = 0; i < COUNT_OF(waits) && strcmp(mode, "asleep") == 0; i++)
        start_thread(sleep_in, (void *)&waits[i]);
}

int main(int argc, char **argv)
{
    sigset_t end;

    require(argc == 2, "usage");
    allow_tracing();
    sigemptyset(&end);
    sigaddset(&end, SIGTERM);
    sigprocmask(SIG_BLOCK, &end, NULL);
    open_quiet_things();
    start(argv[1]);
    say_ready();
    while (sigwaitinfo(&end, NULL) < 0)
        complain("sigwaitinfo", "EINTR");
    semctl(quiet.semaphores, 0, IPC_RMID);
    dprintf(STDOUT_FILENO, "rounds %ld\n", rounds);
    _exit(EXIT_SUCCESS);
}
