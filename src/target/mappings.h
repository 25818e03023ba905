/* The executable mappings of a process, in order of address. They never overlap. */
#ifndef TPROF_TARGET_MAPPINGS_H
#define TPROF_TARGET_MAPPINGS_H

#include "symbols/image.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#define VDSO_PATH "[vdso]"

struct binary;

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; /* zero without a file; see mapping_device */
    const char *path;       /* as the kernel gives it; the list has its own copy */

    /* The target fills these in when the mapping is first used. */
    bool is_resolved;
    struct binary *binary; /* NULL for code that is in no ELF file */
    uint32_t file;         /* numbers the binaries of one file cache, from zero */
    uint64_t bias;         /* an address in the process less the same in the file */
    int64_t checked_at;
};

/* A zeroed list is empty. */
struct mappings {
    struct mapping *items;
    uint32_t count, capacity;
};

static inline uint64_t mapping_device(uint64_t major, uint64_t minor)
{
    return major << 32 | minor;
}

/* Whether a file of its own is behind it, not anonymous memory or a file that stands for such. */
bool mapping_is_file(const struct mapping *mapping);

/*
 * Fills an empty list from /proc, or is false with errno. Where other code lies right behind a
 * file's mapping, `covered` gets that file as if it went on beneath.
 */
bool mappings_read(struct mappings *mappings, struct mappings *covered, pid_t tid);

/* Adds a mapping, which replaces whatever parts of others it overlaps. */
void mappings_insert(struct mappings *mappings, const struct mapping *mapping);
void mappings_insert_all(struct mappings *mappings, const struct mappings *from);

void mappings_free(struct mappings *mappings);

/* The mapping that covers the address, or NULL. */
struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);

struct mapping_query {
    struct mapping mapping;
    char path[PATH_MAX];
    char build_id[IMAGE_BUILD_ID_TEXT]; /* in hexadecimal; may be empty */
};

enum query_result { QUERY_FOUND, QUERY_NO_CODE, QUERY_FAILED, QUERY_UNSUPPORTED };

/* Asks for the one mapping at an address, which needs Linux 6.11. A failure sets errno. */
enum query_result mappings_query(struct mapping_query *query, pid_t tid, uint64_t address);

/* Whether a file's mapping has been replaced or removed. Much cheaper than reading them all. */
bool mappings_has_changed(const struct mapping *mapping, pid_t tid);

#endif
