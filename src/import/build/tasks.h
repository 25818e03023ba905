/*
 * The threads of a system trace. Events come per CPU, and names come whenever the kernel tells
 * them, so each task's events are kept until the trace has ended; scheduler.h then replays them.
 */
#ifndef TPROF_IMPORT_BUILD_TASKS_H
#define TPROF_IMPORT_BUILD_TASKS_H

#include "base/map.h"
#include "model/profile.h"

typedef uint32_t task_id;

enum task_event_kind {
    TASK_NAMED,
    TASK_CREATED,
    TASK_SWITCHED_IN,
    TASK_SWITCHED_OUT,
    TASK_GOT_CPU, /* these two are vaguer reports, which yield to a switch */
    TASK_LEFT_CPU,
    TASK_WAKING,
    TASK_WOKEN, /* counts only where the trace has no TASK_WAKING */
    TASK_BLOCKED_REASON,
    TASK_LOST, /* what became of the running task is not in the trace */
    TASK_SLICE_BEGAN,
    TASK_SLICE_ENDED,
};

struct task_event {
    int64_t time;
    uint32_t order;
    string_id name; /* the task's at that time, if the event tells it */
    union {
        frame_id frame;     /* of a slice that began */
        stack_id stack;     /* at a switch out */
        string_id function; /* of a blocked reason */
    };
    uint8_t kind;    /* enum task_event_kind */
    uint8_t state;   /* enum thread_state, on leaving the CPU */
    uint8_t io_wait; /* enum io_wait, of a blocked reason */
};

/* A slice that came with its length. */
struct task_call {
    int64_t start, length;
    frame_id frame;
};

struct task {
    int64_t tid, pid; /* NO_TASK where unknown */
    string_id name;   /* from a table of threads; it outranks those in events */
    string_id seen_name;
    task_id sibling; /* an older task of its process, or NO_INDEX */
    ARRAY(struct task_event) events;
    ARRAY(struct task_call) calls;
};

struct task_cpu {
    int64_t running; /* the tid last switched in, or NO_TASK */
    int64_t since;
};

struct task_switch {
    int64_t time;
    uint64_t cpu;
    int64_t from, to; /* `from` is NO_TASK for whichever task the CPU last switched to */
    struct span from_name, to_name;
    enum thread_state state;
    stack_id stack;
};

/* Set `profile` and zero the rest. */
struct tasks {
    struct profile *profile;
    ARRAY(struct task) rows;
    ARRAY(struct task_cpu) cpus;
    struct map task_of_tid, name_of_pid, cpu_of_number;
    uint32_t kinds;       /* a bit for each kind of event that was added */
    uint64_t async_count; /* slices that belong to no thread */
};

void tasks_free(struct tasks *tasks);

/* The task with this tid, added if it is new. */
task_id tasks_find(struct tasks *tasks, int64_t tid);

/* A task that tasks_find never gives: a row of slices of its own. */
task_id tasks_add(struct tasks *tasks, int64_t pid, int64_t tid, string_id name);

void tasks_push(struct tasks *tasks, task_id task, struct task_event event);

/* Adds an event of the scheduler, unless the task is the idle one. The name may be empty. */
void tasks_schedule(struct tasks *tasks, int64_t tid, struct span name, struct task_event event);

/* A CPU's switches must come in order of time. */
void tasks_switch(struct tasks *tasks, const struct task_switch *change);

/* Events of the CPU are missing, so nobody knows how long its task ran. False if it had none. */
bool tasks_lose_cpu(struct tasks *tasks, uint64_t cpu);

/* What a task wrote to trace_marker. Only "B|pid|name" and "E" mean anything. */
void tasks_mark(struct tasks *tasks, int64_t tid, int64_t time, struct span text);

/* The kernel's report of a clone, with its flags. */
void tasks_clone(struct tasks *tasks, int64_t creator, int64_t tid, uint64_t flags);

/* What a table of threads or processes says. NO_TASK and empty names change nothing. */
void tasks_describe(struct tasks *tasks, int64_t tid, int64_t pid, struct span name);
void tasks_name_process(struct tasks *tasks, int64_t pid, struct span name);

/* The profile's thread for the task; `seen_name` is the last that its events gave it. */
thread_id tasks_thread(const struct tasks *tasks, task_id task, string_id seen_name);

static inline bool tasks_have(const struct tasks *tasks, enum task_event_kind kind)
{
    return tasks->kinds >> kind & 1;
}

static inline bool tasks_have_switches(const struct tasks *tasks)
{
    return tasks_have(tasks, TASK_SWITCHED_IN) || tasks_have(tasks, TASK_SWITCHED_OUT) ||
           tasks_have(tasks, TASK_GOT_CPU);
}

#endif
