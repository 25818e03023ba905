#include "preload/tally.h"

#include "preload/libc.h"
#include "preload/modules.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The wrappers have no argument to carry these in. They are set once, by tally_attach. */
static _Atomic uint32_t no_process;
struct counters *tally_counters;
_Atomic uint32_t *tally_process = &no_process;
static int memory_id;
static pthread_key_t exit_key;
static struct counted_tally discarded;

_Thread_local struct tally_self tally_self INITIAL_EXEC = {.process = UINT32_MAX};

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Threads */

/* Without /proc there is still a sign of another namespace: tprof has no pid in it. */
static uint32_t own_pid_namespace(void)
{
    const uint32_t known = counters_pid_namespace("/proc/self/ns/pid");
    struct shmid_ds status;

    if (known)
        return known;
    return shmctl(memory_id, IPC_STAT, &status) == 0 && status.shm_cpid == 0
               ? UINT32_MAX
               : tally_counters->pid_namespace;
}

static void enrol_as(uint32_t row)
{
    const int saved_errno = errno;
    uint32_t none = 0;

    atomic_compare_exchange_strong(tally_process, &none, row);
    tally_self.row = row;
    tally_self.process = *tally_process;
    if (row) {
        struct counted_thread *thread = &tally_counters->threads[row];
        thread->pid = getpid();
        thread->process = tally_self.process;
        if (row == tally_self.process)
            thread->pid_namespace = own_pid_namespace();
        thread->began = now();
        prctl(PR_GET_NAME, thread->name);
        thread->tid = (int32_t)syscall(SYS_gettid);
        pthread_setspecific(exit_key, thread);
    }
    errno = saved_errno;
}

static void enrol(void)
{
    if (!tally_is_enrolled())
        enrol_as(counters_claim(&tally_counters->last_thread, COUNTERS_THREADS));
}

static void end_abandoned_wait(struct counted_thread *thread)
{
    if (thread->waiting_on)
        tally_end_wait(&tally_counters->tallies[thread->waiting_on], thread->waiting_since,
                       WAIT_BLOCKED);
}

static void end_thread(void *row)
{
    struct counted_thread *thread = row;

    if (!tally_is_enrolled())
        return;
    end_abandoned_wait(thread);
    prctl(PR_GET_NAME, thread->name);
    thread->ended = now();
}

struct counted_thread *tally_new_thread(void *(*start)(void *), void *argument)
{
    const uint32_t row =
        tally_counters ? counters_claim(&tally_counters->last_thread, COUNTERS_THREADS) : 0;

    if (!row)
        return NULL;
    tally_counters->threads[row].start = start;
    tally_counters->threads[row].argument = argument;
    return &tally_counters->threads[row];
}

/* It ends in a tail call, and so leaves no frame on the thread's stack. */
void *tally_run_thread(void *row)
{
    const struct counted_thread *thread = row;

    /* A signal handler may have enrolled the thread already. */
    if (!tally_is_enrolled())
        enrol_as((uint32_t)(thread - tally_counters->threads));
    return thread->start(thread->argument);
}

/* The process */

/* An allocator may lock before libc has set `environ`; the kernel's copy follows argv. */
static int find_memory_id(char **const *stack_end)
{
    static const char prefix[] = COUNTERS_VARIABLE "=";
    char **first = *stack_end;

    for (char **entry = environ ? environ : first + (long)first[0] + 2; *entry; entry++)
        if (strncmp(*entry, prefix, sizeof prefix - 1) == 0)
            return (int)counters_number(*entry + sizeof prefix - 1);
    return -1;
}

static struct counters *attach_memory(void)
{
    struct shmid_ds status;

