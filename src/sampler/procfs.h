/* What /proc says of a thread. Reading it disturbs nothing. Times are in nanoseconds. */
#ifndef TPROF_SAMPLER_PROCFS_H
#define TPROF_SAMPLER_PROCFS_H

#include "arch/arch.h"
#include "base/array.h"
#include "base/buffer.h"

struct task_id {
    pid_t pid, tid;
};

/* These advance only at kernel ticks and switches. */
struct schedstat {
    int64_t run, wait; /* on a CPU; on a run queue, counted when the wait ends */
    uint64_t arrivals; /* on a CPU */
};

struct task_stat {
    char name[64];
    char state;
    bool in_kernel_only;
    uint64_t faults;
    int64_t user, system;
    int64_t children; /* the CPU time of the process's reaped descendants */
    uint64_t image;   /* changes with exec */
};

struct switches {
    uint64_t voluntary, forced;
};

struct transfers {
    uint64_t bytes, calls;
};

struct task_io {
    struct transfers read, written;
    uint64_t stored; /* the bytes written to files on disks */
};

enum call_status { CALL_UNREADABLE, CALL_RUNNING, CALL_AT_REST };

/* A descriptor for the file of that name in the thread's folder, or -1 with errno set. */
int procfs_open(struct task_id id, const char *name);

/* Replace *text with a whole file. They are false, with errno set, if it cannot be read. */
bool procfs_load_path(const char *path, struct buffer *text);
bool procfs_load(struct task_id id, const char *name, struct buffer *text);

/* The value in the line "key: value", and the number that such a value starts with. */
struct span procfs_field(struct span text, const char *key);
uint64_t procfs_number(struct span text, const char *key);

/* These are false once the thread is gone. `descriptor` is its open schedstat file, or -1. */
bool procfs_schedstat(struct task_id id, int descriptor, struct schedstat *out);
bool procfs_stat(struct task_id id, struct task_stat *out);
bool procfs_switches(struct task_id id, struct switches *out);
bool procfs_io(struct task_id id, struct task_io *out);

/* Fills *call for a thread at rest. It needs permission to trace. */
enum call_status procfs_call(struct task_id id, struct system_call *call);

/* The number of threads, which is much cheaper than their list; zero once the process is gone. */
uint32_t procfs_count_threads(pid_t pid);

/* These append to the list. */
void procfs_list_threads(pid_t pid, struct index_list *tids);
void procfs_list_descriptors(struct task_id id, uint32_t limit, struct index_list *descriptors);
void procfs_list_children(struct task_id id, struct index_list *pids);

static inline bool procfs_has_ended(const struct task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

#endif
