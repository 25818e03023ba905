/* What a process has mapped as code, and its memory. Any living thread stands for the process. */
#ifndef TPROF_SAMPLER_MAPPINGS_H
#define TPROF_SAMPLER_MAPPINGS_H

#include "base/array.h"

#include <stdbool.h>
#include <sys/types.h>

struct code;

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; /* zero without a file */
    uint64_t header;        /* where the file's first byte is mapped, or zero */
    char *path;             /* as the kernel gives it */

    /* For the space to fill in. */
    struct code *code;
    uint64_t bias; /* an address in the process less the same in the code */
    int64_t checked_at;
};

struct mappings {
    struct mapping *items; /* in order of address */
    uint32_t count, capacity;
};

/* Fills an empty list, which stays empty if the thread is gone. */
void mappings_read(struct mappings *mappings, pid_t tid);
void mappings_free(struct mappings *mappings);

/* The mapping that covers the address, or NULL. */
struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);

/* Whether a file's mapping has been replaced or removed. Much cheaper than reading them all. */
bool mappings_has_changed(const struct mapping *mapping, pid_t tid);

/* Returns the count, which falls short where the memory ends. */
size_t mappings_copy_memory(pid_t tid, uint64_t address, void *bytes, size_t size);

#endif
