#include "model/lock_functions.h"

#include "base/i18n.h"

const struct lock_function lock_functions[] = {
    {"pthread_join", LOCK_JOIN, ROLE_WAIT},
    {"pthread_tryjoin_np", LOCK_JOIN, ROLE_TRY},
    {"pthread_timedjoin_np", LOCK_JOIN, ROLE_TIMED_WAIT},
    {"pthread_clockjoin_np", LOCK_JOIN, ROLE_TIMED_WAIT},
    {"pthread_create", LOCK_JOIN, ROLE_INIT},
    {"pthread_mutex_lock", LOCK_MUTEX, ROLE_WAIT},
    {"pthread_mutex_trylock", LOCK_MUTEX, ROLE_TRY},
    {"pthread_mutex_timedlock", LOCK_MUTEX, ROLE_TIMED_WAIT},
    {"pthread_mutex_clocklock", LOCK_MUTEX, ROLE_TIMED_WAIT},
    {"pthread_mutex_unlock", LOCK_MUTEX, ROLE_RELEASE},
    {"pthread_mutex_init", LOCK_MUTEX, ROLE_INIT},
    {"pthread_mutex_destroy", LOCK_MUTEX, ROLE_DESTROY},
    {"pthread_cond_wait", LOCK_CONDITION, ROLE_WAIT},
    {"pthread_cond_timedwait", LOCK_CONDITION, ROLE_TIMED_WAIT},
    {"pthread_cond_clockwait", LOCK_CONDITION, ROLE_TIMED_WAIT},
    {"pthread_cond_signal", LOCK_CONDITION, ROLE_RELEASE},
    {"pthread_cond_broadcast", LOCK_CONDITION, ROLE_RELEASE},
    {"pthread_cond_init", LOCK_CONDITION, ROLE_INIT},
    {"pthread_cond_destroy", LOCK_CONDITION, ROLE_DESTROY},
    {"pthread_barrier_wait", LOCK_BARRIER, ROLE_WAIT},
    {"pthread_barrier_init", LOCK_BARRIER, ROLE_INIT},
    {"pthread_barrier_destroy", LOCK_BARRIER, ROLE_DESTROY},
    {"pthread_rwlock_rdlock", LOCK_RWLOCK, ROLE_WAIT},
    {"pthread_rwlock_tryrdlock", LOCK_RWLOCK, ROLE_TRY},
    {"pthread_rwlock_timedrdlock", LOCK_RWLOCK, ROLE_TIMED_WAIT},
    {"pthread_rwlock_clockrdlock", LOCK_RWLOCK, ROLE_TIMED_WAIT},
    {"pthread_rwlock_wrlock", LOCK_RWLOCK, ROLE_WAIT},
    {"pthread_rwlock_trywrlock", LOCK_RWLOCK, ROLE_TRY},
    {"pthread_rwlock_timedwrlock", LOCK_RWLOCK, ROLE_TIMED_WAIT},
    {"pthread_rwlock_clockwrlock", LOCK_RWLOCK, ROLE_TIMED_WAIT},
    {"pthread_rwlock_unlock", LOCK_RWLOCK, ROLE_RELEASE},
    {"pthread_rwlock_init", LOCK_RWLOCK, ROLE_INIT},
    {"pthread_rwlock_destroy", LOCK_RWLOCK, ROLE_DESTROY},
    {"pthread_spin_lock", LOCK_SPINLOCK, ROLE_WAIT},
    {"pthread_spin_trylock", LOCK_SPINLOCK, ROLE_TRY},
    {"pthread_spin_unlock", LOCK_SPINLOCK, ROLE_RELEASE},
    {"pthread_spin_init", LOCK_SPINLOCK, ROLE_INIT},
    {"pthread_spin_destroy", LOCK_SPINLOCK, ROLE_DESTROY},
    {"sem_wait", LOCK_SEMAPHORE, ROLE_WAIT},
    {"sem_trywait", LOCK_SEMAPHORE, ROLE_TRY},
    {"sem_timedwait", LOCK_SEMAPHORE, ROLE_TIMED_WAIT},
    {"sem_clockwait", LOCK_SEMAPHORE, ROLE_TIMED_WAIT},
    {"sem_post", LOCK_SEMAPHORE, ROLE_RELEASE},
    {"sem_init", LOCK_SEMAPHORE, ROLE_INIT},
    {"sem_destroy", LOCK_SEMAPHORE, ROLE_DESTROY},
    {"sem_open", LOCK_SEMAPHORE, ROLE_OPEN},
    {"sem_close", LOCK_SEMAPHORE, ROLE_CLOSE},
};

static const struct {
    const char *code, *name;
} kinds[LOCK_KIND_COUNT] = {
    [LOCK_JOIN] = {"join", N_("join")},
    [LOCK_MUTEX] = {"mutex", N_("mutex")},
    [LOCK_CONDITION] = {"condition", N_("condition")},
    [LOCK_BARRIER] = {"barrier", N_("barrier")},
    [LOCK_RWLOCK] = {"rwlock", N_("rwlock")},
    [LOCK_SPINLOCK] = {"spinlock", N_("spinlock")},
    [LOCK_SEMAPHORE] = {"semaphore", N_("semaphore")},
    [LOCK_FUTEX] = {"futex", N_("futex")},
};

uint32_t lock_function_named(struct span name)
{
    uint32_t function = 0;

    while (function < LOCK_FUNCTION_COUNT && !span_is(name, lock_functions[function].name))
        function++;
    return function;
}

const char *lock_kind_code(enum lock_kind kind)
{
    return kinds[kind].code;
}

enum lock_kind lock_kind_from_code(struct span code)
{
    enum lock_kind kind = 0;

    while (kind < LOCK_FUTEX && !span_is(code, kinds[kind].code))
        kind++;
    return kind;
}

const char *lock_kind_name(enum lock_kind kind)
{
    return _(kinds[kind].name);
}
