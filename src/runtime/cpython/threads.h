/* The threads of a Python process: their states, their names, and the GIL that they share. */
#ifndef TPROF_RUNTIME_CPYTHON_THREADS_H
#define TPROF_RUNTIME_CPYTHON_THREADS_H

#include "base/map.h"
#include "runtime/cpython/frames.h"
#include "runtime/cpython/objects.h"
#include "runtime/runtime.h"

/* Set the first fields and zero the rest. */
struct python_threads {
    const struct python_heap *heap;
    unsigned glibc_tid; /* see struct arch; zero under another C library */

    ARRAY(uint64_t) states; /* as they were last seen */
    struct map state_of_tid;
    uint64_t registry, registry_interpreter; /* threading._active, and whose it is */
    uint32_t registry_misses;
    struct python_items registered;
};

void python_threads_free(struct python_threads *threads);

/* False if the thread runs no Python code. */
bool python_threads_find(struct python_threads *threads, struct runtime_thread *thread,
                         struct python_thread *found);

/* Appends the name that the threading module has for it. */
bool python_threads_name(struct python_threads *threads, struct runtime_thread *thread,
                         struct buffer *name);

/* Says in which function the thread sleeps, with this stack pointer. */
void python_threads_note_sleep(struct runtime_thread *thread, uint64_t sp, struct span file,
                               struct span function);

/* False unless the call waits for the thread's GIL, or for work or another thread. */
bool python_threads_wait(struct python_threads *threads, struct runtime_thread *thread,
                         const struct system_call *call, struct runtime_wait *wait);

#endif
