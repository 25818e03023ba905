/*
 * A loop that does a little work every few milliseconds. On SIGUSR1 it computes for a while, on
 * SIGUSR2 it sleeps, and on SIGHUP it grows by 64 MiB. With an argument of "wander" it instead
 * computes for good, in deep stacks that never repeat.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void

static volatile sig_atomic_t mood;
static void *volatile hoard;

static void note_signal(int number)
{
    mood = number;
}

static void compute(clock_t ticks)
{
    for (const clock_t until = clock() + ticks; clock() < until;)
        for (volatile int step = 0; step < 10000; step++)
            continue;
}

STEP calm(void)
{
    compute(CLOCKS_PER_SEC / 10000);
    usleep(20000);
}

STEP burst(void)
{
    compute(CLOCKS_PER_SEC / 2);
}

STEP stall(void)
{
    usleep(1500000);
}

STEP grow(void)
{
    hoard = memset(malloc(64 << 20), 1, 64 << 20);
}

/* NOLINTNEXTLINE(misc-no-recursion): the two calls differ in their return address */
__attribute__((noinline)) static int wander(int depth)
{
    volatile int result = 0;

    if (depth == 0)
        compute(CLOCKS_PER_SEC / 10000);
    else if (random() % 2)
        result += wander(depth - 1);
    else
        result -= wander(depth - 1);
    return result;
}

int main(int argc, char **argv)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = note_signal}, NULL);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = note_signal}, NULL);
    fputs("ready\n", stderr);
    while (argc == 2 && strcmp(argv[1], "wander") == 0)
        wander(400);
    for (;;) {
        const int present = mood;
        if (present)
            mood = 0;
        if (present == SIGUSR1)
            burst();
        else if (present == SIGUSR2)
            stall();
        else if (present == SIGHUP)
            grow();
        calm();
    }
}
