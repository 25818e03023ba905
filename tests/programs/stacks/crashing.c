/* crashing [crash]: two threads deadlock and a third sleeps. Then it waits, or a fourth faults. */
#include "ready.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;

static FRAME void take(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(second);
}

static void *go_left(void *unused)
{
    take(&left, &right);
    return unused;
}

static void *go_right(void *unused)
{
    take(&right, &left);
    return unused;
}

static void *doze(void *unused)
{
    poll(NULL, 0, -1);
    return unused;
}

static FRAME void store(volatile int *address)
{
#ifdef CALLS_IT
    ((void (*)(void))(size_t)address)();
#endif
    *address = 1;
}

/* The test says when the others are asleep. */
static void *fault(void *address)
{
    if (getchar() != EOF)
        store(address);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    (void)argv;
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, go_left, NULL);
    pthread_create(&thread, NULL, go_right, NULL);
    pthread_create(&thread, NULL, doze, NULL);
    if (argc > 1)
        pthread_create(&thread, NULL, fault, (void *)0x40);
    fputs("ready\n", stderr);
    return pthread_join(thread, NULL);
}
