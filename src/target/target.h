/*
 * A process as the unwinder sees it: its memory, its executable mappings and the files behind
 * them. It learns its mappings from /proc, or is told of them by events, and stays usable after
 * the process has ended. One thread at a time may use the targets of one file cache.
 */
#ifndef TPROF_TARGET_TARGET_H
#define TPROF_TARGET_TARGET_H

#include "arch/arch.h"
#include "target/file_cache.h"
#include "target/identity.h"

/* Others may read the first fields. */
struct target {
    const struct arch *arch;
    pid_t pid;
    struct remote remote;
    struct root *root;        /* in which its paths are opened */
    struct identity identity; /* see target_identify */
    struct mappings mappings; /* use target_resolve before a mapping's binary */
    uint32_t files_mapped;    /* grows whenever a file is mapped */

    struct file_cache *files;
    uint64_t program_inode;
    bool is_live, follows_events, is_behind;
    ARRAY(uint64_t) unchecked; /* addresses whose checks are put off */
    struct mappings covered;   /* files whose code has other mappings in its place */
    int64_t now, refreshes_paid_until;
};

/* A running process, with the mappings that it has now. It has none if it is gone. */
struct target *target_open(struct file_cache *files, pid_t pid);

/* A process of the past, with no mappings. */
struct target *target_new(struct file_cache *files, const struct arch *arch, pid_t pid,
                          struct remote remote, struct root *root);

/* The child of a fork. It has the parent's mappings, and follows events if the parent does. */
struct target *target_fork(const struct target *parent, pid_t pid);

void target_free(struct target *target);

/* Whether it is known from a file, not from this machine. */
static inline bool target_is_recorded(const struct target *target)
{
    return !target->is_live;
}

/* Events */

/* Promises that every exec and executable mapping will be told, so that /proc is not polled. */
void target_follow_events(struct target *target);

/*
 * Says whether lookups are now for a sample that later events may be queued behind. A check would
 * give it the mapping that is there today, so checks are put off until target_catch_up.
 */
void target_set_behind(struct target *target, bool is_behind);
void target_catch_up(struct target *target);

/* Forgets all mappings. A target that polls then reads the new ones. */
void target_exec(struct target *target);

/* Tells of a PERF_RECORD_MMAP2. Only the fields of the mapping up to `path` count. */
void target_map(struct target *target, const struct mapping *mapping);

/*
 * Reads the mappings of a running process again, through a living thread. The unwinder does so
 * by itself when it meets an address that it does not know; call it after events were lost.
 */
void target_refresh(struct target *target, pid_t tid);

/* Looking things up */

/* Says which living thread memory is read through, and that time has passed. */
void target_visit(struct target *target, pid_t tid);

/* Brings `identity` and `root` up to date, if the process still runs. */
void target_identify(struct target *target);

/*
 * The resolved mapping at the address, or NULL; valid until the next call. If code `is_expected`
 * there, a miss has a running process looked at again.
 */
const struct mapping *target_find(struct target *target, uint64_t address, bool is_expected);

/* Opens the file behind one of the target's mappings. Returns its binary, or NULL. */
struct binary *target_resolve(struct target *target, struct mapping *mapping);

/* The resolved mapping of the program, or NULL. */
const struct mapping *target_program(struct target *target);

/* The same for the first ELF file whose name starts so, such as "libjvm.so". */
const struct mapping *target_library(struct target *target, const char *prefix);

/* The address in the process of what a mapped file exports, or zero. The mapping may be NULL. */
uint64_t target_export(const struct mapping *mapping, const char *name);

/* Appends "variable" or "variable+0x28" if the address is inside a static object. */
bool target_name_data(struct target *target, uint64_t address, struct buffer *name);

#endif
