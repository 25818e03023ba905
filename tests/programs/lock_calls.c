/*
 * lock_calls SCENE: makes a known number of pthread calls, and checks what each returns, so that
 * it fails if counting changes their behaviour.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(call, result) ((call) == (result) ? (void)0 : failed(#call))
#define OK(call) EXPECT(call, 0)
#define TIMES(count) for (int turn = 0; turn < (count); turn++)

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t meeting;
static sem_t tickets;
static const struct timespec past = {0, 1};

static void failed(const char *call)
{
    fprintf(stderr, "wrong result: %s\n", call);
    exit(99);
}

static pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    OK(pthread_create(&thread, NULL, function, argument));
    return thread;
}

static void lock_and_unlock(pthread_mutex_t *mutex, int count)
{
    TIMES (count) {
        OK(pthread_mutex_lock(mutex));
        OK(pthread_mutex_unlock(mutex));
    }
}

static void use_mutex(void)
{
    static pthread_mutex_t mutex;

    OK(pthread_mutex_init(&mutex, NULL));
    lock_and_unlock(&mutex, 10);
    OK(pthread_mutex_trylock(&mutex));
    TIMES (3)
        EXPECT(pthread_mutex_trylock(&mutex), EBUSY);
    TIMES (2)
        EXPECT(pthread_mutex_timedlock(&mutex, &past), ETIMEDOUT);
    TIMES (4)
        EXPECT(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &past), ETIMEDOUT);
    OK(pthread_mutex_unlock(&mutex));
    EXPECT(pthread_mutex_clocklock(&mutex, CLOCK_BOOTTIME, &past), EINVAL);
    OK(pthread_mutex_timedlock(&mutex, &past));
    OK(pthread_mutex_unlock(&mutex));
    OK(pthread_mutex_destroy(&mutex));
}

static void use_condition(void)
{
    static pthread_cond_t cond;

    OK(pthread_cond_init(&cond, NULL));
    OK(pthread_mutex_lock(&plain));
    TIMES (2)
        EXPECT(pthread_cond_timedwait(&cond, &plain, &past), ETIMEDOUT);
    TIMES (3)
        EXPECT(pthread_cond_clockwait(&cond, &plain, CLOCK_MONOTONIC, &past), ETIMEDOUT);
    OK(pthread_mutex_unlock(&plain));
    TIMES (5)
        OK(pthread_cond_signal(&cond));
    TIMES (6)
        OK(pthread_cond_broadcast(&cond));
    OK(pthread_cond_destroy(&cond));
}

static void use_rwlock(void)
{
    static pthread_rwlock_t rwlock;

    OK(pthread_rwlock_init(&rwlock, NULL));
    TIMES (2)
        OK(pthread_rwlock_rdlock(&rwlock));
    TIMES (3)
        OK(pthread_rwlock_tryrdlock(&rwlock));
    OK(pthread_rwlock_timedrdlock(&rwlock, &past));
    TIMES (4)
        OK(pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, &past));
    TIMES (5)
        EXPECT(pthread_rwlock_trywrlock(&rwlock), EBUSY);
    TIMES (6)
        EXPECT(pthread_rwlock_timedwrlock(&rwlock, &past), ETIMEDOUT);
    TIMES (7)
        EXPECT(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &past), ETIMEDOUT);
    TIMES (10)
        OK(pthread_rwlock_unlock(&rwlock));
    EXPECT(pthread_rwlock_timedrdlock(&rwlock, &(struct timespec){.tv_nsec = -1}), EINVAL);
    OK(pthread_rwlock_wrlock(&rwlock));
    EXPECT(pthread_rwlock_wrlock(&rwlock), EDEADLK);
    OK(pthread_rwlock_unlock(&rwlock));
    OK(pthread_rwlock_destroy(&rwlock));
}

static void use_spinlock(void)
{
    static pthread_spinlock_t spinlock;

    OK(pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE));
    TIMES (7) {
        OK(pthread_spin_lock(&spinlock));
        EXPECT(pthread_spin_trylock(&spinlock), EBUSY);
        OK(pthread_spin_unlock(&spinlock));
    }
    OK(pthread_spin_destroy(&spinlock));
}

static void use_semaphores(void)
{
    char name[32];

    OK(sem_init(&tickets, 0, 0));
    TIMES (3)
        OK(sem_post(&tickets));
    TIMES (2)
        OK(sem_wait(&tickets));
    OK(sem_trywait(&tickets));
    TIMES (4)
        EXPECT(sem_trywait(&tickets) == -1 && errno == EAGAIN, true);
    TIMES (6)
        EXPECT(sem_timedwait(&tickets, &past) == -1 && errno == ETIMEDOUT, true);
    TIMES (7)
        EXPECT(sem_clockwait(&tickets, CLOCK_MONOTONIC, &past), -1);
    OK(sem_destroy(&tickets));

    snprintf(name, sizeof name, "/lock_calls.%d", getpid());
    EXPECT(sem_open(name, 0), SEM_FAILED);
    sem_t *named = sem_open(name, O_CREAT, 0600, 1);
    OK(sem_unlink(name));
    OK(sem_wait(named));
    OK(sem_close(named));
}

static void *meet(void *argument)
{
    TIMES (20)
        pthread_barrier_wait(&meeting);
    return argument;
}

static void use_threads(void)
{
    void *value;

    OK(pthread_barrier_init(&meeting, NULL, 3));
    const pthread_t first = start(meet, &value), second = start(meet, NULL);
    TIMES (2)
        EXPECT(pthread_tryjoin_np(first, NULL), EBUSY);
    TIMES (3)
        EXPECT(pthread_timedjoin_np(first, NULL, &past), ETIMEDOUT);
    TIMES (4)
        EXPECT(pthread_clockjoin_np(first, NULL, CLOCK_MONOTONIC, &past), ETIMEDOUT);
    meet(NULL);
    OK(pthread_join(first, &value));
    EXPECT(value, &value);
    OK(pthread_join(second, NULL));
    OK(pthread_barrier_destroy(&meeting));
}

static void each(void)
{
    use_mutex();
    use_condition();
    use_rwlock();
    use_spinlock();
    use_semaphores();
    use_threads();
}

static void *hammer(void *argument)
{
    lock_and_unlock(&plain, 100000);
    return argument;
}

static void race(void)
{
    pthread_t threads[8];

    TIMES (8)
        threads[turn] = start(hammer, NULL);
    TIMES (8)
        OK(pthread_join(threads[turn], NULL));
}

static void *wait_once(void *mutex)
{
    errno = EXDEV;
    lock_and_unlock(mutex, 1);
    EXPECT(errno, EXDEV);
    return NULL;
}

/* A glibc mutex holds 2 once somebody waits for it. */
static pthread_t start_waiter(pthread_mutex_t *mutex)
{
    OK(pthread_mutex_lock(mutex));
    const pthread_t thread = start(wait_once, mutex);
    while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    return thread;
}

