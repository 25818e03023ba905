/*
 * The functions that stand in front of libc's. One that may wait first tries without waiting,
 * so that the clock is read only when there is a wait to measure.
 */
#include "preload/libc.h"
#include "preload/tally.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Conditions of the layout from before glibc 2.3.2. local.mk names the architectures without. */
#ifndef HAS_OLD_CONDITIONS
#define HAS_OLD_CONDITIONS 1
#endif

#define EXPORTED __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(&name))real[COUNTED_##name])

enum { TYPE_MASK = 3, ROBUST_MUTEX = 16, SHARED_MUTEX = 128 }; /* bits of a glibc mutex's kind */

/* These are set once, by start_up, before there is a second thread. */
static bool started;
static void *real[COUNTED_FUNCTION_COUNT];
static void *old_real[COUNTED_FUNCTION_COUNT];
static void (*real_exit)(int);
static const char *single_threaded = "";

/* Before glibc 2.34 dlsym allocates, and the allocator may lock while nothing is found yet. */
static int succeed(void)
{
    return 0;
}

typedef void *versioned_lookup(void *handle, const char *name, const char *version);

static void find_real(enum counted_function function, const char *name,
                      versioned_lookup *by_version)
{
    if (HAS_OLD_CONDITIONS && by_version && function >= COUNTED_pthread_cond_wait &&
        function <= COUNTED_pthread_cond_destroy && function != COUNTED_pthread_cond_clockwait) {
        real[function] = by_version(RTLD_NEXT, name, "GLIBC_2.3.2");
        old_real[function] = by_version(RTLD_NEXT, name, "GLIBC_2.2.5");
    } else {
        real[function] = dlsym(RTLD_NEXT, name);
    }
}

/* The constructors of other libraries may call a wrapper before this one has run. */
__attribute__((constructor, noinline)) static void start_up(void)
{
    const int saved_errno = errno;

    if (started)
        return;
    started = true;
    for (int function = 0; function < COUNTED_FUNCTION_COUNT; function++)
        real[function] = (void *)succeed;
    versioned_lookup *by_version = libc_find("dlvsym");
#define FIND_REAL(name) find_real(COUNTED_##name, #name, by_version);
    COUNTED_FUNCTIONS(FIND_REAL)
    real_exit = dlsym(RTLD_NEXT, "_exit");
    const char *flag = libc_find("__libc_single_threaded");
    if (flag)
        single_threaded = flag;
    tally_attach();
    errno = saved_errno;
}

__attribute__((destructor)) static void shut_down(void)
{
    tally_end_process();
}

