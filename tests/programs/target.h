/* What the sampler's target programs share. */
#ifndef TPROF_TESTS_TARGET_H
#define TPROF_TESTS_TARGET_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define MS INT64_C(1000000)
#define SECOND (1000 * MS)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A function that keeps its own frame and name. */
#define FRAME __attribute__((noinline, used)) static
#define INLINE __attribute__((always_inline)) static inline
#define NO_TAIL_CALL() __asm__ volatile("")

INLINE int64_t read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

INLINE void spin(unsigned rounds)
{
    for (volatile unsigned round = 0; round < rounds; round++)
        continue;
}

/* Uses this much CPU time, nearly all of it outside the kernel. */
INLINE void burn(int64_t amount)
{
    const int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + amount;

    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        spin(200000);
}

INLINE struct timespec timespec_of(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

INLINE void doze(int64_t length)
{
    const struct timespec time = timespec_of(length);

    nanosleep(&time, NULL);
}

static inline void require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    require(pthread_create(&thread, NULL, run, argument) == 0, "pthread_create");
    return thread;
}

/* How long the calling thread has waited for a CPU. */
static inline int64_t time_queued(void)
{
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    char line[96], *rest;

    require(file && fgets(line, sizeof line, file), "schedstat");
    fclose(file);
    strtoll(line, &rest, 10);
    return strtoll(rest, NULL, 10);
}

/* Lets any process of the user attach, in spite of Yama. */
static inline void allow_tracing(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

static inline void say_ready(void)
{
    fputs("ready\n", stderr);
}

#endif