/* Three waits on the heap, of at least 50, 100 and 150 ms. */
static void block(void)
{
    pthread_mutex_t *mutex = calloc(1, sizeof(pthread_mutex_t));

    TIMES (3) {
        const pthread_t thread = start_waiter(mutex);
        usleep(50000 * (unsigned)(turn + 1));
        OK(pthread_mutex_unlock(mutex));
        OK(pthread_join(thread, NULL));
    }
    free(mutex);
}

static void crash(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    lock_and_unlock(&plain, 123);
    start_waiter(&plain);
    usleep(100000);
    raise(SIGSEGV);
}

static void leave(void)
{
    lock_and_unlock(&plain, 123);
    _exit(7);
}

static void await_child(pid_t child)
{
    int status;

    EXPECT(waitpid(child, &status, 0), child);
    EXPECT(WEXITSTATUS(status), 7);
}

/* 1000 calls here, 123 in one child, and 10 and then 123 in one that runs a new program. */
static void family(void)
{
    lock_and_unlock(&plain, 500);
    const pid_t forked = fork();
    if (forked == 0)
        leave();
    const pid_t replaced = fork();
    if (replaced == 0) {
        lock_and_unlock(&plain, 10);
        execl("/proc/self/exe", "lock_calls", "leave", NULL);
    }
    lock_and_unlock(&plain, 500);
    await_child(forked);
    await_child(replaced);
}

static void release_plain(void *argument)
{
    (void)argument;
    OK(pthread_mutex_unlock(&plain));
}

static void *wait_for_ever(void *waiting)
{
    OK(pthread_mutex_lock(&plain));
    *(atomic_bool *)waiting = true;
    pthread_cleanup_push(release_plain, NULL);
    for (;;)
        pthread_cond_wait(&never, &plain);
    pthread_cleanup_pop(1);
}

static void *cancel_self(void *argument)
{
    pthread_cancel(pthread_self());
    sem_wait(&tickets);
    return argument;
}

static void cancel(void)
{
    atomic_bool waiting = false;
    const pthread_t thread = start(wait_for_ever, &waiting);
    void *value;

    while (!waiting)
        usleep(1000);
    lock_and_unlock(&plain, 1);
    usleep(100000);
    OK(pthread_cancel(thread));
    OK(pthread_join(thread, &value));
    EXPECT(value, PTHREAD_CANCELED);

    OK(sem_init(&tickets, 0, 1));
    OK(pthread_join(start(cancel_self, NULL), &value));
    EXPECT(value, PTHREAD_CANCELED);
    OK(sem_trywait(&tickets));
    usleep(500000);
}

static void *die_holding(void *mutex)
{
    OK(pthread_mutex_lock(mutex));
    return NULL;
}

static void robust(void)
{
    static pthread_mutex_t orphan;
    pthread_mutexattr_t options;

    pthread_mutexattr_init(&options);
    pthread_mutexattr_setrobust(&options, PTHREAD_MUTEX_ROBUST);
    OK(pthread_mutex_init(&orphan, &options));
    TIMES (2) {
        OK(pthread_join(start(die_holding, &orphan), NULL));
        EXPECT(pthread_mutex_lock(&orphan), EOWNERDEAD);
        if (turn == 0)
            OK(pthread_mutex_consistent(&orphan));
        OK(pthread_mutex_unlock(&orphan));
    }
    TIMES (3)
        EXPECT(pthread_mutex_lock(&orphan), ENOTRECOVERABLE);
}

