/*
 * The suspended tasks of asyncio, from Python 3.11 on. They are on no thread, so their list is
 * read at each poll while the program runs, and each stands for the time since the last poll. A
 * task's stack is its coroutine, the one that this awaits, and so on.
 */
#ifndef TPROF_RUNTIME_CPYTHON_TASKS_H
#define TPROF_RUNTIME_CPYTHON_TASKS_H

#include "runtime/cpython/code.h"
#include "runtime/runtime.h"

/* Set the codes and zero the rest; there is nothing to free. */
struct python_tasks {
    struct python_codes *codes;
    uint64_t set;       /* before 3.14: the set inside asyncio's WeakSet */
    uint64_t coroutine; /* its offset in a task; zero until it is known */
    uint64_t draws;
};

void python_tasks_poll(struct python_tasks *tasks, const struct runtime_poll *poll);

#endif
