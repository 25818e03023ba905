#include "import/build/sched_log.h"

#include "import/build/symbol.h"

enum { CLONE_THREAD_FLAG = 0x10000 };

void sched_log_free(struct sched_log *sched)
{
    for (sched_task_id task = 0; task < sched->rows.count; task++) {
        ARRAY_FREE(&sched->rows.items[task].events);
        ARRAY_FREE(&sched->rows.items[task].calls);
    }
    ARRAY_FREE(&sched->rows);
    ARRAY_FREE(&sched->cpus);
    map_free(&sched->cpu_of_number);
    map_free(&sched->task_of_tid);
    map_free(&sched->task_of_pid_and_tid);
    map_free(&sched->name_of_pid);
    ARRAY_FREE(&sched->async);
    text_index_free(&sched->slice_names);
}

sched_task_id sched_log_add(struct sched_log *sched, int64_t pid, int64_t tid, string_id name)
{
    ARRAY_PUSH(&sched->rows,
               (struct sched_task){.tid = tid, .pid = pid, .name = name, .sibling = NO_INDEX});
    return sched->rows.count - 1;
}

static sched_task_id look_up(struct sched_log *sched, int64_t tid)
{
    sched_task_id *task = map_slot(&sched->task_of_tid, (uint64_t)tid);

    if (*task == NO_INDEX) {
        *task = sched_log_add(sched, NO_TASK, tid, EMPTY_STRING);
        sched->rows.items[*task].is_of_tid = true;
    }
    return *task;
}

sched_task_id sched_log_find(struct sched_log *sched, int64_t tid)
{
    sched_task_id *likely = &sched->likely_task[(uint64_t)tid % COUNT_OF(sched->likely_task)];

    if (*likely >= sched->rows.count || sched->rows.items[*likely].tid != tid ||
        !sched->rows.items[*likely].is_of_tid)
        *likely = look_up(sched, tid);
    return *likely;
}

sched_task_id sched_log_find_apart(struct sched_log *sched, int64_t pid, int64_t tid)
{
    sched_task_id *task =
        map_slot(&sched->task_of_pid_and_tid, hash_pair((uint32_t)pid, (uint32_t)tid));

    if (*task == NO_INDEX)
        *task = sched_log_add(sched, pid, tid, EMPTY_STRING);
    return *task;
}

sched_task_id sched_log_find_in_process(struct sched_log *sched, int64_t pid, int64_t tid)
{
    const sched_task_id task = sched_log_find(sched, tid);
    struct sched_task *row = &sched->rows.items[task];

    if (pid > 0 && row->pid == NO_TASK)
        row->pid = pid;
    return pid <= 0 || row->pid == pid ? task : sched_log_find_apart(sched, pid, tid);
}

sched_task_id sched_log_find_named(struct sched_log *sched, int64_t tid, struct span name)
{
    const sched_task_id task = sched_log_find(sched, tid);
    struct sched_task *row = &sched->rows.items[task];

    if (name.length > 0 && !span_equal(name, profile_span(sched->profile, row->seen_name)))
        row->seen_name = profile_string(sched->profile, name);
    return task;
}

struct sched_event *sched_log_new_event(struct sched_log *sched, int64_t tid, struct span name)
{
    const sched_task_id id = sched_log_find_named(sched, tid, name);
    struct sched_task *task = &sched->rows.items[id];
    struct sched_event *event = sched_log_append(task);

    *event = (struct sched_event){.name = name.length > 0 ? task->seen_name : EMPTY_STRING};
    return event;
}

static struct sched_cpu *find_cpu(struct sched_log *sched, uint64_t number)
{
    if (sched->cpus.count > 0 && sched->cpus.items[sched->likely_cpu].number == number)
        return &sched->cpus.items[sched->likely_cpu];

    uint32_t *row = map_slot(&sched->cpu_of_number, number);
    if (*row == NO_INDEX) {
        *row = sched->cpus.count;
        ARRAY_PUSH(&sched->cpus, (struct sched_cpu){number, .running = NO_TASK});
    }
    sched->likely_cpu = *row;
    return &sched->cpus.items[*row];
}

bool sched_log_lose_cpu(struct sched_log *sched, uint64_t cpu)
{
    struct sched_cpu *row = find_cpu(sched, cpu);
    const int64_t tid = row->running;

    sched_log_schedule(sched, tid, span_of(""),
                       (struct sched_event){.time = row->since, .kind = SCHED_LOST});
    row->running = NO_TASK;
    return tid != NO_TASK;
}

void sched_log_switch(struct sched_log *sched, const struct sched_switch *change)
{
    struct sched_cpu *cpu = find_cpu(sched, change->cpu);
    const int64_t from = change->from == NO_TASK ? cpu->running : change->from;
    const struct sched_event leaving = {
        .time = change->time,
        .kind = SCHED_SWITCHED_OUT,
        .state = (uint8_t)change->state,
        .stack = change->stack,
    };

    if (from != cpu->running)
        sched_log_lose_cpu(sched, change->cpu);
    sched_log_schedule(sched, from, change->from_name, leaving);
    sched_log_schedule(sched, change->to, change->to_name,
                       (struct sched_event){.time = change->time, .kind = SCHED_SWITCHED_IN});
    *cpu = (struct sched_cpu){change->cpu, change->to, change->time};
}