    if (shmctl(memory_id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof *tally_counters)
        return NULL;
    struct counters *memory = shmat(memory_id, NULL, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (memory->magic != COUNTERS_MAGIC) {
        shmdt(memory);
        return NULL;
    }
    madvise(memory, sizeof *memory, MADV_DONTDUMP);
    return memory;
}

void tally_attach(void)
{
    typedef void handler(void);
    int (*at_fork)(handler *, handler *, handler *, void *) = libc_find("__register_atfork");
    char **const *stack_end = libc_find("__libc_stack_end");

    if (!at_fork || !stack_end) /* it is not glibc, whose locks the wrappers know */
        return;
    memory_id = find_memory_id(stack_end);

    struct counters *memory = attach_memory();
    if (!memory)
        return;
    const size_t size = sizeof *tally_process;
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED || madvise(page, size, MADV_WIPEONFORK) != 0 ||
        pthread_key_create(&exit_key, end_thread) != 0)
        return;
    tally_process = page;
    modules_init();
    tally_counters = memory;
    enrol();
    at_fork(NULL, NULL, enrol, NULL);
}

void tally_end_process(void)
{
    /* The child of vfork shares its parent's memory, and so seems to have its row. */
    if (tally_counters && *tally_process && tally_counters->threads[*tally_process].pid == getpid())
        tally_counters->threads[*tally_process].process_ended = now();
}

/* Tallies */

static struct counted_tally *add_tally(enum counted_function function, uint64_t object)
{
    const uint32_t row = counters_claim(&tally_counters->last_tally,
                                        object ? COUNTERS_OBJECT_TALLIES : COUNTERS_TALLIES);
    const uint64_t hash = tally_hash(function, object);
    struct counted_tally *tally = &tally_counters->tallies[row];

    if (!row)
        return NULL;
    tally->object = object;
    tally->function = (uint16_t)function;
    tally->module = modules_locate(tally_counters, object).module;
    tally->thread = tally_self.row;
    for (uint64_t step = 0;; step++) {
        uint64_t vacant = 0;
        if (atomic_compare_exchange_strong(tally_slot(hash, step), &vacant, hash >> 32 << 32 | row))
            return tally;
    }
}

/* NULL once there is no room for one. */
static struct counted_tally *own_tally(enum counted_function function, uint64_t object)
{
    struct counted_tally *tally = tally_find(function, object);

    return tally || !tally_self.row ? tally : add_tally(function, object);
}

/* Only a tally that threads share needs an atomic addition. */
static void add(const struct counted_tally *tally, uint64_t *field, uint64_t amount)
{
    if (tally->thread)
        *field += amount;
    else if (tally != &discarded)
        __atomic_fetch_add(field, amount, __ATOMIC_RELAXED);
}

struct counted_tally *tally_first_call(enum counted_function function, uint64_t object)
{
    if (!tally_counters)
        return &discarded;
    enrol();

    struct counted_tally *tally = own_tally(function, object);
    if (!tally)
        tally = own_tally(function, 0);
    if (!tally)
        tally = &tally_counters->shared[((uintptr_t)&tally_self * 0x9e3779b97f4a7c15U >> 40) %
                                        COUNTERS_STRIPES][function];
    add(tally, &tally->calls, 1);
    return tally;
}

void tally_failure(struct counted_tally *tally)
{
    add(tally, &tally->failed, 1);
}

int64_t tally_begin_wait(struct counted_tally *tally, const void *caller)
{
    if (!tally->thread)
        return now();

    struct counted_thread *thread = &tally_counters->threads[tally->thread];
    end_abandoned_wait(thread);
    if (!tally->caller.address)
        tally->caller = modules_locate(tally_counters, (uintptr_t)caller - 1);
    thread->waiting_since = now();
    atomic_store_explicit(&thread->waiting_on, (uint32_t)(tally - tally_counters->tallies),
                          memory_order_release);
    return thread->waiting_since;
}

void tally_end_wait(struct counted_tally *tally, int64_t start, enum wait_end end)
{
    const uint64_t wait = (uint64_t)(now() - start);

    if (tally == &discarded)
        return;
    if (tally->thread) {
        _Atomic uint32_t *waiting_on = &tally_counters->threads[tally->thread].waiting_on;
        /* A signal handler that waited in its turn has taken this wait for abandoned. */
        if (&tally_counters->tallies[*waiting_on] != tally)
            return;
        /* First this, or tprof could see the wait twice. */
        *waiting_on = 0;
    }
    add(tally, &tally->wait, wait);
    if (wait > tally->longest)
        tally->longest = wait;
    if (end != WAIT_NEEDLESS)
        add(tally, end == WAIT_FAILED ? &tally->failed : &tally->blocked, 1);
}
