/*
 * stopwatch SECONDS: reads the clock in a loop, thirty frames deep, and prints the percentage of
 * its time that went missing between readings. Unlike a count of work done, that does not depend
 * on how fast the CPU happens to be. It starts on SIGUSR1.
 */
#include "target.h"

#include <signal.h>

enum { DEPTH = 30, LONGEST_READING = 1000 /* nanoseconds */ };

static volatile sig_atomic_t started;

static void start(int signal)
{
    (void)signal;
    started = 1;
}

FRAME int64_t time_missing(int64_t length)
{
    while (!started)
        spin(1000);

    int64_t last = read_clock(CLOCK_MONOTONIC), missing = 0;
    for (const int64_t end = last + length; last < end;) {
        const int64_t now = read_clock(CLOCK_MONOTONIC);
        if (now - last > LONGEST_READING)
            missing += now - last;
        last = now;
    }
    return missing;
}

/* NOLINTNEXTLINE(misc-no-recursion): it makes a stack of ordinary depth */
FRAME int64_t descend(int depth, int64_t length)
{
    volatile char locals[100] = {0};

    return (depth ? descend(depth - 1, length) : time_missing(length)) + locals[0];
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");

    const int64_t length = strtol(argv[1], NULL, 10) * SECOND;
    allow_tracing();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = start}, NULL);
    say_ready();
    printf("%.2f\n", 100.0 * (double)descend(DEPTH, length) / (double)length);
    return EXIT_SUCCESS;
}
