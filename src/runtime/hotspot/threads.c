#include "runtime/hotspot/threads.h"

#include <stdio.h>
#include <sys/param.h>

#define LIST_PERIOD NS_PER_SECOND

enum { MAX_THREADS = 1 << 15, ANONYMOUS_OWNER = 1, LOCK_STACK_SIZE = 8 };

void java_threads_free(struct java_threads *threads)
{
    ARRAY_FREE(&threads->all);
    map_free(&threads->by_tid);
}

static pid_t tid_of(const struct hotspot_layout *layout, const struct remote *remote,
                    uint64_t thread)
{
    const uint64_t os_thread = peek_word(remote, thread + layout->thread.os_thread);

    return (pid_t)(peek(remote, os_thread + layout->thread.tid, 4) & INT32_MAX);
}

/* The VM makes a new list whenever a thread begins or ends, though perhaps at the old address. */
static void update_list(struct java_threads *threads, const struct target *target)
{
    const struct hotspot_layout *layout = threads->heap.layout;
    const struct remote *remote = &target->remote;
    const uint64_t list = peek_word(remote, layout->thread.list_at);
    const uint64_t length = peek(remote, list + layout->thread.list_length, 4);
    struct buffer items = {0};

    if (list == threads->list && length == threads->list_length &&
        target->now - threads->read_at < LIST_PERIOD)
        return;
    threads->list = list;
    threads->list_length = length;
    threads->read_at = target->now;
    threads->all.count = 0;
    map_free(&threads->by_tid);

    peek_bytes(remote, peek_word(remote, list + layout->thread.list_items),
               MIN(length, MAX_THREADS) * ARCH_WORD, &items);
    for (size_t at = 0; at < items.length; at += ARCH_WORD) {
        const uint64_t address = peek_copy(buffer_span(&items), at, ARCH_WORD);
        const pid_t tid = tid_of(layout, remote, address);

        if (tid == 0)
            continue;
        *map_slot(&threads->by_tid, (uint64_t)tid) = threads->all.count;
        ARRAY_PUSH(&threads->all, (struct java_thread){.address = address, .tid = tid});
    }
    buffer_free(&items);
}

/* Zero for the VM's other threads, such as the collector's. */
static uint64_t find_thread(struct java_threads *threads, const struct target *target, pid_t tid)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        if (attempt > 0)
            update_list(threads, target);

        const uint32_t row = map_get(&threads->by_tid, (uint64_t)tid);
        if (row != NO_INDEX &&
            tid_of(threads->heap.layout, &target->remote, threads->all.items[row].address) == tid)
            return threads->all.items[row].address;
    }
    return 0;
}

bool java_thread_anchor(struct java_threads *threads, const struct target *target,
                        const struct runtime_thread *thread, struct java_anchor *anchor)
{
    const uint64_t address = find_thread(threads, target, thread->inner_tid);

    return address != 0 &&
           remote_read(&target->remote, address + threads->heap.layout->thread.anchor, anchor,
                       sizeof *anchor) &&
           anchor->sp != 0;
}

bool java_thread_name(struct java_threads *threads, const struct target *target,
                      const struct runtime_thread *thread, struct buffer *name)
{
    struct java_heap *heap = &threads->heap;
    const struct remote *remote = &target->remote;
    const uint64_t address = find_thread(threads, target, thread->inner_tid);

    if (address == 0)
        return false;

    const uint64_t object = java_handle(heap, remote, address + heap->layout->thread.object);
    return java_add_string(heap, remote, java_follow(heap, remote, object, FIELD_THREAD_NAME),
                           name);
}

/* A LockStack is the offset of its top in the thread, then the objects that it has locked. */
static bool has_on_lock_stack(const struct hotspot_layout *layout, const struct remote *remote,
                              uint64_t thread, uint64_t object)
{
    const uint64_t base = layout->thread.lock_stack + ARCH_WORD;
    uint64_t words[1 + LOCK_STACK_SIZE];

    if (!remote_read(remote, thread + layout->thread.lock_stack, words, sizeof words))
        return false;
    for (uint64_t i = 0; i < LOCK_STACK_SIZE && base + i * ARCH_WORD < (uint32_t)words[0]; i++)
        if (words[1 + i] == object)
            return true;
    return false;
}

/*
 * A monitor's owner is an id from 25 on; before, it is a JavaThread or an address in its stack.
 * It is anonymous while a thread holds the lock that it took before there was a monitor.
 */
