#include "unwind/stack_copy.h"

#include <sys/param.h>

enum {
    FIRST_LIMIT = 64 << 10,
    GROWTH_SHIFT = 3,
    MAX_GROWTH = 3, /* 32 MiB */
    ROOT_MARGIN = 512,
    PAGE = 4096,
};

static size_t limit_of(const struct stack_copy *copy)
{
    return (size_t)FIRST_LIMIT << (GROWTH_SHIFT * copy->growth);
}

size_t stack_copy_take(const struct stack_copy *copy, const struct remote *remote, uint64_t address,
                       struct buffer *bytes)
{
    const size_t limit = limit_of(copy);
    const size_t size = address < copy->root ? MIN(limit, copy->root - address) : limit;
    const size_t count = remote_copy(remote, address, buffer_reserve(bytes, size), size);

    buffer_resize(bytes, bytes->length + count);
    return count;
}

static bool copy_more(struct stack_copy *copy, const struct snapshot *snapshot)
{
    const bool filled = MAX(snapshot->stack.length, snapshot->other_stack.length) == limit_of(copy);
    const bool trimmed = copy->root != 0;

    copy->root = 0;
    if (!filled || copy->growth == MAX_GROWTH)
        return trimmed;
    copy->growth++;
    return true;
}

static bool copy_other(struct stack_copy *copy, const struct snapshot *snapshot, uint64_t wanted)
{
    const uint64_t page = wanted / PAGE * PAGE;

    if (page == copy->other ||
        wanted - snapshot->other_address <= snapshot->other_stack.length + PAGE)
        return copy_more(copy, snapshot);
    copy->other = page;
    copy->root = 0;
    return true;
}

bool stack_copy_learn(struct stack_copy *copy, const struct snapshot *snapshot,
                      const struct unwound *unwound)
{
    if (unwound->read_beyond) {
        copy_more(copy, snapshot);
        return false;
    }
    switch (unwound->result) {
    case UNWIND_WHOLE:
        if (!copy->other)
            copy->root = snapshot->registers.value[REGISTER_SP] + unwound->used + ROOT_MARGIN;
        return false;
    case UNWIND_SHORT_COPY:
        return copy_more(copy, snapshot);
    case UNWIND_OTHER_STACK:
        return copy_other(copy, snapshot, unwound->wanted);
    case UNWIND_LOST:
        break;
    }
    return false;
}