static void begin_slice(struct sched_log *sched, int64_t tid, int64_t time, struct span text)
{
    int64_t pid;

    if (!span_take_integer(&text, &pid) || (text.length > 0 && !span_take_prefix(&text, "|")))
        return;

    const struct span name = text.length ? text : span_of("[empty slice name]");
    const struct sched_event event = {
        .time = time,
        .kind = SCHED_SLICE_BEGAN,
        .frame = symbol_slice_frame(sched->profile, &sched->slice_names, name),
    };
    const sched_task_id task = sched_log_find(sched, tid);
    /* The kernel's word comes first: this pid is the writer's own, perhaps in a namespace. */
    if (sched->rows.items[task].pid == NO_TASK && pid > 0)
        sched->rows.items[task].pid = pid;
    sched_log_push(sched, task, event);
}

/* "S|pid|name|cookie" is ended by the same with F; "G|pid|track|name|cookie" by
 * "H|pid|track|cookie". */
static void mark_async(struct sched_log *sched, char mark, int64_t time, struct span text)
{
    struct async_event event = {
        .time = time, .frame = NO_INDEX, .is_end = mark == 'F' || mark == 'H'};
    const char *last_bar = span_find_last(text, '|');

    if (!span_take_integer(&text, &event.pid) || !span_take_prefix(&text, "|") ||
        last_bar < text.data)
        return;

    const struct span cookie = span_between(last_bar + 1, span_end(text));
    struct span name = span_between(text.data, last_bar), track = name;
    if (mark == 'G' || mark == 'H')
        span_take_until(&name, '|', &track);
    if (!event.is_end)
        event.frame = symbol_slice_frame(sched->profile, &sched->slice_names, name);
    event.pid = event.pid > 0 ? event.pid : NO_TASK;
    event.track =
        hash_pair(profile_string(sched->profile, track), hash_bytes(cookie.data, cookie.length));
    ARRAY_PUSH(&sched->async, event);
}

void sched_log_mark(struct sched_log *sched, int64_t tid, int64_t time, struct span text)
{
    while (text.length > 0 && (is_blank(span_end(text)[-1]) || span_end(text)[-1] == '\0'))
        text.length--;
    if (span_take_prefix(&text, "B|"))
        begin_slice(sched, tid, time, text);
    else if (span_is(text, "E") || span_starts_with(text, "E|"))
        sched_log_push(sched, sched_log_find(sched, tid),
                       (struct sched_event){.time = time, .kind = SCHED_SLICE_ENDED});
    else if (text.length > 2 && text.data[1] == '|' &&
             (text.data[0] && strchr("SFGH", text.data[0])))
        mark_async(sched, text.data[0], time, span_skip(text, 2));
}

void sched_log_clone(struct sched_log *sched, int64_t creator, int64_t tid, uint64_t flags)
{
    const sched_task_id parent = sched_log_find(sched, creator), child = sched_log_find(sched, tid);
    const struct sched_task *older = &sched->rows.items[parent];

    if (!(flags & CLONE_THREAD_FLAG))
        sched->rows.items[child].pid = tid;
    else if (older->pid == NO_TASK && older->sibling != NO_INDEX)
        sched->rows.items[child].sibling = older->sibling;
    else
        sched->rows.items[child].sibling = parent;
}

void sched_log_describe(struct sched_log *sched, int64_t tid, int64_t pid, struct span name)
{
    const sched_task_id task = sched_log_find(sched, tid);

    if (pid > 0)
        sched->rows.items[task].pid = pid;
    if (name.length > 0)
        sched->rows.items[task].name = profile_string(sched->profile, name);
}

void sched_log_name_process(struct sched_log *sched, int64_t pid, struct span name)
{
    if (name.length > 0)
        *map_slot(&sched->name_of_pid, (uint64_t)pid) = profile_string(sched->profile, name);
}

thread_id sched_log_thread(const struct sched_log *sched, sched_task_id task, string_id seen_name)
{
    const struct sched_task *row = &sched->rows.items[task];
    struct thread thread = {.pid = row->pid, .tid = row->tid, .name = row->name};

    if (thread.pid == NO_TASK && row->sibling != NO_INDEX)
        thread.pid = sched->rows.items[row->sibling].pid;
    if (thread.name == EMPTY_STRING)
        thread.name = seen_name;

    const string_id process_name = map_get(&sched->name_of_pid, (uint64_t)thread.pid);
    if (process_name != NO_INDEX && thread.pid != NO_TASK) {
        thread.process_name = process_name;
        profile_process(sched->profile,
                        &(struct process_row){.pid = thread.pid, .name = process_name});
    }
    return profile_thread(sched->profile, &thread);
}
