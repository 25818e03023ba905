/* Java threads: the JavaThread of a tid, its name, and the lock that it waits for. */
#ifndef TPROF_RUNTIME_HOTSPOT_THREADS_H
#define TPROF_RUNTIME_HOTSPOT_THREADS_H

#include "runtime/hotspot/objects.h"
#include "runtime/runtime.h"

struct java_thread {
    uint64_t address;
    uint64_t stack_base, stack_size; /* zero until they are needed */
    pid_t tid;
};

/* Set heap.layout and zero the rest. */
struct java_threads {
    struct java_heap heap;
    ARRAY(struct java_thread) all;
    uint32_t last_owner;
    struct map by_tid;
    uint64_t list, list_length; /* the ThreadsList that `all` was read from */
    int64_t read_at;
};

/* JavaFrameAnchor: the innermost Java frame of a thread that is in the VM or in native code. */
struct java_anchor {
    uint64_t sp, pc, fp;
};

void java_threads_free(struct java_threads *threads);

bool java_thread_anchor(struct java_threads *threads, const struct target *target,
                        const struct runtime_thread *thread, struct java_anchor *anchor);

/* As in struct runtime. */
bool java_thread_name(struct java_threads *threads, const struct target *target,
                      const struct runtime_thread *thread, struct buffer *name);
bool java_thread_wait(struct java_threads *threads, const struct target *target,
                      const struct runtime_thread *thread, struct runtime_wait *wait);

#endif