/* A forked child mostly leaves this way, which runs no destructor. */
EXPORTED void _exit(int status)
{
    start_up();
    tally_end_process();
    real_exit(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status) __attribute__((alias("_exit")));

__attribute__((cold, noinline)) static struct counted_tally *
count_first(enum counted_function function, uint64_t object)
{
    start_up();
    return tally_first_call(function, object);
}

/* A call is counted before it is made, because it may never return. */
__attribute__((always_inline)) static inline struct counted_tally *
count(enum counted_function function, const volatile void *object)
{
    struct counted_tally *tally =
        tally_is_enrolled() ? tally_find(function, (uintptr_t)object) : NULL;

    if (!tally)
        return count_first(function, (uintptr_t)object);
    tally->calls++;
    return tally;
}

/* The caller holds a robust mutex whose owner died. */
static inline bool is_failure(int result)
{
    return result != 0 && result != EOWNERDEAD;
}

static inline int finish(struct counted_tally *tally, int result)
{
    if (is_failure(result))
        tally_failure(tally);
    return result;
}

static int finish_wait(struct counted_tally *tally, int64_t start, int result)
{
    tally_end_wait(tally, start, is_failure(result) ? WAIT_FAILED : WAIT_BLOCKED);
    return result;
}

/* Defines a function that never waits. */
#define COUNT(name, object, parameters, arguments) \
    EXPORTED int name parameters \
    { \
        struct counted_tally *tally = count(COUNTED_##name, object); \
        return finish(tally, REAL(name) arguments); \
    }

/* Defines a function that waits if `attempt` gives EBUSY. */
#define COUNT_WAIT(name, ...) COUNT_WAIT_AS(name, name, __VA_ARGS__)
#define COUNT_WAIT_AS(symbol, name, object, attempt, parameters, arguments) \
    EXPORTED int symbol parameters \
    { \
        struct counted_tally *tally = count(COUNTED_##name, object); \
        const int result = attempt; \
        if (result != EBUSY) \
            return finish(tally, result); \
        const int64_t start = tally_begin_wait(tally, __builtin_return_address(0)); \
        return finish_wait(tally, start, REAL(name) arguments); \
    }

/*
 * The same for a function that glibc has had only since `version`. It is exported under its
 * versions alone, so that a program which asks an older glibc whether it exists still hears no.
 */
#define COUNT_NEW_WAIT(version, name, object, attempt, parameters, arguments) \
    __asm__(".symver local_" #name ", " #name "@" version "\n" \
            ".symver local_moved_" #name ", " #name "@GLIBC_2.34"); \
    EXPORTED int local_##name parameters; \
    EXPORTED int local_moved_##name parameters __attribute__((alias("local_" #name))); \
    COUNT_WAIT_AS(local_##name, name, object, attempt, parameters, arguments)

/* libc may refuse a bad deadline though the lock is free, so such a call must reach it. */
static bool is_deadline(clockid_t clock, const struct timespec *time)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && time && time->tv_nsec >= 0 &&
           time->tv_nsec < 1000000000;
}

#define TIMED(attempt) CLOCKED_BY(CLOCK_REALTIME, attempt)
#define CLOCKED(attempt) CLOCKED_BY(clock, attempt)
#define CLOCKED_BY(clock, attempt) (is_deadline(clock, time) ? (attempt) : EBUSY)

typedef const struct timespec *deadline;

/* The parameters have short names, not those of libc's headers. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* clang-format off */

/* Mutexes */

/*
 * In two cases a look replaces the attempt: glibc's trylock leaves an unrecoverable robust mutex
 * locked, and with one thread it costs several times what a lock does.
 */
static inline bool needs_look(const pthread_mutex_t *mutex)
{
    const int kind = mutex->__data.__kind;

    return (kind & ROBUST_MUTEX) || (*single_threaded && !(kind & SHARED_MUTEX));
}

static inline bool looks_free(const pthread_mutex_t *mutex)
{
    const int word = __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;

    return word == 0 || ((mutex->__data.__kind & TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE &&
                         (*single_threaded || word == syscall(SYS_gettid)));
}

#define TRY_MUTEX(call) \
    (!needs_look(mutex) ? REAL(pthread_mutex_trylock)(mutex) : looks_free(mutex) ? (call) : EBUSY)

COUNT_WAIT(pthread_mutex_lock, mutex, TRY_MUTEX(REAL(pthread_mutex_lock)(mutex)),
           (pthread_mutex_t *mutex), (mutex))
COUNT_WAIT(pthread_mutex_timedlock, mutex,
           TIMED(TRY_MUTEX(REAL(pthread_mutex_timedlock)(mutex, time))),
           (pthread_mutex_t *mutex, deadline time), (mutex, time))
COUNT_NEW_WAIT("GLIBC_2.30", pthread_mutex_clocklock, mutex,
               CLOCKED(TRY_MUTEX(REAL(pthread_mutex_clocklock)(mutex, clock, time))),
               (pthread_mutex_t *mutex, clockid_t clock, deadline time), (mutex, clock, time))
COUNT(pthread_mutex_trylock, mutex, (pthread_mutex_t *mutex), (mutex))
COUNT(pthread_mutex_unlock, mutex, (pthread_mutex_t *mutex), (mutex))
COUNT(pthread_mutex_init, mutex,
      (pthread_mutex_t *mutex, const pthread_mutexattr_t *options), (mutex, options))
COUNT(pthread_mutex_destroy, mutex, (pthread_mutex_t *mutex), (mutex))

/* Conditions */

COUNT_WAIT(pthread_cond_wait, cond, EBUSY,
           (pthread_cond_t *cond, pthread_mutex_t *mutex), (cond, mutex))
COUNT_WAIT(pthread_cond_timedwait, cond, EBUSY,
           (pthread_cond_t *cond, pthread_mutex_t *mutex, deadline time), (cond, mutex, time))
COUNT_NEW_WAIT("GLIBC_2.30", pthread_cond_clockwait, cond, EBUSY,
               (pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock, deadline time),
               (cond, mutex, clock, time))
COUNT(pthread_cond_signal, cond, (pthread_cond_t *cond), (cond))
COUNT(pthread_cond_broadcast, cond, (pthread_cond_t *cond), (cond))
COUNT(pthread_cond_init, cond,
      (pthread_cond_t *cond, const pthread_condattr_t *options), (cond, options))
COUNT(pthread_cond_destroy, cond, (pthread_cond_t *cond), (cond))

#if HAS_OLD_CONDITIONS
/* A program linked for glibc 2.2.5 has conditions of another layout, with functions to match. */
#define COUNT_OLD(name, waits, parameters, arguments) \
    __asm__(".symver local_old_" #name ", " #name "@GLIBC_2.2.5\n" \
            ".symver " #name ", " #name "@@@GLIBC_2.3.2"); \
    EXPORTED int local_old_##name parameters; \
    int local_old_##name parameters \
    { \
        struct counted_tally *tally = count(COUNTED_##name, cond); \
        __typeof__(&name) call = old_real[COUNTED_##name]; \
        if (!(waits)) \
            return finish(tally, call arguments); \
        const int64_t start = tally_begin_wait(tally, __builtin_return_address(0)); \
        return finish_wait(tally, start, call arguments); \
    }

COUNT_OLD(pthread_cond_wait, true, (pthread_cond_t *cond, pthread_mutex_t *mutex), (cond, mutex))
COUNT_OLD(pthread_cond_timedwait, true,
          (pthread_cond_t *cond, pthread_mutex_t *mutex, deadline time), (cond, mutex, time))
COUNT_OLD(pthread_cond_signal, false, (pthread_cond_t *cond), (cond))
COUNT_OLD(pthread_cond_broadcast, false, (pthread_cond_t *cond), (cond))
COUNT_OLD(pthread_cond_init, false,
          (pthread_cond_t *cond, const pthread_condattr_t *options), (cond, options))
COUNT_OLD(pthread_cond_destroy, false, (pthread_cond_t *cond), (cond))
#endif

/* Read-write locks */

#define TRY_READ REAL(pthread_rwlock_tryrdlock)(lock)
#define TRY_WRITE REAL(pthread_rwlock_trywrlock)(lock)

COUNT_WAIT(pthread_rwlock_rdlock, lock, TRY_READ, (pthread_rwlock_t *lock), (lock))
COUNT_WAIT(pthread_rwlock_timedrdlock, lock, TIMED(TRY_READ),
           (pthread_rwlock_t *lock, deadline time), (lock, time))
COUNT_NEW_WAIT("GLIBC_2.30", pthread_rwlock_clockrdlock, lock, CLOCKED(TRY_READ),
               (pthread_rwlock_t *lock, clockid_t clock, deadline time), (lock, clock, time))
COUNT_WAIT(pthread_rwlock_wrlock, lock, TRY_WRITE, (pthread_rwlock_t *lock), (lock))
COUNT_WAIT(pthread_rwlock_timedwrlock, lock, TIMED(TRY_WRITE),
           (pthread_rwlock_t *lock, deadline time), (lock, time))
COUNT_NEW_WAIT("GLIBC_2.30", pthread_rwlock_clockwrlock, lock, CLOCKED(TRY_WRITE),
               (pthread_rwlock_t *lock, clockid_t clock, deadline time), (lock, clock, time))
COUNT(pthread_rwlock_tryrdlock, lock, (pthread_rwlock_t *lock), (lock))
COUNT(pthread_rwlock_trywrlock, lock, (pthread_rwlock_t *lock), (lock))
COUNT(pthread_rwlock_unlock, lock, (pthread_rwlock_t *lock), (lock))
COUNT(pthread_rwlock_init, lock,
      (pthread_rwlock_t *lock, const pthread_rwlockattr_t *options), (lock, options))
COUNT(pthread_rwlock_destroy, lock, (pthread_rwlock_t *lock), (lock))

/* Spinlocks */

COUNT_WAIT(pthread_spin_lock, lock, REAL(pthread_spin_trylock)(lock),
           (pthread_spinlock_t *lock), (lock))
COUNT(pthread_spin_trylock, lock, (pthread_spinlock_t *lock), (lock))
COUNT(pthread_spin_unlock, lock, (pthread_spinlock_t *lock), (lock))
COUNT(pthread_spin_init, lock, (pthread_spinlock_t *lock, int shared), (lock, shared))
COUNT(pthread_spin_destroy, lock, (pthread_spinlock_t *lock), (lock))

/* Semaphores, which fail with -1 and errno */

static int try_semaphore(sem_t *semaphore)
{
    const int saved_errno = errno;
    const int result = REAL(sem_trywait)(semaphore);

    errno = saved_errno;
    return result == 0 ? 0 : EBUSY;
}

/* These two act on a cancellation even if they need not wait. */
#define TRY_OR_CANCEL (pthread_testcancel(), try_semaphore(semaphore))

COUNT_WAIT(sem_wait, semaphore, TRY_OR_CANCEL, (sem_t *semaphore), (semaphore))
COUNT_WAIT(sem_timedwait, semaphore, TIMED(TRY_OR_CANCEL),
           (sem_t *semaphore, deadline time), (semaphore, time))
COUNT_NEW_WAIT("GLIBC_2.30", sem_clockwait, semaphore, CLOCKED(try_semaphore(semaphore)),
               (sem_t *semaphore, clockid_t clock, deadline time), (semaphore, clock, time))
COUNT(sem_trywait, semaphore, (sem_t *semaphore), (semaphore))
COUNT(sem_post, semaphore, (sem_t *semaphore), (semaphore))
COUNT(sem_init, semaphore,
      (sem_t *semaphore, int shared, unsigned value), (semaphore, shared, value))
COUNT(sem_destroy, semaphore, (sem_t *semaphore), (semaphore))
COUNT(sem_close, semaphore, (sem_t *semaphore), (semaphore))

/* Threads and barriers */

#define TRY_JOIN REAL(pthread_tryjoin_np)(thread, value)

COUNT_WAIT(pthread_join, NULL, TRY_JOIN, (pthread_t thread, void **value), (thread, value))
COUNT_WAIT(pthread_timedjoin_np, NULL, TIMED(TRY_JOIN),
           (pthread_t thread, void **value, deadline time), (thread, value, time))
COUNT_NEW_WAIT("GLIBC_2.31", pthread_clockjoin_np, NULL, CLOCKED(TRY_JOIN),
               (pthread_t thread, void **value, clockid_t clock, deadline time),
               (thread, value, clock, time))
COUNT(pthread_tryjoin_np, NULL, (pthread_t thread, void **value), (thread, value))
COUNT(pthread_barrier_init, barrier,
      (pthread_barrier_t *barrier, const pthread_barrierattr_t *options, unsigned threads),
      (barrier, options, threads))
COUNT(pthread_barrier_destroy, barrier, (pthread_barrier_t *barrier), (barrier))

/* clang-format on */

/* The last thread to arrive is the serial one. */
EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    struct counted_tally *tally = count(COUNTED_pthread_barrier_wait, barrier);
    const int64_t start = tally_begin_wait(tally, __builtin_return_address(0));
    const int result = REAL(pthread_barrier_wait)(barrier);

    if (result != PTHREAD_BARRIER_SERIAL_THREAD)
        return finish_wait(tally, start, result);
    tally_end_wait(tally, start, WAIT_NEEDLESS);
    return result;
}

EXPORTED sem_t *sem_open(const char *name, int flags, ...)
{
    mode_t mode = 0;
    unsigned value = 0;

    if (flags & O_CREAT) {
        va_list arguments;
        va_start(arguments, flags);
        mode = va_arg(arguments, mode_t);
        value = va_arg(arguments, unsigned);
        va_end(arguments);
    }
    start_up();
    sem_t *semaphore = REAL(sem_open)(name, flags, mode, value);
    finish(count(COUNTED_sem_open, semaphore), semaphore == SEM_FAILED);
    return semaphore;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *options,
                            void *(*start)(void *), void *argument)
{
    struct counted_tally *tally = count(COUNTED_pthread_create, NULL);
    struct counted_thread *row = tally_new_thread(start, argument);

    return finish(tally, row ? REAL(pthread_create)(thread, options, tally_run_thread, row)
                             : REAL(pthread_create)(thread, options, start, argument));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
