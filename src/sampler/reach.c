#include "sampler/reach.h"

#include "sampler/arch.h"

#include <sys/param.h>
#include <sys/uio.h>

enum {
    FIRST_LIMIT = 64 << 10,
    GROWTH_SHIFT = 3,
    MAX_GROWTH = 3, /* 32 MiB */
    ROOT_MARGIN = 512,
    PAGE = 4096,
};

static size_t limit_of(const struct reach *reach)
{
    return (size_t)FIRST_LIMIT << (GROWTH_SHIFT * reach->growth);
}

/* The copy ends early at the first page that is not mapped. */
static size_t copy_from(const struct reach *reach, pid_t tid, uint64_t address,
                        struct buffer *bytes)
{
    const size_t limit = limit_of(reach);
    const size_t size = address < reach->root ? MIN(limit, reach->root - address) : limit;
    const struct iovec local = {buffer_reserve(bytes, size), size};
    const struct iovec remote = {(void *)address, size};
    const ssize_t count = process_vm_readv(tid, &local, 1, &remote, 1, 0);

    if (count <= 0)
        return 0;
    buffer_resize(bytes, bytes->length + (size_t)count);
    return (size_t)count;
}

void reach_copy(const struct reach *reach, struct snapshot *snapshot, struct buffer *bytes)
{
    const size_t start = bytes->length;

    snapshot->stack_size = copy_from(reach, snapshot->tid, snapshot->registers[ARCH_SP], bytes);
    snapshot->other_address = reach->other;
    snapshot->other_size = reach->other ? copy_from(reach, snapshot->tid, reach->other, bytes) : 0;
    snapshot->stack = (const unsigned char *)buffer_text(bytes) + start;
    snapshot->other_stack = snapshot->stack + snapshot->stack_size;
}

static bool copy_more(struct reach *reach, const struct snapshot *snapshot)
{
    const bool filled = MAX(snapshot->stack_size, snapshot->other_size) == limit_of(reach);
    const bool trimmed = reach->root != 0;

    reach->root = 0;
    if (!filled || reach->growth == MAX_GROWTH)
        return trimmed;
    reach->growth++;
    return true;
}

static bool copy_other(struct reach *reach, const struct snapshot *snapshot, uint64_t wanted)
{
    const uint64_t page = wanted / PAGE * PAGE;

    if (page == reach->other || wanted - snapshot->other_address <= snapshot->other_size + PAGE)
        return copy_more(reach, snapshot);
    reach->other = page;
    reach->root = 0;
    return true;
}

bool reach_learn(struct reach *reach, const struct snapshot *snapshot,
                 const struct unwound *unwound)
{
    switch (unwound->result) {
    case UNWIND_WHOLE:
        if (!reach->other)
            reach->root = snapshot->registers[ARCH_SP] + unwound->used + ROOT_MARGIN;
        return false;
    case UNWIND_SHORT_COPY:
        return copy_more(reach, snapshot);
    case UNWIND_OTHER_STACK:
        return copy_other(reach, snapshot, unwound->wanted);
    case UNWIND_LOST:
        break;
    }
    return false;
}
