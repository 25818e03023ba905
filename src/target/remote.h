/* The memory of another process, live or in a core file. All reading of it goes through here. */
#ifndef TPROF_TARGET_REMOTE_H
#define TPROF_TARGET_REMOTE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* `(struct remote){.tid = tid}` is a live process. A zeroed one has no memory. */
struct remote {
    pid_t tid; /* any of its living threads */
    size_t (*read)(void *context, uint64_t address, void *bytes, size_t size); /* or this */
    void *context;
};

struct remote_range {
    uint64_t address;
    size_t size;
};

enum { REMOTE_MAX_RANGES = 256 };

/*
 * Copies the ranges one after another into `bytes`, as nearly at one moment as can be. Returns
 * the count, which stops at the first page that cannot be read.
 */
size_t remote_gather(const struct remote *remote, const struct remote_range *ranges, size_t count,
                     void *bytes);

/* The same for one range. */
size_t remote_copy(const struct remote *remote, uint64_t address, void *bytes, size_t size);

/* False unless all of it was read. */
static inline bool remote_read(const struct remote *remote, uint64_t address, void *bytes,
                               size_t size)
{
    return remote_copy(remote, address, bytes, size) == size;
}

#endif
