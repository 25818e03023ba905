#include "sampler/perf/records.h"

#include "sampler/tasks/look.h"

/* The layouts are those of perf_event_open(2). */

struct fork_body {
    int32_t pid, parent_pid, tid, parent_tid;
};

struct mapping_body {
    struct task_id id;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, inode_generation;
    uint32_t protection, flags;
};

static uint64_t take_word(struct span *bytes)
{
    const struct span taken = span_take_head(bytes, sizeof(uint64_t));
    uint64_t word = 0;

    memcpy(&word, taken.data, taken.length);
    return word;
}

struct task_id records_task(const struct ring_record *record)
{
    struct fork_body body;

    memcpy(&body, record->body.data, sizeof body);
    return (struct task_id){body.pid,
                            record->type == PERF_RECORD_FORK ? body.tid : body.parent_pid};
}

struct task_id records_parent(const struct ring_record *fork)
{
    struct fork_body body;

    memcpy(&body, fork->body.data, sizeof body);
    return (struct task_id){body.parent_pid, body.parent_tid};
}

uint64_t records_lost_count(const struct ring_record *lost)
{
    struct span rest = span_skip(lost->body, sizeof(uint64_t));

    return take_word(&rest);
}

void records_read_sample(const struct ring_record *record, uint64_t type,
                         struct perf_sample *sample)
{
    const struct arch *arch = arch_host();
    struct span rest = span_skip(record->body, sizeof(struct task_id) + sizeof record->time);

    *sample = (struct perf_sample){.snapshot.tid = records_task(record).tid};
    sample->address = type & PERF_SAMPLE_ADDR ? take_word(&rest) : 0;
    sample->period = (int64_t)take_word(&rest);

    const uint64_t chain_length = take_word(&rest);
    sample->kernel_chain = span_take_head(&rest, chain_length * sizeof(uint64_t));
    sample->has_user_part = take_word(&rest) == PERF_SAMPLE_REGS_ABI_64;
    if (!sample->has_user_part)
        return;
    arch_read_perf(arch, arch_perf_mask(arch),
                   span_take_head(&rest, arch->register_count * sizeof(uint64_t)).data,
                   &sample->snapshot.registers);

    const uint64_t room = take_word(&rest);
    const struct span stack = span_take_head(&rest, room);
    sample->snapshot.stack = span_head(stack, room ? take_word(&rest) : 0);
    sample->is_filled = sample->snapshot.stack.length == room;
    sample->page_size = type & PERF_SAMPLE_DATA_PAGE_SIZE ? take_word(&rest) : 0;
}

struct stack_result records_read_stack(struct task *task, struct perf_sample *sample,
                                       struct buffer *room)
{
    struct stack_process *stacks = task->process->stacks;
    struct capture_plan plan;

    stack_reader_plan(stacks, &task->stacks, &plan);
    capture_late(&plan, &sample->snapshot, room);
    return stack_reader_read(stacks, &task->stacks, &sample->snapshot);
}

stack_id records_call_kernel(struct collection *collection, stack_id caller,
                             const struct perf_sample *sample)
{
    for (size_t i = sample->kernel_chain.length / sizeof(uint64_t); i-- > 0;) {
        struct span word = span_skip(sample->kernel_chain, i * sizeof(uint64_t));
        const uint64_t address = take_word(&word);

        if (address < (uint64_t)PERF_CONTEXT_MAX)
            caller = stack_reader_call_kernel(collection->stacks, caller, address);
    }
    return caller;
}

void records_apply_name(struct collection *collection, struct task *task,
                        const struct ring_record *record)
{
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        look_note_exec(task);
    look_rename(collection, task, record->body.data + sizeof(struct task_id));
}

void records_apply_mapping(struct task *task, const struct ring_record *record)
{
    struct mapping_body body;

    memcpy(&body, record->body.data, sizeof body);
    target_map(task->process->stacks->target,
               &(struct mapping){.start = body.start,
                                 .end = body.start + body.length,
                                 .offset = body.offset,
                                 .device = mapping_device(body.major, body.minor),
                                 .inode = body.inode,
                                 .path = record->body.data + sizeof body});
}
