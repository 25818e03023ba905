/* lock_scenes SCENE: threads that wait in a known way. It prints "ready", and runs until killed. */
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define ACTOR __attribute__((noinline)) static void *
#define STEP __attribute__((noinline)) static void

static pthread_mutex_t hot_table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t quiet_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t catalogue = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t meeting;
static sem_t tickets;

static struct {
    long balance[5];
    pthread_mutex_t lock;
} accounts[3];

static pthread_t start(const char *name, void *(*function)(void *), void *argument)
{
    pthread_t thread;

    pthread_create(&thread, NULL, function, argument);
    pthread_setname_np(thread, name);
    return thread;
}

static void *forever(void)
{
    while (pause())
        continue;
    return NULL;
}

/* A culprit */

STEP slow_flush(void)
{
    usleep(40000);
}

STEP slow_checksum(void)
{
    for (volatile int step = 0; step < 20000000; step++)
        continue;
}

STEP innocent_nap(void)
{
    usleep(2000);
}

static void (*slow_step)(void) = slow_flush;

ACTOR hog(void *mutex)
{
    for (;;) {
        pthread_mutex_lock(mutex);
        slow_step();
        pthread_mutex_unlock(mutex);
        innocent_nap();
    }
    return NULL;
}

ACTOR starve(void *mutex)
{
    for (;;) {
        pthread_mutex_lock(mutex);
        pthread_mutex_unlock(mutex);
        usleep(1000);
    }
    return NULL;
}

ACTOR idler(void *argument)
{
    pthread_mutex_lock(&quiet_lock);
    while (!argument)
        pthread_cond_wait(&work_ready, &quiet_lock);
    return NULL;
}

static void contend(pthread_mutex_t *mutex)
{
    start("hogger", hog, mutex);
    start("starver", starve, mutex);
}

static void culprit(void)
{
    contend(&hot_table_lock);
    start("idler", idler, NULL);
    start("idler", idler, NULL);
}

static void busy_culprit(void)
{
    slow_step = slow_checksum;
    contend(&hot_table_lock);
}

static void heap(void)
{
    static pthread_mutex_t *mutex;

    mutex = calloc(1, sizeof(pthread_mutex_t));
    contend(mutex);
}

static void flavours(void)
{
    pthread_mutexattr_t options[3];

    for (int flavour = 0; flavour < 3; flavour++)
        pthread_mutexattr_init(&options[flavour]);
    pthread_mutexattr_settype(&options[0], PTHREAD_MUTEX_RECURSIVE);
    pthread_mutexattr_setrobust(&options[1], PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&options[2], PTHREAD_PRIO_INHERIT);
    for (int flavour = 0; flavour < 3; flavour++) {
        pthread_mutex_init(&accounts[flavour].lock, &options[flavour]);
        contend(&accounts[flavour].lock);
    }
}

/* Every other kind */

ACTOR reader(void *argument)
{
    pthread_rwlock_rdlock(&catalogue);
    return argument;
}

ACTOR writer(void *argument)
{
    pthread_rwlock_wrlock(&catalogue);
    return argument;
}

ACTOR early_guest(void *argument)
{
    pthread_barrier_wait(&meeting);
    return argument;
}

ACTOR customer(void *argument)
{
    sem_wait(&tickets);
    return argument;
}

ACTOR joiner(void *thread)
{
    pthread_join(*(pthread_t *)thread, NULL);
    return thread;
}

static void kinds(void)
{
    static pthread_t idle_thread;

    pthread_rwlock_wrlock(&catalogue);
    pthread_barrier_init(&meeting, NULL, 2);
    sem_init(&tickets, 0, 0);
    start("reader", reader, NULL);
    start("writer", writer, NULL);
    start("guest", early_guest, NULL);
    start("customer", customer, NULL);
    idle_thread = start("idler", idler, NULL);
    start("joiner", joiner, &idle_thread);
}

/* Newer calls, which a kernel may lack */

static unsigned vector_word, single_word;

ACTOR wait_on_vector(void *argument)
{
    const unsigned long waiter[] = {0, (unsigned long)&vector_word, 2 | FUTEX_PRIVATE_FLAG};

    syscall(449, waiter, 1, 0, NULL, 0);
    puts("unsupported");
    return argument;
}

ACTOR wait_on_single(void *argument)
{
    syscall(455, &single_word, 0UL, 0xffffffffUL, 2 | FUTEX_PRIVATE_FLAG, NULL, 0);
    puts("unsupported");
    return argument;
}

static void futex2(void)
{
    start("vector", wait_on_vector, NULL);
    start("two\nlines", wait_on_single, NULL);
    pthread_mutex_lock(&hot_table_lock);
    start("odd\nname", starve, &hot_table_lock);
    usleep(200000);
}

