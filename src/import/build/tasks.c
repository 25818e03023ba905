#include "import/build/tasks.h"

enum { CLONE_THREAD_FLAG = 0x10000 };

void tasks_free(struct tasks *tasks)
{
    for (task_id task = 0; task < tasks->rows.count; task++) {
        ARRAY_FREE(&tasks->rows.items[task].events);
        ARRAY_FREE(&tasks->rows.items[task].calls);
    }
    ARRAY_FREE(&tasks->rows);
    ARRAY_FREE(&tasks->cpus);
    map_free(&tasks->cpu_of_number);
    map_free(&tasks->task_of_tid);
    map_free(&tasks->name_of_pid);
}

task_id tasks_add(struct tasks *tasks, int64_t pid, int64_t tid, string_id name)
{
    ARRAY_PUSH(&tasks->rows,
               (struct task){.tid = tid, .pid = pid, .name = name, .sibling = NO_INDEX});
    return tasks->rows.count - 1;
}

task_id tasks_find(struct tasks *tasks, int64_t tid)
{
    task_id *task = map_slot(&tasks->task_of_tid, (uint64_t)tid);

    if (*task == NO_INDEX)
        *task = tasks_add(tasks, NO_TASK, tid, EMPTY_STRING);
    return *task;
}

void tasks_push(struct tasks *tasks, task_id task, struct task_event event)
{
    struct task *row = &tasks->rows.items[task];

    event.order = row->events.count;
    ARRAY_PUSH(&row->events, event);
    tasks->kinds |= 1U << event.kind;
}

void tasks_schedule(struct tasks *tasks, int64_t tid, struct span name, struct task_event event)
{
    if (tid <= 0)
        return;

    const task_id task = tasks_find(tasks, tid);
    struct task *row = &tasks->rows.items[task];
    if (name.length > 0) {
        if (!span_equal(name, profile_span(tasks->profile, row->seen_name)))
            row->seen_name = profile_string(tasks->profile, name);
        event.name = row->seen_name;
    }
    tasks_push(tasks, task, event);
}

static struct task_cpu *find_cpu(struct tasks *tasks, uint64_t number)
{
    uint32_t *row = map_slot(&tasks->cpu_of_number, number);

    if (*row == NO_INDEX) {
        *row = tasks->cpus.count;
        ARRAY_PUSH(&tasks->cpus, (struct task_cpu){.running = NO_TASK});
    }
    return &tasks->cpus.items[*row];
}

bool tasks_lose_cpu(struct tasks *tasks, uint64_t cpu)
{
    struct task_cpu *row = find_cpu(tasks, cpu);
    const int64_t tid = row->running;

    tasks_schedule(tasks, tid, span_of(""),
                   (struct task_event){.time = row->since, .kind = TASK_LOST});
    row->running = NO_TASK;
    return tid != NO_TASK;
}

void tasks_switch(struct tasks *tasks, const struct task_switch *change)
{
    struct task_cpu *cpu = find_cpu(tasks, change->cpu);
    const int64_t from = change->from == NO_TASK ? cpu->running : change->from;
    const struct task_event leaving = {
        .time = change->time,
        .kind = TASK_SWITCHED_OUT,
        .state = (uint8_t)change->state,
        .stack = change->stack,
    };

    if (from != cpu->running)
        tasks_lose_cpu(tasks, change->cpu);
    tasks_schedule(tasks, from, change->from_name, leaving);
    tasks_schedule(tasks, change->to, change->to_name,
                   (struct task_event){.time = change->time, .kind = TASK_SWITCHED_IN});
    *cpu = (struct task_cpu){change->to, change->time};
}

static void begin_slice(struct tasks *tasks, int64_t tid, int64_t time, struct span text)
{
    int64_t pid;

    if (!span_take_integer(&text, &pid) || (text.length > 0 && !span_take_prefix(&text, "|")))
        return;

    const struct frame_info frame = {.name = text.length ? text : span_of("[empty slice name]")};
    const struct task_event event = {
        .time = time,
        .kind = TASK_SLICE_BEGAN,
        .frame = profile_frame(tasks->profile, &frame),
    };
    const task_id task = tasks_find(tasks, tid);
    /* The kernel's word comes first: this pid is the writer's own, perhaps in a namespace. */
    if (tasks->rows.items[task].pid == NO_TASK && pid > 0)
        tasks->rows.items[task].pid = pid;
    tasks_push(tasks, task, event);
}

void tasks_mark(struct tasks *tasks, int64_t tid, int64_t time, struct span text)
{
    while (text.length > 0 && (is_blank(span_end(text)[-1]) || span_end(text)[-1] == '\0'))
        text.length--;
    if (span_take_prefix(&text, "B|"))
        begin_slice(tasks, tid, time, text);
    else if (span_is(text, "E") || span_starts_with(text, "E|"))
        tasks_push(tasks, tasks_find(tasks, tid),
                   (struct task_event){.time = time, .kind = TASK_SLICE_ENDED});
    else if (span_starts_with(text, "S|") || span_starts_with(text, "G|"))
        tasks->async_count++;
}

void tasks_clone(struct tasks *tasks, int64_t creator, int64_t tid, uint64_t flags)
{
    const task_id parent = tasks_find(tasks, creator), child = tasks_find(tasks, tid);
    const struct task *older = &tasks->rows.items[parent];

    if (!(flags & CLONE_THREAD_FLAG))
        tasks->rows.items[child].pid = tid;
    else if (older->pid == NO_TASK && older->sibling != NO_INDEX)
        tasks->rows.items[child].sibling = older->sibling;
    else
        tasks->rows.items[child].sibling = parent;
}

void tasks_describe(struct tasks *tasks, int64_t tid, int64_t pid, struct span name)
{
    const task_id task = tasks_find(tasks, tid);

    if (pid > 0)
        tasks->rows.items[task].pid = pid;
    if (name.length > 0)
        tasks->rows.items[task].name = profile_string(tasks->profile, name);
}

void tasks_name_process(struct tasks *tasks, int64_t pid, struct span name)
{
    if (name.length > 0)
        *map_slot(&tasks->name_of_pid, (uint64_t)pid) = profile_string(tasks->profile, name);
}

thread_id tasks_thread(const struct tasks *tasks, task_id task, string_id seen_name)
{
    const struct task *row = &tasks->rows.items[task];
    struct thread thread = {.pid = row->pid, .tid = row->tid, .name = row->name};

    if (thread.pid == NO_TASK && row->sibling != NO_INDEX)
        thread.pid = tasks->rows.items[row->sibling].pid;
    if (thread.name == EMPTY_STRING)
        thread.name = seen_name;

    const string_id process_name = map_get(&tasks->name_of_pid, (uint64_t)thread.pid);
    if (process_name != NO_INDEX && thread.pid != NO_TASK)
        thread.process_name = process_name;
    return profile_thread(tasks->profile, &thread);
}
