#include "runtime/cpython/threads.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    MAX_INTERPRETERS = 256,
    MAX_STATES = 1 << 14,
    NEWEST_STATES = 4, /* those of an interpreter that are looked at on every miss */
    EAGER_SEARCHES = 8,
    SEARCH_PERIOD = 64, /* in misses */
    MUSL_WORDS = 8,     /* of its thread descriptor, in which the tid follows some pointers */
    GIL_FUTEXES =
        4 * 48, /* two conditions and two mutexes, on the machine where they are largest */
};

/* What is kept in a runtime_thread. */
enum { WORD_MISSES, WORD_GIL, WORD_KEY, WORD_NAME_MISSES, WORD_IDLE_SP, WORD_IDLE_ROW };

struct state {
    struct python_thread thread;
    uint64_t next;
    pid_t tid;
    bool has_frames;
};

void python_threads_free(struct python_threads *threads)
{
    ARRAY_FREE(&threads->states);
    ARRAY_FREE(&threads->registered);
    map_free(&threads->state_of_tid);
}

/* Whether to search in earnest after so many misses: at first often, and then seldom. */
static bool is_search_due(uint64_t misses)
{
    return misses <= EAGER_SEARCHES || misses % SEARCH_PERIOD == 0;
}

/* States */

/* The C library's own record comes first: Python 3.11 keeps its parent's tid after a fork. */
static pid_t tid_of(const struct python_threads *threads, struct span state)
{
    const struct python_heap *heap = threads->heap;
    const uint64_t pthread = python_copied_word(&heap->layout, state, THREAD_PTHREAD);
    uint64_t words[MUSL_WORDS] = {0};

    if (threads->glibc_tid)
        return (pid_t)peek(heap->remote, pthread + threads->glibc_tid, sizeof(pid_t));
    remote_copy(heap->remote, pthread, words, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if ((uint32_t)words[i] - 1 < TID_LIMIT && words[i] >> 32 <= UINT8_MAX) /* errno follows */
            return (pid_t)words[i];
    return heap->layout.at[THREAD_TID] ? python_copied_int(&heap->layout, state, THREAD_TID) : 0;
}

static bool read_state(const struct python_threads *threads, uint64_t address, struct state *state)
{
    const struct python_heap *heap = threads->heap;
    const struct python_layout *layout = &heap->layout;
    char bytes[PYTHON_MAX_HEADER];
    const struct span copy = {
        bytes, address ? remote_copy(heap->remote, address, bytes, sizeof bytes) : 0};

    if (copy.length == 0)
        return false;
    *state = (struct state){
        .thread = python_thread_decode(layout, address, copy),
        .next = python_copied_word(layout, copy, THREAD_NEXT),
        .tid = tid_of(threads, copy),
    };
    if (layout->at[THREAD_FRAME])
        state->has_frames = python_copied_word(layout, copy, THREAD_FRAME) != 0;
    else /* an idle state points at a cframe inside itself */
        state->has_frames = state->thread.cframe - address >= sizeof bytes;
    return true;
}

/* A state that is made for a new thread has its maker's ids at first, but no frames. */
static bool is_in_use_by(const struct python_threads *threads, uint64_t address, pid_t tid,
                         struct state *state)
{
    return read_state(threads, address, state) && state->has_frames && state->tid == tid;
}

static void remember(struct python_threads *threads, const struct state *state)
{
    if (threads->states.count == MAX_STATES) {
        threads->states.count = 0;
        map_free(&threads->state_of_tid);
    }

    uint32_t *row = map_slot(&threads->state_of_tid, (uint64_t)state->tid);
    if (*row == NO_INDEX) {
        *row = threads->states.count;
        ARRAY_PUSH(&threads->states, 0);
    }
    threads->states.items[*row] = state->thread.state;
}

/* Looks at an interpreter's states, newest first, and remembers those that it passes. */
static bool search(struct python_threads *threads, uint64_t interpreter, pid_t tid,
                   uint32_t *budget, struct state *state)
{
    uint64_t address = python_field(threads->heap, interpreter, INTERPRETER_THREADS);

    for (; *budget > 0 && read_state(threads, address, state); address = state->next) {
        --*budget;
        if (state->thread.interpreter != interpreter)
            return false;
        if (!state->has_frames)
            continue;
        remember(threads, state);
        if (state->tid == tid)
            return true;
    }
    return false;
}

/* A thread that has entered a subinterpreter has a state in both, and the newer one counts. */
bool python_threads_find(struct python_threads *threads, struct runtime_thread *thread,
                         struct python_thread *found)
{
    const struct python_heap *heap = threads->heap;
    const uint32_t row = map_get(&threads->state_of_tid, (uint64_t)thread->inner_tid);
    struct state known, state;
    const bool is_known = row != NO_INDEX && is_in_use_by(threads, threads->states.items[row],
                                                          thread->inner_tid, &known);
    uint64_t interpreter = python_field(heap, heap->runtime, RUNTIME_INTERPRETERS);

    thread->words[WORD_MISSES] = is_known ? 0 : thread->words[WORD_MISSES] + 1;

    uint32_t budget = !is_known && is_search_due(thread->words[WORD_MISSES]) ? MAX_STATES : 0;
    for (uint32_t i = 0; i < MAX_INTERPRETERS && interpreter != 0; i++) {
        if (is_known && interpreter == known.thread.interpreter) {
            *found = known.thread;
            return true;
        }
        budget = MAX(budget, NEWEST_STATES);
        if (search(threads, interpreter, thread->inner_tid, &budget, &state)) {
            *found = state.thread;
            return true;
        }
        interpreter = python_field(heap, interpreter, INTERPRETER_NEXT);
    }
    return false;
}

/* Names */

static uint64_t find_registry(struct python_threads *threads, uint64_t interpreter)
{
    const struct python_heap *heap = threads->heap;

    if (threads->registry && threads->registry_interpreter == interpreter)
        return threads->registry;
    if (!is_search_due(++threads->registry_misses))
        return 0;
    threads->registry = python_global(heap, interpreter, "threading", "_active");
    threads->registry_interpreter = interpreter;
    return threads->registry;
}

/* The registry maps each thread's pthread_t to its Thread. A new thread is among the last. */
static uint64_t find_thread_object(struct python_threads *threads, struct runtime_thread *thread,
                                   const struct python_thread *found)
{
    const struct python_heap *heap = threads->heap;
    const struct python_items *registered = &threads->registered;
    uint64_t *known_key = &thread->words[WORD_KEY];

    python_dict_items(heap, find_registry(threads, found->interpreter), &threads->registered);
    for (uint32_t i = registered->count; i-- > 0;)
        if (registered->items[i].key == *known_key &&
            python_large_integer(heap, *known_key) == found->pthread)
            return registered->items[i].value;
    if (!is_search_due(++thread->words[WORD_NAME_MISSES]))
        return 0;
    for (uint32_t i = registered->count; i-- > 0;) {
        if (python_large_integer(heap, registered->items[i].key) == found->pthread) {
            *known_key = registered->items[i].key;
            return registered->items[i].value;
        }
    }
    return 0;
}

bool python_threads_name(struct python_threads *threads, struct runtime_thread *thread,
                         struct buffer *name)
{
    const struct python_heap *heap = threads->heap;
    struct python_thread found;

    if (!python_threads_find(threads, thread, &found))
        return false;

    const uint64_t object = find_thread_object(threads, thread, &found);
    return object && python_string_read(heap, python_attribute(heap, object, "_name"), name);
}

/* Waits */

/* All of Python's locks look alike from outside. In these functions one is no contention. */
static const struct {
    const char *file, *function, *name;
    enum lock_kind kind;
} idle_waits[] = {
    {"/threading.py", "Condition.wait", "threading.Condition", LOCK_CONDITION},
    {"/threading.py", "Thread.join", "threading.Thread", LOCK_JOIN},
    {"/threading.py", "Thread._wait_for_tstate_lock", "threading.Thread", LOCK_JOIN},
    {"/threading.py", "_shutdown", "threading.Thread", LOCK_JOIN},
    {"/concurrent/futures/thread.py", "_worker", "ThreadPoolExecutor", LOCK_CONDITION},
};

void python_threads_note_sleep(struct runtime_thread *thread, uint64_t sp, struct span file,
                               struct span function)
{
    thread->words[WORD_IDLE_SP] = 0;
    for (size_t row = 0; row < COUNT_OF(idle_waits); row++) {
        if (span_is(function, idle_waits[row].function) &&
            span_ends_with(file, idle_waits[row].file)) {
            thread->words[WORD_IDLE_SP] = sp;
            thread->words[WORD_IDLE_ROW] = row;
        }
    }
}

static bool is_idle_wait(const struct runtime_thread *thread, const struct system_call *call,
                         struct runtime_wait *wait)
{
    const size_t row = thread->words[WORD_IDLE_ROW];

    if (call->sp == 0 || call->sp != thread->words[WORD_IDLE_SP])
        return false;
    wait->address = call->arguments[0];
    wait->kind = idle_waits[row].kind;
    snprintf(wait->name, sizeof wait->name, "%s", idle_waits[row].name);
    return true;
}

static uint64_t find_gil(struct python_threads *threads, struct runtime_thread *thread)
{
    const struct python_heap *heap = threads->heap;
    struct python_thread found;

    if (heap->layout.at[RUNTIME_GIL])
        return python_field_address(&heap->layout, heap->runtime, RUNTIME_GIL);
    if (thread->words[WORD_GIL] != 0)
        return thread->words[WORD_GIL];
    if (python_threads_find(threads, thread, &found))
        return thread->words[WORD_GIL] = python_field(heap, found.interpreter, INTERPRETER_GIL);
    return python_field(heap, python_field(heap, heap->runtime, RUNTIME_INTERPRETERS),
                        INTERPRETER_GIL);
}

/* Whatever the call is, only a wait on a futex has an address inside the GIL. */
bool python_threads_wait(struct python_threads *threads, struct runtime_thread *thread,
                         const struct system_call *call, struct runtime_wait *wait)
{
    const uint64_t futex = call->arguments[0];
    const struct python_layout *layout = &threads->heap->layout;
    const uint64_t gil = find_gil(threads, thread);
    char bytes[PYTHON_MAX_HEADER];
    const struct span copy = {bytes, (size_t)layout->at[GIL_CONDITIONS]};
    struct state holder;

    if (gil == 0 || futex - python_field_address(layout, gil, GIL_CONDITIONS) >= GIL_FUTEXES)
        return is_idle_wait(thread, call, wait);
    wait->address = gil;
    wait->kind = LOCK_MUTEX;
    snprintf(wait->name, sizeof wait->name, "GIL");
    if (remote_read(threads->heap->remote, gil, bytes, copy.length) &&
        python_copied_int(layout, copy, GIL_LOCKED) == 1 &&
        read_state(threads, python_copied_word(layout, copy, GIL_HOLDER), &holder) &&
        holder.tid != thread->inner_tid)
        wait->holder = holder.tid;
    return true;
}