/* A lock of the program's own, which sleeps in poll. */
ACTOR wait_on_latch(void *argument)
{
    poll(NULL, 0, -1);
    return argument;
}

static void latch(void)
{
    start("backend", wait_on_latch, NULL);
    start("backend", wait_on_latch, NULL);
}

/* A thread is woken from a condition, but cannot have the mutex back. */
static void retake(void)
{
    start("idler", idler, NULL);
    while (__atomic_load_n(&quiet_lock.__data.__nusers, __ATOMIC_RELAXED) == 0)
        usleep(1000);
    pthread_mutex_lock(&quiet_lock);
    pthread_cond_signal(&work_ready);
}

/* Deadlocks */

static long ring_size;

ACTOR transfer(void *place)
{
    pthread_mutex_lock(&accounts[(long)place].lock);
    pthread_barrier_wait(&meeting);
    pthread_mutex_lock(&accounts[((long)place + 1) % ring_size].lock);
    return place;
}

static void start_ring(long size, void *(*function)(void *))
{
    static const char *const names[] = {"alice", "bob", "carol"};

    ring_size = size;
    pthread_barrier_init(&meeting, NULL, (unsigned)size);
    for (long place = 0; place < size; place++)
        start(names[place], function, (void *)place);
}

static void pair(void)
{
    start_ring(2, transfer);
    while (__atomic_load_n(&accounts[0].lock.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    start("bystander", starve, &accounts[0].lock);
}

static void ring(void)
{
    start_ring(3, transfer);
}

static void self(void)
{
    start_ring(1, transfer);
}

ACTOR join_holding(void *argument)
{
    pthread_mutex_lock(&hot_table_lock);
    pthread_join(start("starver", starve, &hot_table_lock), NULL);
    return argument;
}

static void join(void)
{
    start("joiner", join_holding, NULL);
}

/* What only looks like one */

ACTOR ordered_transfer(void *argument)
{
    for (;;) {
        for (int place = 0; place < 3; place++)
            pthread_mutex_lock(&accounts[place].lock);
        usleep(100);
        for (int place = 0; place < 3; place++)
            pthread_mutex_unlock(&accounts[place].lock);
    }
    return argument;
}

static void crowd(void)
{
    for (int place = 0; place < 3; place++) {
        start("ordered", ordered_transfer, NULL);
        contend(&accounts[place].lock);
    }
}

ACTOR patient_transfer(void *place)
{
    const struct timespec deadline = {.tv_sec = time(NULL) + 3600};

    pthread_mutex_lock(&accounts[(long)place].lock);
    pthread_barrier_wait(&meeting);
    pthread_mutex_timedlock(&accounts[1 - (long)place].lock, &deadline);
    return place;
}

static void timed(void)
{
    start_ring(2, patient_transfer);
}

/* Two plain futexes, each followed by the other thread's id where a mutex has its owner. */
static int decoys[2][10];

ACTOR mimic(void *place)
{
    decoys[1 - (long)place][2] = (int)syscall(SYS_gettid);
    decoys[(long)place][0] = 2;
    decoys[(long)place][3] = 1;
    pthread_barrier_wait(&meeting);
    syscall(SYS_futex, decoys[(long)place], FUTEX_WAIT_PRIVATE, 2, NULL);
    return forever();
}

static void decoy(void)
{
    start_ring(2, mimic);
}

/* A thread waits on its own mutex, as a gate that SIGUSR1 has another thread open. */
ACTOR gatekeeper(void *signals)
{
    int signal;

    sigwait(signals, &signal);
    pthread_mutex_unlock(&hot_table_lock);
    return forever();
}

ACTOR wait_at_gate(void *argument)
{
    (void)argument;
    pthread_mutex_lock(&hot_table_lock);
    pthread_mutex_lock(&hot_table_lock);
    pthread_mutex_unlock(&hot_table_lock);
    return forever();
}

static void gate(void)
{
    static sigset_t signals;

    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    start("keeper", gatekeeper, &signals);
    start("visitor", wait_at_gate, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"culprit", culprit}, {"busy", busy_culprit}, {"heap", heap},   {"flavours", flavours},
        {"kinds", kinds},     {"pair", pair},         {"ring", ring},   {"self", self},
        {"join", join},       {"crowd", crowd},       {"timed", timed}, {"decoy", decoy},
        {"gate", gate},       {"futex2", futex2},     {"latch", latch}, {"retake", retake},
    };

    for (size_t scene = 0; argc == 2 && scene < sizeof scenes / sizeof *scenes; scene++)
        if (strcmp(argv[1], scenes[scene].name) == 0) {
            scenes[scene].play();
            puts("ready");
            fflush(stdout);
            forever();
        }
    return 2;
}
