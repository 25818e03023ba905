/* The kinds of lock, and the functions whose calls are counted. */
#ifndef TPROF_MODEL_LOCK_FUNCTIONS_H
#define TPROF_MODEL_LOCK_FUNCTIONS_H

#include "base/span.h"

enum lock_kind {
    LOCK_JOIN, /* the end of another thread */
    LOCK_MUTEX,
    LOCK_CONDITION,
    LOCK_BARRIER,
    LOCK_RWLOCK,
    LOCK_SPINLOCK,
    LOCK_SEMAPHORE,
    LOCK_FUTEX, /* anything else that a thread can sleep on */
    LOCK_KIND_COUNT,
};

enum lock_role {
    ROLE_INIT, /* or create, for a thread */
    ROLE_DESTROY,
    ROLE_OPEN,
    ROLE_CLOSE,
    ROLE_WAIT,
    ROLE_TIMED_WAIT,
    ROLE_TRY,
    ROLE_RELEASE,
    ROLE_COUNT,
};

struct lock_function {
    const char *name;
    enum lock_kind kind;
    enum lock_role role;
};

enum { LOCK_FUNCTION_COUNT = 47 };

/* In the order of a report. */
extern const struct lock_function lock_functions[LOCK_FUNCTION_COUNT];

/* The function's row, or LOCK_FUNCTION_COUNT. */
uint32_t lock_function_named(struct span name);

/* The spelling in JSON and recordings. */
const char *lock_kind_code(enum lock_kind kind);

/* The inverse of lock_kind_code; LOCK_FUTEX for any other text. */
enum lock_kind lock_kind_from_code(struct span code);

/* The translated word for the screen. */
const char *lock_kind_name(enum lock_kind kind);

#endif
