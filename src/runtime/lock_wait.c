#include "runtime/lock_wait.h"

#include "arch/host.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/syscall.h>

/* Facts of glibc's locks that its headers do not give. */
enum {
    MUTEX_TYPES = 3,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS = 32,
    MUTEX_PROTECTS = 64,
    MUTEX_KIND_BITS = 0x3f3,
    MUTEX_CONTENDED = 2,
    MUTEX_STATE_BITS = 0x7ffff, /* below a priority ceiling */
    RWLOCK_FUTEXES = offsetof(pthread_rwlock_t, __data.__wrphase_futex), /* the first of two */
    RWLOCK_FUTEX_BITS = 3,
    OLD_CONDITION_FUTEX = 4,    /* up to glibc 2.24 */
    CONDITION_FUTEXES = 40,     /* up to glibc 2.40 */
    NEW_CONDITION_FUTEXES = 32, /* since */
    CONDITION_WAITER = 8,       /* what each adds to the word before the futexes */
    SEMAPHORE_SHARED = 128,
};

/*
 * A thread's descriptor holds the first block of its thread-specific data, and right after it a
 * pointer to that block, by which it is known on any architecture. The offsets are from the tid.
 */
enum {
    THREAD_BLOCK = 64,
    THREAD_BLOCK_POINTER = THREAD_BLOCK + 512,
    THREAD_FLAGS = THREAD_BLOCK_POINTER + 256, /* the join state is among these, since glibc 2.43 */
    THREAD_FLAGS_SIZE = 64,
    THREAD_JOINABLE = 2, /* the highest join state that is waited on */
};

enum { LOCK_PI2 = 13 }; /* newer than some kernel headers */

enum { WAITER_FRAMES = 6 }; /* the innermost, among which the function that waits is */

struct futex_call {
    const struct remote *remote;
    uint64_t word;
    int operation;
    uint32_t expected;
    bool is_shared, has_deadline;
    bool is_foreign; /* it is known not to be glibc's */
};

/* Parts of the names, mangled or not, of the functions that wait. */
static const struct waiter {
    const char *part;
    enum lock_kind kind;
    bool is_glibc;
} waiters[] = {
    {"lll_lock_wait_private", LOCK_MUTEX, false}, /* malloc's and stdio's, which have no owner */
    {"lll_lock_wait", LOCK_MUTEX, true},
    {"pthread_mutex_", LOCK_MUTEX, true},
    {"pthread_cond_wait", LOCK_CONDITION, true},
    {"pthread_cond_timedwait", LOCK_CONDITION, true},
    {"pthread_cond_clockwait", LOCK_CONDITION, true},
    {"pthread_rwlock_", LOCK_RWLOCK, true},
    {"pthread_barrier_wait", LOCK_BARRIER, true},
    {"sem_wait", LOCK_SEMAPHORE, true},
    {"sem_timedwait", LOCK_SEMAPHORE, true},
    {"sem_clockwait", LOCK_SEMAPHORE, true},
    {"Mutex14lock_contended", LOCK_MUTEX, false}, /* Rust's */
    {"RwLock14read_contended", LOCK_RWLOCK, false},
    {"RwLock15write_contended", LOCK_RWLOCK, false},
    {"Condvar", LOCK_CONDITION, false},
};

/* The call */

/* Of several futexes the first stands for the wait. */
static bool read_wait_vector(struct futex_call *futex, const struct system_call *call)
{
    struct {
        uint64_t expected, word;
        uint32_t flags, reserved;
    } first;

    if (!remote_read(futex->remote, call->arguments[0], &first, sizeof first))
        return false;
    futex->word = first.word;
    futex->is_shared = !(first.flags & FUTEX_PRIVATE_FLAG);
    futex->is_foreign = true;
    return true;
}

/* False unless the call sleeps on a futex. */
static bool read_call(struct futex_call *futex, const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;

    futex->word = arguments[0];
    futex->has_deadline = arguments[call->number == CALL_FUTEX_WAIT ? 4 : 3] != 0;
    if (call->number == CALL_FUTEX_WAITV)
        return read_wait_vector(futex, call);
    if (call->number == CALL_FUTEX_WAIT) {
        futex->is_shared = !(arguments[3] & FUTEX_PRIVATE_FLAG);
        futex->is_foreign = true;
        return true;
    }
    if (call->number != SYS_futex && call->number != SYS_restart_syscall)
        return false;
    futex->operation = (int)arguments[1] & FUTEX_CMD_MASK;
    futex->expected = (uint32_t)arguments[2];
    futex->is_shared = !(arguments[1] & FUTEX_PRIVATE_FLAG);
    return futex->operation == FUTEX_WAIT || futex->operation == FUTEX_WAIT_BITSET ||
           futex->operation == FUTEX_WAIT_REQUEUE_PI || futex->operation == FUTEX_LOCK_PI ||
           futex->operation == LOCK_PI2;
}

