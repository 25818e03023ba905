/*
 * A runtime is an interpreter or a JIT compiler whose frames the unwinder alone cannot see or
 * name. Each is a struct of operations, of which all but `probe` and `free` may be NULL:
 *
 *   probe     finds it in a process, and makes the state that the others get
 *   plan      says, as plain data, what to copy from a thread
 *   capture   copies that at the moment of the snapshot, perhaps in another process of tprof's
 *   step      unwinds through the code that it has made
 *   merge     puts its frames among the native ones
 *   name      names those of them that `merge` left for later, on another thread
 *
 * A process may hold several, but only the first that has `capture` gets to capture. The target
 * may be wrong or hostile, so every read is bounded, and what fails leaves the native frames.
 */
#ifndef TPROF_RUNTIME_RUNTIME_H
#define TPROF_RUNTIME_RUNTIME_H

#include "unwind/raw_frames.h"
#include "unwind/unwound.h"

enum { RUNTIME_PLAN_WORDS = 128, RUNTIME_THREAD_WORDS = 8, MAX_RUNTIMES = 8 };
enum { TID_LIMIT = 1 << 22 }; /* the kernel's ids are below it */

enum runtime_probe {
    RUNTIME_ABSENT,   /* it is probed again when another file is mapped */
    RUNTIME_STARTING, /* it is probed again at the next snapshot */
    RUNTIME_UNREADABLE,
    RUNTIME_FOUND,
};

struct runtime_thread {
    pid_t tid;
    pid_t inner_tid;                      /* in its own pid namespace */
    uint64_t words[RUNTIME_THREAD_WORDS]; /* the runtime's own; zero at first */
};

struct runtime_plan {
    uint64_t words[RUNTIME_PLAN_WORDS];
};

/* A frame of a stack that is being merged. */
struct merged_frame {
    enum {
        MERGED_NATIVE,
        MERGED_NAMED,    /* `frame` is in the raw profile, and has no address */
        MERGED_DEFERRED, /* for the `name` of the runtime that made it */
    } type;
    struct native_frame native; /* the frame itself, or the one that it stands in */
    bool of_interpreter; /* a native frame of the runtime itself, which is hidden by default */
    frame_id frame;
    uint64_t key, detail;
};

struct merged_frames {
    struct merged_frame *items; /* innermost first */
    uint32_t count, capacity;
};

/* What `merge` works on. It changes `frames` in place, or swaps it with `spare`. */
struct merge {
    struct target *target;
    struct runtime_thread *thread;
    const struct snapshot *snapshot;
    struct locations *locations;
    struct profile *raw;
    struct merged_frames frames, spare;
    bool is_whole;     /* or else the stack goes under [truncated] */
    bool has_moved_on; /* the innermost native frames were left out, as the capture came too late */
};

static inline const struct location *merge_location(const struct merge *merge, uint32_t depth)
{
    return &merge->locations->rows.items[merge->frames.items[depth].native.location];
}

/* The file that has the code of the frame at this depth, or NULL. */
static inline const struct binary *merge_binary(const struct merge *merge, uint32_t depth)
{
    const struct code_file *file = merge_location(merge, depth)->file;

    return file ? file->binary : NULL;
}

/* Adds to `spare` a frame of the raw profile that stands in this native one. */
static inline void merge_add_named(struct merge *merge, struct native_frame native, frame_id frame)
{
    ARRAY_PUSH(&merge->spare, (struct merged_frame){MERGED_NAMED, native, .frame = frame});
}

/* Samples may be read after their process has ended, when a failure says nothing of the runtime. */
static inline bool merge_has_memory(const struct merge *merge)
{
    char byte;

    return remote_read(&merge->target->remote, merge->snapshot->registers.value[REGISTER_SP], &byte,
                       1);
}

/* Makes `spare` the stack. */
static inline void merge_swap(struct merge *merge)
{
    const struct merged_frames merged = merge->spare;

    merge->spare = merge->frames;
    merge->frames = merged;
}

/* What a sleeper waits on. */
struct runtime_wait {
    uint64_t address;
    enum lock_kind kind;
    char name[128];
    pid_t holder; /* in its own pid namespace; zero for none */
};

/* What `poll` works with. It adds its metric and its samples to `raw`. */
struct runtime_poll {
    struct target *target;
    struct profile *raw;
    thread_id thread;    /* stands for the process */
    int64_t now, period; /* in the profile's clock; the time since the last poll */
    /* The raw stack of a snapshot that the runtime has made up, as for a goroutine. */
    stack_id (*unwind)(const struct runtime_poll *poll, const struct snapshot *snapshot);
    void *context;
};

struct runtime {
    bool prefers_stop; /* its frames pair best with the native ones under a ptrace stop */

    /* Sets *state if it is found, and *error, a whole sentence, if it is unreadable. */
    enum runtime_probe (*probe)(struct target *target, void **state, struct error *error);
    /* With `name`, this may run on the naming thread, after the target has been freed. */
    void (*free)(void *state);

    /* False if the thread has nothing to capture. The plan comes zeroed. */
    bool (*plan)(void *state, struct target *target, struct runtime_thread *thread,
                 struct runtime_plan *plan);
    /* Appends to `bytes`, which `merge` finds in snapshot->runtime, not aligned. */
    void (*capture)(const struct runtime_plan *plan, const struct remote *remote,
                    struct buffer *bytes);

    /* As in struct stepper. */
    enum step (*step)(void *state, const struct merge *merge, struct registers *registers,
                      bool is_interrupted, struct word_reader stack);
    void (*merge)(void *state, struct merge *merge);
    /* As in struct frame_source. It runs beside the others, so it needs a lock to share. */
    stack_id (*name)(void *state, struct profile *profile, stack_id caller, uint64_t key,
                     uint64_t detail);

    /* Appends the name that the program knows the thread by, which the kernel cuts short. */
    bool (*thread_name)(void *state, struct target *target, struct runtime_thread *thread,
                        struct buffer *name);
    /* False unless the sleeper waits on something of the runtime's. It is asked at each tick. */
    bool (*wait)(void *state, struct target *target, struct runtime_thread *thread,
                 const struct system_call *call, struct runtime_wait *wait);
    /* Is called about once a second. */
    void (*poll)(void *state, const struct runtime_poll *poll);
};

extern const struct runtime hotspot_runtime;
extern const struct runtime cpython_runtime;
extern const struct runtime go_runtime;
extern const struct runtime v8_runtime;
extern const struct runtime perf_map_runtime;
extern const struct runtime php_runtime;

/* Whether the process has a perf map, to which another runtime may leave its generated code. */
bool perf_map_is_present(struct target *target);

/* In the order in which they merge. */
extern const struct runtime *const runtimes[];
extern const uint32_t runtime_count;

#endif
