#include "sampler/locks/wait.h"

#include "sampler/image_cache.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/uio.h>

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
    CONDITION_FUTEXES = 40,     /* up to glibc 2.40 */
    NEW_CONDITION_FUTEXES = 32, /* since */
    CONDITION_WAITER = 8,       /* what each adds to the word before the futexes */
    SEMAPHORE_SHARED = 128,
};

enum { LOCK_PI2 = 13, TID_LIMIT = 1 << 22, TELLING_FRAMES = 6 };

struct futex_call {
    pid_t tid;
    uint64_t word;
    int operation;
    uint32_t expected;
};

/* Parts of the names, mangled or not, of the functions that wait. */
static const struct waiter {
    const char *part;
    enum lock_kind kind;
    bool is_glibc;
} waiters[] = {
    {"lll_lock_wait_private", LOCK_MUTEX, false}, /* malloc's and stdio's, which have no owner */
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

static bool read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    const struct iovec local = {bytes, size}, remote = {(void *)address, size};

    return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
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

pid_t lock_wait_holder(const struct lock_wait *wait, pid_t tid)
{
    union {
        pthread_mutex_t mutex;
        pthread_rwlock_t rwlock;
    } copy;

    if (wait->kind == LOCK_JOIN)
        return wait->joined;
    if (!lock_wait_has_holder(wait))
        return 0;
    if (!read_memory(tid, wait->address, &copy,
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

    if (!read_memory(call->tid, aligned(call->word) - futexes, words, futexes))
        return false;

    const uint64_t begun = words[0] / 2, over = words[1] / (futexes == CONDITION_FUTEXES ? 2 : 1);
    const uint64_t present = (words[futexes / 8 - 1] >> 32) / CONDITION_WAITER;
    return present > 0 && present < TID_LIMIT && begun > over && begun - over < UINT32_MAX;
}

/* The target's glibc is most likely the one that tprof was built with. */
static bool find_condition(const struct futex_call *call, uint64_t *address)
{
    const size_t own = offsetof(pthread_cond_t, __data.__g_signals);
    const size_t other = CONDITION_FUTEXES + NEW_CONDITION_FUTEXES - own;

    *address = aligned(call->word) - own;
    if (is_waited_condition(call, own))
        return true;
    if (!is_waited_condition(call, other))
        return false;
    *address = aligned(call->word) - other;
    return true;
}

static bool is_waited_semaphore(const struct futex_call *call, bool shared)
{
    struct {
        uint32_t value, waiters, sharing, padding;
    } copy;

    return call->expected == 0 && call->word == aligned(call->word) &&
           read_memory(call->tid, call->word, &copy, sizeof copy) && copy.waiters > 0 &&
           copy.waiters < TID_LIMIT && copy.sharing == (shared ? SEMAPHORE_SHARED : 0);
}

static bool is_thread(const struct futex_call *call)
{
    uint64_t self;

    return call->expected > 0 && call->expected < TID_LIMIT &&
           read_memory(call->tid, call->word - ARCH_THREAD_TID, &self, sizeof self) &&
           self == call->word - ARCH_THREAD_TID;
}

/* For a stripped program, and for functions that a tail call has taken off the stack. */
static enum lock_kind kind_by_memory(const struct futex_call *call, bool shared)
{
    const struct lock_wait as_mutex = {call->word, LOCK_MUTEX, .is_glibc = true};
    uint64_t address;

    if (call->expected != 0 && lock_wait_holder(&as_mutex, call->tid) > 0)
        return LOCK_MUTEX;
    if (call->operation != FUTEX_WAIT_BITSET)
        return LOCK_FUTEX;
    if (find_condition(call, &address))
        return LOCK_CONDITION;
    return is_waited_semaphore(call, shared) ? LOCK_SEMAPHORE : LOCK_FUTEX;
}

/* The stack */

static struct span function_at(const struct image_cache *images, site_id id)
{
    const struct site *site = image_cache_site(images, id);
    struct binary *binary = site->code ? site->code->binary : NULL;
    const struct symbol *symbol =
        binary ? symtab_find(binary_symbols(binary), SYMBOL_FUNCTION, site->address) : NULL;

    return symbol ? symtab_name(binary_symbols(binary), symbol) : span_of("");
}

/* glibc never goes through `syscall`, so what does is some other lock, however it looks. */
static const struct waiter *find_waiter(const struct image_cache *images,
                                        const struct index_list *sites)
{
    static const struct waiter unknown = {"", LOCK_FUTEX, false};
    const bool foreign = span_is(function_at(images, sites->items[0]), "syscall");

    for (uint32_t depth = 0; depth < sites->count && depth < TELLING_FRAMES; depth++) {
        const struct span name = function_at(images, sites->items[depth]);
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
    else if (kind == LOCK_RWLOCK && call->expected <= RWLOCK_FUTEX_BITS)
        address = aligned(address) - RWLOCK_FUTEXES;
    return address;
}

bool lock_wait_identify(struct lock_wait *wait, pid_t tid, const struct system_call *call,
                        const struct image_cache *images, const struct index_list *sites)
{
    const struct futex_call futex = {tid, call->arguments[0],
                                     (int)call->arguments[1] & FUTEX_CMD_MASK,
                                     (uint32_t)call->arguments[2]};
    const bool inherits = futex.operation == FUTEX_LOCK_PI || futex.operation == LOCK_PI2;

    if (call->number != SYS_futex && call->number != SYS_restart_syscall)
        return false;
    if (futex.operation != FUTEX_WAIT && futex.operation != FUTEX_WAIT_BITSET && !inherits)
        return false;
    *wait = (struct lock_wait){.is_glibc = true,
                               .is_shared = !(call->arguments[1] & FUTEX_PRIVATE_FLAG),
                               .has_deadline = call->arguments[3] != 0};

    const struct waiter *waiter = find_waiter(images, sites);
    /* A wait with a deadline goes on as restart_syscall after a stop, but so do sleep and poll. */
    if (call->number == SYS_restart_syscall && (!waiter || waiter->kind == LOCK_FUTEX))
        return false;
    if (waiter && !waiter->is_glibc) {
        wait->kind = waiter->kind;
        wait->is_glibc = false;
    } else if (wait->is_shared && is_thread(&futex)) {
        wait->kind = LOCK_JOIN;
        wait->joined = (pid_t)futex.expected;
    } else if (inherits ||
               (waiter && waiter->kind == LOCK_CONDITION && futex.operation == FUTEX_WAIT)) {
        wait->kind = LOCK_MUTEX; /* a condition's wait ends by taking its mutex again */
    } else {
        wait->kind = waiter ? waiter->kind : kind_by_memory(&futex, wait->is_shared);
    }
    wait->address = wait->is_glibc ? address_of(&futex, wait->kind) : futex.word;
    return true;
}