static bool owns(const struct hotspot_layout *layout, const struct remote *remote,
                 struct java_thread *thread, uint64_t owner, uint64_t object)
{
    if (owner == ANONYMOUS_OWNER)
        return layout->version >= 21 && has_on_lock_stack(layout, remote, thread->address, object);
    if (layout->version >= 25)
        return owner == peek_word(remote, thread->address + layout->thread.owner_id);
    if (thread->stack_base == 0) {
        thread->stack_base = peek_word(remote, thread->address + layout->thread.stack_base);
        thread->stack_size = peek_word(remote, thread->address + layout->thread.stack_size);
    }
    return owner == thread->address || thread->stack_base - owner - 1 < thread->stack_size;
}

/* All waiters of a monitor ask in turn, so the search begins at the last owner found. */
static pid_t find_owner(struct java_threads *threads, const struct target *target, uint64_t monitor,
                        uint64_t object)
{
    const struct hotspot_layout *layout = threads->heap.layout;
    const uint64_t owner = peek_word(&target->remote, monitor + layout->monitor.owner);

    if (owner == 0)
        return 0;
    update_list(threads, target);
    for (uint32_t i = 0; i < threads->all.count; i++) {
        const uint32_t row = (threads->last_owner + i) % threads->all.count;

        if (owns(layout, &target->remote, &threads->all.items[row], owner, object)) {
            threads->last_owner = row;
            return threads->all.items[row].tid;
        }
    }
    return 0;
}

static void name_lock(struct java_heap *heap, const struct remote *remote, uint64_t object,
                      struct runtime_wait *wait)
{
    struct buffer name = {0};

    java_add_type(heap, remote, object, &name);
    snprintf(wait->name, sizeof wait->name, "%s", buffer_text(&name));
    buffer_free(&name);
}

static bool waits_for_monitor(struct java_threads *threads, const struct target *target,
                              uint64_t thread, struct runtime_wait *wait)
{
    const struct hotspot_layout *layout = threads->heap.layout;
    const struct remote *remote = &target->remote;
    const uint64_t monitor = peek_word(remote, thread + layout->thread.pending_monitor);

    if (monitor == 0)
        return false;

    const uint64_t object = java_handle(&threads->heap, remote, monitor + layout->monitor.object);
    wait->address = monitor;
    wait->holder = find_owner(threads, target, monitor, object);
    name_lock(&threads->heap, remote, object, wait);
    return true;
}

/* Each of these has its synchronizer as a nested class. */
static const struct {
    const char *type;
    enum lock_kind kind;
} synchronizers[] = {
    {"java.util.concurrent.locks.ReentrantLock", LOCK_MUTEX},
    {"java.util.concurrent.locks.ReentrantReadWriteLock", LOCK_RWLOCK},
    {"java.util.concurrent.Semaphore", LOCK_SEMAPHORE},
    {"java.util.concurrent.CountDownLatch", LOCK_BARRIER},
};

/* A thread that waits for a lock of java.util.concurrent is parked on its synchronizer. */
static bool waits_for_synchronizer(struct java_heap *heap, const struct remote *remote,
                                   uint64_t thread, struct runtime_wait *wait)
{
    const uint64_t object = java_handle(heap, remote, thread + heap->layout->thread.object);
    const uint64_t lock = java_follow(heap, remote, object, FIELD_THREAD_BLOCKER);

    if (java_field(heap, remote, lock, FIELD_LOCK_OWNER) == 0)
        return false;

    const uint64_t owner = java_follow(heap, remote, lock, FIELD_LOCK_OWNER);
    const uint64_t holder = peek_word(remote, java_field(heap, remote, owner, FIELD_THREAD_NATIVE));

    wait->address = lock;
    wait->holder = tid_of(heap->layout, remote, holder);
    name_lock(heap, remote, lock, wait);
    for (size_t i = 0; i < COUNT_OF(synchronizers); i++)
        if (span_starts_with(span_of(wait->name), synchronizers[i].type)) {
            snprintf(wait->name, sizeof wait->name, "%s", synchronizers[i].type);
            wait->kind = synchronizers[i].kind;
        }
    return true;
}

bool java_thread_wait(struct java_threads *threads, const struct target *target,
                      const struct runtime_thread *thread, struct runtime_wait *wait)
{
    const uint64_t address = find_thread(threads, target, thread->inner_tid);

    wait->kind = LOCK_MUTEX;
    return address != 0 && (waits_for_monitor(threads, target, address, wait) ||
                            waits_for_synchronizer(&threads->heap, &target->remote, address, wait));
}
