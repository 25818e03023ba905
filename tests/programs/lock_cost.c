/*
 * lock_cost THREADS: each thread locks and unlocks a mutex of its own. Prints the CPU time of one
 * pair in nanoseconds, from the best round of the slowest thread. With 0 no thread is created,
 * and glibc leaves out its atomic instructions.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 10, PAIRS = 2000000, MAX_THREADS = 256 };

static pthread_barrier_t together;

static double cpu_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void *measure(void *result)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    double *best = result;

    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&together);
        const double start = cpu_time();
        for (int pair = 0; pair < PAIRS; pair++) {
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
        }
        const double cost = (cpu_time() - start) / PAIRS;
        if (round == 0 || cost < *best)
            *best = cost;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const long count = argc == 2 ? strtol(argv[1], NULL, 10) : -1;
    pthread_t threads[MAX_THREADS];
    double costs[MAX_THREADS] = {0}, worst = 0;

    if (count < 0 || count > MAX_THREADS)
        return 2;
    pthread_barrier_init(&together, NULL, count ? (unsigned)count : 1);
    if (count == 0)
        measure(&worst);
    for (long thread = 0; thread < count; thread++)
        pthread_create(&threads[thread], NULL, measure, &costs[thread]);
    for (long thread = 0; thread < count; thread++) {
        pthread_join(threads[thread], NULL);
        worst = costs[thread] > worst ? costs[thread] : worst;
    }
    printf("%.2f\n", worst);
    return 0;
}