/* Memory */

/* Every field must be one that glibc could have written, for the word may be any futex. */
static pid_t owner_of(const struct __pthread_mutex_s *mutex)
{
    const bool has_tid_in_word = mutex->__kind & (MUTEX_ROBUST | MUTEX_INHERITS);
    const bool counts = (mutex->__kind & MUTEX_TYPES) == PTHREAD_MUTEX_RECURSIVE_NP ||
                        (mutex->__kind & (MUTEX_ROBUST | MUTEX_INHERITS | MUTEX_PROTECTS));
    const int state = mutex->__lock & (mutex->__kind & MUTEX_PROTECTS ? MUTEX_STATE_BITS : ~0);

    if ((mutex->__kind & ~MUTEX_KIND_BITS) || mutex->__owner <= 0 || mutex->__owner >= TID_LIMIT ||
        mutex->__nusers == 0 || mutex->__nusers >= TID_LIMIT || (mutex->__count && !counts))
        return 0;
    if (!(mutex->__kind & MUTEX_ROBUST) && (mutex->__list.__prev || mutex->__list.__next))
        return 0;
    if (has_tid_in_word ? (state & FUTEX_TID_MASK) != mutex->__owner
                        : state < 1 || state > MUTEX_CONTENDED)
        return 0;
    return mutex->__owner;
}

pid_t lock_wait_read_holder(const struct lock_wait *wait, const struct remote *remote)
{
    union {
        pthread_mutex_t mutex;
        pthread_rwlock_t rwlock;
    } copy;

    if (wait->kind == LOCK_JOIN)
        return wait->joined;
    if (!lock_wait_has_holder(wait))
        return 0;
    if (!remote_read(remote, wait->address, &copy,
                     wait->kind == LOCK_MUTEX ? sizeof copy.mutex : sizeof copy.rwlock))
        return -1;
    if (wait->kind == LOCK_MUTEX)
        return owner_of(&copy.mutex.__data);
    return copy.rwlock.__data.__cur_writer > 0 ? copy.rwlock.__data.__cur_writer : 0;
}

static uint64_t aligned(uint64_t address)
{
    return address & ~UINT64_C(7);
}

/* A condition begins with the number of waits ever begun, twice, and of those that are over. */
static bool is_waited_condition(const struct futex_call *call, size_t futexes)
{
    uint64_t words[CONDITION_FUTEXES / 8];

    if (!remote_read(call->remote, aligned(call->word) - futexes, words, futexes))
        return false;

    const uint64_t begun = words[0] / 2, over = words[1] / (futexes == CONDITION_FUTEXES ? 2 : 1);
    const uint64_t present = (words[futexes / 8 - 1] >> 32) / CONDITION_WAITER;
    return present > 0 && present < TID_LIMIT && begun > over && begun - over < UINT32_MAX &&
           begun < UINT64_C(1) << 36; /* more would be a pointer */
}

/* The old kind's futex is the sum of the waits ever begun and of those that were signalled. */
static bool is_waited_old_condition(const struct futex_call *call)
{
    struct {
        uint32_t lock, futex;
        uint64_t begun, signalled, over;
    } copy;

    return call->word % 8 == OLD_CONDITION_FUTEX &&
           remote_read(call->remote, aligned(call->word), &copy, sizeof copy) &&
           copy.begun > copy.over && copy.begun - copy.over < TID_LIMIT &&
           copy.signalled >= copy.over && copy.futex == (uint32_t)(copy.begun + copy.signalled);
}

/* The target's glibc is most likely the one that tprof was built with. */
static bool find_condition(const struct futex_call *call, uint64_t *address)
{
    const size_t own = offsetof(pthread_cond_t, __data.__g_signals);
    const size_t other = CONDITION_FUTEXES + NEW_CONDITION_FUTEXES - own;

    if (is_waited_condition(call, own))
        *address = aligned(call->word) - own;
    else if (is_waited_condition(call, other))
        *address = aligned(call->word) - other;
    else if (is_waited_old_condition(call))
        *address = aligned(call->word);
    else
        return false;
    return true;
}

static bool is_waited_semaphore(const struct futex_call *call)
{
    struct {
        uint32_t value, waiters, sharing, padding;
    } copy;

    return call->expected == 0 && call->word == aligned(call->word) &&
           remote_read(call->remote, call->word, &copy, sizeof copy) && copy.waiters > 0 &&
           copy.waiters < TID_LIMIT && copy.sharing == (call->is_shared ? SEMAPHORE_SHARED : 0);
}

