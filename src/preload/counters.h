/*
 * The memory that the counting library shares with tprof, where the counts outlive a crash. It
 * starts as zeroes, and only the pages in use take room. Every process of a command writes to the
 * same copy, but each thread has rows of its own, so that counting makes no thread wait.
 */
#ifndef TPROF_PRELOAD_COUNTERS_H
#define TPROF_PRELOAD_COUNTERS_H

#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

/* Holds the System V identifier of the memory. */
#define COUNTERS_VARIABLE "TPROF_LOCK_COUNTERS"

/* Changes with the layout. */
#define COUNTERS_MAGIC UINT64_C(0x326b636f6c707274)

#define COUNTED_FUNCTIONS(X) \
    X(pthread_mutex_lock) \
    X(pthread_mutex_trylock) \
    X(pthread_mutex_unlock) \
    X(pthread_mutex_timedlock) \
    X(pthread_mutex_clocklock) \
    X(pthread_mutex_init) \
    X(pthread_mutex_destroy) \
    X(pthread_cond_wait) \
    X(pthread_cond_timedwait) \
    X(pthread_cond_clockwait) \
    X(pthread_cond_signal) \
    X(pthread_cond_broadcast) \
    X(pthread_cond_init) \
    X(pthread_cond_destroy) \
    X(pthread_barrier_wait) \
    X(pthread_barrier_init) \
    X(pthread_barrier_destroy) \
    X(pthread_rwlock_rdlock) \
    X(pthread_rwlock_tryrdlock) \
    X(pthread_rwlock_timedrdlock) \
    X(pthread_rwlock_clockrdlock) \
    X(pthread_rwlock_wrlock) \
    X(pthread_rwlock_trywrlock) \
    X(pthread_rwlock_timedwrlock) \
    X(pthread_rwlock_clockwrlock) \
    X(pthread_rwlock_unlock) \
    X(pthread_rwlock_init) \
    X(pthread_rwlock_destroy) \
    X(pthread_spin_lock) \
    X(pthread_spin_trylock) \
    X(pthread_spin_unlock) \
    X(pthread_spin_init) \
    X(pthread_spin_destroy) \
    X(sem_wait) \
    X(sem_trywait) \
    X(sem_timedwait) \
    X(sem_clockwait) \
    X(sem_post) \
    X(sem_init) \
    X(sem_destroy) \
    X(sem_open) \
    X(sem_close) \
    X(pthread_create) \
    X(pthread_join) \
    X(pthread_tryjoin_np) \
    X(pthread_timedjoin_np) \
    X(pthread_clockjoin_np)

#define COUNTED_ENUMERATOR(name) COUNTED_##name,
enum counted_function { COUNTED_FUNCTIONS(COUNTED_ENUMERATOR) COUNTED_FUNCTION_COUNT };

enum {
    CACHE_LINE = 64,
    COUNTERS_THREADS = 1 << 18,
    COUNTERS_MODULES = 1 << 13,
    COUNTERS_OBJECT_TALLIES = 1 << 19, /* past this many, new objects are not told apart */
    COUNTERS_TALLIES = COUNTERS_OBJECT_TALLIES + (1 << 17), /* and past this, nor are threads */
    COUNTERS_INDEX = 1 << 21,
    COUNTERS_STRIPES = 64,
};

/* Row 0 of each table stands for "none", and times are CLOCK_MONOTONIC in nanoseconds. */

/* A place in a file that was loaded. */
struct counted_place {
    uint64_t address : 48; /* as linked */
    uint64_t module : 16;
};

/* The calls of one function on one object by one thread. */
struct counted_tally {
    _Alignas(CACHE_LINE) uint64_t object; /* zero for threads, and for what did not fit */
    _Atomic uint32_t thread;              /* written last; zero in a tally that threads share */
    uint16_t function;
    uint16_t module; /* of a static object */
    uint64_t calls, blocked, failed, wait, longest;
    struct counted_place caller; /* of the first call that waited */
};

struct counted_thread {
    _Alignas(CACHE_LINE) _Atomic int32_t tid; /* written last */
    int32_t pid;
    uint32_t process;            /* the row of the first thread since fork or exec */
    _Atomic uint32_t waiting_on; /* the tally of the call that it is blocked in */
    int64_t waiting_since;
    int64_t began, ended;
    int64_t process_ended;  /* in the process's row, if it left through exit or _exit */
    uint32_t pid_namespace; /* in the process's row: the one whose numbers `tid` and `pid` are */
    char name[16];
    void *(*start)(void *); /* on their way from pthread_create to the new thread */
    void *argument;
};

/* A loaded file. The same file at another address has another row. */
struct counted_module {
    _Atomic uint64_t hash; /* of the path and the bias; written last */
    uint64_t bias;
    char path[1008];
};

struct counters {
    uint64_t magic;
    uint32_t pid_namespace; /* tprof's */
    _Atomic uint32_t last_thread, last_module, last_tally;
    struct counted_tally shared[COUNTERS_STRIPES][COUNTED_FUNCTION_COUNT];
    struct counted_module modules[COUNTERS_MODULES];
    struct counted_thread threads[COUNTERS_THREADS];
    struct counted_tally tallies[COUNTERS_TALLIES];
    /* Open addressing; part of a tally's hash lies above its row, to spare others' cache lines. */
    _Atomic uint64_t index[COUNTERS_INDEX];
};

/* The next row of a table, or zero if it would reach the limit. */
static inline uint32_t counters_claim(_Atomic uint32_t *last, uint32_t limit)
{
    uint32_t row = *last;

    while (row + 1 < limit)
        if (atomic_compare_exchange_weak(last, &row, row + 1))
            return row + 1;
    return 0;
}

/* The digits at the start of the text. glibc 2.38 gave strtol a new symbol; see libc.h. */
static inline uint32_t counters_number(const char *text)
{
    uint32_t number = 0;

    for (; *text >= '0' && *text <= '9'; text++)
        number = number * 10 + (uint32_t)(*text - '0');
    return number;
}

/* The number in a link such as /proc/PID/ns/pid, or zero if it cannot be read. */
static inline uint32_t counters_pid_namespace(const char *link)
{
    char text[32] = "";

    return readlink(link, text, sizeof text - 1) > 0 ? counters_number(text + sizeof "pid:[" - 1)
                                                     : 0;
}

#endif
