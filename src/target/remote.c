#include "target/remote.h"

#include <assert.h>
#include <sys/uio.h>

static size_t gather_live(pid_t tid, const struct remote_range *ranges, size_t count, void *bytes)
{
    struct iovec local = {bytes, 0}, pieces[REMOTE_MAX_RANGES];

    for (size_t i = 0; i < count; i++) {
        pieces[i] = (struct iovec){(void *)(uintptr_t)ranges[i].address, ranges[i].size};
        local.iov_len += ranges[i].size;
    }

    const ssize_t copied = process_vm_readv(tid, &local, 1, pieces, count, 0);
    return copied > 0 ? (size_t)copied : 0;
}

size_t remote_gather(const struct remote *remote, const struct remote_range *ranges, size_t count,
                     void *bytes)
{
    size_t total = 0;

    assert(count <= REMOTE_MAX_RANGES);
    if (!remote->read)
        return remote->tid > 0 && count > 0 ? gather_live(remote->tid, ranges, count, bytes) : 0;
    for (size_t i = 0; i < count; i++) {
        const size_t copied =
            remote->read(remote->context, ranges[i].address, (char *)bytes + total, ranges[i].size);

        total += copied;
        if (copied < ranges[i].size)
            break;
    }
    return total;
}

size_t remote_copy(const struct remote *remote, uint64_t address, void *bytes, size_t size)
{
    return remote_gather(remote, &(struct remote_range){address, size}, 1, bytes);
}
