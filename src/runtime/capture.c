#include "runtime/capture.h"

/* The three runs of bytes follow it. */
struct head {
    struct registers registers;
    int64_t tid;
    uint64_t other_address;
    size_t stack_size, other_size, runtime_size;
};

static size_t add_runtime(const struct capture_plan *plan, const struct remote *remote,
                          struct buffer *bytes)
{
    const size_t start = bytes->length;

    if (plan->runtime != 0)
        runtimes[plan->runtime - 1]->capture(&plan->parameters, remote, bytes);
    return bytes->length - start;
}

void capture_take(const struct capture_plan *plan, const struct remote *remote,
                  const struct registers *registers, struct buffer *bytes)
{
    struct head head = {*registers, remote->tid, .other_address = plan->stack.other};
    const size_t start = bytes->length;

    buffer_add(bytes, (struct span){(char *)&head, sizeof head});
    head.stack_size = stack_copy_take(&plan->stack, remote, registers->value[REGISTER_SP], bytes);
    if (head.other_address != 0)
        head.other_size = stack_copy_take(&plan->stack, remote, head.other_address, bytes);
    head.runtime_size = add_runtime(plan, remote, bytes);
    memcpy(bytes->data + start, &head, sizeof head);
}

bool capture_parse(struct span *bytes, struct snapshot *snapshot)
{
    struct head head;

    if (bytes->length < sizeof head)
        return false;
    memcpy(&head, bytes->data, sizeof head);
    if (bytes->length - sizeof head < head.stack_size + head.other_size + head.runtime_size)
        return false;
    span_take_head(bytes, sizeof head);
    *snapshot = (struct snapshot){.tid = (pid_t)head.tid,
                                  .registers = head.registers,
                                  .other_address = head.other_address,
                                  .is_planned = true};
    snapshot->stack = span_take_head(bytes, head.stack_size);
    snapshot->other_stack = span_take_head(bytes, head.other_size);
    snapshot->runtime = span_take_head(bytes, head.runtime_size);
    return true;
}

void capture_late(const struct capture_plan *plan, struct snapshot *snapshot, struct buffer *room)
{
    buffer_clear(room);
    add_runtime(plan, &(struct remote){.tid = snapshot->tid}, room);
    snapshot->runtime = buffer_span(room);
    snapshot->runtime_is_late = true;
}
