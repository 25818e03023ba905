/* asleep MODE: sleeps below main, outer and inner, on a stack that is full of old frames. */
#include "ready.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static FRAME void stale(int depth) /* NOLINT(misc-no-recursion): leaves many return addresses */
{
    if (depth > 0)
        stale(depth - 1);
}

static FRAME void in_read(int descriptor)
{
    char unwritten[200];

    if (read(descriptor, unwritten, sizeof unwritten) < 0)
        _exit(1);
}

static FRAME void in_poll(int descriptor)
{
    struct pollfd unwritten[1500];

    unwritten[0] = (struct pollfd){.fd = descriptor, .events = POLLIN};
    poll(unwritten, 1, -1);
}

static FRAME void in_epoll(int descriptor)
{
    struct epoll_event unwritten[5000];

    (void)descriptor;
    epoll_wait(epoll_create1(0), unwritten, 1, -1);
}

static FRAME void in_alloca(int descriptor)
{
    if (read(descriptor, __builtin_alloca((size_t)descriptor * 100), 1) < 0)
        _exit(1);
}

static FRAME void in_sleep(int unused)
{
    (void)unused;
    nanosleep(&(struct timespec){.tv_sec = 1000}, NULL);
}

static FRAME void in_handler(int unused)
{
    static char stack[1 << 17];

    (void)unused;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_sleep, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static FRAME void inner(const char *mode, int descriptor)
{
    void (*volatile through_pointer)(int) = strcmp(mode, "pointer") == 0 ? in_read : in_alloca;

    stale(3000);
    say_ready();
    if (strcmp(mode, "read") == 0)
        in_read(descriptor);
    else if (strcmp(mode, "poll") == 0)
        in_poll(descriptor);
    else if (strcmp(mode, "epoll") == 0)
        in_epoll(descriptor);
    else if (strcmp(mode, "alloca") == 0)
        in_alloca(descriptor);
    else if (strcmp(mode, "sleep") == 0)
        in_sleep(descriptor);
    else if (strcmp(mode, "handler") == 0)
        in_handler(descriptor);
    else
        through_pointer(descriptor);
}

static FRAME void outer(const char *mode)
{
    int ends[2];

    if (pipe(ends) == 0)
        inner(mode, ends[0]);
}

int main(int argc, char **argv)
{
    outer(argc > 1 ? argv[1] : "");
    return 0;
}
