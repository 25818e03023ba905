#include "sampler/tasks/rows.h"

#include <sys/param.h>

#define LEAST_FOR_SHORT_LIVED_ROW (20 * NS_PER_MS)

/* With each so many ended rows, the age that earns one doubles. */
enum { ROWS_PER_DOUBLING = 500, MOST_DOUBLINGS = 20, LONGEST_COMMAND = 4096 };

static bool earns_row(int64_t age, uint32_t ended)
{
    const uint32_t doublings = MIN(ended / ROWS_PER_DOUBLING, MOST_DOUBLINGS);

    return doublings == 0 || age >= TASK_YOUTH << (doublings - 1);
}

static string_id command_of(struct collection *collection, const struct process *process,
                            enum command_line_form form)
{
    struct buffer *line = &collection->text;

    buffer_clear(line);
    command_line_add(line, span_head(buffer_span(&process->command), LONGEST_COMMAND), form);
    return profile_string(collection->raw, span_trim_end(buffer_span(line)));
}

static process_id own_row(struct collection *collection, const struct process *process)
{
    const struct process_row row = {
        .pid = process->pid,
        .ppid = process->parent,
        .generation = process->generation,
        .uid = process->user,
        .name = profile_string(collection->raw, span_of(process->name)),
        .command = command_of(collection, process, collection->arguments),
        .private_command = command_of(collection, process, COMMAND_LINE_WHOLE),
    };

    return profile_process(collection->raw, &row);
}

static process_id shared_row(struct collection *collection, const char *name)
{
    const struct process_row row = {.pid = NO_TASK,
                                    .name = profile_string(collection->raw, span_of(name))};

    return profile_process(collection->raw, &row);
}

static process_id row_of_process(struct collection *collection, struct process *process)
{
    const int64_t age = collection->ticked_at - process->found_at;

    if (process->row == NO_PROCESS &&
        (!process->is_born || earns_row(age, collection->ended_rows))) {
        process->generation = collection_take_generation(collection, -process->pid);
        process->row = own_row(collection, process);
    }
    return process->row != NO_PROCESS ? process->row : shared_row(collection, process->name);
}

static thread_id short_lived_row(struct collection *collection, struct process *process)
{
    const struct thread row = {
        .tid = NO_TASK,
        .name = profile_string(collection->raw, span_of(NAME_SHORT_LIVED)),
        .process = process ? row_of_process(collection, process)
                           : shared_row(collection, NAME_SHORT_LIVED),
    };

    return profile_thread(collection->raw, &row);
}

thread_id rows_of_task(struct collection *collection, struct task *task)
{
    struct process *process = task->process;

    if (task->thread != NO_THREAD)
        return task->thread;

    const process_id owner = row_of_process(collection, process);
    if (owner != process->row ||
        (task->is_born && !earns_row(collection->ticked_at - task->found_at, process->ended_rows)))
        return short_lived_row(collection, process);

    const struct thread row = {
        .tid = task->id.tid,
        .name = profile_string(collection->raw, span_of(task->stat.name)),
        .process = owner,
        .generation = collection_take_generation(collection, task->id.tid),
    };
    task->thread = profile_thread(collection->raw, &row);
    if (collection->first_thread == NO_THREAD)
        collection->first_thread = task->thread;
    rows_update_task(collection, task);
    return task->thread;
}

bool rows_task_has_own(struct collection *collection, struct task *task)
{
    return rows_of_task(collection, task) == task->thread;
}

bool rows_are_shared(const struct process *process)
{
    return process->row == NO_PROCESS ? process->is_born : !earns_row(0, process->ended_rows);
}

thread_id rows_of_unseen(struct collection *collection, struct process *process)
{
    int64_t unseen = 0;

    for (uint32_t i = 0; i < collection->charges.count; i++)
        if (collection->charges.items[i].where.thread == NO_THREAD)
            unseen += collection->charges.items[i].amount;
    if (unseen >= LEAST_FOR_SHORT_LIVED_ROW)
        return short_lived_row(collection, process);
    return process ? rows_of_task(collection, process->tasks.items[0]) : collection->first_thread;
}

void rows_update_process(struct collection *collection, struct process *process)
{
    if (process->row != NO_PROCESS)
        own_row(collection, process);
}

void rows_update_task(struct collection *collection, struct task *task)
{
    struct buffer *name = &collection->text;

    if (task->thread == NO_THREAD)
        return;
    buffer_clear(name);
    if (task->activity == ACTIVITY_ENDED || task->process->obstacle || !task->process->stacks ||
        !stack_process_thread_name(task->process->stacks, &task->stacks, name)) {
        if (task->has_runtime_name)
            return;
        buffer_add_text(name, task->stat.name);
    } else {
        task->has_runtime_name = true;
    }
    profile_rename_thread(collection->raw, task->thread,
                          profile_string(collection->raw, buffer_span(name)));
}

void rows_count_ended(struct collection *collection, const struct process *process)
{
    if (process->row != NO_PROCESS) {
        collection->ended_rows++;
        return;
    }

    const process_id shared = shared_row(collection, process->name);
    collection->raw->processes.items[shared].instances++;
}
