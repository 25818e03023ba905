/*
 * A small busy server for `./bootstrap run` to look at: workers that compute and share a lock, a
 * logger that holds that lock too long, and a thread that mostly sleeps.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

enum { WORKERS = 2, ROWS = 4000 };

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile uint64_t result;

/* A macro, so that the time is its user's own. */
#define WORK(rounds) \
    for (unsigned round = 0; round < (rounds); round++) \
    result = result * 6364136223846793005U + round

static void pause_for(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static FRAME void parse_request(void)
{
    WORK(400000);
}

static int compare_rows(const void *left, const void *right)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

static FRAME void sort_rows(void)
{
    uint32_t rows[ROWS];

    for (size_t i = 0; i < ROWS; i++) {
        WORK(1);
        rows[i] = (uint32_t)(result >> 32);
    }
    qsort(rows, ROWS, sizeof *rows, compare_rows);
    result = rows[0];
}

static FRAME void read_cache(void)
{
    pthread_mutex_lock(&cache_lock);
    WORK(100000);
    pthread_mutex_unlock(&cache_lock);
}

static FRAME void run_query(void)
{
    read_cache();
    sort_rows();
    WORK(300000);
}

static FRAME void render_page(void)
{
    WORK(1200000);
}

static void *serve(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (;;) {
        parse_request();
        run_query();
        render_page();
        pause_for(3);
    }
    return NULL;
}

static FRAME void flush_log(void)
{
    pthread_mutex_lock(&cache_lock);
    pause_for(40);
    pthread_mutex_unlock(&cache_lock);
}

static void *keep_log(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (;;) {
        pause_for(160);
        flush_log();
    }
    return NULL;
}

int main(void)
{
    pthread_t thread;

    /* tprof is no ancestor of this process, which Yama would otherwise demand. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&thread, NULL, serve, "worker");
    pthread_create(&thread, NULL, keep_log, "logger");
    for (;;)
        pause();
}
