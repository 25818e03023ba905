/* One thread waits for a lock that another holds. That one spins, and moves on at SIGUSR1. */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

static volatile sig_atomic_t signalled;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static void note_signal(int number)
{
    signalled = number;
}

__attribute__((noinline)) static void spin(void)
{
    while (!signalled)
        continue;
}

__attribute__((noinline)) static void after_the_signal(void)
{
    while (signalled)
        continue;
}

static void *doze(void *unused)
{
    prctl(PR_SET_NAME, "sleepy");
    pthread_mutex_lock(&gate);
    return unused;
}

int main(void)
{
    pthread_t sleeper;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_NAME, "busy");
    signal(SIGUSR1, note_signal);
    pthread_mutex_lock(&gate);
    pthread_create(&sleeper, NULL, doze, NULL);
    spin();
    after_the_signal();
    return 0;
}
