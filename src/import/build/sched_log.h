/*
 * The threads of a system trace. Events come per CPU, and names come whenever the kernel tells
 * them, so each task's events are kept until the trace has ended; scheduler.h then replays them.
 */
#ifndef TPROF_IMPORT_BUILD_SCHED_LOG_H
#define TPROF_IMPORT_BUILD_SCHED_LOG_H

#include "base/map.h"
#include "import/build/async_slices.h"
#include "import/build/text_index.h"
#include "model/profile.h"

typedef uint32_t sched_task_id;

enum sched_event_kind {
    SCHED_NAMED,
    SCHED_CREATED,
    SCHED_SWITCHED_IN,
    SCHED_SWITCHED_OUT,
    SCHED_GOT_CPU, /* these two are vaguer reports, which yield to a switch */
    SCHED_LEFT_CPU,
    SCHED_WAKING,
    SCHED_WOKEN, /* counts only where the trace has no SCHED_WAKING */
    SCHED_BLOCKED_REASON,
    SCHED_LOST, /* what became of the running task is not in the trace */
    SCHED_SLICE_BEGAN,
    SCHED_SLICE_ENDED,
};

struct sched_event {
    int64_t time;
    string_id name; /* the task's at that time, if the event tells it */
    union {
        frame_id frame;     /* of a slice that began */
        stack_id stack;     /* at a switch out */
        string_id function; /* of a blocked reason */
    };
    uint8_t kind;    /* enum sched_event_kind */
    uint8_t state;   /* enum thread_state, on leaving the CPU */
    uint8_t io_wait; /* enum io_wait, of a blocked reason */
};

/* A slice that came with its length. */
struct sched_call {
    int64_t start, length;
    frame_id frame;
};

struct sched_task {
    int64_t tid, pid; /* NO_TASK where unknown */
    string_id name;   /* from a table of threads; it outranks those in events */
    string_id seen_name;
    bool is_of_tid;        /* sched_log_find gives it */
    sched_task_id sibling; /* an older task of its process, or NO_INDEX */
    thread_id thread;      /* once it has been replayed */
    ARRAY(struct sched_event) events;
    ARRAY(struct sched_call) calls;
};

struct sched_cpu {
    uint64_t number;
    int64_t running; /* the tid last switched in, or NO_TASK */
    int64_t since;
};

struct sched_switch {
    int64_t time;
    uint64_t cpu;
    int64_t from, to; /* `from` is NO_TASK for whichever task the CPU last switched to */
    struct span from_name, to_name;
    enum thread_state state;
    stack_id stack;
};

/* Set `profile` and zero the rest. */
struct sched_log {
    struct profile *profile;
    ARRAY(struct sched_task) rows;
    ARRAY(struct sched_cpu) cpus;
    struct map task_of_tid, task_of_pid_and_tid, name_of_pid, cpu_of_number;
    sched_task_id likely_task[1024]; /* by the low bits of a tid; a hint that saves hashing */
    uint32_t likely_cpu;             /* the row last found, as events come in runs of one CPU */
    uint32_t kinds;                  /* a bit for each kind of event that was added */
    struct async_slices async;
    struct text_index slice_names;
};

void sched_log_free(struct sched_log *sched);

/* The task with this tid, added if it is new. */
sched_task_id sched_log_find(struct sched_log *sched, int64_t tid);

/* The same, unless that task is another process's: tids of pid namespaces collide. */
sched_task_id sched_log_find_in_process(struct sched_log *sched, int64_t pid, int64_t tid);

/* The task of this process and tid that is none of the kernel's, added if it is new. */
sched_task_id sched_log_find_apart(struct sched_log *sched, int64_t pid, int64_t tid);

/* A task that sched_log_find never gives: a row of slices of its own. */
sched_task_id sched_log_add(struct sched_log *sched, int64_t pid, int64_t tid, string_id name);

/* As sched_log_find, and the task has this name from now on, unless that is empty. */
sched_task_id sched_log_find_named(struct sched_log *sched, int64_t tid, struct span name);

/* A trace has more tasks than the processor can follow, so the room for later events is fetched. */
static inline struct sched_event *sched_log_append(struct sched_task *task)
{
    enum { AHEAD = 4, GROWTH = 4 };

    /* Doubling would copy every event once more, and room that stays empty is free. */
    if (task->events.capacity - task->events.count <= AHEAD)
        ARRAY_RESERVE(&task->events, GROWTH * ((size_t)task->events.count + AHEAD));
    memory_prefetch(&task->events.items[task->events.count + AHEAD]);
    return &task->events.items[task->events.count++];
}

/* Sets all but the name. A copy of the whole would wait for the caller's small stores. */
static inline void sched_log_fill(struct sched_log *sched, struct sched_event *row,
                                  struct sched_event event)
{
    row->time = event.time;
    row->stack = event.stack;
    row->kind = event.kind;
    row->state = event.state;
    row->io_wait = event.io_wait;
    sched->kinds |= 1U << event.kind;
}

static inline void sched_log_push(struct sched_log *sched, sched_task_id task,
                                  struct sched_event event)
{
    struct sched_event *row = sched_log_append(&sched->rows.items[task]);

    row->name = event.name;
    sched_log_fill(sched, row, event);
}

/* For the next function: an event with only its name set. */
struct sched_event *sched_log_new_event(struct sched_log *sched, int64_t tid, struct span name);

/* Adds an event of the scheduler, unless the task is the idle one. The name may be empty. */
static inline void sched_log_schedule(struct sched_log *sched, int64_t tid, struct span name,
                                      struct sched_event event)
{
    if (tid > 0)
        sched_log_fill(sched, sched_log_new_event(sched, tid, name), event);
}

/* A CPU's switches must come in order of time. */
void sched_log_switch(struct sched_log *sched, const struct sched_switch *change);

/* Events of the CPU are missing, so nobody knows how long its task ran. False if it had none. */
bool sched_log_lose_cpu(struct sched_log *sched, uint64_t cpu);

/* What a task wrote to trace_marker. Only the marks of slices mean anything. */
void sched_log_mark(struct sched_log *sched, int64_t tid, int64_t time, struct span text);

/* The kernel's report of a clone, with its flags. */
void sched_log_clone(struct sched_log *sched, int64_t creator, int64_t tid, uint64_t flags);

/* What a table of threads or processes says. NO_TASK and empty names change nothing. */
void sched_log_describe(struct sched_log *sched, int64_t tid, int64_t pid, struct span name);
void sched_log_name_process(struct sched_log *sched, int64_t pid, struct span name);

/* The profile's thread for the task; `seen_name` is the last that its events gave it. */
thread_id sched_log_thread(const struct sched_log *sched, sched_task_id task, string_id seen_name);

static inline bool sched_log_have(const struct sched_log *sched, enum sched_event_kind kind)
{
    return sched->kinds >> kind & 1;
}

static inline bool sched_log_have_switches(const struct sched_log *sched)
{
    return sched_log_have(sched, SCHED_SWITCHED_IN) || sched_log_have(sched, SCHED_SWITCHED_OUT) ||
           sched_log_have(sched, SCHED_GOT_CPU);
}

#endif