static void relock(void)
{
    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

    TIMES (2) {
        OK(pthread_mutex_lock(&recursive));
        lock_and_unlock(&recursive, 1);
        OK(pthread_mutex_unlock(&recursive));
        OK(pthread_mutex_lock(&checked));
        EXPECT(pthread_mutex_lock(&checked), EDEADLK);
        OK(pthread_mutex_unlock(&checked));
        OK(pthread_join(start(wait_once, &plain), NULL));
    }
}

static void reuse(void)
{
    TIMES (50) {
        OK(pthread_mutex_init(&plain, NULL));
        lock_and_unlock(&plain, 1);
        OK(pthread_mutex_destroy(&plain));
    }
}

static void flood(void)
{
    enum { MUTEXES = 300000 };
    pthread_mutex_t *mutexes = calloc(MUTEXES, sizeof(pthread_mutex_t));

    TIMES (MUTEXES)
        lock_and_unlock(&mutexes[turn], 1);
    free(mutexes);
}

#if defined __x86_64__ && !defined STATIC
int old_cond_init(pthread_cond_t *, const pthread_condattr_t *);
int old_cond_timedwait(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);
int old_cond_destroy(pthread_cond_t *);
__asm__(".symver old_cond_init, pthread_cond_init@GLIBC_2.2.5\n"
        ".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5\n"
        ".symver old_cond_destroy, pthread_cond_destroy@GLIBC_2.2.5");

/* An old condition is one pointer; the new functions would write past it. */
static void old_conditions(void)
{
    union {
        pthread_cond_t cond;
        unsigned char bytes[sizeof(pthread_cond_t)];
    } old;

    memset(old.bytes, 0x55, sizeof old.bytes);
    OK(old_cond_init(&old.cond, NULL));
    OK(pthread_mutex_lock(&plain));
    EXPECT(old_cond_timedwait(&old.cond, &plain, &past), ETIMEDOUT);
    OK(old_cond_destroy(&old.cond));
    for (size_t at = sizeof(void *); at < sizeof old.bytes; at++)
        EXPECT(old.bytes[at], 0x55);
}
#else
#define old_conditions abort
#endif

static void *tell_tid(void *tid)
{
    *(pid_t *)tid = gettid();
    return wait_once(&plain);
}

/*
 * In a pid namespace of its own, it has the kernel give five threads the same tid, and prints how
 * many it made. One of tprof's threads may take the number first; then it goes for the next one.
 */
static void same_tid(void)
{
    pid_t previous = 1001, tid;
    int made = 0;

    for (int alike = 0; alike < 5; made++) {
        FILE *last = fopen("/proc/sys/kernel/ns_last_pid", "w");
        EXPECT(last && fprintf(last, "%d", previous - 1) > 0 && fclose(last) == 0, true);
        OK(pthread_join(start(tell_tid, &tid), NULL));
        while (tgkill(getpid(), tid, 0) == 0)
            usleep(1000);
        alike = tid == previous ? alike + 1 : 1;
        previous = tid;
    }
    printf("%d\n", made);
}

static void *wait_for_work(void *done)
{
    OK(pthread_mutex_lock(&plain));
    while (!*(bool *)done)
        OK(pthread_cond_wait(&never, &plain));
    OK(pthread_mutex_unlock(&plain));
    return NULL;
}

static void idle(void)
{
    static bool done;
    const pthread_t threads[] = {start(wait_for_work, &done), start(wait_for_work, &done)};

    usleep(800000);
    OK(pthread_mutex_lock(&plain));
    done = true;
    OK(pthread_cond_broadcast(&never));
    OK(pthread_mutex_unlock(&plain));
    TIMES (2)
        OK(pthread_join(threads[turn], NULL));
}

/* Prints the nanoseconds within which they all lived, one after another. */
static void brief_children(void)
{
    struct timespec before, after;

    clock_gettime(CLOCK_MONOTONIC, &before);
    TIMES (10) {
        if (fork() == 0) {
            usleep(15000);
            _exit(0);
        }
        wait(NULL);
    }
    clock_gettime(CLOCK_MONOTONIC, &after);
    printf("%ld\n", (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec);
    usleep(300000);
}

static void linger(void)
{
    lock_and_unlock(&plain, 123);
    pause();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"each", each},     {"race", race},
        {"block", block},   {"crash", crash},
        {"leave", leave},   {"family", family},
        {"cancel", cancel}, {"robust", robust},
        {"relock", relock}, {"reuse", reuse},
        {"flood", flood},   {"old", old_conditions},
        {"linger", linger}, {"same_tid", same_tid},
        {"idle", idle},     {"brief_children", brief_children},
    };

    for (size_t scene = 0; argc == 2 && scene < sizeof scenes / sizeof *scenes; scene++)
        if (strcmp(argv[1], scenes[scene].name) == 0) {
            scenes[scene].play();
            return 0;
        }
    return 2;
}