/* The tid at this address, if it is the one in a thread's descriptor; or else zero. */
static pid_t tid_at(const struct remote *remote, uint64_t address)
{
    uint64_t pointer;
    pid_t tid;

    return remote_read(remote, address + THREAD_BLOCK_POINTER, &pointer, sizeof pointer) &&
                   pointer == address + THREAD_BLOCK &&
                   remote_read(remote, address, &tid, sizeof tid) && tid > 0 && tid < TID_LIMIT
               ? tid
               : 0;
}

/* A join sleeps on the word that the kernel clears at the end: the tid, or the join state. */
static pid_t joined_thread(const struct futex_call *call)
{
    if (!call->is_shared || call->expected == 0 || call->expected >= TID_LIMIT)
        return 0;

    pid_t tid = tid_at(call->remote, call->word);
    for (uint64_t offset = THREAD_FLAGS;
         !tid && call->expected <= THREAD_JOINABLE && offset < THREAD_FLAGS + THREAD_FLAGS_SIZE;
         offset += 8)
        tid = tid_at(call->remote, aligned(call->word) - offset);
    return tid;
}

/* For a stripped program, and for functions that a tail call has taken off the stack. */
static enum lock_kind kind_by_memory(const struct futex_call *call)
{
    const struct lock_wait as_mutex = {call->word, LOCK_MUTEX, .is_glibc = true};
    uint64_t address;

    if (call->expected != 0 && lock_wait_read_holder(&as_mutex, call->remote) > 0)
        return LOCK_MUTEX;
    if (find_condition(call, &address))
        return LOCK_CONDITION;
    return call->operation == FUTEX_WAIT_BITSET && is_waited_semaphore(call) ? LOCK_SEMAPHORE
                                                                             : LOCK_FUTEX;
}

/*
 * A condition's wait ends by taking its mutex again. Up to glibc 2.32 both sleep in FUTEX_WAIT,
 * but a mutex's word is aligned, and never zero while it is held.
 */
static bool retakes_mutex(const struct futex_call *call)
{
    uint64_t address;

    return call->operation == FUTEX_WAIT && call->expected != 0 &&
           call->word == aligned(call->word) && !find_condition(call, &address);
}

/* The stack */

static const struct waiter *find_waiter(const struct futex_call *call,
                                        const struct stack_reader *stacks)
{
    static const struct waiter unknown = {"", LOCK_FUTEX, false};
    /* glibc never goes through `syscall`, so what does is some other lock, however it looks. */
    const bool foreign = call->is_foreign || span_is(stack_reader_symbol(stacks, 0), "syscall");

    for (uint32_t depth = 0; depth < WAITER_FRAMES; depth++) {
        const struct span name = stack_reader_symbol(stacks, depth);
        for (size_t i = 0; i < COUNT_OF(waiters); i++)
            if (!(foreign && waiters[i].is_glibc) && span_find(name, waiters[i].part))
                return &waiters[i];
    }
    return foreign ? &unknown : NULL;
}

static uint64_t address_of(const struct futex_call *call, enum lock_kind kind)
{
    uint64_t address = call->word;

    if (kind == LOCK_CONDITION)
        find_condition(call, &address);
    else if (kind == LOCK_BARRIER)
        address = aligned(address);
    /* Up to glibc 2.24 a rwlock's futexes were counters, and its call was FUTEX_WAIT. */
    else if (kind == LOCK_RWLOCK &&
             (call->expected <= RWLOCK_FUTEX_BITS || call->operation == FUTEX_WAIT))
        address = aligned(address) - RWLOCK_FUTEXES;
    return address;
}

bool lock_wait_read(struct lock_wait *wait, const struct remote *remote,
                    const struct system_call *call, const struct stack_reader *stacks)
{
    struct futex_call futex = {.remote = remote};

    if (!read_call(&futex, call))
        return false;

    const struct waiter *waiter = find_waiter(&futex, stacks);
    /* A wait with a deadline goes on as restart_syscall after a stop, but so do sleep and poll. */
    if (call->number == SYS_restart_syscall && (!waiter || waiter->kind == LOCK_FUTEX))
        return false;
    *wait = (struct lock_wait){.is_glibc = !waiter || waiter->is_glibc,
                               .is_shared = futex.is_shared,
                               .has_deadline = futex.has_deadline};
    if (waiter && !waiter->is_glibc)
        wait->kind = waiter->kind;
    else if ((wait->joined = joined_thread(&futex)))
        wait->kind = LOCK_JOIN;
    else if (futex.operation == FUTEX_LOCK_PI || futex.operation == LOCK_PI2 ||
             (waiter && waiter->kind == LOCK_CONDITION && retakes_mutex(&futex)))
        wait->kind = LOCK_MUTEX;
    else
        wait->kind = waiter ? waiter->kind : kind_by_memory(&futex);
    wait->address = wait->is_glibc ? address_of(&futex, wait->kind) : futex.word;
    return true;
}
